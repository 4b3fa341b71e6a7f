"""Writing one run, a chunk at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
lazy import sqlalchemy as sa

from tutor_sim.base.version import __version__
from tutor_sim.data.arm import Arm
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import TEST_PREFIX, Chunk
from tutor_sim.store import locks, postgres
from tutor_sim.store.database import writing

Details = Mapping[str, str | int]
"""A run's columns in `runs`, apart from its number, its times and the package's version."""
Reasons = Mapping[Arm, Sequence[str]]
"""For each arm that has events, the reasons that its sequencer can give for a choice."""

_ROWS_PER_STATEMENT = 64
"""At 15 values a row, this keeps within the 999 that even an old SQLite takes."""
_ROWS_PER_BATCH = 64 * _ROWS_PER_STATEMENT
"""Only so many are ever held as Python objects."""
_FINISH = "UPDATE runs SET finished_at = ? WHERE run = ? AND finished_at IS NULL"


class RunWriter:
    def __init__(self, connection: sa.Connection, run: int) -> None:
        self._connection, self.run = connection, run

    def add_chunk(self, arm: Arm, chunk: Chunk) -> None:
        """A chunk commits together with the mark that it is done."""
        tests = cs.starts_with(TEST_PREFIX)
        tables = {"outcomes": chunk.outcomes.drop(tests), **chunk.events}
        if cs.expand_selector(chunk.outcomes, tests):
            scores = chunk.outcomes.unpivot(
                tests, index="student", variable_name="test", value_name="score"
            )
            tables["tests"] = scores.with_columns(pl.col("test").str.strip_prefix(TEST_PREFIX))
        mark = {
            "arm": arm.number,
            "first_student": chunk.students.start,
            "students": len(chunk.students),
            "responses": chunk.summary.responses,
            "summary": chunk.summary.to_json(),
        }
        with self._connection.begin():
            for table, frame in tables.items():
                insert_frame(self._connection, table, frame, arm=arm.number)
            _add(self._connection, "chunks", mark)

    def finish(self) -> None:
        with self._connection.begin():
            self._connection.exec_driver_sql(_FINISH, (timestamp(), self.run))


@contextmanager
def new_run(
    db: Path, details: Details, curriculum: Curriculum, arms: Sequence[Arm], reasons: Reasons
) -> Iterator[RunWriter]:
    """Add a run to a database. It is marked finished only if the block ends normally."""
    with writing(db) as connection:
        with connection.begin():
            run = add_run(connection, details, curriculum, arms, reasons)
        yield from _until_finished(connection, db, run)


@contextmanager
def resumed_run(db: Path, run: int) -> Iterator[RunWriter]:
    with writing(db) as connection:
        yield from _until_finished(connection, db, run)


def add_run(
    connection: sa.Connection,
    details: Details,
    curriculum: Curriculum,
    arms: Sequence[Arm],
    reasons: Reasons,
) -> int:
    """Gives the run's number, and gives each arm its own."""
    run = _add(
        connection, "runs", {**details, "started_at": timestamp(), "version": __version__}, "run"
    )
    _add_names(connection, "skill", curriculum.skills, run=run)
    _add_names(connection, "item", curriculum.items, run=run)
    for arm in arms:
        row = {
            "run": run,
            "population": arm.population,
            "tutor": arm.tutor,
            "settings": json.dumps(arm.settings, separators=(",", ":")),
            "faults": json.dumps(arm.faults),
            "repeat": arm.repeat,
            "students_per_refit": arm.students_per_refit,
        }
        arm.number = _add(connection, "arms", row)
        _add_names(connection, "reason", reasons.get(arm, ()), arm=arm.number)
    return run


def _until_finished(connection: sa.Connection, db: Path, run: int) -> Iterator[RunWriter]:
    with locks.holding(db, run):
        writer = RunWriter(connection, run)
        yield writer
        writer.finish()
    locks.forget(db, run)


def _add(connection: sa.Connection, table: str, row: Mapping[str, object], key: str = "arm") -> int:
    """Gives the row's `key`, which the database numbers if the row lacks it."""
    insert = sa.table(table, *map(sa.column, row)).insert().returning(sa.column(key, sa.Integer))
    return connection.execute(insert, row).scalar_one()


def _add_names(connection: sa.Connection, thing: str, names: Sequence[str], **owner: int) -> None:
    frame = pl.DataFrame({thing: range(len(names)), "name": names})
    insert_frame(connection, f"{thing}s", frame, **owner)


def insert_frame(connection: sa.Connection, table: str, frame: pl.DataFrame, **fixed: int) -> None:
    """Insert many rows per statement, which is several times as fast as one.

    The driver is slow to bind None and bool, so those go as NaN, which SQLite stores as NULL,
    and as integers.
    """
    frame = frame.select(column for column in frame if column.null_count() < len(frame))
    if postgres.is_postgres(connection):
        if len(frame):
            postgres.copy_frame(connection, table, frame.with_columns(**fixed))
        return
    columns = {each.name: each.to_numpy() for each in frame.cast({pl.Boolean: pl.Int8})}
    # Under a simple tutor many columns are all 0, and a value in the statement needs no binding.
    for name in frame.columns[1:]:
        if columns[name].dtype != object and not columns[name].any():
            fixed[name] = 0
            del columns[name]
    names = ", ".join(f'"{name}"' for name in (*fixed, *columns))
    row = f"({', '.join([*map(str, fixed.values()), *'?' * len(columns)])})"
    for first in range(0, len(frame), _ROWS_PER_BATCH):
        block = np.empty((min(_ROWS_PER_BATCH, len(frame) - first), len(columns)), object)
        for index, column in enumerate(columns.values()):
            block[:, index] = column[first : first + _ROWS_PER_BATCH]
        whole = len(block) - len(block) % _ROWS_PER_STATEMENT
        for rows, count in ((block[:whole], _ROWS_PER_STATEMENT), (block[whole:], 1)):
            if len(rows):
                statement = f"INSERT INTO {table} ({names}) VALUES {', '.join([row] * count)}"
                values = rows.reshape(-1, count * len(columns)).tolist()
                connection.exec_driver_sql(statement, list(map(tuple, values)))


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
