"""A run's responses, as a response log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.roster import Roster
from tutor_sim.store.reader import StoredArm, StoredRun

_COLUMNS = ("student", "step", "time", "skill", "item", "correct", "seconds", "known")


def run_log(run: StoredRun, arms: Sequence[StoredArm]) -> ResponseLog:
    roll = ("students", "name") if run.status == "live" else ("outcomes",)
    frames = {
        arm.name: run.table("responses", *_COLUMNS, arm=arm.arm).join(
            run.table(*roll, "student", "subgroup", arm=arm.arm),
            on="student",
            maintain_order="left",
        )
        for arm in arms
    }
    if all(frame.is_empty() for frame in frames.values()):
        raise InputError(f"{run} holds no responses. A run keeps them with --record all")
    if run.status != "live":
        return simulated_log(run.curriculum, frames, run.details["seed"])
    (rows,) = frames.values()
    log = simulated_log(run.curriculum, {"live": rows.with_columns(known=False)})
    roster = replace(log.roster, names=rows["name"].unique(maintain_order=True).to_list())
    return replace(log, roster=roster, skill=None, known=None)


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
    firsts = rows.filter(pl.col("step") == 0)
    groups = firsts.get_column("subgroup", default=pl.Series(dtype=pl.String))
    return ResponseLog(
        curriculum=curriculum,
        roster=Roster(names, groups.fill_null("").to_list() if groups.count() else None, seed),
        student=(rows["step"] == 0).to_numpy().cumsum(dtype=np.int32) - 1,
        item=rows["item"].to_numpy().astype(np.int32),
        correct=rows["correct"].to_numpy().astype(np.bool_),
        time=rows["time"].to_numpy(writable=True),
        seconds=rows["seconds"].to_numpy(writable=True),
        skill=rows["skill"].to_numpy().astype(np.int32),
        known=rows["known"].to_numpy().astype(np.bool_),
        person=pl.concat(numbers.values()).to_numpy(),
    )
