"""Each family's likelihood against the population that it stands for."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import special

from tutor_sim.calibration.families import FAMILIES, LEVEL_SHARES
from tutor_sim.calibration.fitting import Fit
from tutor_sim.calibration.practice import Practice
from tutor_sim.calibration.stopping import Stopping
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.students.bkt import BktStudents
from tutor_sim.students.population import Population

DIFFICULTY = np.array([0.8, -0.5])
COURSE = Curriculum(
    skills=("a",), items=("x", "y"), item_skills=((0,), (0,)), difficulty=DIFFICULTY
)
GAPS, ITEMS = np.array([0, 2, 0.5, 4]), np.array([0, 1, 1, 0])
TRUTHS = {
    "ability-bkt": [-1, -0.5, -1, -1, 0.6, 0.4, 0.5, -0.3, 0.7, 1, 0.5],
    "irt": [-1, -0.3, -0.2, 0.3, 0.7, 1, 0.5],
    "memory": [-1, 0, -2, 2, 2, 2, 0.7, 1, 0.5],
}


def practice_of(answers):
    count = len(answers)
    return Practice(
        np.arange(count),
        np.zeros(count, np.int64),
        np.full(count, len(GAPS)),
        answers.ravel(),
        np.tile(ITEMS, count),
        np.tile(GAPS, count),
    )


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_likelihood_of_each_pattern_is_how_often_the_population_gives_it(kind):
    patterns, count = np.array(list(product([False, True], repeat=len(GAPS)))), 100_000
    vector = np.array(TRUTHS[kind], float)
    fit = Fit(FAMILIES[kind], practice_of(patterns), DIFFICULTY, 1, np.ones(16), vector)
    population = Population.of_kind(kind).model_validate(fit.settings())
    students, who = population.start(COURSE, Roster.numbered(range(count))), np.arange(count)
    answers = [
        students.respond(who, np.full(count, item), np.full(count, day * DAY))[0]
        for item, day in zip(ITEMS, GAPS.cumsum(), strict=True)
    ]
    shares = np.bincount([8, 4, 2, 1] @ np.array(answers)) / count
    assert np.exp(fit.evidence()) @ LEVEL_SHARES == pytest.approx(shares, abs=0.004)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_fit_is_at_least_as_likely_as_the_truth_and_a_resample_moves_it(kind):
    patterns = np.array(list(product([False, True], repeat=len(GAPS))))
    vector = np.array(TRUTHS[kind], float)
    truth = Fit(FAMILIES[kind], practice_of(patterns), DIFFICULTY, 1, np.ones(16), vector)
    chances = np.exp(truth.evidence()) @ LEVEL_SHARES
    answers = patterns[np.random.default_rng(0).choice(16, 2000, p=chances)]
    fit = Fit.of(FAMILIES[kind], practice_of(answers), DIFFICULTY, 1)

    def likelihoods(each):
        return special.logsumexp(replace(fit, vector=each).evidence(), 1, LEVEL_SHARES)

    assert likelihoods(fit.vector).sum() > likelihoods(vector).sum() - 1
    draws = 1 + answers[:, 0]
    assert draws @ (likelihoods(fit.resampled(draws).vector) - likelihoods(fit.vector)) > 50


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_sequence_too_unlikely_for_a_float_is_the_sum_of_its_two_continuations(kind):
    answers = np.random.default_rng(0).random(1199) < 0.5
    correct = np.concatenate([answers, answers, [False], answers, [True]])
    lengths, zeros = np.array([1199, 1200, 1200]), np.zeros(len(correct), np.int64)
    practice = Practice(np.arange(3), zeros[:3], lengths, correct, zeros, zeros + 0.5)
    fit = Fit(FAMILIES[kind], practice, DIFFICULTY, 1, np.ones(3), np.array(TRUTHS[kind], float))
    whole, *continued = special.logsumexp(fit.evidence(), 1, LEVEL_SHARES)
    assert whole < -750
    assert np.logaddexp(*continued) == pytest.approx(whole, abs=1e-6)


def test_stopping_is_learnt_from_the_log_and_follows_the_new_students_own_answers():
    def until_three_in_a_row(random):
        answers = []
        while answers[-3:] != [True] * 3:
            answers.append(bool(random.random() < 0.6))
        return answers

    random, count = np.random.default_rng(0), 4000
    logged = [until_three_in_a_row(random) for _ in range(count)]
    student, skill, correct = np.arange(count), np.zeros(count, np.int64), np.concatenate(logged)
    practice = Practice(student, skill, np.array([*map(len, logged)]), correct, correct * 0)
    abler = BktStudents(prior=1, slip=0.2)
    simulated = Stopping(practice, 1).simulate(abler, COURSE, student, skill, seed=1)
    assert simulated.lengths.mean() == pytest.approx(sum(0.8**-n for n in (1, 2, 3)), rel=0.04)
