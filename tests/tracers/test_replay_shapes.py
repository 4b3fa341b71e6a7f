"""Every short cut in playing a log gives what plain waves on the whole course give."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.tracers import replay

KINDS = [kind for kind, each in ts.Tracer.kinds().items() if each.is_built_in() and kind != "dkt"]


@pytest.fixture(scope="module")
def log():
    """Each five students have their own skills. Some items have two, and some trials are study."""
    random, student = np.random.default_rng(3), np.arange(1200) // 20
    item = student // 5 * 6 + random.integers(6, size=len(student))
    rows = {
        "student": student,
        "item": item,
        "skill": [f"{i // 3}~~{i // 3 ^ 1}" if i % 3 == 0 else f"{i // 3}" for i in item],
        "correct": random.random(len(student)) < 0.4 + 0.1 * (item % 6),
        "time": 1.7e9 + random.exponential(9000, len(student)).cumsum(),
        "phase": np.where(np.arange(len(student)) % 10 == 3, "study", "practice"),
    }
    return ts.read_log(pl.DataFrame(rows))


@pytest.mark.parametrize("kind", KINDS)
def test_batches_on_their_own_skills_predict_as_the_whole_course_does(kind, log, monkeypatch):
    tracer, expected = ts.Tracer.kinds()[kind]().fit(log), np.empty(len(log))
    for started, rows, who, item, now in replay.replay(tracer, log, whole_course=True):
        expected[rows] = started.predict(who, item, now)
    monkeypatch.setattr(replay, "_WIDEST_WAVE", 4)
    assert replay.predictions(tracer, log) == pytest.approx(expected, abs=1e-6)
    if tracer.is_fitted:
        batches = replay.started_batches(tracer, log)
        assert max(len(started.curriculum.skills) for _, started, _ in batches) <= 4


def test_parameters_given_by_place_keep_the_whole_course(log, monkeypatch):
    priors = np.linspace(0.1, 0.9, len(log.curriculum.skills)).tolist()
    tracer = ts.Bkt(prior=priors, learn=0.2, guess=0.2, slip=0.1)
    expected = replay.predictions(tracer, log)
    monkeypatch.setattr(replay, "_WIDEST_WAVE", 4)
    assert np.array_equal(replay.predictions(tracer, log), expected)


def test_a_regression_is_fitted_alike_in_any_batches(log, monkeypatch):
    expected = ts.Lkt().fit(log).fitted
    monkeypatch.setattr(replay, "_WIDEST_WAVE", 4)
    monkeypatch.setattr("tutor_sim.tracers.lkt.features._ROWS_AT_ONCE", 7)
    assert ts.Lkt().fit(log).fitted == expected
