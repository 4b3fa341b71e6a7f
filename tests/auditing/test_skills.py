from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import integrate, optimize, special, stats

import tutor_sim as ts
from tutor_sim.auditing.curves import Practice, log_likelihood

PRACTICE = Practice(
    np.array([0, 3, 5]),
    np.array([False, True, True, True, False]),
    np.log([1, 2, 3, 1, 2]),
    np.array([0.3, -0.2, 0.0, 0.5, -0.6]),
)
PARAMETERS = np.array([0.4, -0.5, 0.8, 2.0, -1.0])


def test_the_likelihood_is_the_integral():
    slope, mean, spread, known_level, known_logit = PARAMETERS

    def chance(level, rows):
        p = special.expit(level + PRACTICE.offset + slope * PRACTICE.log_attempt)
        return np.where(PRACTICE.correct, p, 1 - p)[rows].prod()

    def of_student(rows):
        density, known = stats.norm(mean, spread).pdf, special.expit(known_logit)
        others = integrate.quad(lambda level: chance(level, rows) * density(level), -9, 9)[0]
        return np.log((1 - known) * others + known * chance(known_level, rows))

    expected = of_student(slice(3)) + of_student(slice(3, 5))
    assert log_likelihood(PARAMETERS, PRACTICE)[0] == pytest.approx(expected, abs=1e-3)


def test_the_gradient_matches_differences():
    expected = optimize.approx_fprime(PARAMETERS, lambda at: log_likelihood(at, PRACTICE)[0])
    assert log_likelihood(PARAMETERS, PRACTICE)[1].sum(axis=0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("kind", "rate"), [("bkt", "learn"), ("irt", "growth")])
def test_a_flat_skill_stays_flat_when_the_strong_leave(mastered, kind, rate):
    result = ts.audit(mastered({"kind": kind, rate: [0, 0.25]}, ["flat", "taught"], 1000))
    assert result.skills["finding"].to_list() == ["little learning", "learning"]
    assert result.skills["slope"][0] == pytest.approx(0, abs=0.07)
    curve = result.curves.filter(skill="flat")
    start = curve["observed"][0]
    assert curve["observed"][10:].mean() < curve["fitted"][10:].mean() - 0.03
    assert curve["fitted"].to_numpy() == pytest.approx(start, abs=0.05)


def in_fixed_order(tabled, correct):
    count = correct.shape[1]
    return tabled(ts.Curriculum.uniform(["a", "b"], count // 2), np.arange(count), correct)


def test_items_in_a_fixed_order_are_not_taken_for_learning(marks, tabled):
    skills = pl.concat(
        ts.audit(in_fixed_order(tabled, marks(200, 1.0, difficulty, seed))).skills
        for seed, difficulty in enumerate(np.random.default_rng(0).normal(size=(20, 20)))
    )
    assert ((skills["low"] < 0) & (skills["high"] > 0)).mean() >= 0.8


def test_learning_shows_through_a_fixed_order_of_like_items(marks, tabled):
    correct = marks(200, 1.0, -np.outer([0, 0.7], np.log(np.arange(1, 11))).ravel())
    skills = ts.audit(in_fixed_order(tabled, correct)).skills
    assert skills["finding"].to_list() == ["little learning", "learning"]
    assert skills["slope"].to_list() == pytest.approx([0, 0.7], abs=0.15)


def test_stuck_is_ten_answers_without_three_in_a_row(tabled):
    rows = ["110110110111", "000000011100", "111000000000", "000000000000"]
    correct = [[mark == "1" for mark in row] for row in rows]
    log = tabled(ts.Curriculum.uniform(["a"], 1), 0, correct)
    assert ts.audit(log).skills["stuck"].to_list() == [2]
    assert ts.audit(log.take(np.arange(48) % 12 < 9)).skills["stuck"].to_list() == [0]


def test_the_flat_skill_is_the_thing_to_fix(course):
    result = ts.audit(course)
    stuck = result.skills["stuck"][0]
    assert result.fixes.filter(kind="skill").rows() == [("skill", "flat", "students stuck", stuck)]


def test_a_study_trial_counts_as_an_attempt(tabled):
    log = tabled(ts.Curriculum.uniform(["a"], 1), 0, np.ones((12, 3)))
    curves = ts.audit(log.setting_aside(np.arange(36) % 3 == 0)).curves
    assert curves["attempt", "students"].rows() == [(2, 12), (3, 12)]


@pytest.mark.parametrize("right", [False, True])
def test_answers_that_never_vary_show_no_learning(course, right):
    skills = ts.audit(replace(course, correct=np.full(len(course), right))).skills
    assert "learning" not in skills["finding"]


def test_a_quiz_has_no_curve_even_with_blanks(marks, quiz):
    log = quiz(marks(40, 1.0, np.linspace(2, -2, 12)))
    for each in (log, log.take(np.arange(len(log)) % 7 > 0)):
        result = ts.audit(each)
        assert result.is_quiz
        assert result.skills["slope", "finding", "stuck"].rows() == [(None, "cannot tell", 0)]
