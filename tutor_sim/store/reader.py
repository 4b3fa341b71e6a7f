"""Reading one stored run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any

import polars as pl
lazy import sqlalchemy as sa

from tutor_sim.base.errors import InputError, argument, some_of, unknown, warn
from tutor_sim.base.settings import Reading
from tutor_sim.data.arm import Arm, Repeat
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.data.summary import Summary
from tutor_sim.store.checks import check_whole
from tutor_sim.store.database import reading
from tutor_sim.store.listing import status_of
from tutor_sim.store.location import DatabaseUrl, Location, as_location
from tutor_sim.store.tables import fault_in, fetch, select

_IDS_IN_VIEW = {
    "named_responses": ("skill", "item"),
    "named_decisions": ("skill", "status"),
    "named_visits": ("skill",),
    "named_explanations": ("skill",),
}
_SUMMARIES = (
    "SELECT summary FROM chunks WHERE arm = ? AND first_student >= ? ORDER BY first_student"
)


class StoredRun:
    """The latest run, unless one is asked for."""

    def __init__(self, connection: sa.Connection, path: Location, run: int | None) -> None:
        self._connection, self.path = connection, path
        runs = [
            str(each) for each in connection.scalars(sa.text("SELECT run FROM runs ORDER BY run"))
        ]
        if not runs or (run is not None and str(run) not in runs):
            raise InputError(f"{path}: has no run {run or 1}. Its runs: {some_of(runs) or 'none'}")
        self.run = int(runs[-1]) if run is None else run
        self.details = self._checked_table("runs", (), {"run": self.run}).row(0, named=True)

    def __str__(self) -> str:
        return f"{self.path}: run {self.run}"

    @property
    def status(self) -> str:
        return status_of(self.path, self.details)

    def refuse_live(self) -> None:
        if self.details["live"]:
            raise InputError(f"{self} is a live tutor's log, which has no simulated outcomes")

    def of(self, arm: Arm) -> StoredRun:
        """The run that has an arm. Each tutor of a live log has its own."""
        return self

    def arms_with(self, student: str, population: str | None, tutor: str | None) -> list[Arm]:
        return self.arms(population, tutor)

    def has_responses(self, arm: Arm) -> bool:
        query = f"SELECT 1 FROM responses WHERE arm = {arm.number} LIMIT 1"
        return not self.query(query, {"any": int}).is_empty()

    def require_responses(self, arms: Sequence[Arm]) -> None:
        if not any(map(self.has_responses, arms)):
            advice = f"A run keeps them with {argument('record', 'all')}"
            raise InputError(f"{self} holds no responses. {advice}")

    def warn_if_partial(self, arms: Sequence[Arm]) -> str:
        """So that some students' events never pass for everyone's. Gives a phrase for a result."""
        students, recorded = max(arm.students for arm in arms), arms[0].recorded
        if recorded >= students:
            return ""
        part = f"only the first {recorded:,} of each arm's {students:,} students"
        warn(f"{self} has the events of {part}. A run keeps all with {argument('record', 'all')}")
        return f" ({part})"

    def versions(self, arm: Arm) -> list[dict[str, Any]]:
        """A live tutor as it was saved, at first and at each upgrade."""
        texts = self.table("versions", "saved", arm=arm.number)["saved"]
        if texts.is_empty():
            raise self.damaged("its tutor is missing from versions")
        return [self.parsed(text, "a version of its tutor") for text in texts]

    @cached_property
    def scenario(self) -> dict[str, Any]:
        return self.parsed(self.details["scenario"], "its scenario")

    @cached_property
    def curriculum(self) -> Curriculum:
        return Curriculum.read(self.scenario.get("curriculum"), self, Reading(folder=None))

    @cached_property
    def every_arm(self) -> list[Arm]:
        """With the repeats. Their outcomes and summaries wait for `read_finished`."""
        return [self._arm(row) for row in self.table("arms", run=self.run).to_dicts()]

    def arms(self, population: str | None = None, tutor: str | None = None) -> list[Arm]:
        """Those that are not repeats, of any population and tutor that is named."""
        arms = [arm for arm in self.every_arm if not arm.repeat]
        for role, name in {"population": population, "tutor": tutor}.items():
            allowed = dict.fromkeys(getattr(arm, role) for arm in arms)
            if name is not None and name not in allowed:
                raise InputError(f"{self}: {unknown(role, name, allowed)}")
            arms = [arm for arm in arms if name in (None, getattr(arm, role))]
        return arms

    def setting(self, arm: Arm, key: str) -> Any:
        """One of the scenario's own keys, which a sweep may have changed for this arm."""
        if key not in self.scenario:
            raise self.damaged(f"its scenario has no {key}")
        value = self.scenario[key]
        for section, name in (("populations", arm.population), ("tutors", arm.tutor)):
            variant = self.scenario.get("variants", {}).get(section, {}).get(name, {})
            value = variant.get("changes", {}).get(key, value)
        return value

    def read_finished(self, arm: Arm) -> None:
        """Give an arm the outcomes and the summary of all its stored students."""
        outcomes = self.outcomes(arm)
        arm.summary = self.summary(arm)
        arm.outcomes = [outcomes] if len(outcomes) else []
        if len(outcomes) != arm.finished:
            raise self.damaged(f"{arm.name} has outcomes or chunks missing, or out of place")

    def outcomes(self, arm: Arm) -> pl.DataFrame:
        """A row per student, with a column for each named test."""
        self.refuse_live()
        tests = self.table("tests", "test", "score", arm=arm.number).partition_by("test")
        scores = [rows["score"].alias(TEST_PREFIX + rows["test"][0]) for rows in tests]
        outcomes = self.table("outcomes", arm=arm.number).drop("arm")
        if any(len(each) != len(outcomes) for each in scores):
            raise self.damaged(f"{arm.name} has scores missing from its tests")
        return outcomes.hstack(scores)

    def summary(self, arm: Arm, first_student: int = 0) -> Summary | None:
        """The sum of an arm's stored chunks, from some student on."""
        rows = self._connection.exec_driver_sql(_SUMMARIES, (arm.number, first_student))
        texts = rows.scalars().all()
        try:
            return reduce(add, map(Summary.from_json, texts)) if texts else None
        except ValueError, TypeError, KeyError:
            raise self.damaged(f"a summary of arm {arm.number} cannot be read") from None

    def table(self, name: str, /, *columns: str, **where: int | str) -> pl.DataFrame:
        """Some columns of a table or view, or all of them, in the order of its key."""
        if name in _IDS_IN_VIEW:  # The view would pass over a row whose id names nothing.
            self._checked_table(name.removeprefix("named_"), _IDS_IN_VIEW[name], where)
        return self._checked_table(name, columns, where)

    def first_row(self, statement: str, **values: int) -> Sequence[Any]:
        return self._connection.exec_driver_sql(statement, values).one()

    def query(self, statement: str, schema: Mapping[str, Any]) -> pl.DataFrame:
        try:
            return fetch(self._connection, sa.text(statement), schema)
        except pl.exceptions.PolarsError:
            raise self.damaged("a value has the wrong type") from None

    def parsed(self, text: str, what: str) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(table := json.loads(text), dict):
                return table
        raise self.damaged(f"{what} cannot be read")

    def damaged(self, fault: str) -> InputError:
        return InputError(f"{self} has been damaged or edited: {fault}")

    def _arm(self, row: dict[str, Any]) -> Arm:
        number, repeat = row["arm"], row["repeat"]
        if repeat not in (None, *Repeat):
            raise self.damaged(f"arm {number} has repeat = {repeat!r}")
        if repeat == Repeat.RESAMPLED and (row["students_per_refit"] or 0) < 1:
            raise self.damaged(f"arm {number} has no students_per_refit")
        arm = Arm(
            row["population"],
            row["tutor"],
            repeat=Repeat(repeat) if repeat else None,
            students_per_refit=row["students_per_refit"],
            number=number,
            settings=self.parsed(row["settings"], f"the settings of arm {number}"),
            faults=self.parsed(row["faults"], f"the faults of arm {number}"),
        )
        if not repeat and "mastery" not in arm.settings:
            raise self.damaged(f"arm {number} has no mastery rule")
        if not (repeat or self.details["live"]):
            arm.students, arm.recorded = self.setting(arm, "students"), self.details["recorded"]
        return arm

    def _checked_table(
        self, name: str, columns: Sequence[str], where: Mapping[str, int | str]
    ) -> pl.DataFrame:
        try:
            frame = select(self._connection, name, columns, where)
        except sa.exc.InvalidRequestError, KeyError:
            raise self.damaged(f"the table {name} is missing, or a column of it") from None
        except pl.exceptions.PolarsError:
            raise self.damaged(f"a row of {name} has a value of the wrong type") from None
        if name == "runs":  # It is read first, and holds the curriculum.
            fault = fault_in(frame, name, curriculum=None, live=False)
        else:
            live = bool(self.details["live"])
            fault = fault_in(frame, name.removeprefix("named_"), self.curriculum, live)
        if fault:
            raise self.damaged(fault)
        return frame


class LiveLog(StoredRun):
    """Every tutor of a live log, as the arms of one run."""

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def runs(self) -> dict[int, StoredRun]:
        """By arm."""
        query = "SELECT arm, run FROM arms JOIN runs USING (run) WHERE live = 1 ORDER BY run"
        rows = self._connection.execute(sa.text(query)).all()
        return {arm: StoredRun(self._connection, self.path, run) for arm, run in rows}

    @cached_property
    def every_arm(self) -> list[Arm]:
        for run in self.runs.values():
            check_whole(run)
        return [arm for run in self.runs.values() for arm in run.every_arm]

    def of(self, arm: Arm) -> StoredRun:
        return self.runs[arm.number]

    def arms_with(self, student: str, population: str | None, tutor: str | None) -> list[Arm]:
        """If none has the student, all are given, and the first will say so."""
        arms = self.arms(population, tutor)
        return [
            arm
            for arm in arms
            if len(self.table("students", "student", arm=arm.number, name=student))
        ] or arms

    def table(self, name: str, /, *columns: str, **where: int | str) -> pl.DataFrame:
        if "arm" in where:
            return self.runs[int(where["arm"])].table(name, *columns, **where)
        return super().table(name, *columns, **where)


@contextmanager
def open_run(
    path: str | Path | DatabaseUrl, run: int | None = None, finished: bool = True
) -> Iterator[StoredRun]:
    """A partial run is refused unless `finished` is false, so that none passes for a whole one.

    If no run is named and the latest is live, all the live ones are opened together.
    """
    with reading(path := as_location(path)) as connection:
        stored = StoredRun(connection, path, run)
        if finished and stored.status == "running":
            raise InputError(f"{stored} is still running")
        if finished and stored.status == "interrupted":
            raise InputError(
                f"{stored} was interrupted. Finish it by running its scenario with "
                f"{argument('resume', True)}, or choose another with {argument('run')}"
            )
        check_whole(stored)
        yield LiveLog(connection, path, None) if run is None and stored.status == "live" else stored
