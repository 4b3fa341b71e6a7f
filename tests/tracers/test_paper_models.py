import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import tutor_sim as ts
from tutor_sim.tracers.bkt.clustered import ClusteredBkt
from tutor_sim.tracers.replay import predictions

METHODS = ("median", "k-means")


def answers(skills, correct, student="new"):
    return ts.read_log(pl.DataFrame({"student": student, "skill": skills, "correct": correct}))


def predict(kind, train, test, **settings):
    return predictions(ts.fit(train, kind, **settings).tracer, test)


TRAIN = answers(list("aaaabbbb"), [1, 1, 1, 0, 0, 0, 1, 0], list("xxyyxxyy"))
TEST = answers(["a", "a", "b", "a", "a~~b", "c"], [0, 1, 1, 1, 0, 1])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("always-correct", [1] * 6),
        ("bernoulli", [0.75, 0.75, 0.25, 0.75, 0.5, 0.5]),
        ("average", [0.75, 0, 0.25, 0.5, (2 / 3 + 1) / 2, 0.5]),
    ],
)
def test_baselines_by_hand(kind, expected):
    assert predict(kind, TRAIN, TEST) == pytest.approx(expected)


def test_logistic_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"student": random.integers(0, 80, 4000), "skill": random.integers(0, 2, 4000)}
    )
    rows = rows.with_columns(earlier=pl.int_range(pl.len()).over("student", "skill"))
    chance = 1 / (1 + np.exp(1 - 0.1 * rows["earlier"] * (2 * rows["skill"] - 0.5)))
    rows = rows.with_columns(correct=chance > pl.Series(random.random(4000)))
    for skill, intercept, slope, _ in ts.fit(rows, "logistic").parameters.rows():
        own = rows.filter(skill=int(skill))
        peer = LogisticRegression(tol=1e-9).fit(
            own.select("earlier").to_numpy(), own["correct"], sample_weight=1e9
        )
        assert (intercept, slope) == pytest.approx((peer.intercept_[0], peer.coef_[0, 0]), abs=1e-3)


@pytest.mark.parametrize(
    "kind", ["bernoulli", "logistic", "clustered-bkt", "clustered-bkt method=k-means"]
)
@pytest.mark.parametrize("correct", [[1] * 4, [0] * 4, [0, 1, 0, 1]])
def test_answers_all_alike_give_no_certainty(kind, correct):
    p = predict(kind, answers("a", correct, list("xxyy")), answers("a", [1] * 50))
    assert 0 < p.min() <= p.max() < 1


@pytest.fixture(scope="module")
def weak_and_strong():
    student = np.arange(100).repeat(40)
    correct = np.random.default_rng(0).random(4000) < np.where(student < 50, 0.25, 0.85)
    return answers(list("ab") * 2000, correct, student)


@pytest.mark.parametrize("method", METHODS)
def test_the_answers_so_far_choose_the_cluster(method, weak_and_strong):
    clustered = ts.fit(weak_and_strong, "clustered-bkt", method=method).tracer
    test = answers(list("abababab"), [1, 1, 0, 0, 0, 0, 0, 0])
    weak, strong = (
        predict("bkt", weak_and_strong.select((np.arange(100) >= 50) == is_strong), test)
        for is_strong in (False, True)
    )
    expected = [(weak[0] + strong[0]) / 2, *strong[1:4], *weak[4:]]
    assert predictions(clustered, test) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_more_clusters_conform(method):
    ts.check(ClusteredBkt(method=method, clusters=3))


def test_the_study_runs_its_synthetic_half_without_the_real_data(tmp_path):
    script = Path(__file__).parents[2] / "scenarios" / "paper_study.py"
    options = ["--splits", "2", "--data", tmp_path, "--out", tmp_path]
    done = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    assert "Skipping KDD" in done.stderr
    mse = pl.read_csv(tmp_path / "spread.csv").filter(metric="sequence_mse")
    table = mse.pivot("model", index="data", values="mean")
    assert table["data"].to_list() == ["IRT", "BKT"]
    assert (table["bkt"] < table["logistic"]).all()
    assert (table["logistic"] < table["always-correct"]).all()
