import sys

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.tracers.dkt import fit as dkt_fit
from tutor_sim.tracers.dkt import tracer as dkt
from tutor_sim.tracers.replay import predictions

COURSE = Curriculum(skills=("a", "b"), items=("x", "y", "z"), item_skills=((0,), (0,), (0, 1)))


@pytest.fixture(scope="module")
def log(tabled):
    """Each answer repeats the one before last, nine times in ten."""
    random = np.random.default_rng(0)
    changes = random.random((300, 15, 2)) < np.append(0.5, np.full(14, 0.1))[:, None]
    correct = (changes.cumsum(axis=1) % 2).reshape(300, 30)
    return tabled(COURSE, random.integers(3, size=(300, 30)), correct)


@pytest.fixture(scope="module")
def model(log):
    return ts.fit(log, "dkt", units=16, epochs=20)


def test_it_learns_a_pattern_that_counts_cannot_show(log, model):
    assert np.mean((predictions(model.tracer, log) > 0.5) == log.correct) > 0.85


def test_numpy_and_jax_give_the_same_likelihood(log, model):
    few, fitted = log.select(np.arange(300) < 1), model.tracer.fitted
    tokens, shares = dkt._tokens(COURSE, fitted.skills, fitted.items)
    # One student in every lane, twice over, so that the restart is tested too.
    rows = np.tile((np.arange(32) % 30)[:, None], 32)
    batch = tokens[few.item[rows]], shares[few.item[rows]], few.correct[rows].astype(np.int32)
    weights = {name: table.unpack() for name, table in fitted.weights.items()}
    memory = (np.ones((32, 16), np.float32),) * 2
    loss, _ = dkt_fit._compiled()[2](weights, memory, (*batch, rows >= 0, rows == 0), 1.0)
    p_correct = predictions(model.tracer, few)
    expected = -np.log(np.where(few.correct, p_correct, 1 - p_correct))[rows].mean()
    assert float(loss.mean()) == pytest.approx(expected, rel=1e-4)


def test_only_fitting_needs_jax(log, model, tmp_path, monkeypatch):
    expected = predictions(model.tracer, log)
    model.save(tmp_path / "dkt.json")
    for name in ("jax", "jax.numpy", "optax"):
        monkeypatch.setitem(sys.modules, name, None)
    assert np.array_equal(predictions(ts.load_model(tmp_path / "dkt.json").tracer, log), expected)
    with pytest.raises(ts.InputError, match=r"\.\[deep\]"):
        ts.fit(log, "dkt")


@pytest.mark.parametrize("seed", range(3))
def test_on_a_small_log_it_does_no_worse_than_a_coin(seed):
    random = np.random.default_rng(seed)
    rows = {"student": np.arange(12).repeat(30), "skill": random.integers(25, size=360)}
    small = pl.DataFrame(rows | {"correct": random.random(360) < 0.7})
    assert ts.evaluate(small, "dkt").scores["log_loss"].item() < np.log(2)
