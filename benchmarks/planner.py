"""The planner's speed, and its contests with the other tutors, in simulation.

Name any of speed, prerequisites, robust, assistments and cloze to run only those.
Settings are chosen on some seeds. Figures come from others, each with its own pilot and students.
"""

import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import planner_contests as contests
import polars as pl
from harness import WORKLOAD, Report, cpu_seconds, data, plain_simpy
from scipy import stats

import tutor_sim as ts
from tutor_sim.analysis.metrics import METRICS
from tutor_sim.base.errors import InputWarning
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import fitted_worlds
from tutor_sim.stats.intervals import Interval
from tutor_sim.tutors.tutor import BatchTutor

STUDENTS, PILOTS = 20_000, 10
HEATS = ((100, 6), (3000, 1))
"""In each round of tuning: the students, and how many settings of each sequencer go through."""
BKT_95 = {"tracer": {"kind": "bkt"}}
EVEN = BKT_95 | {"mastery": {"kind": "fixed", "attempts": 200}, "sequencer": "interleaved"}
"""Poor at its worst, so tuning drops it, but best for some students, so regret needs it."""
report = Report()


def planner(tracer: str, **settings: float) -> dict:
    return {"tracer": {"kind": tracer}, "sequencer": {"kind": "planner", **settings}}


class Field:
    """A scenario's populations under one seed, each with its tracers fitted on a pilot."""

    def __init__(self, source: str | Path, changes: dict, seed: int) -> None:
        tutors = {kind: {"tracer": {"kind": kind}} for kind in contests.TRACERS}
        self._scenario = ts.load_scenario(source, changes | {"seed": seed, "tutors": tutors})
        self._tracers = {
            arm.key: world.tutor.tracer for arm, world in fitted_worlds(self._scenario).items()
        }
        self.populations = list(self._scenario.populations)
        self._outcomes = cache(self._simulate)

    def outcomes(self, population: str, tutor: dict, students: int = STUDENTS) -> pl.DataFrame:
        return self._outcomes(population, BatchTutor(**tutor).model_dump_json(), students)

    def scores(self, populations: list[str], tutor: dict, students: int = STUDENTS) -> np.ndarray:
        arms = (self.outcomes(each, tutor, students) for each in populations)
        return np.array([100 * outcomes["test_score"].mean() for outcomes in arms])

    def _simulate(self, population: str, settings: str, students: int) -> pl.DataFrame:
        tutor, scenario = BatchTutor.model_validate_json(settings), self._scenario
        tutor = tutor.model_copy(update={"tracer": self._tracers[population, tutor.tracer.kind]})
        world = scenario.world(scenario.populations[population], tutor)
        return simulate(world, range(students)).outcomes


def fields(source: str | Path, changes: dict) -> tuple[Field, Field]:
    return Field(source, changes, contests.TUNING_SEED), Field(
        source, changes, contests.REPORTED_SEED
    )


def points(outcomes: pl.DataFrame, baseline: pl.DataFrame) -> Interval:
    return Interval(*(100 * x for x in METRICS["test_score"].difference(outcomes, baseline)))


def add_gap(what: str, gap: Interval, least: float | None = None) -> None:
    """The target is for the lower end of the interval."""
    report.add(
        f"{what}: {gap.mean:+.2f} ± {gap.mean - gap.low:.2f}, at least", gap.low, least=least
    )


def best_settings(field: Field, populations: list[str]) -> dict[str, dict]:
    """For each sequencer, the tutor with the least worst-case regret."""
    planners = [planner(kind, **price) for kind in contests.TRACERS for price in ({"price": 0}, {})]
    entries = contests.rivals() | {"planner": planners}
    for students, through in HEATS:
        scores = {
            kind: np.array([field.scores(populations, tutor, students) for tutor in tutors])
            for kind, tutors in entries.items()
        }
        best = np.vstack(list(scores.values())).max(axis=0)
        for kind, own in scores.items():
            # Settings that score alike on every population are one tutor under several names.
            _, distinct = np.unique(own, axis=0, return_index=True)
            ranked = distinct[np.argsort((best - own[distinct]).max(axis=1))]
            entries[kind] = [entries[kind][index] for index in ranked[:through]]
    return {kind: tutors[0] for kind, tutors in entries.items()}


def thrifty(tuning: Field, population: str, tracer: str, rival: dict) -> dict:
    """A rival may leave time unused, so this is the planner at a price that uses no more."""

    def minutes(tutor: dict) -> float:
        return tuning.outcomes(population, tutor, 1000)["minutes"].mean()

    planners = (planner(tracer, price=step / 1000) for step in range(100))
    return next(each for each in planners if minutes(each) <= 1.005 * minutes(rival))


def equal_minutes(name: str, tuning: Field, final: Field, populations: list[str]) -> None:
    tutors = best_settings(tuning, populations) | {"even": EVEN}
    scores = {kind: final.scores(populations, tutor) for kind, tutor in tutors.items()}
    best = np.max(list(scores.values()), axis=0)
    regrets = {kind: (best - own).max() for kind, own in scores.items()}
    rivals = [kind for kind in tutors if kind != "planner"]
    rival, tracer = min(rivals, key=regrets.get), tutors["planner"]["tracer"]["kind"]
    tutors |= {"default": planner(tracer), "bkt-95": BKT_95}
    if alone := len(populations) == 1:
        tutors["thrifty"] = thrifty(tuning, populations[0], tracer, tutors[rival])
    print(f"\n{name}: test_score (minutes) on {', '.join(populations)}")
    for kind, tutor in tutors.items():
        means = [
            final.outcomes(each, tutor)["test_score", "minutes"].mean() for each in populations
        ]
        print(f"{kind:<15}", *("{:7.2%} ({:.0f})".format(*mean.row(0)) for mean in means), tutor)
    for each in populations:
        arm = {kind: final.outcomes(each, tutor) for kind, tutor in tutors.items()}
        top = max(rivals, key=lambda kind, arm=arm: arm[kind]["test_score"].mean())
        for kind in ("planner", "thrifty") if alone else ("planner",):
            add_gap(f"{each}: {kind} − {top}", points(arm[kind], arm[top]), 0 if alone else None)
    if not alone:
        report.add(f"Worst regret of the best rival, {rival}", regrets[rival], "points")
        report.add("Worst regret of the planner", regrets["planner"], "points", most=regrets[rival])


def over_pilots(fields: list[Field], tutor: dict) -> dict[str, Interval]:
    """Against bkt-95. A pilot's luck moves these more than the students' does, so each is one."""
    rows = []
    for field in fields:
        own, baseline = (
            field.outcomes(field.populations[0], each, STUDENTS // PILOTS)
            for each in (tutor, BKT_95)
        )
        row = {
            "% fewer attempts": 100 * (1 - own["attempts"].mean() / baseline["attempts"].mean()),
            "test_score": points(own, baseline).mean,
        }
        for by in ("start_score", "learning_rate"):
            third = baseline[by] <= baseline[by].quantile(1 / 3)
            row[f"lowest third by {by}"] = points(own.filter(third), baseline.filter(third)).mean
        rows.append(row)
    return {
        column.name: Interval(column.mean(), *stats.ttest_1samp(column, 0).confidence_interval())
        for column in pl.DataFrame(rows)
    }


def fewer_attempts(scenario: Path) -> None:
    tuning, final = (
        [Field(scenario, {}, first + pilot) for pilot in range(PILOTS)]
        for first in (contests.TUNING_SEED, contests.REPORTED_SEED)
    )
    price = next(
        price
        for price in (np.arange(36, 0, -2) / 10_000).tolist()
        if over_pilots(tuning, planner("ability-bkt", price=price))["test_score"].low >= 0
    )
    population = final[0].populations[0]
    baseline = pl.concat(each.outcomes(population, BKT_95, STUDENTS // PILOTS) for each in final)
    print(f"\nASSISTments, {population} students, no schedule. bkt-95:")
    print(baseline["attempts", "test_score", "unfinished"].mean().row(0, named=True))
    for name, tutor, targets in (
        (f"Price {price}", planner("ability-bkt", price=price), (25, 0, None, None)),
        ("Default", planner("ability-bkt"), (10, None, 0, 0)),
        ("Default, bkt tracer", planner("bkt"), (None,) * 4),
    ):
        print(name)
        for (what, gap), least in zip(over_pilots(final, tutor).items(), targets, strict=True):
            add_gap(f"    {what}", gap, least)


def assistments(scratch: Path) -> None:
    ts.calibrate(data() / "assistments-2009/train.csv", scratch, resamples=10)
    fewer_attempts(scratch / "scenario.toml")
    tuning, final = fields(scratch / "scenario.toml", contests.ASSISTMENTS)
    equal_minutes("ASSISTments, robust matrix", tuning, final, final.populations)


def cloze(scratch: Path) -> None:
    ts.calibrate(data() / "cloze/responses.csv", scratch, resamples=10)
    tuning, final = fields(scratch / "scenario.toml", contests.CLOZE)
    equal_minutes("Cloze, the closest population", tuning, final, final.populations[:1])
    equal_minutes("Cloze, robust matrix", tuning, final, final.populations)


def shipped(name: str) -> None:
    tuning, final = fields(name, {})
    equal_minutes(name, tuning, final, final.populations)


def speed() -> None:
    def rate(tutor: dict, **changes: object) -> float:
        changes |= {f"tutors.bkt-95.{key}": value for key, value in tutor.items()}
        scenario, results = ts.load_scenario(WORKLOAD, changes), []
        ts.run(scenario, students=2)  # Start-up is not timed.
        seconds = cpu_seconds(lambda: results.append(ts.run(scenario).responses), repeats=2)
        return results[0] / seconds

    plain, ours = max(plain_simpy() for _ in range(3)), rate({"sequencer": "planner"})
    report.add("plain_simpy.py", plain, "/s")
    report.add("W with the planner", ours, "/s")
    report.add("    over the yardstick", ours / plain, "×", least=5)
    wide = rate({"sequencer": "planner"}, curriculum={"skills": 100}, students=2000)
    report.add("W with the planner and 100 skills", wide, "/s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)  # Of the rivals' mastery rules.
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "speed": speed,
            "prerequisites": lambda: shipped("planner"),
            "robust": lambda: shipped("planner-robust"),
            "assistments": lambda: assistments(Path(folder, "assistments")),
            "cloze": lambda: cloze(Path(folder, "cloze")),
        }
        for name in sys.argv[1:] or parts:
            parts[name]()
    report.finish()
