"""Simulation against closed forms and dynamic programming."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.engine.simulation import simulate

NAMES = ("prior", "learn", "guess", "slip")


def bkt(*values):
    return {"kind": "bkt", **dict(zip(NAMES, values, strict=True))}


def one_skill(population, students=100_000, **tutors):
    settings = {"curriculum": {"skills": 1}, "populations": {"p": population}, "tutors": tutors}
    return ts.load_scenario({"students": students, **settings})


def assert_within_error(result, tutor, metric, exact, rounding):
    row = result.metrics.row(
        by_predicate=(pl.col("tutor") == tutor) & (pl.col("metric") == metric), named=True
    )
    error = (row["high"] - row["low"]) / 3.92
    assert abs(row["mean"] - exact) < 3.5 * error + rounding
    assert error < 0.04 * exact


@pytest.mark.parametrize(
    ("values", "threshold", "streak"),
    [
        ((0.2, 0.15, 0.2, 0.1), (8.454, 0.0235), (8.620, 0.0213)),
        ((0.1, 0.1, 0.1, 0.1), (12.105, 0.0115), (12.526, 0.0059)),
        ((0.25, 0.08, 0.3, 0.12), (14.144, 0.0292), (10.976, 0.1220)),
        ((0.1, 0.05, 0.5, 0.1), (26.444, 0.0385), (9.456, 0.5018)),
    ],
)
def test_attempts_and_false_mastery(values, threshold, streak):
    tutors = {"threshold": {"tracer": bkt(*values)}, "streak": {"mastery": "streak"}}
    result = ts.run(one_skill(bkt(*values), 150_000, **tutors))
    for tutor, (attempts, false_mastery) in {"threshold": threshold, "streak": streak}.items():
        assert_within_error(result, tutor, "attempts", attempts, 0.0005)
        assert_within_error(result, tutor, "false_mastery", false_mastery, 0.00005)


@pytest.mark.parametrize(("learn", "exact"), [(0.3, 0.0289), (0.05, 0.3648)])
def test_a_tracer_set_for_fast_learners(learn, exact):
    result = ts.run(one_skill(bkt(0, learn, 0.2, 0.2), t={"tracer": bkt(0, 0.3, 0.2, 0.2)}))
    assert_within_error(result, "t", "false_mastery", exact, 0.00005)


@pytest.mark.filterwarnings("ignore:.*floor")
@pytest.mark.parametrize("seed", range(5))
def test_true_parameters_keep_false_mastery_under_the_threshold(seed):
    *values, at = np.random.default_rng(seed).uniform(
        [0, 0.05, 0.05, 0.05, 0.6], [0.5] * 4 + [0.98]
    )
    truth = bkt(*map(float, values))
    scenario = one_skill(
        truth, 20_000, t={"tracer": truth, "mastery": {"kind": "threshold", "at": at}}
    )
    metrics = ts.run(scenario).to_dict()["arms"][0]["metrics"]
    assert metrics["false_mastery"]["low"] <= 1 - at


def test_the_learning_curve_without_stopping():
    prior, learn, guess, slip = 0.2, 0.15, 0.25, 0.1
    scenario = one_skill(bkt(prior, learn, guess, slip), t={"mastery": "fixed"})
    world = scenario.world(scenario.populations["p"], scenario.tutors["t"])
    responses = simulate(world, range(40_000), record=40_000).events["responses"]
    curve = responses.group_by("step").agg(pl.col("correct").mean()).sort("step")["correct"]
    exact = 1 - slip - (1 - slip - guess) * (1 - prior) * (1 - learn) ** np.arange(10)
    assert curve.to_numpy() == pytest.approx(exact, abs=0.008)
    assert np.log(responses["seconds"].to_numpy()).std() == pytest.approx(0.5, abs=0.003)
    assert responses["seconds"].median() == pytest.approx(20, abs=0.1)


def test_beliefs_after_one_answer(start):
    tracer = start(ts.Tracer, bkt(0.3, 0.2, 0.2, 0.1), students=2)
    who, zeros = np.arange(2), np.zeros(2, int)
    after = tracer.belief_after(who, zeros, zeros, np.array([True, False]), np.zeros(2))
    assert after == pytest.approx([0.72683, 0.24068], abs=5e-6)


def test_skills_believed_mastered_are_skipped_and_scored_on_the_truth():
    truth = bkt([0.96, 0.2], 0.15, 0.2, 0.1)
    scenario = one_skill(truth | {"prior": 0.2}, 20_000, t={"mastery": "streak"}).changed(
        {"curriculum": {"skills": 2}, "populations.p": truth, "tutors.t": {"tracer": truth}}
    )
    with pytest.warns(ts.InputWarning, match="floor"):
        result = ts.run(scenario.changed({"tutors.t.tracer.learn": [0.96, 0.15]}))
    assert result.outcomes["skipped"].unique().to_list() == [0.5]
    assert_within_error(result, "t", "false_mastery", (0.04 + 0.0235) / 2, 0.00005)


def test_a_threshold_out_of_reach_warns_and_the_run_ends():
    truth = bkt(0.2, 0.15, 0.2, 0.1)
    scenario = one_skill(truth, 5, t={"tracer": truth, "mastery": {"kind": "threshold", "at": 1}})
    with pytest.warns(ts.InputWarning, match="not reached even by 200"):
        metrics = ts.run(scenario).to_dict()["arms"][0]["metrics"]
    assert metrics["attempts"]["mean"] == 200
    assert metrics["unfinished"]["mean"] == 1
    assert metrics["false_mastery"] == {"mean": None, "low": None, "high": None}
