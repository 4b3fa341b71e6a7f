"""Reading from a live log what its report needs."""

import polars as pl

from tutor_sim.data.arm import Arm
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.store.reader import StoredRun

_EFFORT = """SELECT student, count(*), count(seconds), sum(seconds) FROM responses
WHERE arm = {arm} AND version IS NOT NULL GROUP BY student"""
_OTHER_TIME = """SELECT student, sum(seconds) FROM (
    SELECT student, seconds FROM visits WHERE arm = {arm}
    UNION ALL
    SELECT student, max(seconds) FROM explanations WHERE arm = {arm} GROUP BY student, time
) AS spent GROUP BY student"""


def outcomes(run: StoredRun, arm: Arm, by_group: bool) -> pl.DataFrame:
    """A row for each student whom the test assigned, and who has come, however little they did.

    Nobody can know their tutor before they come, so leaving out the others biases nothing.
    """
    students = run.table("students", "student", "subgroup", arm=arm.number, randomised=1, arrived=1)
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
            classroom=pl.col("subgroup") if by_group else pl.lit(None, pl.String),
        )
        .drop("seconds", "other")
    )


def predicted_answers(run: StoredRun, arm: Arm) -> pl.DataFrame:
    """Each live answer for which the tutor made a prediction."""
    columns = "student", "time", "skill", "correct", "p_correct", "version"
    rows = run.table("responses", *columns, arm=arm.number).drop_nulls()
    skills = pl.Series(run.of(arm).curriculum.skills, dtype=pl.Enum(run.of(arm).curriculum.skills))
    return rows.with_columns(tutor=pl.lit(arm.tutor), skill=skills.gather(rows["skill"]))
