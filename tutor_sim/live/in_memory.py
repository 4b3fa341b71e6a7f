"""The students of a tutor that has no log."""

import base64
from typing import Any

from tutor_sim.live.calls import Call, UnknownStudentError
from tutor_sim.live.saved import SavedStudent, SavedTutor
from tutor_sim.live.states import pack, unpack
from tutor_sim.live.students import NOBODY, Student
from tutor_sim.live.version import Version


class StudentsInMemory:
    def __init__(self, saved: SavedTutor) -> None:
        self.first = Version(saved)
        self._students: dict[str, Student] = {}
        for name, stored in saved.students.items():
            student = self._students[name] = self.first.newcomers([name], [None])[0]
            unpack(self.first, [(student, stored.state)])
            student.response_ids.update(stored.response_ids)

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
        students = {
            name: SavedStudent(
                state=base64.b64encode(pack(self.first, [student])[0]),
                response_ids=sorted(student.response_ids),
            )
            for name, student in self._students.items()
        }
        return self.first.saved.model_copy(update={"students": students})

    def close(self) -> None:
        pass
