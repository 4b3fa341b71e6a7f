"""Reading stored runs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, some_of, unknown
from tutor_sim.base.settings import Reading
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import TEST_PREFIX, Repeat
from tutor_sim.data.summary import Summary
from tutor_sim.store.checks import check_whole, fault_in
from tutor_sim.store.database import is_blank, reading
from tutor_sim.store.locks import is_running

_DTYPES: dict[type, type[pl.DataType]] = {int: pl.Int64, float: pl.Float64, str: pl.String}
_NAMING = {
    "responses": ("skill", "item"),
    "decisions": ("skill", "status"),
    "visits": ("skill",),
    "explanations": ("skill",),
}


@dataclass(frozen=True)
class StoredArm:
    arm: int
    population: str
    tutor: str
    settings: dict[str, Any]
    """The tutor as it ran, with fitted parameters."""
    faults: dict[str, list[str]]
    """The skills on which its mastery rule could not work, by cause."""
    repeat: Repeat | None
    students_per_refit: int | None

    @property
    def name(self) -> str:
        return f"{self.population}/{self.tutor}"


class StoredRun:
    """The latest run, unless one is asked for."""

    def __init__(self, connection: sa.Connection, path: Path, run: int | None) -> None:
        self._connection, self.path = connection, path
        runs = [str(each) for each in connection.scalars(sa.text("SELECT run FROM runs"))]
        if not runs or (run is not None and str(run) not in runs):
            raise InputError(f"{path}: has no run {run or 1}. Its runs: {some_of(runs) or 'none'}")
        self.run = int(runs[-1]) if run is None else run
        self.details = self._checked_table("runs", (), {"run": self.run}).row(0, named=True)

    @property
    def status(self) -> str:
        return _status(self.path, self.run, self.details["finished_at"], self.details["live"])

    def refuse_live(self) -> None:
        if self.details["live"]:
            raise InputError(f"{self} is a live tutor's log, which has no simulated outcomes")

    def __str__(self) -> str:
        return f"{self.path}: run {self.run}"

    @cached_property
    def scenario(self) -> dict[str, Any]:
        return self.parsed(self.details["scenario"], "its scenario")

    @cached_property
    def curriculum(self) -> Curriculum:
        return Curriculum.read(self.scenario.get("curriculum"), self, Reading(folder=None))

    @cached_property
    def every_arm(self) -> list[StoredArm]:
        """Including those that only repeat another, to qualify its figures."""
        arms = []
        for row in self.table("arms", run=self.run).drop("run").to_dicts():
            if row["repeat"] not in (None, *Repeat):
                raise self.damaged(f"arm {row['arm']} has repeat = {row['repeat']!r}")
            if row["repeat"] == Repeat.RESAMPLED and (row["students_per_refit"] or 0) < 1:
                raise self.damaged(f"arm {row['arm']} has no students_per_refit")
            for name in ("settings", "faults"):
                row[name] = self.parsed(row[name], f"the {name} of arm {row['arm']}")
            if not row["repeat"] and "mastery" not in row["settings"]:
                raise self.damaged(f"arm {row['arm']} has no mastery rule")
            row["repeat"] = row["repeat"] and Repeat(row["repeat"])
            arms.append(StoredArm(**row))
        return arms

    def parsed(self, text: str, what: str) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(table := json.loads(text), dict):
                return table
        raise self.damaged(f"{what} cannot be read")

    def damaged(self, fault: str) -> InputError:
        return InputError(f"{self} has been damaged or edited: {fault}")

    def first_row(self, statement: str, **values: int) -> Sequence[Any]:
        return self._connection.exec_driver_sql(statement, values).one()

    def arms(self, population: str | None = None, tutor: str | None = None) -> list[StoredArm]:
        arms = [arm for arm in self.every_arm if not arm.repeat]
        for role, name in {"population": population, "tutor": tutor}.items():
            allowed = dict.fromkeys(getattr(arm, role) for arm in arms)
            if name is not None and name not in allowed:
                raise InputError(f"{self}: {unknown(role, name, allowed)}")
            arms = [arm for arm in arms if name in (None, getattr(arm, role))]
        return arms

    def setting(self, arm: StoredArm, key: str) -> Any:
        """One of the scenario's own keys, which a sweep may have changed for this arm."""
        value = self.scenario[key]
        for section, name in (("populations", arm.population), ("tutors", arm.tutor)):
            variant = self.scenario.get("variants", {}).get(section, {}).get(name, {})
            value = variant.get("changes", {}).get(key, value)
        return value

    def outcomes(self, arm: StoredArm) -> pl.DataFrame:
        """A row per student, with a column for each named test."""
        self.refuse_live()
        tests = self.table("tests", "test", "score", arm=arm.arm).group_by(
            "test", maintain_order=True
        )
        scores = [rows["score"].alias(TEST_PREFIX + name) for (name,), rows in tests]
        outcomes = self.table("outcomes", arm=arm.arm).drop("arm")
        if any(len(each) != len(outcomes) for each in scores):
            raise self.damaged(f"{arm.name} has scores missing from its tests")
        return outcomes.hstack(scores)

    def summary(self, arm: int, first_student: int = 0) -> Summary | None:
        """The sum of an arm's stored chunks, from some student on."""
        query = (
            "SELECT summary FROM chunks WHERE arm = ? AND first_student >= ? ORDER BY first_student"
        )
        texts = self._connection.exec_driver_sql(query, (arm, first_student)).scalars().all()
        try:
            return reduce(add, map(Summary.from_json, texts)) if texts else None
        except (ValueError, TypeError, KeyError):
            raise self.damaged(f"a summary of arm {arm} cannot be read") from None

    def table(self, name: str, /, *columns: str, **where: int | str) -> pl.DataFrame:
        """Some columns of a table or view, or all of them, in the order of its key."""
        base = name.removeprefix("named_")
        if base != name and base in _NAMING:  # A view would pass over a row that names nothing.
            self._checked_table(base, _NAMING[base], where)
        return self._checked_table(name, columns, where)

    def _checked_table(
        self, name: str, columns: Sequence[str], where: Mapping[str, int | str]
    ) -> pl.DataFrame:
        try:
            table = sa.Table(name, sa.MetaData(), autoload_with=self._connection, resolve_fks=False)
            chosen = [table.c[column] for column in columns] or list(table.c)
            query = sa.select(*chosen).filter_by(**where).order_by(*table.primary_key)
            schema = {each.name: _DTYPES[_python_type(each)] for each in chosen}
            frame = _fetch(self._connection, query, schema)
        except (sa.exc.InvalidRequestError, KeyError):
            raise self.damaged(f"the table {name} is missing, or a column of it") from None
        except pl.exceptions.PolarsError:
            raise self.damaged(f"a row of {name} has a value of the wrong type") from None
        curriculum, live = (
            (None, False) if name == "runs" else (self.curriculum, self.details["live"])
        )
        if fault := fault_in(frame, name.removeprefix("named_"), curriculum, bool(live)):
            raise self.damaged(fault)
        return frame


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
def open_run(
    path: str | Path, run: int | None = None, finished: bool = True
) -> Iterator[StoredRun]:
    """A partial run is refused unless `finished` is false, so that none passes for a whole one."""
    with reading(as_path(path)) as connection:
        stored = StoredRun(connection, as_path(path), run)
        if finished and stored.status == "running":
            raise InputError(f"{stored} is still running")
        if finished and stored.status == "interrupted":
            advice = (
                "Finish it with `tutor-sim run SCENARIO --resume`, or choose another with --run"
            )
            raise InputError(f"{stored} was interrupted. {advice}")
        check_whole(stored)
        yield stored


def run_details(path: Path, live: bool = False) -> list[dict[str, Any]]:
    """Every simulation, or else live log. There are none if the file was never fully created."""
    if is_blank(path := as_path(path)):
        return []
    with reading(path) as connection:
        runs = connection.execute(sa.text("SELECT * FROM runs")).mappings()
        return [dict(run) for run in runs if bool(run["live"]) == live]


def _status(path: Path, run: int, finished_at: str | None, live: int | None) -> str:
    if live:
        return "live"
    if finished_at is not None:
        return "complete"
    return "running" if is_running(path, run) else "interrupted"


def list_runs(path: str | Path) -> pl.DataFrame:
    """A row for each run in a database, oldest first."""
    query = sa.text(
        """SELECT run, name, started_at, finished_at,
            (SELECT count(*) FROM arms WHERE arms.run = runs.run AND repeat IS NULL),
            coalesce(runs.students, (SELECT count(*) FROM students JOIN arms USING (arm)
                WHERE arms.run = runs.run)),
            CASE WHEN live THEN (SELECT count(*) FROM responses JOIN arms USING (arm)
                WHERE arms.run = runs.run)
            ELSE (SELECT coalesce(sum(responses), 0) FROM chunks JOIN arms USING (arm)
                WHERE arms.run = runs.run AND repeat IS NULL) END,
            seed, live
        FROM runs ORDER BY run"""
    )
    schema = {"run": int, "name": str, "started_at": str, "status": str}
    schema |= dict.fromkeys(("arms", "students", "responses", "seed", "live"), int)
    with reading(as_path(path)) as connection:
        try:
            runs = _fetch(connection, query, schema)
        except pl.exceptions.PolarsError:
            raise InputError(f"{path}: a row of runs has a value of the wrong type") from None
    statuses = [_status(as_path(path), *row) for row in runs["run", "status", "live"].rows()]
    return runs.drop("live").with_columns(status=pl.Series(statuses, dtype=pl.String))
