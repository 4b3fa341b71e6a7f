"""Reading a response log from files, frames or a run database."""

import filecmp
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of, unknown
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.logs.assembly import assemble, joined, rows_of
from tutor_sim.logs.cells.answers import scores
from tutor_sim.logs.cells.quantities import DATE_ORDERS
from tutor_sim.logs.columns import find_columns, with_part
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.logs.formats.files import PandasFrame, frame_table, open_table
from tutor_sim.logs.formats.table import InputTable
from tutor_sim.logs.gradebook import unpivoted
from tutor_sim.logs.layouts import Layout, check_roles, read_layout, recognise
from tutor_sim.logs.lists import unlisted
from tutor_sim.logs.responses import Rules, read_responses
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.runs import run_log
from tutor_sim.logs.unnamed import check_one_learner, with_unnamed_time
from tutor_sim.store.database import is_database
from tutor_sim.store.location import DatabaseUrl, Location, as_location
from tutor_sim.store.reader import open_run

_OneSource = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame | ResponseLog
LogSource = _OneSource | Sequence[_OneSource]
"""Anything that holds responses: a path, a polars or pandas frame, a `ResponseLog`, or a list.

A path names a log file or a run database. The logs of a list are joined by student id.

Examples
--------
>>> ts.read_log(log.to_frame())
3,000 responses, 100 students, 3 skills
"""

_OF_RUNS = {"run", "population", "tutor"}
_OF_TABLES = {"columns", "layout", "pass_mark", "dates", "sheet"}
_ALIKE_BY_CHANCE_BYTES = 100
"""Two files that are this short may be equal without one being a copy."""


def read_log(
    source: LogSource,
    *,
    columns: Mapping[str, str | None] | None = None,
    layout: str | Path | Mapping[str, Any] | None = None,
    items: str | Path | Curriculum | None = None,
    pass_mark: float | str | None = None,
    dates: str | None = None,
    all_attempts: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
) -> ResponseLog:
    """Read a response log from files, frames or a run database.

    Columns are found by their usual names, which [Logs](logs.md) lists.

    Parameters
    ----------
    source
        A path, a polars or pandas frame, or a list of them, which are joined by student id.
    columns
        The column for a role, as in `{"skill": "KC (Original)"}`. None leaves the role unused.
    layout
        For an export that is not known: a [layout](layouts.md) file, or its keys as a dict.
    items
        An items file or a curriculum, whose skills replace the log's.
    pass_mark
        The lowest score that counts as right, such as 0.6 or "60%".
    dates
        "day-first" or "month-first", for dates such as 01/02/2024.
    all_attempts
        Keep retries as well as first attempts.
    encoding
        The encoding of text files.
    sheet
        A workbook's sheet, if several look like a log.
    run, population, tutor
        The part of a run database to read. By default, every arm of the latest run.

    Returns
    -------
    ResponseLog
        Its `notes` say which columns were used, and which rows were left out.

    Examples
    --------
    >>> import polars as pl
    >>> answers = pl.DataFrame({"who": ["ada", "bo"], "topic": "adding", "score": [0.9, 0.4]})
    >>> ts.read_log(answers, columns={"student": "who"}, pass_mark=0.6).correct.tolist()
    [True, False]
    """
    of_tables = {"columns": columns, "layout": layout, "pass_mark": pass_mark, "dates": dates}
    of_runs = {"run": run, "population": population, "tutor": tutor}
    check_options(source, {**of_tables, "sheet": sheet, **of_runs})
    sources = _sources(source)
    choices = {role: name or "" for role, name in (columns or {}).items()}
    check_roles(choices)
    if dates is not None and dates not in DATE_ORDERS:
        raise InputError(f"{argument('dates')}: {unknown('order', dates, DATE_ORDERS)}")
    course = read_curriculum(items, encoding=encoding) if isinstance(items, str | Path) else items
    given = None if layout is None else read_layout(layout)
    rules = Rules(_as_score(pass_mark), dates, all_attempts, alone=len(sources) == 1)

    read, is_header = [], partial(recognise, choices=choices, layout=given)
    for each, label in zip(sources, _labels(sources), strict=True):
        name = str(each) if isinstance(each, Location) else f"the {label}"
        if lone_database(each):
            each = _read_run(each, run, population, tutor)
        if isinstance(each, ResponseLog):
            if len(sources) == 1 and course is None:
                return each
            read.append(rows_of(each, name))
            continue
        table = (
            open_table(each, is_header, encoding, sheet, f"{label}-")
            if isinstance(each, Path)
            else frame_table(each, name)
        )
        read.append(_read_table(table, given, choices, rules, course, f"{label}-"))
    return assemble(joined(read), course)


def check_options(source: LogSource, options: Mapping[str, Any]) -> None:
    """Refuse an option of `read_log` that none of the sources could use."""
    usable = usable_options(source)
    for name, value in options.items():
        if name not in usable and value is not None and value != {}:
            needs = "a run database" if name in _OF_RUNS else "a file or frame of responses"
            raise InputError(f"{argument(name)} applies only to {needs}, which this log is not")


def usable_options(source: LogSource) -> set[str]:
    usable = {"items", "encoding", "all_attempts"}
    for each in _sources(source):
        if lone_database(each):
            usable |= _OF_RUNS
        elif isinstance(each, Path) and not each.exists():  # That is the fault to report.
            usable |= _OF_RUNS | _OF_TABLES
        elif not isinstance(each, ResponseLog):
            usable |= _OF_TABLES
    return usable


def _as_score(pass_mark: float | str | None) -> float | None:
    if pass_mark is None:
        return None
    score = scores(pl.Series([str(pass_mark).strip()]))[0]
    if score is None or not math.isfinite(score):
        raise InputError(
            f"{argument('pass_mark')} must be a number such as 0.6 or 60%, not {pass_mark!r}"
        )
    return float(score)


def lone_database(source: LogSource) -> Location | None:
    """Where it is, if `source` is one run database."""
    first, *others = _sources(source)
    if not others and isinstance(first, DatabaseUrl):
        return first
    alone = not others and isinstance(first, Path) and first.is_file()
    return first if alone and is_database(first) else None


def _sources(source: LogSource) -> list[Any]:
    sources = [
        as_location(each) if isinstance(each, str | os.PathLike) else each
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
    labels = [
        stem if stems.count(stem) == 1 else f"{stem} {number}"
        for number, stem in enumerate(stems, 1)
    ]
    # A copy has the same students, whose answers are then found to be repeats.
    files = [at for at, each in enumerate(sources) if _is_long_file(each)]
    for first, second in combinations(files, 2):
        if filecmp.cmp(sources[first], sources[second], shallow=False):
            labels[second] = labels[first]
    return labels


def _is_long_file(source: object) -> bool:
    if not (isinstance(source, Path) and source.is_file()):
        return False
    return source.stat().st_size > _ALIKE_BY_CHANCE_BYTES and not is_database(source)


def _read_run(
    path: Location, run: int | None, population: str | None, tutor: str | None
) -> ResponseLog:
    with open_run(path, run) as stored:
        arms = stored.arms(population, tutor)
        where = "Live log" if stored.status == "live" else f"Run {stored.run}"
        log, names = run_log(stored, arms), some_of([arm.name for arm in arms])
        return replace(log, notes=(f"{where}: {names}{stored.warn_if_partial(arms)}",))


def _read_table(
    table: InputTable,
    layout: Layout | None,
    choices: Mapping[str, str],
    rules: Rules,
    course: Curriculum | None,
    label: str,
) -> Rows:
    columns = find_columns(table, layout, choices, needs_skills=course is None)
    topics = {"item", "skill"} & columns.roles.keys()
    if not topics or (columns.layout.marks and not topics & choices.keys()):
        listed = None if course is None else set(course.items)
        long, notes = unpivoted(columns, listed, label, rules.pass_mark is not None, rules.alone)
        return read_responses(long, rules, notes)
    columns = unlisted(replace(columns, layout=columns.layout.model_copy(update={"marks": ""})))
    if "correct" not in columns.roles:
        advice = f"Name it with {argument('columns', {'correct': 'NAME'})}"
        raise table.lacks("correct column", advice)
    columns = with_unnamed_time(columns)
    check_one_learner(columns)
    # An items file says what the items are.
    return read_responses(with_part(columns) if course is None else columns, rules)
