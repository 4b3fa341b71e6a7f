"""Fitting on the past and scoring the future, and the scores by week and by item."""

import json

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.evaluation.splits import past_and_future

DAY = 86_400


def answers(students, each=60, seed=0):
    random, size = np.random.default_rng(seed), students * each
    item = random.integers(6, size=size)
    return pl.DataFrame(
        {
            "student": np.arange(size) // each,
            "item": item,
            "skill": item % 2,
            "correct": random.random(size) < 0.3 + 0.1 * item,
            "start_time": 1.7e9 + random.random(size) * 35 * DAY,
        }
    )


@pytest.mark.parametrize("students", [1, 12])
def test_it_is_a_fit_on_the_past_that_is_shown_each_whole_history(students):
    frame = answers(students)
    cut = frame["start_time"].sort()[len(frame) * 3 // 4]
    model = ts.fit(frame.filter(pl.col("start_time") < cut), "elo")
    expected = model.predict(frame).filter(pl.col("time") >= cut)
    result = ts.evaluate(frame, ["elo", "bernoulli"], future=0.25)
    assert result.responses == len(expected) == len(frame) // 4
    found = result.predictions.filter(model="elo")
    assert found["p_correct"].to_numpy() == pytest.approx(expected["p_correct"].to_numpy())
    assert result.scores["held_out"].all()
    assert result.comparisons["low"].null_count() == 0

    expected = expected.with_columns(
        week=(pl.col("time") - frame["start_time"].min()) // (7 * DAY) + 1,
        error=(pl.col("p_correct") - pl.col("correct")) ** 2,
    )
    for by in ("week", "item", "skill"):
        means = expected.group_by(by).agg(pl.len(), pl.mean("error")).sort(by)
        table = getattr(result, f"by_{by}").filter(model="elo")
        assert table[by, "responses"].rows() == means[by, "len"].rows()
        assert table["mse"].to_numpy() == pytest.approx(means["error"].to_numpy())
    assert result.by_attempt["attempt"].min() > 5  # The past's attempts are counted.


def test_one_learner_is_split_by_time_unasked():
    frame = answers(1).drop("student")
    assert ts.evaluate(frame, "bernoulli").responses == 12
    with pytest.raises(ts.InputError, match=r"future=0.2"):
        ts.evaluate(frame, "bernoulli", folds=2)


def test_without_times_each_student_has_a_future():
    log = ts.read_log(answers(3, each=10).drop("start_time"))
    past, future = past_and_future(log, 0.2)
    assert future.tolist() == ([False] * 8 + [True] * 2) * 3
    assert len(past) == 24
    assert ts.evaluate(log, "bernoulli", future=0.2).by_week.is_empty()


def test_a_moment_is_not_divided_and_later_study_is_not_fitted_on():
    frame = pl.DataFrame(
        {
            "student": list("aaaaaab"),
            "skill": "s",
            "correct": ["study", "0", "1", "study", "1", "0", "1"],
            "date": [f"2024-03-{day}" for day in (11, 11, 13, 17, 17, 17, 17)],
        }
    )
    past, future = past_and_future(ts.read_log(frame), 0.5)
    assert future.tolist() == [False, False, True, True, True]
    assert (list(past.roster.names), len(past), len(past.studies.before)) == (["a"], 2, 1)
    assert ts.evaluate(frame, "bernoulli", future=0.5).unseen["students"].item() == 1


@pytest.mark.parametrize("share", [0, 1, 20, float("nan")])
def test_the_share_is_checked(share):
    with pytest.raises(ts.InputError, match="between 0 and 1"):
        ts.evaluate(answers(2), "bernoulli", future=share)


def test_an_item_with_two_taggings_is_one_row():
    frame = answers(10).with_columns(skill=pl.col("student") % 2)
    result = ts.evaluate(frame, "bernoulli", folds=2)
    assert result.by_item["item"].to_list() == list("012345")
    assert result.by_item["responses"].sum() == result.by_week["responses"].sum() == len(frame)


def test_the_command(cli, tmp_path):
    answers(1).write_csv(path := tmp_path / "log.csv")
    words = ["evaluate", path, "--model", "bernoulli", "--future", "0.5", "--by", "item"]
    (model,) = json.loads(cli(*words, "--json").out)["models"]
    assert sum(row["responses"] for row in model["by_item"]) == 30
    assert "By week" in cli(*words, "--by", "week").out
