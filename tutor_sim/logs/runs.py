"""A run's responses, as a response log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from tutor_sim.base.settings import Reading
from tutor_sim.data.arm import Arm
from tutor_sim.data.catalogue import extended, item_places
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import NO_REASON
from tutor_sim.data.log import NO_CONDITION, ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.logs.cells.names import naturally_sorted
from tutor_sim.store.reader import StoredRun

_COLUMNS = ("student", "time", "skill", "item", "correct", "seconds", "known", "reason")
_IS_LIVE = pl.col("version").is_not_null()
LIVE_ORDER = ("student", _IS_LIVE, pl.when(_IS_LIVE).then(0).otherwise("time"))
"""A stable sort by this puts each student's imported answers first, in the order of time."""


def run_log(run: StoredRun, arms: Sequence[Arm]) -> ResponseLog:
    run.require_responses(arms)
    frames = {arm.name: _responses(run, arm) for arm in arms}
    if run.status == "live":
        return _live_log(run, dict(zip(arms, frames.values(), strict=True)))
    return simulated_log(run.curriculum, frames, run.details["seed"])


def live_course(run: StoredRun, arm: Arm) -> Curriculum:
    """A live tutor's latest course, followed by all else that its log names, as retired."""
    latest = Curriculum.read(run.versions(arm)[-1].get("curriculum"), run, Reading(folder=None))
    return extended(latest, run.of(arm).curriculum)


def _live_log(run: StoredRun, frames: Mapping[Arm, pl.DataFrame]) -> ResponseLog:
    """Students keep their ids. With several tutors, each is the condition of its own answers."""
    course = reduce(partial(extended, offered=True), (live_course(run, arm) for arm in frames))
    tutors = naturally_sorted(pl.Series([arm.tutor for arm in frames])).to_list()
    rows = pl.concat(
        own.with_columns(
            item=item_places(run.of(arm).curriculum, course)[own["item"].to_numpy()],
            condition=pl.when(_IS_LIVE).then(tutors.index(arm.tutor)).otherwise(NO_CONDITION),
            known=False,
        )
        for arm, own in frames.items()
    )
    if len(frames) > 1:  # Outside an A/B test, one student may have met several tutors.
        rows = rows.with_columns(student=pl.col("name").rank("dense"))
        rows = rows.sort("student", _IS_LIVE, "time", maintain_order=True)
    log = simulated_log(course, {"live": rows})
    return replace(
        log,
        roster=replace(log.roster, names=rows["name"].unique(maintain_order=True).to_list()),
        skill=None,
        known=None,
        sent=rows["reason"].eq_missing(NO_REASON).to_numpy(writable=True),
        condition=rows["condition"].to_numpy().astype(np.int32) if len(frames) > 1 else None,
        conditions=tuple(tutors) if len(frames) > 1 else (),
    )


def _responses(run: StoredRun, arm: Arm) -> pl.DataFrame:
    table, *name = ("students", "name") if run.status == "live" else ("outcomes",)
    live = ("version",) if run.status == "live" else ()
    students = run.table(table, *name, "student", "subgroup", arm=arm.number)
    responses = run.table("responses", *_COLUMNS, *live, arm=arm.number)
    if live:
        responses = responses.sort(*LIVE_ORDER, maintain_order=True)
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
