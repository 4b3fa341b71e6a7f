"""Writing one run, a chunk at a time."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl
import polars.selectors as cs
import sqlalchemy as sa

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.events import TEST_PREFIX, Chunk
from tutor_sim.core.version import __version__

_ROWS_PER_STATEMENT = 64
_ROWS_PER_BATCH = 64 * _ROWS_PER_STATEMENT


class RunWriter:
    """Adds a run to a database. It counts as incomplete until `finish`."""

    def __init__(
        self, connection: sa.Connection, curriculum: Curriculum, **details: str | int
    ) -> None:
        self._connection = connection
        with connection.begin():
            self.run = self._add("runs", started_at=_now(), version=__version__, **details)
            self._add_names("skill", curriculum.skills, run=self.run)
            self._add_names("item", curriculum.items, run=self.run)

    def add_arm(self, reasons: Sequence[str], **details: str) -> int:
        with self._connection.begin():
            arm = self._add("arms", run=self.run, **details)
            self._add_names("reason", reasons, arm=arm)
        return arm

    def add_chunk(self, arm: int, chunk: Chunk) -> None:
        """A chunk commits together with the mark that it is done."""
        tests = cs.starts_with(TEST_PREFIX)
        tables = {"outcomes": chunk.outcomes.drop(tests), **chunk.events}
        if cs.expand_selector(chunk.outcomes, tests):
            scores = chunk.outcomes.unpivot(
                tests, index="student", variable_name="test", value_name="score"
            )
            tables["tests"] = scores.with_columns(pl.col("test").str.strip_prefix(TEST_PREFIX))
        with self._connection.begin():
            for table, frame in tables.items():
                insert_frame(self._connection, table, frame, arm=arm)
            self._add(
                "chunks",
                arm=arm,
                first_student=chunk.students.start,
                students=len(chunk.students),
                responses=int(chunk.outcomes["attempts"].sum()),
            )

    def finish(self) -> None:
        with self._connection.begin():
            finished = sa.text("UPDATE runs SET finished_at = :now WHERE run = :run")
            self._connection.execute(finished, {"now": _now(), "run": self.run})

    def _add(self, table: str, **row: str | int) -> int:
        insert = sa.table(table, *map(sa.column, row)).insert()
        return self._connection.execute(insert, row).lastrowid

    def _add_names(self, thing: str, names: Sequence[str], **owner: int) -> None:
        frame = pl.DataFrame({thing: range(len(names)), "name": names})
        insert_frame(self._connection, f"{thing}s", frame, **owner)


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
