"""A run's responses, as a response log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.arm import Arm
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import NO_REASON
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.store.reader import StoredRun

_COLUMNS = ("student", "time", "skill", "item", "correct", "seconds", "known", "reason")


def run_log(run: StoredRun, arms: Sequence[Arm]) -> ResponseLog:
    frames = {arm.name: _responses(run, arm) for arm in arms}
    if all(frame.is_empty() for frame in frames.values()):
        raise InputError(
            f"{run} holds no responses. A run keeps them with {argument('record', 'all')}"
        )
    if run.status != "live":
        return simulated_log(run.curriculum, frames, run.details["seed"])
    (rows,) = frames.values()
    log = simulated_log(run.curriculum, {"live": rows.with_columns(known=False)})
    roster = replace(log.roster, names=rows["name"].unique(maintain_order=True).to_list())
    sent = rows["reason"].eq_missing(NO_REASON).to_numpy(writable=True)
    return replace(log, roster=roster, skill=None, known=None, sent=sent)


def _responses(run: StoredRun, arm: Arm) -> pl.DataFrame:
    table, *name = ("students", "name") if run.status == "live" else ("outcomes",)
    students = run.table(table, *name, "student", "subgroup", arm=arm.number)
    responses = run.table("responses", *_COLUMNS, arm=arm.number)
    joined = responses.join(students, on="student", maintain_order="left")
    if len(joined) < len(responses):
        raise run.damaged(f"a row of responses is of a student who is not in {table}")
    return joined


def simulated_log(
    curriculum: Curriculum, responses: Mapping[str, pl.DataFrame], seed: int = 0
) -> ResponseLog:
    """Join the responses of arms. With several, a student is named "population/tutor/number"."""
    numbers = {arm: rows["student"].unique(maintain_order=True) for arm, rows in responses.items()}
    names = [
        f"{arm}/{number}" if len(responses) > 1 else str(number)
        for arm in responses
        for number in numbers[arm]
    ]
    rows = pl.concat(responses.values())
    is_first = pl.concat(frame["student"].is_first_distinct() for frame in responses.values())
    firsts = rows.filter(is_first)
    groups = firsts.get_column("subgroup", default=pl.Series(dtype=pl.String))
    return ResponseLog(
        curriculum=curriculum,
        roster=Roster(names, groups.fill_null("").to_list() if groups.count() else None, seed),
        student=is_first.to_numpy().cumsum(dtype=np.int32) - 1,
        item=rows["item"].to_numpy().astype(np.int32),
        correct=rows["correct"].to_numpy().astype(np.bool_),
        time=rows["time"].to_numpy(writable=True),
        seconds=rows["seconds"].to_numpy(writable=True),
        skill=rows["skill"].to_numpy().astype(np.int32),
        known=rows["known"].to_numpy().astype(np.bool_),
        person=pl.concat(numbers.values()).to_numpy(),
    )
