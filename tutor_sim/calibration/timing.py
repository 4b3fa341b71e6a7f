"""What a log's times say: how long an answer takes, and how practice is spread over days."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.units import BREAK, DAY, MINUTE
from tutor_sim.students.population import Population

ASSUMED_SECONDS = Population.model_fields["seconds"].default
_LONGEST_ANSWER = 10 * MINUTE
_LEAST_TIMED = 0.2
"""With a smaller share of answers timed, as where a log has only dates, none are used."""


def with_seconds(log: ResponseLog) -> ResponseLog:
    """An answer lasts as long as the log says, or else until the student's next one."""
    seconds = log.seconds
    if seconds is None and log.time is not None:
        seconds = np.diff(log.time, append=np.nan)
        seconds[log.starts[1:] - 1] = np.nan
        seconds[seconds > _LONGEST_ANSWER] = np.nan
    if seconds is None or np.mean(seconds > 0) < _LEAST_TIMED:
        return replace(log, seconds=None)
    return replace(log, seconds=np.where(seconds > 0, seconds.clip(0.1, _LONGEST_ANSWER), np.nan))


def pace(log: ResponseLog, weights: Array) -> dict[str, Any]:
    """A population's settings for time: its logarithm is a skill's, plus a student's, plus luck."""
    if log.seconds is None:
        return {}
    rows = np.flatnonzero(~np.isnan(log.seconds) & (weights[log.student] > 0))
    if not rows.size:
        return {}
    student, skill = log.student[rows], log.curriculum.first_skill[log.item[rows]]
    logs, weight, skills = np.log(log.seconds[rows]), weights[student], len(log.curriculum.skills)
    overall = np.average(logs, weights=weight)
    by_skill = (np.bincount(skill, weight * logs, skills) + overall) / (
        np.bincount(skill, weight, skills) + 1
    )
    left = logs - by_skill[skill]
    counts = np.bincount(student)
    by_student = np.bincount(student, left) / counts.clip(min=1)
    luck = np.average((left - by_student[student]) ** 2, weights=weight)
    luck *= len(rows) / max(len(rows) - int(np.count_nonzero(counts)), 1)
    between = np.average(left**2, weights=weight) - luck
    return {
        "seconds": np.exp(by_skill).clip(min=0.1).tolist(),
        "pace": {"lognormal": [1.0, math.sqrt(max(between, 1e-6))]},
        "seconds_spread": min(math.sqrt(luck), 3),
    }


def schedule(log: ResponseLog, skills: float) -> dict[str, float] | None:
    """The median student's sittings, as if they had met this many skills. None if there was one."""
    if log.time is None:
        return None
    time, seconds = pl.col("time"), pl.col("seconds")
    answers = pl.DataFrame(
        {
            "student": log.student,
            "skill": log.curriculum.first_skill[log.item],
            "time": log.time,
            "seconds": np.full(len(log), ASSUMED_SECONDS) if log.seconds is None else log.seconds,
        },
        nan_to_null=True,
    ).with_columns(seconds.fill_null(seconds.mean()).fill_null(ASSUMED_SECONDS))
    students = answers.group_by("student").agg(
        gaps=(time.diff() > BREAK).sum(),
        days=(time.max() - time.min()) / DAY,
        minutes=seconds.sum() / MINUTE * skills / pl.n_unique("skill"),
    )
    gaps, minutes, every_days = students.select(
        pl.median("gaps"),
        pl.median("minutes"),
        (pl.col("days") / pl.col("gaps")).filter(pl.col("gaps") > 0).median(),
    ).row(0)
    if gaps < 1:  # The few who came back must not set everyone's calendar.
        return None
    sessions = min(round(gaps) + 1, 1000)
    minutes = math.ceil(minutes / sessions)
    every_days = min(round(every_days, 1), 30)
    shortest = math.ceil(10 * minutes * MINUTE / DAY) / 10
    return {"sessions": sessions, "minutes": minutes, "every_days": max(every_days, shortest)}
