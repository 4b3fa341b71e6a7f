"""A live tutor's run, which grows an event at a time and holds its students' state."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from tutor_sim.base.errors import InputError
from tutor_sim.data.arm import Arm
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.store.checks import check_whole
from tutor_sim.store.database import writing
from tutor_sim.store.reader import StoredRun
from tutor_sim.store.writer import add_run

_FIND = "SELECT arm, run FROM runs JOIN arms USING (run) WHERE live AND name = ?"
_OWN = "arm = :arm AND student = :student"


class Logbook:
    """Carries on the live run of the tutor's name, or starts it. Use one thread at a time."""

    def __init__(
        self,
        path: Path,
        saved: Mapping[str, Any],
        curriculum: Curriculum,
        reasons: Sequence[str],
    ) -> None:
        self._path, name = path, saved["name"]
        with ExitStack() as stack:
            self._connection = connection = stack.enter_context(writing(path, durable=True))
            with connection.begin():
                if not connection.exec_driver_sql(_FIND, (name,)).first():
                    arm = Arm("live", name, settings=saved["tutor"])
                    details = {"name": name, "seed": saved["seed"], "live": 1}
                    details["scenario"] = json.dumps(saved)
                    add_run(connection, details, curriculum, [arm], {arm: reasons})
                number, run = connection.exec_driver_sql(_FIND, (name,)).one()
                check_whole(stored := StoredRun(connection, path, run))
            self.saved_tutor = stored.scenario
            """As it was when the run began."""
            self.close = stack.pop_all().close
        self._own = {"arm": number, "student": -1}

    @contextmanager
    def turn(self, name: str, group: str | None) -> Iterator[bytes | None]:
        """One transaction about one student, whose saved state it gives. None if they are new."""
        if self._connection.closed:
            raise InputError(f"{self._path}: this tutor has been closed")
        try:
            with self._connection.begin():
                yield self._find(name, group)
        except sa.exc.DatabaseError as error:
            raise InputError(f"{self._path}: {error.orig}. The call changed nothing") from error

    def keep(self, state: bytes) -> None:
        self._execute(f"UPDATE students SET state = :state WHERE {_OWN}", state=state)

    def claim(self, response_id: str, step: int) -> bool:
        """Whether this is the first time that the student has used the id."""
        insert = "INSERT OR IGNORE INTO response_ids VALUES (:arm, :student, :id, :step)"
        return self._execute(insert, id=response_id, step=step).rowcount == 1

    def add(self, table: str, **row: Any) -> None:
        names = [*self._own, *row]
        plain = {name: np.asarray(value).item() for name, value in row.items()}
        self._execute(
            f"INSERT INTO {table} ({', '.join(names)}) VALUES (:{', :'.join(names)})", **plain
        )

    def add_numbered(self, table: str, **row: Any) -> None:
        count = self._execute(f"SELECT count(*) FROM {table} WHERE {_OWN}").scalar()
        self.add(table, number=count, **row)

    def _find(self, name: str, group: str | None) -> bytes | None:
        find = "SELECT student, state FROM students WHERE arm = :arm AND name = :name"
        if found := self._execute(find, name=name).first():
            self._own["student"] = found.student
            return bytes(found.state)
        following = "SELECT coalesce(max(student) + 1, 0) FROM students WHERE arm = :arm"
        self._own["student"] = self._execute(following).scalar()
        self.add("students", name=name, subgroup=group)
        return None

    def _execute(self, statement: str, **values: Any) -> sa.CursorResult[Any]:
        return self._connection.exec_driver_sql(statement, self._own | values)
