import lightgbm
import numpy as np
import pytest

from tutor_sim.data.curriculum import Curriculum
from tutor_sim.tracers.boosted.tracer import Boosted
from tutor_sim.tracers.boosted.trees import _SETTINGS, Trees, import_lightgbm, tree_sums
from tutor_sim.tracers.replay import predictions


def test_stored_trees_predict_as_lightgbm_does():
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 5)).astype(np.float32)
    values[:, :2] = values[:, :2].round()
    target = values[:, 0] * values[:, 1] + np.sin(3 * values[:, 2]) + random.normal(size=3000)
    settings = {"max_depth": 7, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(values, target), 30)
    trees = Trees.of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    assert tree_sums(*trees.arrays(), values) == pytest.approx(booster.predict(values), abs=1e-5)


def test_it_finds_that_one_item_repeats_an_earlier_one(tabled):
    correct = np.random.default_rng(0).random((800, 12)) < 0.5
    correct[:, 10] = correct[:, 2]
    log = tabled(Curriculum.uniform(["a", "b"], 6), np.arange(12), correct)
    known = np.arange(800) < 600
    p_correct = predictions(Boosted().fit(log.select(known)), log.select(~known)).reshape(-1, 12)
    assert np.abs(p_correct[:, 10] - correct[~known, 10]).mean() < 0.05


def test_coin_flips_on_rare_items_give_no_confidence(tabled):
    """Item statistics that included a row's own answer would teach the trees to trust them."""
    random = np.random.default_rng(0)
    item, correct = random.integers(2000, size=(400, 20)), random.random((400, 20)) < 0.5
    log, known = tabled(Curriculum.uniform(["a", "b"], 1000), item, correct), np.arange(400) < 300
    assert predictions(Boosted().fit(log.select(known)), log.select(~known)).std() < 0.05


def test_cuts_between_neighbouring_numbers_split_as_lightgbm_does():
    random = np.random.default_rng(0)
    steps = random.integers(8, size=(4000, 1))
    values = np.float32(1) + steps.astype(np.float32) * np.finfo(np.float32).eps
    lightgbm = import_lightgbm()
    answers = lightgbm.Dataset(values, steps[:, 0] % 2, params=_SETTINGS)
    booster = lightgbm.train(_SETTINGS, answers, 5)
    trees = Trees.of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    expected = booster.predict(values, raw_score=True)
    assert tree_sums(*trees.arrays(), values) == pytest.approx(expected, abs=1e-6)
