"""Does a clear verdict on a real log reverse with the seed, the limit, or half of the students?"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, data

import tutor_sim as ts
from tutor_sim.data.sequences import Sequences
from tutor_sim.evaluation.splits import k_folds

LOGS = {
    "cloze": "cloze/responses.csv",
    "statics": "statics-2011/train.csv",
    "assistments": "assistments-2009/train.csv",
    "algebra": "algebra-2005/responses.csv",
}
CLEAR = ["better", "worse", "trade-off", "equivalent"]


def study(log, **options):
    with tempfile.TemporaryDirectory() as folder:
        calibration = ts.calibrate(log, folder, resamples=12, **options)
        return calibration, ts.load_scenario(Path(folder, "scenario.toml"), {"students": 600})


def claims(scenario):
    """By tutor: its verdict, and the range of each difference over the populations that decide."""
    kept = {name: each for name, each in scenario.populations.items() if scenario.refits(name)}
    result = ts.run(scenario.model_copy(update={"populations": kept}))
    ranges = result.verdicts.group_by("tutor").agg(
        pl.col("^.*_low$").min(), pl.col("^.*_high$").max()
    )
    print(*result.conclusions["sentence"], sep="\n", flush=True)
    return {row["tutor"]: row for row in result.conclusions.join(ranges, "tutor").to_dicts()}


def reverses(one, other):
    """Both are clear, and one denies a gain or a loss that the other finds."""

    def denies(a, b):
        gains = b["outcome_low"] > 0.01, b["effort_high"] < -0.02
        losses = b["outcome_high"] < -0.01, b["effort_low"] > 0.02
        own_gains = a["outcome_low"] > 0.01, a["effort_high"] < -0.02
        return (
            (a["verdict"] in ("better", "equivalent") and any(losses))
            or (a["verdict"] in ("worse", "equivalent") and any(gains))
            or any(np.logical_and(own_gains, losses))
        )

    return {one["verdict"], other["verdict"]} <= set(CLEAR) and (
        denies(one, other) or denies(other, one)
    )


def stability(report, name):
    log = ts.read_log(data() / LOGS[name])
    calibration, scenario = study(log)
    print(f"\n{name}: {calibration.notes[1]} Rejected: {calibration.support.rejected}")
    usual, limit = claims(scenario), int(np.quantile(Sequences.of(log).lengths, 0.95))
    limits = {f"tutors.{tutor}.max_attempts": limit for tutor in scenario.tutors}
    same_rule = {"current": calibration.current}
    variants = {
        "another seed": lambda: study(log, seed=1, **same_rule)[1].changed({"seed": 2}),
        f"a limit of {limit}": lambda: scenario.changed(limits),
        **{
            f"half {at + 1}": lambda half=half: study(log.select(half), **same_rule)[1]
            for at, half in enumerate(k_folds(log, 2, seed=5))
        },
    }
    reversals = 0
    for variant, make in variants.items():
        print(f"With {variant}:")
        found = claims(make())
        reversals += sum(reverses(usual[tutor], found[tutor]) for tutor in usual.keys() & found)
    clear = sum(row["verdict"] in CLEAR for row in usual.values())
    report.add(f"{name}: reversals of {clear} clear verdicts in {len(usual)}", reversals, most=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures = Report()
    for each in sys.argv[1:] or LOGS:
        stability(figures, each)
    figures.finish()
