"""No prediction sees how long its own answer took."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.tracers.replay import predictions

STUDENTS, ANSWERS, DAY = 200, 40, 86_400
TIMED = ["memory-bkt", "das3h", "lkt", "boosted"]


def coin_flips(stamp="sent", seconds=False, header="timestamp"):
    """Wrong answers take longer. There are four sittings, exactly a day apart."""
    random = np.random.default_rng(0)
    correct = random.random((STUDENTS, ANSWERS)) < 0.5
    latency = random.lognormal(np.where(correct, 2.3, 4.5), 0.4).round()
    sent = 1.7e9 + (latency + DAY * (np.arange(ANSWERS) % 10 == 0)).cumsum(axis=1)
    columns = {
        "student": np.arange(STUDENTS).repeat(ANSWERS),
        "skill": random.integers(2, size=correct.size),
        "correct": correct.ravel(),
        header: (sent if stamp == "sent" else sent - latency).ravel(),
    }
    return ts.read_log(pl.DataFrame(columns | ({"seconds": latency.ravel()} if seconds else {})))


@pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
@pytest.mark.parametrize("seconds", [False, True])
@pytest.mark.parametrize("stamp", ["sent", "shown"])
def test_coin_flips_cannot_be_predicted(stamp, seconds):
    scores = ts.evaluate(coin_flips(stamp, seconds), TIMED, folds=2).scores
    assert scores["auc"].to_list() == pytest.approx([0.5] * len(TIMED), abs=0.02)


def test_the_leak_would_be_seen():
    leaking = replace(coin_flips(), sent=None)
    assert ts.evaluate(leaking, "boosted", folds=2).scores["auc"].item() > 0.8


@pytest.mark.parametrize("kind", TIMED)
def test_a_slower_answer_changes_no_prediction_up_to_its_own(kind):
    log = coin_flips()
    tracer = ts.fit(replace(log, sent=None), kind).tracer  # One that has learnt to use the leak.
    step, slow = np.tile(np.arange(ANSWERS), STUDENTS), 1 + log.student % (ANSWERS - 1)
    slower = replace(log, time=log.time + 200 * (step >= slow))
    before, after = predictions(tracer, log), predictions(tracer, slower)
    assert before[step <= slow] == pytest.approx(after[step <= slow], abs=1e-6)
    assert not np.array_equal(before, after)


def test_times_of_showing_are_used_as_they_are():
    for log in (coin_flips("shown", seconds=True), coin_flips("shown", header="start_time")):
        assert np.array_equal(log.shown, log.time)


def test_breaks_keep_their_length_to_within_a_tenth():
    days = np.geomspace(0.03, 400, 200)
    rows = pl.DataFrame({"student": 1, "skill": 1, "correct": 1, "time": 1e9 + days.cumsum() * DAY})
    assert np.diff(ts.read_log(rows).shown) == pytest.approx(days[1:] * DAY, rel=0.1)


def test_a_live_answer_that_was_never_offered_hides_its_latency(tmp_path, query):
    ts.fit(replace(coin_flips(), sent=None), "lkt").save(tmp_path / "model.json")
    with ts.Tutor.load(tmp_path / "model.json", log=tmp_path / "live.sqlite") as tutor:
        for student, latency in (("quick", 5), ("slow", 500)):
            tutor.observe(student, "0", True, 0)
            tutor.observe(student, "0", True, latency)
    quick, slow = query(tmp_path / "live.sqlite", "SELECT p_correct FROM responses WHERE step = 1")
    assert quick == slow
    replayed = ts.evaluate(tmp_path / "live.sqlite").predictions["p_correct"]
    assert replayed[1] == replayed[3]
