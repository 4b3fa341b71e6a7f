"""Importing the answers that students gave before the tutor met them."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
lazy import sqlalchemy as sa

from tutor_sim.base.errors import InputError
from tutor_sim.data.catalogue import item_places
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import NO_REASON
from tutor_sim.data.log import ResponseLog
from tutor_sim.live.calls import latest_time
from tutor_sim.live.in_log import STALE, StudentsInLog
from tutor_sim.logs.reader import LogSource, read_log
from tutor_sim.store import students, versions
from tutor_sim.store.logbook import Logbook
from tutor_sim.store.tables import fetch
from tutor_sim.store.writer import insert_frame


@dataclass(frozen=True)
class Imported:
    r"""What became of each answer of a history, from `Tutor.import_history`.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> with ts.Tutor.load("model.json", log="live.sqlite") as tutor:
    ...     print(tutor.import_history(log), tutor.import_history(log), sep="\n")
    3,000 answers imported
    0 answers imported, 3,000 already there
    """

    added: int
    """The answers that were imported."""
    repeated: int
    """Those that were imported before, or that are from after the student's first live answer."""
    forgotten: int
    """Those of students who have been forgotten."""
    outside: int
    """Those on none of the tutor's skills."""
    ungrouped: int = 0
    """In a test of groups, those of students who have none. Import again once they are enrolled."""

    def to_dict(self) -> dict[str, Any]:
        """The counts."""
        return asdict(self)

    def __str__(self) -> str:
        counts = {
            "already there": self.repeated,
            "of forgotten students": self.forgotten,
            "on other skills": self.outside,
            "of students with no group yet": self.ungrouped,
        }
        left_out = (f"{count:,} {why}" for why, count in counts.items() if count)
        return ", ".join([f"{self.added:,} answers imported", *left_out])


def read_history(source: LogSource, course: Curriculum) -> ResponseLog:
    """One that names none of the course's skills is read with the course as its items file."""
    try:
        history = read_log(source)
        if set(history.curriculum.spelt_as(course).skills) & set(course.skills):
            return history
    except InputError:
        pass  # It may only lack a column of skills. Any other fault is raised again below.
    return read_log(source, items=course)


def import_history(live: StudentsInLog, history: ResponseLog) -> Imported:
    """In one transaction. Each student's state is made from the answers at their next call."""
    if history.time is not None and history.time.max() > latest_time():
        raise InputError("the history has a time that is over ten years away. Is it in seconds?")
    log, people = live.log, _people(history)
    with log.transaction():
        live.follow()
        gone = students.forgotten_among(log, history.roster.names)
        people = _placed(live, people.filter(~pl.col("name").is_in(gone)))
        answers = _answers(history).join(people, on="person", maintain_order="left")
        on_course, added, ungrouped = 0, 0, answers["arm"].null_count()
        for arm, version in live.versions.items():
            course = history.curriculum.spelt_as(version.curriculum)
            rows = answers.filter(arm=arm)
            if len(rows) and set(course.skills) & set(version.curriculum.skills):
                rows = _numbered(log, version.saved.name, rows, course)
                on_course += len(rows)
                added += _add(log, arm, _unseen(log, arm, rows, history.time is not None))
    forgotten, outside = len(history) - len(answers), len(answers) - ungrouped - on_course
    return Imported(added, on_course - added, forgotten, outside, ungrouped)


def _people(history: ResponseLog) -> pl.DataFrame:
    roster = history.roster
    people = pl.DataFrame({"name": roster.names, "subgroup": roster.groups or [""] * len(roster)})
    people = people.with_columns(pl.col("subgroup").replace("", None))
    return people.with_columns(person=pl.int_range(pl.len(), dtype=pl.Int32))


def _answers(history: ResponseLog) -> pl.DataFrame:
    """As in a live answer that was never offered, NO_REASON says that the time is of sending."""
    count = len(history)
    columns = {
        "person": history.student,
        "entry": history.item,
        "correct": history.correct.astype(np.int64),
        "time": np.full(count, time.time()) if history.time is None else history.time,
        "seconds": np.full(count, np.nan) if history.seconds is None else history.seconds,
        "reason": np.zeros(count, np.bool_) if history.sent is None else history.sent,
    }
    return pl.DataFrame(columns).with_columns(reason=pl.when("reason").then(NO_REASON))


def _placed(live: StudentsInLog, people: pl.DataFrame) -> pl.DataFrame:
    """With each one's arm, if they can have one, and, unless they are new, their number."""
    arms = list(live.versions)
    query = "SELECT name, arm, student FROM students WHERE arm = {}"
    schema = {"name": str, "arm": int, "student": int}
    known = pl.concat(
        fetch(live.log.connection, sa.text(query.format(arm)), schema) for arm in arms
    )
    known = known.unique("name", keep="first")
    people = people.join(known, on="name", how="left", maintain_order="left")
    own = [
        live.assign(name, group) if arm is None else arm
        for name, group, arm in people["name", "subgroup", "arm"].iter_rows()
    ]
    return people.with_columns(arm=pl.Series(own, dtype=pl.Int64), randomised=len(live.names) > 1)


def _numbered(log: Logbook, tutor: str, rows: pl.DataFrame, course: Curriculum) -> pl.DataFrame:
    """The rows on the tutor's skills, with the log's numbers. New items join it as retired."""
    known = set(versions.latest(log, tutor).numbering.skills)
    is_known = np.array([skill in known for skill in course.skills])
    entries = np.flatnonzero(course.item_sums(is_known))
    kept = course.changed(retired=None).restricted(
        [each for each in course.skills if each in known]
    )
    # Two taggings of an item may now be the same.
    first: dict[object, int] = {}
    same = [
        first.setdefault((name, frozenset(tags)), len(first))
        for name, tags in zip(kept.items, kept.item_skills, strict=True)
    ]
    names, tags = zip(*first, strict=True)
    kept = Curriculum(skills=kept.skills, items=names, item_skills=tuple(map(tuple, tags)))
    versions.add_items(log, tutor, kept)
    numbering = versions.latest(log, tutor).numbering
    item = item_places(kept, numbering)[same]
    table = pl.DataFrame(
        {"entry": entries.astype(np.int32), "item": item, "skill": numbering.first_skill[item]}
    )
    return rows.join(table, on="entry", maintain_order="left")


def _unseen(log: Logbook, arm: int, rows: pl.DataFrame, is_timed: bool) -> pl.DataFrame:
    """An app's own log goes on after the tutor has begun, so a history ends where that did."""
    schema = {
        "student": int,
        "item": int,
        "correct": int,
        "time": float,
        "step": int,
        "version": int,
    }
    query = f"SELECT {', '.join(schema)} FROM responses WHERE arm = {arm}"
    if rows["student"].count() == 0:
        return rows.with_columns(steps=0)
    held = fetch(log.connection, sa.text(query), schema)
    is_live = pl.col("version").is_not_null()
    so_far = held.group_by("student").agg(
        steps=pl.col("step").max() + 1, live_from=pl.col("time").filter(is_live).min()
    )
    key = ["student", "item", "correct", *["time"] * is_timed]
    nth = pl.int_range(pl.len()).over(key).alias("nth")
    imported = held.filter(~is_live).select(*key, nth)
    rows = rows.with_columns(nth).join(
        imported, on=[*key, "nth"], how="anti", maintain_order="left"
    )
    rows = rows.join(so_far, on="student", how="left", maintain_order="left")
    is_early = pl.col("live_from").is_null() | ((pl.col("time") < pl.col("live_from")) & is_timed)
    return rows.filter(is_early).with_columns(pl.col("steps").fill_null(0))


def _add(log: Logbook, arm: int, rows: pl.DataFrame) -> int:
    is_first, is_new = pl.col("person").is_first_distinct(), pl.col("student").is_null()
    numbers = students.next_number(log, arm) + (is_first & is_new).cum_sum().cast(pl.Int64) - 1
    place = pl.int_range(pl.len())
    rows = rows.with_columns(
        is_new=is_new,
        student=pl.coalesce("student", numbers),
        step=pl.col("steps") + place - pl.when(is_first).then(place).forward_fill(),
    )
    people = rows.filter(is_first)
    newcomers = people.filter("is_new")["student", "name", "subgroup", "randomised"]
    insert_frame(log.connection, "students", newcomers, arm=arm, revision=STALE, arrived=0)
    if known := ", ".join(map(str, people.filter(is_new=False)["student"])):
        log.run(
            f"UPDATE students SET revision = {STALE} WHERE arm = {arm} AND student IN ({known})"
        )
    columns = "student", "step", "time", "skill", "item", "correct", "seconds", "reason"
    insert_frame(log.connection, "responses", rows.select(columns), arm=arm)
    return len(rows)
