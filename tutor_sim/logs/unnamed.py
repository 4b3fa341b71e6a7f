"""Judging a column by what it holds, when no header gives the times or the students away."""

import re
from dataclasses import replace

import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.logs.cells.names import as_text
from tutor_sim.logs.cells.quantities import NUMBERS, time_ways
from tutor_sim.logs.columns import Columns

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 100
_SHARE_OF_DATES = 0.9
"""Of a column's cells. A few bad ones should not hide it, and are reported when it is read."""
_OF_SOMETHING_ELSE = re.compile(r"(?i:due|deadline|birth|enrol|export|phone|(\b|_)id$)|[a-z]I[dD]$")
_YEARS_2000_TO_2040 = (9.4e8, 2.2e9), (9.4e11, 2.2e12), (36_526, 51_136)
"""In seconds and milliseconds since 1970, and as a spreadsheet's day numbers."""


def with_unnamed_time(columns: Columns) -> Columns:
    """One column of dates that change within a student's rows is the time. More are ambiguous."""
    table, roles = columns.table, columns.roles
    unused = [at for at in columns.unused if not _OF_SOMETHING_ELSE.search(table.header[at])]
    if not columns.layout.is_plain or "time" in roles.keys() | columns.chosen or not unused:
        return columns
    students, topic = roles.get("student", []), (roles.get("item") or roles["skill"])[0]
    sample = next(table.batches([*students, topic, *unused]), pl.DataFrame()).head(_SAMPLE_ROWS)
    if sample.is_empty():
        return columns
    dated = [at for at in unused if _holds_moments(sample[str(at)])]
    found = [at for at in dated if not (students and _is_fixed_by(sample, students[0], at))]
    if not found:
        return columns
    if len(found) == 1 and not _is_fixed_by(sample, topic, found[0]):
        return replace(columns, roles=roles | {"time": found})
    names = [table.header[at] for at in found]
    raise InputError(
        f"{table.name}: {some_of(names)} may say when the answers were given. Choose with "
        f"{argument('columns', {'time': names[0]})}, or give "
        f"{argument('columns', {'time': None})} to keep the order of the rows"
    )


def check_one_learner(columns: Columns) -> None:
    """A log with no student column is one learner's, unless a column could be naming students."""
    table, roles = columns.table, columns.roles
    if "student" in {*roles, *columns.chosen, *columns.layout.columns}:
        return
    topic = (roles.get("item") or roles["skill"])[0]
    spare = [
        at for at in range(len(table.header)) if not any(at in each for each in roles.values())
    ]
    sample = next(table.batches([topic, *spare]), None)
    if sample is None:
        return
    sample = sample.head(_SAMPLE_ROWS)
    possible = [
        table.header[at] or f"column {at + 1}"
        for at in spare
        if sample[str(at)].drop_nulls().n_unique() > 1 and not _is_fixed_by(sample, topic, at)
    ]
    if possible:
        raise table.lacks(
            "student column",
            f"If {some_of(possible)} holds the students, name it with "
            f"{argument('columns', {'student': 'NAME'})}. If the log is one learner's, give "
            f"{argument('columns', {'student': None})}",
        )


def _holds_moments(cells: pl.Series) -> bool:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return False
    text = as_text(cells).drop_nulls().head(_SAMPLE_CELLS)
    for name, way in time_ways(None).items():
        values = way(text)
        if name in NUMBERS:
            in_range = (values.is_between(*ends) for ends in _YEARS_2000_TO_2040)
            values = values.filter(pl.select(pl.any_horizontal(in_range)).to_series())
        if values.count() > _SHARE_OF_DATES * len(text):
            return True
    return False


def _is_fixed_by(sample: pl.DataFrame, owner: int, column: int) -> bool:
    """As a birthday is by the student, or a release date by the item."""
    pairs = sample.select(str(owner), str(column)).drop_nulls()
    return len(pairs) > pairs[str(owner)].n_unique() == pairs.n_unique()
