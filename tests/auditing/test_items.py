from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import tutor_sim as ts
from tutor_sim.auditing.regression import Term, ridge_logistic

SPREAD = np.linspace(-1, 1, 10)


def flags(log):
    return {item: own for item, own in ts.audit(log).items["item", "flags"].rows() if own}


def test_the_regression_ends_where_its_gradient_is_zero():
    random = np.random.default_rng(0)
    code, value = random.integers(5, size=400), random.normal(size=400)
    correct = random.random(400) < special.expit(code - 2 + value)
    (by_code, slope), logit = ridge_logistic(correct, [Term(code), Term.shared(400, value)])
    assert logit == pytest.approx(by_code[code] + slope * value)
    residual = correct - special.expit(logit)
    assert np.bincount(code, residual) == pytest.approx(by_code, abs=0.05)
    assert residual @ value == pytest.approx(slope[0] / 25, abs=0.05)


def test_a_quiz_has_the_textbook_figures(marks, quiz):
    correct = marks(80, 1.0, SPREAD)
    items = ts.audit(quiz(correct)).items
    rest = correct.sum(axis=1, keepdims=True) - correct
    expected = [stats.pointbiserialr(*pair)[0] for pair in zip(correct.T, rest.T, strict=True)]
    assert items["discrimination"].to_list() == pytest.approx(expected)
    assert items["accuracy"].to_list() == pytest.approx(correct.mean(axis=0))
    wilson = stats.binomtest(int(correct[:, 0].sum()), 80).proportion_ci(0.9, "wilson")
    assert items["low", "high"].row(0) == pytest.approx(tuple(wilson))


def test_each_fault_gets_its_own_flag(marks, quiz):
    slope = [-1.2, 1.2, 0, 1.2, 1.2, *[1.2] * 10]
    correct = marks(600, slope, [0, -1, 0, 2.5, -4, *SPREAD])
    correct[:, 1] = ~correct[:, 1] & (np.arange(600) % 3 == 0)
    assert flags(quiz(correct)) == {
        "q.1": ["mis-keyed"],
        "q.2": ["mis-keyed"],
        "q.3": ["uninformative"],
        "q.4": ["too hard"],
        "q.5": ["too easy"],
    }
    fixes = ts.audit(quiz(correct)).fixes
    assert fixes["problem"].to_list()[2:] == ["too hard", "uninformative", "too easy"]
    assert fixes["students"].to_list() == [600, 600, (~correct[:, 3]).sum(), 600, 600]


@pytest.mark.parametrize("slope", [0.0, 1.0], ids=["noise", "sound"])
@pytest.mark.parametrize("students", [25, 300])
def test_right_keys_are_left_alone(marks, quiz, slope, students):
    found = [flags(quiz(marks(students, slope, SPREAD, seed))) for seed in range(10)]
    assert sum("mis-keyed" in own for each in found for own in each.values()) <= 1


def test_a_wrong_key_is_found_under_a_mastery_rule(course):
    is_reversed = course.item == course.curriculum.items.index("b.3")
    found = flags(replace(course, correct=course.correct ^ is_reversed))
    assert [item for item in found if "mis-keyed" in found[item]] == ["b.3"]


def test_one_students_many_answers_flag_nothing(tabled):
    item = np.tile([0, 1], 100)
    result = ts.audit(tabled(ts.Curriculum.uniform(["q"], 2), item, [item]))
    assert result.items["students", "answers", "flags"].rows() == [(1, 100, [])] * 2


def test_an_item_tagged_in_two_ways_is_one_item():
    frame = pl.DataFrame({"student": [1, 2, 2], "item": "q", "skill": [*"abb"], "correct": 1})
    assert ts.audit(frame).items["item", "students", "answers"].rows() == [("q", 2, 3)]


def test_real_keys_that_are_reversed(data):
    log = ts.read_log(data / "statics-2011/train.csv")
    planted = np.flatnonzero(log.item_counts >= 30)[::25]
    items = ts.audit(replace(log, correct=log.correct ^ np.isin(log.item, planted))).items
    is_planted = items["item"].is_in([log.curriculum.items[item] for item in planted])
    found = items["flags"].list.contains("mis-keyed")
    assert found.filter(is_planted).mean() > 0.8
    assert found.filter(~is_planted).mean() < 0.02


@pytest.mark.parametrize("students", [250, 600])
def test_irt_flags_a_slope_at_its_floor(marks, quiz, students):
    correct = marks(students, 1.3, SPREAD)
    assert ts.fit(quiz(correct), "irt").flags == {}
    correct[:, 4] ^= True
    assert ts.fit(quiz(correct), "irt").flags == {"q": ["at bound: discrimination of q.5"]}
