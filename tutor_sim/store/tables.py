"""A table's rows as a frame, with any damaged value found before it can reach a kernel."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
lazy import sqlalchemy as sa

from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import Status

Bounds = tuple[float, float]

_DTYPES: dict[type, type[pl.DataType]] = {int: pl.Int64, float: pl.Float64, str: pl.String}
_ROWS_PER_FETCH = 20_000
"""Rows are Python tuples until they join a frame, and take many times the memory."""

_AMOUNT, _SHARE, _NUMBER = (0, 1e15), (0, 1), (-1e300, 1e300)
"""Far beyond any true value, yet safe to add up."""
_ROUNDED_SHARE = (0, 1 + 1e-9)
"""A sum of probabilities can pass 1 by a rounding error."""
_BOUNDS: dict[str, Bounds] = {
    "time": _NUMBER,
    "status": (0, max(Status)),
    "odds": (1e-300, 1e300),
    **dict.fromkeys(("student", "step", "attempts", "minutes", "seconds", "waited"), _AMOUNT),
    **dict.fromkeys(("declared", "falsely_declared", "over_practice", "waiting"), _AMOUNT),
    **dict.fromkeys(("correct", "known", "skipped", "unfinished", "dropped_out"), _SHARE),
    **dict.fromkeys(("test_score", "score", "start_score", "belief", "p_correct"), _ROUNDED_SHARE),
}
_MAY_BE_EMPTY = {
    "runs": ("finished_at", "students", "recorded", "live"),
    "arms": ("repeat", "students_per_refit"),
    "outcomes": ("learning_rate", "subgroup", "classroom"),
    "students": ("subgroup",),
    "logbook": ("assign",),
}
_EMPTY_IN_EVENTS = ("p_correct", "belief", "reason", "probability", "version", "action")
_EMPTY_IN_LIVE_EVENTS = (*_EMPTY_IN_EVENTS, "seconds", "known", "true_p_correct", "waited")


def select(
    connection: sa.Connection, name: str, columns: Sequence[str], where: Mapping[str, int | str]
) -> pl.DataFrame:
    """Some columns of a table or view, or else all of them, in the order of its key."""
    table = sa.Table(name, sa.MetaData(), autoload_with=connection, resolve_fks=False)
    chosen = [table.c[column] for column in columns] or list(table.c)
    query = sa.select(*chosen).filter_by(**where).order_by(*table.primary_key)
    return fetch(connection, query, {column.name: _dtype(column) for column in chosen})


def fetch(
    connection: sa.Connection, query: sa.Executable, schema: Mapping[str, Any]
) -> pl.DataFrame:
    # The driver's own cursor gives plain tuples, at twice the speed of SQLAlchemy's rows.
    cursor = connection.execute(query).cursor
    batches = iter(lambda: cursor.fetchmany(_ROWS_PER_FETCH), [])
    frames = (pl.DataFrame(batch, schema, orient="row") for batch in batches)
    return pl.concat([pl.DataFrame(schema=schema), *frames], rechunk=True)


def fault_in(frame: pl.DataFrame, table: str, curriculum: Curriculum | None, live: bool) -> str:
    """The first value that tutor-sim cannot have written, or "" if there is none."""
    bounds: Mapping[str, Bounds] = _BOUNDS
    if curriculum:
        sizes = {"skill": len(curriculum.skills), "item": len(curriculum.items)}
        bounds = _BOUNDS | {name: (0, size - 1) for name, size in sizes.items()}
    optional = _MAY_BE_EMPTY.get(table, _EMPTY_IN_LIVE_EVENTS if live else _EMPTY_IN_EVENTS)
    for column in frame:
        if column.has_nulls() and column.name not in optional:
            return f"a row of {table} has no {column.name}"
        if column.dtype.is_numeric():
            low, high = bounds.get(column.name, (-math.inf, math.inf))
            outside = column.filter(~column.is_between(low, high))
            if len(outside):
                return f"a row of {table} has {column.name} = {outside[0]}, which is out of range"
    return ""


def _dtype(column: sa.ColumnElement[Any]) -> type[pl.DataType]:
    """A view's computed columns have no declared type, and are all text."""
    if isinstance(column.type, sa.types.NullType):
        return pl.String
    return _DTYPES[column.type.python_type]
