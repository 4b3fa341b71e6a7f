"""Writing one run, a chunk at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
import sqlalchemy as sa

from tutor_sim.base.version import __version__
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import TEST_PREFIX, Chunk, Repeat
from tutor_sim.store import locks
from tutor_sim.store.database import writing

_ROWS_PER_STATEMENT = 64
_ROWS_PER_BATCH = 64 * _ROWS_PER_STATEMENT


class NewArm(NamedTuple):
    population: str
    tutor: str
    settings: str
    faults: str
    reasons: Sequence[str]
    repeat: Repeat | None = None
    students_per_refit: int | None = None


class RunWriter:
    """Arms are known here by their place in the run, from 0."""

    def __init__(self, connection: sa.Connection, run: int) -> None:
        self._connection, self.run = connection, run
        self._arms = [
            arm for (arm,) in self._execute("SELECT arm FROM arms WHERE run = :run ORDER BY arm")
        ]

    def done(self) -> set[tuple[int, int]]:
        """The arm and first student of each chunk that is stored."""
        rows = self._execute(
            "SELECT arm, first_student FROM chunks JOIN arms USING (arm) WHERE run = :run"
        )
        return {(self._arms.index(arm), first) for arm, first in rows}

    def add_chunk(self, place: int, chunk: Chunk) -> None:
        """A chunk commits together with the mark that it is done."""
        tests, arm = cs.starts_with(TEST_PREFIX), self._arms[place]
        tables = {"outcomes": chunk.outcomes.drop(tests), **chunk.events}
        if cs.expand_selector(chunk.outcomes, tests):
            scores = chunk.outcomes.unpivot(
                tests, index="student", variable_name="test", value_name="score"
            )
            tables["tests"] = scores.with_columns(pl.col("test").str.strip_prefix(TEST_PREFIX))
        with self._connection.begin():
            for table, frame in tables.items():
                insert_frame(self._connection, table, frame, arm=arm)
            _add(
                self._connection,
                "chunks",
                arm=arm,
                first_student=chunk.students.start,
                students=len(chunk.students),
                responses=chunk.summary.responses,
                summary=chunk.summary.to_json(),
            )

    def finish(self) -> None:
        self._execute("UPDATE runs SET finished_at = :now WHERE run = :run AND finished_at IS NULL")

    def _execute(self, statement: str) -> Sequence[Any]:
        with self._connection.begin():
            result = self._connection.execute(sa.text(statement), {"run": self.run, "now": _now()})
            return result.all() if result.returns_rows else []


@contextmanager
def new_run(
    db: Path, curriculum: Curriculum, arms: Sequence[NewArm], **details: str | int
) -> Iterator[RunWriter]:
    """Add a run to a database. It is marked finished only if the block ends normally."""
    with writing(db) as connection:
        with connection.begin():
            run = add_run(connection, curriculum, arms, **details)
        yield from _until_finished(connection, db, run)


@contextmanager
def resumed_run(db: Path, run: int) -> Iterator[RunWriter]:
    with writing(db) as connection:
        yield from _until_finished(connection, db, run)


def add_run(
    connection: sa.Connection, curriculum: Curriculum, arms: Sequence[NewArm], **details: str | int
) -> int:
    run = _add(connection, "runs", started_at=_now(), version=__version__, **details)
    _add_names(connection, "skill", curriculum.skills, run=run)
    _add_names(connection, "item", curriculum.items, run=run)
    for arm in arms:
        row = arm._asdict()
        reasons = row.pop("reasons")
        _add_names(connection, "reason", reasons, arm=_add(connection, "arms", run=run, **row))
    return run


def _until_finished(connection: sa.Connection, db: Path, run: int) -> Iterator[RunWriter]:
    with locks.holding(db, run):
        writer = RunWriter(connection, run)
        yield writer
        writer.finish()
    locks.forget(db, run)


def _add(connection: sa.Connection, table: str, **row: str | int | None) -> int:
    return connection.execute(sa.table(table, *map(sa.column, row)).insert(), row).lastrowid


def _add_names(connection: sa.Connection, thing: str, names: Sequence[str], **owner: int) -> None:
    frame = pl.DataFrame({thing: range(len(names)), "name": names})
    insert_frame(connection, f"{thing}s", frame, **owner)


def insert_frame(connection: sa.Connection, table: str, frame: pl.DataFrame, **fixed: int) -> None:
    """Insert many rows per statement, which is several times as fast as one.

    The driver is slow to bind None and bool, so those go as NaN, which SQLite stores as NULL,
    and as integers.
    """
    frame = frame.select(column for column in frame if column.null_count() < len(frame))
    names = ", ".join(f'"{name}"' for name in (*fixed, *frame.columns))
    row = f"({', '.join([*map(str, fixed.values()), *'?' * frame.width])})"
    columns = [column.to_numpy() for column in frame.cast({pl.Boolean: pl.Int8})]
    for first in range(0, len(frame), _ROWS_PER_BATCH):
        block = np.empty((min(_ROWS_PER_BATCH, len(frame) - first), frame.width), object)
        for index, column in enumerate(columns):
            block[:, index] = column[first : first + _ROWS_PER_BATCH]
        whole = len(block) - len(block) % _ROWS_PER_STATEMENT
        for rows, count in ((block[:whole], _ROWS_PER_STATEMENT), (block[whole:], 1)):
            if len(rows):
                statement = f"INSERT INTO {table} ({names}) VALUES {', '.join([row] * count)}"
                values = rows.reshape(-1, count * frame.width).tolist()
                connection.exec_driver_sql(statement, list(map(tuple, values)))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
