"""A model file knows its training students again, and does not show who they were."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts


def answers(students=50, length=80, seed=0, first_id=0, share_right=0.7):
    return pl.DataFrame(
        {
            "student": np.arange(first_id, first_id + students).repeat(length),
            "skill": "k",
            "correct": np.random.default_rng(seed).random(students * length) < share_right,
        }
    )


@pytest.mark.parametrize("length", [3, 80])
def test_a_model_file_is_the_same_whatever_the_ids(length, tmp_path):
    for first_id in (0, 5000):
        ts.fit(answers(length=length, first_id=first_id)).save(tmp_path / f"{first_id}.json")
    assert (tmp_path / "0.json").read_text() == (tmp_path / "5000.json").read_text()


def test_a_history_that_could_be_guessed_has_no_fingerprint():
    regular = answers(2, 500).with_columns(correct=pl.int_range(pl.len()) % 500 > 250)
    for guessable in (answers(2, 10), answers(5, 500, share_right=1), regular):
        assert ts.fit(guessable).fingerprints.histories == ""


def test_students_are_known_in_a_later_export_and_strangers_are_not():
    later = answers(length=120)
    model = ts.fit(later.filter(pl.int_range(pl.len()) % 120 < 80, pl.col("student") < 30))
    assert model.was_fitted_on(ts.read_log(later)).tolist() == [True] * 30 + [False] * 20
    assert not model.was_fitted_on(ts.read_log(answers(5000, seed=1))).any()
