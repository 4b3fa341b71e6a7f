"""Study trials stay in their places, and are never taken for answers."""

from dataclasses import replace

import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.tracers.replay import predictions

COURSE = ts.Curriculum.uniform(["a", "b"], 3)


@pytest.fixture
def trials(tabled):
    random = np.random.default_rng(0)
    item, correct = random.integers(6, size=(5, 12)), random.random((5, 12)) < 0.6
    log = tabled(COURSE, item, correct, random.exponential(60, (5, 12)).cumsum(axis=1))
    return replace(log, sent=np.ones(60, bool)), random.random(60) < 0.4


def test_they_come_back_in_their_places(trials):
    whole, studied = trials
    log = whole.setting_aside(studied)
    assert np.array_equal(log.correct, whole.correct[~studied])
    assert np.array_equal(log.shown, whole.shown[~studied])
    chosen = np.arange(5) % 2 == 0
    again, marked = log.select(chosen).trials
    assert np.array_equal(marked, studied[chosen[whole.student]])
    assert np.array_equal(again.time, whole.select(chosen).time)
    assert np.array_equal(log.take(whole.item > 2).item, whole.item[(whole.item > 2) & ~studied])


def test_a_tracer_that_does_not_use_them_sees_only_the_answers(trials):
    log, tracer = (
        trials[0].setting_aside(trials[1]),
        ts.Bkt(prior=0.3, learn=0.2, guess=0.2, slip=0.1),
    )
    assert np.array_equal(predictions(tracer, log), predictions(tracer, replace(log, studies=None)))
