"""Whom a fitted population stands for, and when it is said to be unlike the log."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import tutor_sim as ts
from tutor_sim.calibration import fidelity
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences

SKILLS, ATTEMPTS = 5, 6


def test_a_student_counts_in_proportion_to_the_skills_that_they_met():
    """Weak students leave after one skill, and able ones take all five. Nobody learns."""
    random, met = np.random.default_rng(0), np.repeat([1, SKILLS], 100)
    chance = special.expit(random.normal(np.where(met > 1, 1, -1), 0.7))
    student = np.arange(len(met)).repeat(met * 10)
    answers = pl.DataFrame(
        {
            "student": student,
            "skill": np.arange(len(student)) // 10 % SKILLS,
            "correct": (random.random(len(student)) < chance[student]).astype(int),
        }
    )
    calibration = ts.calibrate(answers, resamples=10, workers=1)

    def start_score(settings):
        scenario = {
            "curriculum": calibration.course,
            "populations": {"p": settings},
            "tutors": {"t": {"mastery": {"kind": "fixed", "attempts": 1}}},
        }
        return ts.run(scenario, students=2000).outcomes["start_score"].mean()

    # It is 64%, where the plain mean over students is 50%.
    expected = pytest.approx(np.average(chance, weights=met), abs=0.03)
    for kind, settings in calibration.populations.items():
        assert start_score(settings) == expected
        if refits := calibration.refits[kind]:
            assert np.mean([start_score(each) for each in refits]) == expected


def sequences_of(answers):
    """From students × skills × attempts."""
    student, skill, _ = np.indices(answers.shape, np.int32).reshape(3, -1)
    course, roster = ts.Curriculum.uniform(list("abcde"), 1), Roster.numbered(range(len(answers)))
    return Sequences.of(ResponseLog(course, roster, student, skill, answers.ravel()))


def answers_of(students, random, ability=0.5):
    """Students differ, so that their answers are far from independent."""
    chance = special.expit(random.normal(ability, 1, (students, 1, 1)))
    return random.random((students, SKILLS, ATTEMPTS)) < chance


def compared(real, simulated):
    """The real students come in two folds."""
    folds = [sequences_of(each) for each in np.array_split(real, 2)]
    return fidelity.compare(folds, {"p": [sequences_of(simulated)]}, SKILLS)


def test_a_real_figures_error_is_that_of_a_mean_over_students():
    real = answers_of(200, np.random.default_rng(0))
    errors = dict(compared(real, real)["measure", "real_error"].rows())
    assert errors["accuracy"] == pytest.approx(stats.sem(real.mean(axis=(1, 2))), rel=0.12)
    first = real[..., 0].mean(axis=1)
    assert errors["accuracy at attempt 1"] == pytest.approx(stats.sem(first), rel=0.12)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("students", "gap", "status"),
    [
        (100, 0.014, "close"),
        (100, 0.016, "too few students to tell"),
        (100, 0.034, "too few students to tell"),
        (100, 0.046, "unlike"),
        (2000, 0.014, "close"),
        (2000, 0.016, "unlike"),
    ],
)
def test_a_miss_is_beyond_both_the_allowance_and_two_standard_errors(students, gap, status, sign):
    """Half of the students score 30% and half 70%, so 100 have a standard error of 2 points."""
    scores = np.resize([0.3, 0.7], (students, 1))
    real = (np.arange(0.5, 30) / 30 < scores).reshape(students, SKILLS, ATTEMPTS)
    simulated = (np.arange(3000) < 3000 * (0.5 + sign * gap)).reshape(100, SKILLS, ATTEMPTS)
    assert compared(real, simulated).filter(measure="accuracy")["status"].item() == status


def test_the_allowance_for_attempts_is_a_share_of_the_real_figure():
    real, simulated = (np.ones((10, SKILLS, attempts), bool) for attempts in (20, 21))
    row = compared(real, simulated).filter(measure="attempts per skill")
    assert row["real", "simulated", "tolerance", "status"].row(0) == (20, 21, 2, "close")


def statuses_on_noise(trials, students, random):
    simulated = answers_of(3000, random)
    return pl.concat(compared(answers_of(students, random), simulated) for _ in range(trials))


def test_the_true_population_is_called_unlike_on_about_one_measure_in_twenty():
    found = statuses_on_noise(100, 40, np.random.default_rng(0))
    # Every student makes the same number of attempts, so that measure cannot miss.
    status = found.filter(pl.col("measure") != "attempts per skill")["status"]
    assert 0.02 < (status == "unlike").mean() < 0.09
    assert (status == "too few students to tell").mean() > 0.25
