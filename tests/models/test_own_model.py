"""The manual's student model does all that a built-in one does."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
SOURCE = re.search(r"^class Feedback.*?\n\n\n", PAGE, re.M | re.S)[0]
TRUTH = {"start": -0.8, "spread": 0.9, "if_right": 0.5, "if_wrong": 0.1}
FORGETTING = {"half_life_days": 3.0, "spacing": 1.0}
EVEN = {"mastery": {"kind": "fixed", "attempts": 99}, "sequencer": "interleaved"}


@pytest.fixture(scope="module")
def feedback():
    exec(SOURCE, namespace := {"ts": ts, "np": np, "__name__": __name__})
    return namespace["Feedback"]


@pytest.fixture(scope="module")
def scenario(feedback):
    truth = feedback(fitted={"skills": {}, "pooled": TRUTH | FORGETTING})
    return {
        "students": 300,
        "curriculum": {"skills": 3, "items_per_skill": 10},
        "schedule": {"sessions": 3, "minutes": 3, "every_days": 2},
        "populations": {"truth": ts.Modelled(model=truth)},
        "tutors": {"even": EVEN},
    }


@pytest.fixture(scope="module")
def log(scenario, tmp_path_factory):
    ts.run(scenario, db := tmp_path_factory.mktemp("own") / "runs.sqlite")
    return ts.read_log(db)


@pytest.fixture(scope="module")
def model(log, feedback):
    return ts.fit(log, feedback())


def test_it_is_short_and_keeps_the_rules(model):
    assert len(SOURCE.splitlines()) < 60
    ts.check(model.tracer)


def test_its_fit_recovers_its_simulated_students(model):
    found = model.parameters.drop("skill", "flags").mean().row(0, named=True)
    assert {name: found[name] for name in TRUTH} == pytest.approx(TRUTH, abs=0.15)
    assert found["half_life_days"] == pytest.approx(3, rel=0.5)


def test_it_traces_its_own_students_better_than_bkt_does(model, log, tmp_path):
    model.save(tmp_path / "model.json")
    assert ts.load_model(tmp_path / "model.json").predict(log).equals(model.predict(log))
    assert model.log_likelihood > ts.fit(log, "bkt").log_likelihood + 100


def test_the_planner_saves_attempts_on_it(scenario, model):
    planner = {"tracer": model.tracer, "sequencer": {"kind": "planner", "price": 0.03}}
    result = ts.run(scenario | {"tutors": {"even": EVEN, "planner": planner}}, students=100)
    assert result.comparisons.filter(metric="attempts")["high"].item() < -1


def test_it_is_calibrated_and_its_refits_are_simulated(log, feedback, tmp_path):
    few = ts.read_log(log.select(np.arange(300) < 60).to_frame().drop("time"))
    calibration = ts.calibrate(few, tmp_path, models=feedback(), resamples=10)
    assert calibration.best == "Feedback"
    assert "unlike" not in calibration.fidelity.filter(measure="accuracy")["status"]
    study = ts.load_scenario(tmp_path / "scenario.toml", {"students": 50})
    study = study.changed({"tutors": {"fixed": {"mastery": {"kind": "fixed", "attempts": 2}}}})
    (refits,) = ts.run(study).resampled.values()
    assert refits.group_by("resample").agg(pl.mean("test_score"))["test_score"].std() > 0.005


def test_calibration_says_which_models_it_takes(log):
    with pytest.raises(ts.InputError, match=r"elo is not a student model.* growth"):
        ts.calibrate(log, models="elo")
