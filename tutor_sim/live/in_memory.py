"""The students of a tutor that has no log."""

import base64
from typing import Any

from tutor_sim.live.calls import Call, UnknownStudentError
from tutor_sim.live.saved import SavedStudent, SavedTutor
from tutor_sim.live.states import pack, unpack
from tutor_sim.live.students import NOBODY, Student
from tutor_sim.live.version import Version

_STUDENTS_AT_ONCE = 256
"""Saved together, they are padded to the one of whom most is held."""


class StudentsInMemory:
    def __init__(self, saved: SavedTutor) -> None:
        self.first = Version(saved)
        self._students: dict[str, Student] = {}
        for names in _batches(list(saved.students)):
            students = self.first.newcomers(names, [None] * len(names))
            unpack(self.first, [(each, saved.students[each.name].state) for each in students])
            for student in students:
                student.response_ids.update(saved.students[student.name].response_ids)
                self._students[student.name] = student

    def do(self, call: Call) -> Any:
        if student := self._students.get(call.student):
            return getattr(self.first, call.method)(student, *call.arguments)
        if not call.enrols:
            raise UnknownStudentError(call.student)
        (student,) = self.first.newcomers([call.student], [call.group])
        result = getattr(self.first, call.method)(student, *call.arguments)
        self._students[call.student] = student
        return result

    def forget(self, name: str) -> None:
        if student := self._students.pop(name, None):
            self.first.tutor.restore(student.who, self.first.tutor.snapshot(NOBODY.who))

    def latest(self) -> list[Version]:
        return [self.first]

    def saved(self) -> SavedTutor:
        saved = {}
        for names in _batches(list(self._students)):
            students = [self._students[name] for name in names]
            for student, state in zip(students, pack(self.first, students), strict=True):
                saved[student.name] = SavedStudent(
                    state=base64.b64encode(state), response_ids=sorted(student.response_ids)
                )
        return self.first.saved.model_copy(update={"students": saved})

    def close(self) -> None:
        pass


def _batches(names: list[str]) -> list[list[str]]:
    return [names[at : at + _STUDENTS_AT_ONCE] for at in range(0, len(names), _STUDENTS_AT_ONCE)]
