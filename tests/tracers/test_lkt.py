import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.students.ability_bkt import AbilityBktStudents
from tutor_sim.tracers.lkt.tracer import BestLr, Lkt
from tutor_sim.tracers.replay import predictions

LINKED = Curriculum(
    skills=("a", "b"), items=("w", "x", "y", "z"), item_skills=((0,), (0,), (1,), (0, 1))
)


def test_best_lr_matches_scikit_learn_on_features_counted_by_hand(practised):
    log = practised(AbilityBktStudents(difficulty={"w": 1, "z": -0.5}), LINKED, 1500, 12)
    needs = np.array([[1, 0], [1, 0], [0, 1], [1, 1]])[log.item].reshape(1500, 12, 2)
    asked = np.eye(4)[log.item].reshape(1500, 12, 4)
    columns = [asked]
    for answer in (False, True):
        given = (log.correct == answer).reshape(1500, 12, 1)
        skill, item, total = (
            np.log1p((given * x).cumsum(axis=1) - given * x) for x in (needs, asked, 1)
        )
        columns += [skill * needs, (item * asked).sum(axis=2, keepdims=True), total]
    design = np.concatenate(columns, axis=2).reshape(len(log), -1)
    expected = (
        LogisticRegression(tol=1e-7, max_iter=500)
        .fit(design, log.correct, sample_weight=1e4)
        .predict_proba(design)[:, 1]
    )
    assert np.abs(predictions(BestLr().fit(log), log) - expected).mean() < 0.003


def test_recent_answers_fade_by_window():
    started = Lkt(features=["skill_recent", "opportunities"]).start(LINKED, Roster(["x"]))
    who = np.zeros(1, np.int64)
    for time, correct in ((0, True), (1800, False), (7200, True)):
        started.observe(who, who + 3, np.array([correct]), np.array([1e9 + time]))
    windows = 3600 * np.array([1, 24, 24 * 7, 24 * 30])
    wrong, right = np.exp(-7200 / windows), np.exp(-9000 / windows) + np.exp(-1800 / windows)
    expected = [3, *np.log1p(np.column_stack([wrong, right])).ravel()]
    assert started.design(who, who + 1, np.array([1e9 + 9000])).per_skill[0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("features", [[], ["item"], ["total_counts"], ["opportunities"]])
def test_any_features_fit_the_mean(practised, features):
    log = practised(AbilityBktStudents(), LINKED, 200, 8)
    model = ts.fit(log, "lkt", features=features)
    assert predictions(model.tracer, log).mean() == pytest.approx(log.correct.mean(), abs=0.005)


def test_an_unknown_feature_is_refused_with_the_choices(practised):
    with pytest.raises(ts.InputError, match="skill_counts"):
        ts.fit(practised(AbilityBktStudents(), LINKED, 5, 5), "pfa", features=["wins"])


def test_an_ease_is_the_logit_of_a_first_answer():
    right = np.random.default_rng(0).random((2000, 2, 3)) < np.array([[0.85], [0.6]])
    rows = {"student": np.arange(2000).repeat(6), "skill": np.tile([0, 0, 0, 1, 1, 1], 2000)}
    ease = ts.fit(pl.DataFrame(rows | {"correct": right.ravel()}), "afm").parameters["ease"]
    assert special.expit(ease.to_numpy()) == pytest.approx([0.85, 0.6], abs=0.02)
