"""A live tutor's students, held in memory or in its log."""

import base64
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Reading
from tutor_sim.data.roster import Roster
from tutor_sim.live.saved import SavedStudent, SavedTutor
from tutor_sim.live.students import Student
from tutor_sim.store.logbook import Logbook
from tutor_sim.tutors.tutor import BatchTutor


class StudentStore:
    def __init__(self, tutor: BatchTutor, saved: SavedTutor, log: str | Path | None) -> None:
        self._tutor, self._seed = tutor, saved.seed
        self._students: dict[str, Student] = {}
        if log is not None and saved.students:
            raise InputError(f"{saved.name} was saved with students, whose answers no log holds")
        self.log = None if log is None else _open_log(as_path(log), saved)
        for name, stored in saved.students.items():
            student = self._enrol(name)
            student.unpack(self._tutor, stored.state)
            student.response_ids.update(stored.response_ids)

    def saved(self) -> dict[str, SavedStudent]:
        """Everyone who is not in a log."""
        return {
            name: SavedStudent(
                state=base64.b64encode(student.pack(self._tutor)),
                response_ids=sorted(student.response_ids),
            )
            for name, student in ({} if self.log else self._students).items()
        }

    def updating(self, name: str, group: str | None = None) -> AbstractContextManager[Student]:
        """A student, up to date, whose changes are kept when the block ends."""
        if self.log:
            return self._logged(self.log, name, group)
        return nullcontext(self._students.get(name) or self._enrol(name, group))

    def _enrol(self, name: str, group: str | None = None) -> Student:
        row = len(self._tutor.state["key"])
        self._tutor.enrol(Roster([name], None if group is None else [group], self._seed))
        self._students[name] = Student(name, row, np.array([row]))
        return self._students[name]

    @contextmanager
    def _logged(self, log: Logbook, name: str, group: str | None) -> Iterator[Student]:
        """The log's copy of the state is the true one, so a call that fails changes nothing."""
        state = None
        try:
            with log.turn(name, group) as state:
                own = self._students.get(name) or self._enrol(name, group)
                if state:
                    own.unpack(self._tutor, state)
                yield own
                if (changed := own.pack(self._tutor)) != state:
                    log.keep(changed)
        except BaseException:
            if state is None:  # There is no copy to go back to, so start afresh.
                self._students.pop(name, None)
            self._tutor.take_decisions()
            raise

    def is_new(self, student: Student, response_id: str) -> bool:
        if self.log:
            return self.log.claim(response_id, self._tutor.view.steps.item(student.row))
        is_new = response_id not in student.response_ids
        student.response_ids.add(response_id)
        return is_new


def _open_log(path: Path, saved: SavedTutor) -> Logbook:
    """A log serves only the tutor that began it."""
    settings = _settings(saved)
    log = Logbook(path, settings, saved.curriculum, saved.tutor.sequencer.reasons)
    try:
        # Reading fills in the default of any setting that is newer than the log.
        if _settings(SavedTutor.read(log.saved_tutor, path, Reading(folder=None))) != settings:
            raise InputError(
                f"{path}: holds the students of a different tutor named {saved.name}, with "
                "another curriculum, seed or settings. Give this one a log of its own"
            )
    except InputError:
        log.close()
        raise
    return log


def _settings(saved: SavedTutor) -> dict[str, Any]:
    return saved.model_dump(mode="json", exclude_none=True, exclude={"verdict", "prediction"})
