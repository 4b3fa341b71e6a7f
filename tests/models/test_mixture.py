"""A mixture is Bayesian model averaging, student by student."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.tracers.replay import log_losses, predictions

QUICK = ts.Bkt(prior=0.2, learn=0.5, guess=0.2, slip=0.1)
SLOW = ts.Bkt(prior=0.2, learn=0.02, guess=0.3, slip=0.1)


def test_a_students_likelihood_is_the_mean_of_the_tracers():
    random = np.random.default_rng(0)
    skill, correct = random.choice(["add", "carry"], 180), random.integers(2, size=180)
    log = ts.read_log(
        pl.DataFrame({"student": np.arange(180) // 15, "skill": skill, "correct": correct})
    )
    quick, slow, mixed = (
        np.exp(-np.bincount(log.student, log_losses(log.correct, predictions(each, log))))
        for each in (QUICK, SLOW, ts.Mixture(of=[QUICK, SLOW]))
    )
    assert mixed == pytest.approx((quick + slow) / 2, rel=1e-5)


def test_the_outlook_follows_the_tracer_that_predicts_the_student():
    course, who = ts.load_scenario("quickstart").curriculum, np.arange(2)
    mixture = ts.Mixture(of=[QUICK, SLOW]).start(course, ts.Roster(["learns", "never learns"]))
    for attempt in range(12):
        mixture.observe(who, np.zeros(2, int), np.array([attempt > 1, False]), np.zeros(2))
    unmet = np.tile([1, 2], (2, 1))
    gain = mixture.outlook(who, unmet, np.zeros(2), np.zeros(2)).gain
    quick, slow = 0.8 * 0.5 * 0.7, 0.8 * 0.02 * 0.6
    assert (gain[0] > 0.8 * quick).all()
    assert gain[1] == pytest.approx([slow, slow], abs=0.01 * quick)


@pytest.mark.parametrize("logged", [False, True])
def test_a_planner_on_the_usual_mixture_carries_on_after_a_restart(practised, tmp_path, logged):
    course = ts.load_scenario("quickstart").curriculum
    tracer = ts.fit(practised(ts.AbilityBktStudents(), course, 20, 12), "mixture").tracer
    tutors = {"t": {"tracer": tracer, "sequencer": {"kind": "planner", "price": 0}}}
    scenario = {"curriculum": course, "populations": {"p": "bkt"}, "tutors": tutors}
    log = {"log": tmp_path / "live.sqlite"} if logged else {}
    steady, restarted = (ts.Tutor.from_scenario(scenario, "t", **each) for each in ({}, log))
    for step in range(8):
        choice = steady.next("ada", 30.0 * step)
        assert restarted.next("ada", 30.0 * step) == choice
        for tutor in (steady, restarted):
            tutor.observe("ada", choice.item, step % 3 > 0, 30.0 * step + 20)
        restarted.save(tmp_path / "tutor.json")
        restarted.close()
        restarted = ts.Tutor.load(tmp_path / "tutor.json", **log)
    restarted.close()
