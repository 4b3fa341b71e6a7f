"""Reading a response log from files, frames or a run database."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, some_of, unknown
from tutor_sim.core.log import ResponseLog
from tutor_sim.logs.assembly import assemble, joined, rows_of
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.logs.formats import frame_table, open_table
from tutor_sim.logs.gradebook import read_gradebook
from tutor_sim.logs.layouts import check_roles, find_columns, recognise
from tutor_sim.logs.quantities import DATE_ORDERS
from tutor_sim.logs.responses import Rules, read_responses
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.runs import run_log
from tutor_sim.logs.table import Table
from tutor_sim.store.database import is_database
from tutor_sim.store.reader import open_run


def read_log(
    source: Any,
    *,
    columns: Mapping[str, str | None] | None = None,
    items: str | Path | Curriculum | None = None,
    pass_mark: float | None = None,
    dates: str | None = None,
    all_attempts: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
) -> ResponseLog:
    """Read a file, a run database, or a polars or pandas frame. A list is joined by student id.

    `columns` names the column for a role, as in `{"skill": "KC (Original)"}`; None leaves the role
    unused. `items` is an items file, whose skills replace the log's. A score of `pass_mark` or
    more is right. `dates` is "day-first" or "month-first". `run`, `population` and `tutor` choose
    from a database. The log's `notes` say what was found and what was left out.
    """
    sources = _sources(source)
    choices = {role: name or "" for role, name in (columns or {}).items()}
    check_roles(choices)
    if dates is not None and dates not in DATE_ORDERS:
        raise InputError(f"--dates: {unknown('order', dates, DATE_ORDERS)}")
    if pass_mark is not None and not math.isfinite(pass_mark):
        raise InputError(f"--pass-mark must be a number, not {pass_mark}")
    course = read_curriculum(items, encoding=encoding) if isinstance(items, str | Path) else items
    rules = Rules(pass_mark, dates, all_attempts, alone=len(sources) == 1)

    read = []
    for each, label in zip(sources, _labels(sources), strict=True):
        name = str(each) if isinstance(each, Path) else f"the {label}"
        if lone_database(each):
            each = _read_run(each, run, population, tutor)
        if isinstance(each, ResponseLog):
            if len(sources) == 1 and course is None:
                return each
            read.append(rows_of(each, name))
            continue
        table = (
            open_table(each, partial(recognise, choices=choices), encoding, sheet, f"{label}-")
            if isinstance(each, Path)
            else frame_table(each, name)
        )
        read.append(_read_table(table, choices, rules, course, f"{label}-"))
    return assemble(joined(read), course)


def lone_database(source: Any) -> Path | None:
    """The path, if `source` is one run database."""
    first, *others = _sources(source)
    alone = not others and isinstance(first, Path) and first.is_file()
    return first if alone and is_database(first) else None


def _sources(source: Any) -> list[Any]:
    sources = [
        Path(each).expanduser() if isinstance(each, str | os.PathLike) else each
        for each in (source if isinstance(source, list | tuple) else [source])
    ]
    if not sources:
        raise InputError("no log was given")
    files = [each.resolve() for each in sources if isinstance(each, Path)]
    if len(set(files)) < len(files):
        raise InputError(f"{max(files, key=files.count)}: is given twice")
    return sources


def _labels(sources: list[Any]) -> list[str]:
    """Students without ids are numbered under these, so that those of two files stay apart."""
    stems = [each.name.split(".")[0] if isinstance(each, Path) else "frame" for each in sources]
    return [
        stem if stems.count(stem) == 1 else f"{stem} {number}"
        for number, stem in enumerate(stems, 1)
    ]


def _read_run(
    path: Path, run: int | None, population: str | None, tutor: str | None
) -> ResponseLog:
    with open_run(path, run) as stored:
        arms = stored.arms(population, tutor)
        note = f"Run {stored.run}: {some_of([arm.name for arm in arms])}"
        return replace(run_log(stored, arms), notes=(note,))


def _read_table(
    table: Table, choices: Mapping[str, str], rules: Rules, course: Curriculum | None, label: str
) -> Rows:
    columns = find_columns(table, choices, needs_skills=course is None)
    if not columns.roles.keys() & {"item", "skill"}:
        listed = None if course is None else set(course.items)
        return read_gradebook(columns, rules.pass_mark, listed, label)
    for role in ("student", "correct"):
        if role not in columns.roles:
            raise table.lacks(f"{role} column", f"Name it with --column {role}=NAME")
    return read_responses(columns, rules)
