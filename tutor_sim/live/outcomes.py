"""Reading from a live log what its report needs."""

from typing import NamedTuple

import polars as pl

from tutor_sim.analysis.verdict import listed
from tutor_sim.base.errors import InputError, argument, some_of, unknown
from tutor_sim.data.arm import Arm
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.live.prediction import Prediction
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.store.reader import StoredRun

_EFFORT = """SELECT student, count(*), count(seconds), sum(seconds) FROM responses
WHERE arm = {arm} AND version IS NOT NULL GROUP BY student"""
_OTHER_TIME = """SELECT student, sum(seconds) FROM (
    SELECT student, seconds FROM visits WHERE arm = {arm}
    UNION ALL
    SELECT student, max(seconds) FROM explanations WHERE arm = {arm} GROUP BY student, time
) AS spent GROUP BY student"""
_BY_THE_APP = (
    "The app chose each student's tutor, so the verdict holds only if it did so at random, one "
    "student at a time. Anyone who met several tutors is left out."
)
_FEWEST_TIMED = 0.8
"""The share of each arm's answers that must have a duration, for minutes to measure effort."""
_COUNTS = """SELECT count(*), (SELECT count(*) FROM forgotten)
FROM students WHERE arrived = 1 AND randomised = 0"""


class RealTest(NamedTuple):
    """`LiveResult` describes its fields."""

    by_tutor: dict[str, pl.DataFrame]
    criteria: Criteria
    assign: str | None
    test: str | None
    predictions: dict[str, Prediction]
    notes: list[str]
    revision: int
    """That of the log when the test began."""


def read_test(run: StoredRun, asked: str | None) -> RealTest:
    """The log's own or, failing that, one that an app ran by opening several tutors on it."""
    arms, randomised = {arm.number: arm for arm in run.arms()}, run.table("randomised_arms")
    assign, notes = None, list[str]()
    if len(tested := [arms[number] for number in randomised["arm"] if number in arms]) > 1:
        assign, notes = run.table("logbook", "assign")["assign"][0], _left_out(run)
    elif len(arms) > 1 and any(len(run.table("tests", "test", arm=number)) for number in arms):
        tested, notes = list(arms.values()), [_BY_THE_APP]
    else:
        tested = []
    by_tutor = {arm.tutor: _outcomes(run, arm, assign) for arm in tested}
    if tested and not assign:
        names = pl.concat(own["name"] for own in by_tutor.values())
        in_one = ~pl.col("name").is_in(names.filter(names.is_duplicated()).implode())
        by_tutor = {tutor: own.filter(in_one) for tutor, own in by_tutor.items()}
    # What decides, and what was predicted, are as they were before any result was seen.
    first = {arm.tutor: run.versions(arm)[0] for arm in tested}
    criteria = Criteria.read(next(iter(first.values()), {}).get("verdict", {}), run)
    test = _post_test(by_tutor, asked, criteria, notes)
    return RealTest(
        {name: _with_score(own, test) for name, own in by_tutor.items()},
        _measurable(criteria, by_tutor, notes),
        assign,
        test,
        {
            name: Prediction.read(saved["prediction"], run)
            for name, saved in first.items()
            if "prediction" in saved
        },
        notes,
        randomised["revision"][0] if assign else 0,
    )


def _outcomes(run: StoredRun, arm: Arm, assign: str | None) -> pl.DataFrame:
    """A row for each student whom the test assigned, and who has come, however little they did.

    Nobody can know their tutor before they come, so leaving out the others biases nothing.
    """
    where = {"arm": arm.number, "arrived": 1, "randomised": int(assign is not None)}
    students = run.table("students", "student", "name", "subgroup", **where)
    schema = {"student": int, "attempts": int, "timed": int, "seconds": float}
    effort = run.query(_EFFORT.format(arm=arm.number), schema)
    other = run.query(_OTHER_TIME.format(arm=arm.number), {"student": int, "other": float})
    scores = run.table("tests", "student", "test", "score", arm=arm.number)
    for (test,), own in scores.group_by("test", maintain_order=True):
        column = own.select("student", pl.col("score").alias(f"{TEST_PREFIX}{test}"))
        students = students.join(column, on="student", how="left")
    students = students.join(effort, on="student", how="left").join(other, on="student", how="left")
    return (
        students.sort("student")
        .with_columns(
            pl.col("attempts", "timed").fill_null(0),
            minutes=pl.sum_horizontal("seconds", "other") / 60,
            classroom=pl.col("subgroup") if assign == "group" else pl.lit(None, pl.String),
        )
        .drop("seconds", "other")
    )


def predicted_answers(run: StoredRun, arm: Arm) -> pl.DataFrame:
    """Each live answer for which the tutor made a prediction."""
    columns = "student", "time", "skill", "correct", "p_correct", "version"
    rows = run.table("responses", *columns, arm=arm.number).drop_nulls()
    skills = pl.Series(run.of(arm).curriculum.skills, dtype=pl.Enum(run.of(arm).curriculum.skills))
    return rows.with_columns(tutor=pl.lit(arm.tutor), skill=skills.gather(rows["skill"]))


def _left_out(run: StoredRun) -> list[str]:
    outside, forgotten = run.query(_COUNTS, {"outside": int, "forgotten": int}).row(0)
    counts = {"not assigned at random": outside, "forgotten": forgotten}
    left_out = [f"{count:,} {why}" for why, count in counts.items() if count]
    return [f"Students left out of the test: {listed(left_out)}."] if left_out else []


def _post_test(
    by_tutor: dict[str, pl.DataFrame], asked: str | None, criteria: Criteria, notes: list[str]
) -> str | None:
    """The one that was asked for, or that the scenario named, or else the likeliest by name."""
    columns = {name for own in by_tutor.values() for name in own.columns}
    tests = sorted(
        name.removeprefix(TEST_PREFIX) for name in columns if name.startswith(TEST_PREFIX)
    )
    if asked is not None and asked not in tests:
        raise InputError(f"{argument('test')}: {unknown('test', asked, tests)}")
    if asked is not None or criteria.outcome in columns & {TEST_PREFIX + each for each in tests}:
        return asked or criteria.outcome.removeprefix(TEST_PREFIX)
    later = [name for name in tests if not name.lower().startswith("pre")]
    likely = [name for name in later if name.lower().startswith(("post", "final"))] or later
    if len(likely) > 1 or (tests and not likely):
        taken = f"{likely[-1]} is" if likely else "none is"
        notes.append(
            f"Of the tests {some_of(tests)}, {taken} taken as the post-test. "
            f"{argument('test')} chooses."
        )
    return likely[-1] if likely else None


def _with_score(students: pl.DataFrame, test: str | None) -> pl.DataFrame:
    none = pl.Series([None] * len(students), dtype=pl.Float64)
    return students.with_columns(
        test_score=students.get_column(f"{TEST_PREFIX}{test}", default=none) if test else none
    )


def _measurable(
    criteria: Criteria, by_tutor: dict[str, pl.DataFrame], notes: list[str]
) -> Criteria:
    """A real test cannot see what is known, and sees time only between an offer and its answer."""
    is_timed = all(
        own["timed"].sum() >= _FEWEST_TIMED * int(own["attempts"].sum())
        for own in by_tutor.values()
    )
    if criteria.effort == "minutes" and not is_timed:
        notes.append("Too few answers have a duration, so effort is counted in attempts.")
    effort = criteria.effort if is_timed else "attempts"
    return criteria.model_copy(update={"outcome": "test_score", "effort": effort})
