"""A score's interval against SciPy's, where the score is a plain mean over students."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tutor_sim as ts
from tutor_sim.evaluation.splits import k_folds, random_splits

STUDENTS, ANSWERS = 20, 12


def log_of(correct, first_id=0):
    student = first_id + np.arange(len(correct)).repeat(ANSWERS)
    return ts.read_log(pl.DataFrame({"student": student, "skill": "a", "correct": correct.ravel()}))


@pytest.fixture
def correct():
    """Students × answers."""
    random = np.random.default_rng(0)
    return (random.random((STUDENTS, ANSWERS)) < random.beta(2, 2, (STUDENTS, 1))).astype(int)


def interval_of(result, score="mse"):
    spread = result.to_dict()["models"][0]["spread"][score]
    return spread["low"], spread["high"]


def test_one_split_gives_the_t_interval_over_students_and_a_difference_the_paired_one(correct):
    training = log_of(1 - correct[:5], first_id=100)
    result = ts.evaluate(training, ["bkt", "always-correct"], test=log_of(correct))
    bkt, always = (
        ((each["p_correct"] - each["correct"]) ** 2).to_numpy().reshape(STUDENTS, -1).mean(axis=1)
        for each in result.predictions.partition_by("model")
    )
    assert interval_of(result) == pytest.approx(stats.ttest_1samp(bkt, 0).confidence_interval())
    found = result.comparisons.filter(metric="mse")["low", "high"].row(0)
    assert found == pytest.approx(stats.ttest_rel(always, bkt).confidence_interval())


def test_folds_are_independent_samples(correct):
    log, errors = log_of(correct), 1 - correct.mean(axis=1)
    folds = [errors[held_out] for held_out in k_folds(log, 4, seed=0)]
    error = np.linalg.norm([stats.sem(fold) for fold in folds]) / 4
    expected = stats.t.interval(0.95, STUDENTS - 1, errors.mean(), error)
    assert interval_of(ts.evaluate(log, "always-correct", folds=4)) == pytest.approx(expected)


def test_more_random_splits_of_the_same_students_do_not_keep_narrowing_it(correct):
    errors = 1 - np.tile(correct, (5, 1)).mean(axis=1)
    result = ts.evaluate(log_of(np.tile(correct, (5, 1))), "always-correct", monte_carlo=100)
    low, high = interval_of(result)
    assert (high - low) / 2 == pytest.approx(1.98 * stats.sem(errors), rel=0.12)


def test_only_students_who_were_held_out_give_degrees_of_freedom(correct):
    log = log_of(np.tile(correct, (2, 1)))
    (held_out,) = random_splits(log, 1, seed=0)
    errors = 1 - np.tile(correct.mean(axis=1), 2)[held_out]
    found = interval_of(ts.evaluate(log, "always-correct", monte_carlo=1))
    assert found == pytest.approx(stats.ttest_1samp(errors, 0).confidence_interval())


def test_one_person_under_several_tutors_counts_once(correct):
    once = replace(log_of(correct), person=np.arange(STUDENTS))
    thrice = replace(log_of(np.tile(correct, (3, 1))), person=np.tile(once.person, 3))
    expected, found = (interval_of(ts.evaluate(log, "always-correct")) for log in (once, thrice))
    assert found == pytest.approx(expected)


def test_a_split_with_no_auc_is_left_out_of_its_mean(correct):
    correct[:10] = 1
    result = ts.evaluate(log_of(correct[:15]), "bkt", folds=7)
    assert result.splits["auc"].null_count() >= 2
    assert np.mean(interval_of(result, "auc")) == pytest.approx(result.splits["auc"].mean())
