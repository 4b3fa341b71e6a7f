"""Reading stored runs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, some_of, unknown
from tutor_sim.core.events import TEST_PREFIX
from tutor_sim.core.settings import Reading
from tutor_sim.store.database import reading

_DTYPES: dict[type, type[pl.DataType]] = {int: pl.Int64, float: pl.Float64, str: pl.String}


@dataclass(frozen=True)
class StoredArm:
    arm: int
    population: str
    tutor: str
    settings: dict[str, Any]
    """The tutor as it ran, with fitted parameters."""
    faults: dict[str, list[str]]
    """The skills on which its mastery rule could not work, by cause."""

    @property
    def name(self) -> str:
        return f"{self.population}/{self.tutor}"


class StoredRun:
    """A finished run: the latest, unless one is asked for."""

    def __init__(self, connection: sa.Connection, path: Path, run: int | None) -> None:
        self._connection, self.path = connection, path
        runs = [str(each) for each in connection.scalars(sa.text("SELECT run FROM runs"))]
        if not runs or (run is not None and str(run) not in runs):
            raise InputError(f"{path}: has no run {run or 1}. Its runs: {some_of(runs) or 'none'}")
        self.run = int(runs[-1]) if run is None else run
        self.details = self.table("runs", run=self.run).row(0, named=True)
        if self.details["finished_at"] is None:
            raise InputError(f"{self} is incomplete. `tutor-sim runs` lists the others")

    def __str__(self) -> str:
        return f"{self.path}: run {self.run}"

    @cached_property
    def scenario(self) -> dict[str, Any]:
        return dict(json.loads(self.details["scenario"]))

    @cached_property
    def curriculum(self) -> Curriculum:
        return Curriculum.read(self.scenario["curriculum"], self, Reading(folder=None))

    def arms(self, population: str | None = None, tutor: str | None = None) -> list[StoredArm]:
        arms = self.table("arms", "arm", "population", "tutor", "settings", "faults", run=self.run)
        for role, name in {"population": population, "tutor": tutor}.items():
            if name is not None:
                if name not in arms[role]:
                    allowed = arms[role].unique(maintain_order=True)
                    raise InputError(f"{self}: {unknown(role, name, allowed)}")
                arms = arms.filter(pl.col(role) == name)
        return [
            StoredArm(arm, population, tutor, json.loads(settings), json.loads(faults))
            for arm, population, tutor, settings, faults in arms.rows()
        ]

    def outcomes(self, arm: StoredArm) -> pl.DataFrame:
        """A row per student, with a column for each named test."""
        tests = self.table("tests", "test", "score", arm=arm.arm).group_by(
            "test", maintain_order=True
        )
        scores = [rows["score"].alias(TEST_PREFIX + name) for (name,), rows in tests]
        return self.table("outcomes", arm=arm.arm).drop("arm").hstack(scores)

    def table(self, name: str, *columns: str, **where: int) -> pl.DataFrame:
        """Some columns of a table or view, or all of them, in the order of its key."""
        table = sa.Table(name, sa.MetaData(), autoload_with=self._connection, resolve_fks=False)
        chosen = [table.c[column] for column in columns] or list(table.c)
        query = sa.select(*chosen).filter_by(**where).order_by(*table.primary_key)
        schema = {each.name: _DTYPES[_python_type(each)] for each in chosen}
        return _fetch(self._connection, query, schema)


def _python_type(column: sa.ColumnElement[Any]) -> type:
    """A view's computed columns have no declared type, and are all text."""
    return str if isinstance(column.type, sa.types.NullType) else column.type.python_type


def _fetch(
    connection: sa.Connection, query: sa.Executable, schema: Mapping[str, Any]
) -> pl.DataFrame:
    # The driver's own cursor gives plain tuples, at twice the speed of SQLAlchemy's rows.
    cursor = connection.execute(query).cursor
    batches = iter(lambda: cursor.fetchmany(20_000), [])
    frames = (pl.DataFrame(batch, schema, orient="row") for batch in batches)
    return pl.concat([pl.DataFrame(schema=schema), *frames], rechunk=True)


@contextmanager
def open_run(path: str | Path, run: int | None = None) -> Iterator[StoredRun]:
    with reading(Path(path)) as connection:
        yield StoredRun(connection, Path(path), run)


def list_runs(path: str | Path) -> pl.DataFrame:
    """A row for each run in a database, oldest first."""
    query = sa.text(
        """SELECT run, name, started_at,
            CASE WHEN finished_at IS NULL THEN 'incomplete' ELSE 'complete' END,
            (SELECT count(*) FROM arms WHERE arms.run = runs.run), students,
            (SELECT coalesce(sum(responses), 0) FROM chunks JOIN arms USING (arm)
                WHERE arms.run = runs.run),
            seed
        FROM runs ORDER BY run"""
    )
    schema = {"run": int, "name": str, "started_at": str, "status": str}
    schema |= dict.fromkeys(("arms", "students", "responses", "seed"), int)
    with reading(Path(path)) as connection:
        return _fetch(connection, query, schema)
