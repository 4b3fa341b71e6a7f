"""From the rows of one or more sources to a log, with its curriculum and roster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array
from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import JOINER, NO_CONDITION, ResponseLog, categorical, skill_cells
from tutor_sim.data.roster import Roster
from tutor_sim.logs.cells.names import (
    Coder,
    enumerated,
    joined_text,
    labels,
    map_names,
    naturally_sorted,
    split_skills,
    without,
)
from tutor_sim.logs.overlaps import merge_overlaps
from tutor_sim.logs.repeats import merge_same_id, merge_same_moment
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.spellings import unify_skills, warn_of_lookalikes
from tutor_sim.logs.times import has_time_of_day

ONE_SKILL, NO_GROUP = "all", "(none)"
MOST_STUDENT_SKILLS, MOST_SKILLS_PER_ITEM = 1_000_000_000, 100
_NAMES = ("student", "item", "skill", "group", "condition", "unit")


def rows_of(log: ResponseLog, source: str) -> Rows:
    rows = Rows(source, log.to_frame(names=categorical()).to_dict(), list(log.notes))
    rows["correct"] = rows["correct"].cast(pl.Boolean).fill_null(False)
    rows.columns.pop("phase", None)
    log, studied = log.trials
    if studied.any():
        rows["studied"] = pl.Series(studied)
    for role in _NAMES:
        if role in rows:
            rows[role] = enumerated(rows[role])
    if log.time is not None:
        rows["timed"] = has_time_of_day(log.time, rows.same_student())
    for role in ("sent", "is_test"):
        if (flags := getattr(log, role)) is not None:
            rows[role] = pl.Series(flags)
    rows.sort()
    return rows


def joined(sources: Sequence[Rows]) -> Rows:
    """A student's responses go by time if every source has times, or else source by source.

    What several sources hold is kept once.
    """
    if len(sources) == 1:
        return sources[0]
    rows = Rows(some_of([source.source for source in sources]))
    for source in sources:
        rows.notes += [f"{source.source}: {note}" for note in source.notes]
        rows.left_out += source.left_out
    roles = {role for source in sources for role in source.columns}
    all_timed = all("timed" in source and source["timed"].any() for source in sources)
    if all("time" in source for source in sources):
        # Where dates tie, the file that starts sooner has the earlier answers.
        sources = sorted(sources, key=lambda source: source["time"].to_numpy().min())
    elif "time" in roles:
        roles -= {"time", "timed", "sent"}
        rows.notes.append("Some logs have no times, so they are joined in the order given")
    _stack(sources, roles, rows)
    rows.sort()
    merge_same_id(rows, "response id")
    if not all_timed:
        merge_overlaps(rows)
    rows.sort("time")
    merge_same_moment(rows)
    return rows


def _stack(sources: Sequence[Rows], roles: set[str], rows: Rows) -> None:
    coder, sizes = Coder(), [len(source) for source in sources]
    for role in roles:
        kind = next(source[role].dtype for source in sources if role in source)
        parts = []
        for source, size in zip(sources, sizes, strict=True):
            part = source.columns.pop(role, pl.Series(dtype=kind))
            part = part.extend_constant(False if kind == pl.Boolean else None, size - len(part))
            parts.append(coder(part) if role in _NAMES else part)
        whole = pl.concat(parts, rechunk=True)
        rows[role] = enumerated(whole) if role in _NAMES else whole
    rows["source"] = pl.Series(np.repeat(np.arange(len(sources), dtype=np.int32), sizes))


def assemble(rows: Rows, course: Curriculum | None) -> ResponseLog:
    """`course` is an items file, whose skills replace the log's."""
    if (unit := rows.columns.pop("unit", None)) is not None and "item" in rows:
        _tell_units_apart(rows, unit, course.items if course else ())
    if course is not None:
        _retag(rows, course)
    elif "skill" not in rows:
        rows["skill"] = pl.repeat(ONE_SKILL, len(rows), dtype=pl.Enum([ONE_SKILL]), eager=True)
        rows.notes.append(
            f"No skills are named, so the items share one, {ONE_SKILL!r}. "
            f"{argument('items', 'FILE')} names them"
        )
    unify_skills(rows, course.skills if course else ())
    rows["skill"] = enumerated(rows["skill"], _canonical)
    warn_of_lookalikes(rows, "student")
    rows.leave_out(rows["skill"].is_null(), "with no skill")
    rows.require_some()
    if "time" in rows and rows["time"].min() == rows["time"].max():
        rows.notes.append("The time never changes, so it is not used")
        del rows.columns["time"]
        rows.columns.pop("sent", None)
    if "sent" in rows:
        rows.notes.append("Times may be when answers were sent, so no prediction sees its own")
    omissions = rows.omissions()
    item, curriculum = _curriculum(rows, course)
    student, roster = _roster(rows)
    if len(roster) * len(curriculum.skills) > MOST_STUDENT_SKILLS:
        raise InputError(
            f"{rows.source}: {len(roster):,} students × {len(curriculum.skills):,} skills is over "
            f"the limit of {MOST_STUDENT_SKILLS:,}. Check which columns hold them, "
            f"with {argument('columns')}"
        )
    arrays: dict[str, Any] = {
        role: rows.columns.pop(role).to_numpy(writable=True)
        for role in ("correct", "time", "sent", "seconds", "is_test", "studied")
        if role in rows
    }
    if "condition" in rows and rows["condition"].count():
        condition = enumerated(rows["condition"])  # Without those whose rows were left out.
        codes = condition.to_physical().cast(pl.Int32).fill_null(NO_CONDITION)
        arrays |= {"condition": np.array(codes), "conditions": tuple(labels(condition))}
    studied = arrays.pop("studied", np.zeros(0, np.bool_))
    if studied.any():
        rows.notes.append(f"Study trials, which teach but are not answers: {studied.sum():,}")
    log = ResponseLog(curriculum, roster, student, item, notes=(*rows.notes, *omissions), **arrays)
    return log.setting_aside(studied)


def _tell_units_apart(rows: Rows, unit: pl.Series, listed: Sequence[str]) -> None:
    """An item's name gains its unit only where it occurs in several, and no items file has it."""
    pairs = pl.DataFrame({"item": rows["item"], "unit": unit}).drop_nulls().unique()
    shared = pairs["item"].filter(pairs["item"].is_duplicated()).unique()
    shared = shared.filter(~shared.cast(pl.String).is_in(listed))
    if len(shared):
        prefix = without(unit, ~rows["item"].is_in(shared.implode()).fill_null(False))
        rows["item"] = enumerated(joined_text([prefix, rows["item"]], " / ").cast(categorical()))
        rows.notes.append(
            f"Items' names that occur in several units, and so gain one: {len(shared):,}"
        )


def _canonical(cells: pl.Series) -> pl.Series:
    """`B~~A`, `A ~~ B` and `A~~B~~A` are one set of skills."""
    skills = cells.str.split(JOINER).list.eval(pl.element().str.strip_chars())
    sets = skills.list.filter(pl.element() != "").list.unique().list.sort().list.join(JOINER)
    return without(sets, sets == "")


def _retag(rows: Rows, course: Curriculum) -> None:
    if "item" not in rows:
        raise InputError(
            f"{rows.source}: {argument('items')} needs an item column. "
            f"Give {argument('columns', {'item': 'NAME'})}"
        )
    tags = dict(zip(course.items, skill_cells(course), strict=True))
    names = labels(rows["item"]).to_list()
    if unlisted := [name for name in names if name not in tags]:
        if len(unlisted) == len(names):
            raise InputError(
                f"{rows.source}: none of its items ({some_of(names, 3)}) is in the items file "
                f"({some_of(course.items, 3)})"
            )
        kept = ", so they keep the log's skills" if "skill" in rows else ""
        rows.notes.append(f"Not in the items file{kept}: {some_of(unlisted)}")
    coder = Coder()
    skill = map_names(rows["item"], lambda items: coder(items.replace_strict(tags, default=None)))
    if "skill" in rows:
        skill = skill.fill_null(coder(rows["skill"]))
    rows["skill"] = enumerated(skill)


def _curriculum(rows: Rows, course: Curriculum | None) -> tuple[Array, Curriculum]:
    """An entry for each pair of an item and a set of skills that occurs."""
    tag = rows.columns.pop("skill")
    item = rows.columns.pop("item", tag)
    if item.has_nulls():
        item, stand_in = map(Coder(), (item, tag))
        item = enumerated(item.fill_null(stand_in))
    sets = [split_skills(cell) for cell in labels(tag)]
    if max(map(len, sets)) > MOST_SKILLS_PER_ITEM:
        raise InputError(
            f"{rows.source}: an item has over {MOST_SKILLS_PER_ITEM} skills, the limit"
        )
    used = {skill for skills in sets for skill in skills}
    order = [*(course.skills if course else ()), *naturally_sorted(pl.Series(list(used)))]
    skills = {
        name: code for code, name in enumerate(dict.fromkeys(filter(used.__contains__, order)))
    }
    tags = [tuple(sorted(skills[name] for name in each)) for each in sets]

    entry, pairs = _numbered(item.to_physical().to_numpy(), tag.to_physical().to_numpy(), len(sets))
    names = tuple(labels(item).gather(pairs // len(sets)))
    details: dict[str, Any] = {}
    if course is not None and set(names) <= set(course.items):
        place = {name: index for index, name in enumerate(course.items)}
        details = {
            detail: tuple(values[place[name]] for name in names)
            for detail in ("difficulty", "seconds")
            if (values := getattr(course, detail)) is not None
        }
    item_skills = tuple(tags[code] for code in (pairs % len(sets)).tolist())
    return entry, Curriculum(skills=tuple(skills), items=names, item_skills=item_skills, **details)


def _numbered(item: Array, tag: Array, tags: int) -> tuple[Array, Array]:
    """Each row's place among the distinct pairs, and those as item × tags + tag, in order."""
    # Most items have one tag, so only the rows with another need be searched for.
    usual = np.full(int(item.max()) + 1, -1, np.int32)
    usual[item] = tag
    rest, of_item = np.flatnonzero(usual.take(item) != tag), np.arange(len(usual)) * tags + usual
    of_rest = item[rest].astype(np.int64) * tags + tag[rest]
    pairs = np.union1d(of_item[usual >= 0], of_rest)
    entry = pairs.searchsorted(of_item).astype(np.int32).take(item)
    entry[rest] = pairs.searchsorted(of_rest)
    return entry, pairs


def _roster(rows: Rows) -> tuple[Array, Roster]:
    starts = np.concatenate([[True], ~rows.same_student()])
    student = starts.cumsum(dtype=np.int32)
    student -= 1
    names = rows.columns.pop("student").filter(pl.Series(starts)).to_list()
    group = rows.columns.pop("group", None)
    if group is None or group.null_count() == len(group):
        return student, Roster(names)
    stays = pl.DataFrame({"student": student, "group": group})
    stays = stays.filter(pl.Series(starts) | group.ne_missing(group.shift())).drop_nulls()
    if moved := stays.unique().filter(pl.col("student").is_duplicated())["student"].n_unique():
        rows.notes.append(f"Students in several groups, each counted in their first: {moved:,}")
    first = dict(stays.unique("student", keep="first").rows())
    return student, Roster(names, [first.get(code, NO_GROUP) for code in range(len(names))])
