"""Do intervals hold the truth, and do tests of the size that `power` gives find it?

The truth is a population that we wrote, so its differences can be had from a very large run.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from harness import Report
from scipy import stats

import tutor_sim as ts
from tutor_sim.engine.simulation import simulate
from tutor_sim.logs.runs import simulated_log

SEEDS, LOGS = 400, 100
METRICS = ("test_score", "minutes", "false_mastery")
TRACER = {"kind": "bkt", "prior": 0.3, "learn": 0.2, "guess": 0.22, "slip": 0.1}
TRUTH = {
    "curriculum": {"skills": 4, "items_per_skill": 10},
    "populations": {
        "truth": {
            "kind": "ability-bkt",
            "prior": [0.2, 0.3, 0.35, 0.45],
            "learn": [0.12, 0.25, 0.15, 0.2],
            "guess": [0.3, 0.15, 0.25, 0.2],
            "slip": [0.1, 0.15, 0.08, 0.12],
            "pace": {"lognormal": [1, 0.3]},
        }
    },
    "tutors": {
        "bkt-95": {"tracer": TRACER, "max_attempts": 40},
        "two-in-a-row": {"mastery": {"kind": "streak", "length": 2}, "max_attempts": 40},
    },
}


def differences(scenario, **options) -> pl.DataFrame:
    return ts.run(scenario, **options).comparisons.filter(pl.col("metric").is_in(METRICS))


def add_coverage(report, what, runs, truth, **target) -> None:
    both = pl.concat(runs).join(truth.select("metric", truth="difference"), on="metric")
    held = pl.col("truth").is_between("low", "high").mean()
    for metric, share in both.group_by("metric", maintain_order=True).agg(held).rows():
        report.add(f"{what}: {metric}", 100 * share, "%", **target)


def simulation_error(report, truth) -> None:
    scenario = ts.load_scenario(TRUTH)
    runs = [differences(scenario, students=300, seed=seed) for seed in range(1, SEEDS + 1)]
    add_coverage(report, "coverage, 300 students", runs, truth, least=92, most=98)


def calibrated(seed: int) -> dict:
    """What `calibrate` fits for this family, to a log of 200 students under three in a row."""
    scenario = ts.load_scenario(TRUTH, {"seed": seed, "tutors.two-in-a-row.mastery.length": 3})
    world = scenario.world(scenario.populations["truth"], scenario.tutors["two-in-a-row"])
    answers = simulate(world, range(200), record=200, prefix="log-").events["responses"]
    log = simulated_log(world.curriculum, {"": answers})
    found = ts.calibrate(replace(log, time=None), models="ability-bkt", seed=seed, workers=1)
    estimate, refits = found.populations["ability-bkt"], found.refits["ability-bkt"]
    for settings in (estimate, *refits):
        settings.pop("kind", None)
    return TRUTH | {
        "curriculum": found.course,
        "populations": {"fitted": {"kind": "ability-bkt", **estimate}},
        "calibration": {"populations": {"fitted": {"estimate": estimate, "refits": refits}}},
    }


def fit_error(report, truth) -> None:
    with_fit, without = [], []
    for seed in range(1, LOGS + 1):
        scenario = calibrated(seed)
        for runs, each in ((with_fit, scenario), (without, scenario | {"calibration": None})):
            result = ts.run(each, students=2000, seed=seed)
            runs.append(result.comparisons.filter(pl.col("metric").is_in(METRICS)))
    add_coverage(report, "coverage, calibrated from 200 students", with_fit, truth, least=88)
    add_coverage(report, "  were the fit's error ignored", without, truth)


def rejections(report, truth, tests: int = 1000) -> None:
    """Each test has its own students, in both arms, and sees only a marked ten-item paper."""
    scenario, size = ts.load_scenario(TRUTH, {"post_test.items": 10}), 25

    def observed(tutor: str, metric: str, count: int, seed: int) -> np.ndarray:
        alone = scenario.model_copy(update={"tutors": {tutor: scenario.tutors[tutor]}})
        return ts.run(alone, students=count, seed=seed).outcomes[metric].to_numpy()

    def in_classes(scores: np.ndarray, seed: int) -> np.ndarray:
        """Classes are streamed, loosely, so that their students are alike."""
        random = np.random.default_rng(seed)
        order = np.argsort(scores + random.normal(0, 2.5 * scores.std(), len(scores)))
        return random.permutation(scores[order].reshape(-1, size))

    for metric in ("test_score", "minutes"):
        (count,) = ts.power(scenario).sizes.filter(metric=metric)["students"]
        arms = [
            observed(tutor, metric, count * tests, seed).reshape(tests, -1)
            for seed, tutor in enumerate(scenario.tutors, 2)
        ]
        rejected = stats.ttest_ind(*arms, axis=1, equal_var=False).pvalue < 0.05
        what = f"A/B tests of {count} students that reject: {metric}"
        report.add(what, 100 * rejected.mean(), "%", least=75, most=85)

    pilot = in_classes(observed("bkt-95", "test_score", 50_000, 4), 4)
    icc = 1 - pilot.var(axis=1, ddof=1).mean() / pilot.var(ddof=1)
    sizes = ts.power(scenario, class_size=size, icc=icc).sizes
    (count,) = sizes.filter(metric="test_score")["classes"]
    means = [
        in_classes(observed(tutor, "test_score", count * size * tests, seed), seed).mean(axis=1)
        for seed, tutor in enumerate(scenario.tutors, 5)
    ]
    test = stats.ttest_ind(*(arm.reshape(tests, -1) for arm in means), axis=1, equal_var=False)
    what = f"A/B tests of {count} classes (ICC {icc:.2f}) that reject"
    report.add(what, 100 * np.mean(test.pvalue < 0.05), "%", least=75, most=85)


if __name__ == "__main__":
    report, truth = Report(), differences(TRUTH, students=1_000_000, seed=0)
    for check in (simulation_error, rejections, fit_error):
        if check.__name__ in (sys.argv[1:] or [check.__name__]):
            check(report, truth)
    report.finish()
