"""The students of a live log. A worker reads them afresh in each transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from tutor_sim.base.errors import UnavailableError
from tutor_sim.base.settings import Reading
from tutor_sim.live.calls import Call, RefusalError, UnknownStudentError, latest_time
from tutor_sim.live.replay import replay
from tutor_sim.live.saved import SavedTutor
from tutor_sim.live.states import pack, unpack
from tutor_sim.live.students import Student
from tutor_sim.live.version import Version
from tutor_sim.store import students, versions
from tutor_sim.store.logbook import Logbook, Row
from tutor_sim.store.students import StudentRow

MOST_CALLS = 64
"""In one transaction, so that a statement keeps within the 999 values of an old SQLite."""
_MOST_ROWS = 1024
"""Then a tutor is started afresh, which frees them."""
STALE, _UNNUMBERED = 0, -1


class StudentsInLog:
    """Newcomers go to the named tutors. Anyone else of the log's A/B test stays with their own."""

    def __init__(self, log: Logbook, names: Sequence[str]) -> None:
        self.log, self.names = log, names
        self.versions: dict[int, Version] = {}
        """By arm. The named tutors come first."""
        self._revision, self._revisions = STALE, dict[int, int]()
        with log.transaction([]):
            self.follow()

    @property
    def first(self) -> Version:
        return next(iter(self.versions.values()))

    def follow(self) -> None:
        """Take up whatever another worker has changed. Needs a transaction."""
        if (revision := versions.revision(self.log)) == self._revision:
            return
        self._test = versions.randomisation(self.log)
        started, revisions = {}, {}
        for name in dict.fromkeys([*self.names, *(self._test.tutors if self._test else ())]):
            latest = versions.latest(self.log, name)
            revisions[latest.arm] = latest.revision
            if self._revisions.get(latest.arm) == latest.revision:
                started[latest.arm] = self.versions[latest.arm]
            else:
                saved = SavedTutor.read(latest.saved, self.log.location, Reading(folder=None))
                started[latest.arm] = Version(saved, latest)
        self._arms = {version.saved.name: arm for arm, version in started.items()}
        self.versions, self._revisions, self._revision = started, revisions, revision

    def assign(self, name: str, group: str | None) -> int | None:
        """A newcomer's arm, unless they lack a group. The draw is the same in every worker."""
        if self._test is None or len(self.names) == 1:
            return self._arms[self.names[0]]
        unit = name if self._test.assign == "student" else group
        if not unit:
            return None
        draw = int.from_bytes(self.log.digest(unit, b"assignment"))
        return self._arms[self._test.tutors[draw % len(self._test.tutors)]]

    def do(self, call: Call) -> Any:
        (result,) = self.do_all([call])
        if isinstance(result, Exception):
            raise result
        return result

    def do_all(self, calls: Sequence[Call]) -> list[Any]:
        """Each call's result or error. They share a commit, which is most of a call's cost."""
        waves: dict[int, dict[int, Call]] = defaultdict(dict)
        earlier: Counter[str] = Counter()
        for place, call in enumerate(calls):
            waves[earlier[call.student]][place] = call
            earlier[call.student] += 1
        results: dict[int, Any] = {}
        try:
            with self.log.transaction(list(earlier)):
                self.follow()
                for wave in waves.values():
                    by_student = self._take_wave(list(wave.values()))
                    results |= {place: by_student[call.student] for place, call in wave.items()}
        except Exception as error:
            if len(calls) == 1 or isinstance(error, UnavailableError):
                return [error] * len(calls)
            # One student's damaged state must not fail the others' calls.
            return [self.do_all([call])[0] for call in calls]
        return [results[place] for place in range(len(calls))]

    def forget(self, name: str) -> None:
        with self.log.transaction([name]):
            was_known = students.forget(self.log, name)
        if was_known:
            self.log.scrub()

    def latest(self) -> list[Version]:
        with self.log.transaction([]):
            self.follow()
        return list(self.versions.values())

    def saved(self) -> SavedTutor:
        return self.latest()[0].saved

    def close(self) -> None:
        self.log.close()

    def _take_wave(self, calls: Sequence[Call]) -> dict[str, Any]:
        """No two of the calls are of one student."""
        wanted = [(call.student, call.response_id) for call in calls]
        found = students.find(self.log, list(self.versions), wanted)
        results: dict[str, Any] = {}
        by_arm: dict[int, list[tuple[Call, StudentRow, bool]]] = defaultdict(list)
        for call in calls:
            try:
                row, is_repeat = found.get(call.student) or (self._new_row(call), False)
                by_arm[row.arm].append((call, row, is_repeat))
            except RefusalError as refusal:
                results[call.student] = refusal
        for arm, own in by_arm.items():
            version, done = self.versions[arm], []
            loaded = self._load(arm, [row for _, row, _ in own])
            for (call, row, is_repeat), student in zip(own, loaded, strict=True):
                if is_repeat and call.response_id:
                    student.response_ids.add(call.response_id)
                try:
                    results[call.student] = getattr(version, call.method)(student, *call.arguments)
                except RefusalError as refusal:
                    results[call.student] = refusal
                else:
                    done.append((row, student, call.method != "progress"))
            if done:
                self._store(arm, done)
        return results

    def _new_row(self, call: Call) -> StudentRow:
        if not call.enrols:
            raise UnknownStudentError(call.student)
        if (arm := self.assign(call.student, call.group)) is None:
            fault = f"this test assigns groups, so {call.student!r} must first be enrolled in one"
            raise RefusalError(fault, "group")
        randomised = int(len(self.names) > 1)
        return StudentRow(arm, _UNNUMBERED, call.student, call.group, None, STALE, randomised, 1)

    def _load(self, arm: int, rows: Sequence[StudentRow]) -> list[Student]:
        """Into new rows, so that nothing can be left over from a call that failed."""
        version = self.versions[arm]
        if version.rows > _MOST_ROWS:
            version.start()
        version.tutor.take_decisions()
        loaded = version.newcomers([row.name for row in rows], [row.subgroup for row in rows])
        current, stale = [], []
        for row, student in zip(rows, loaded, strict=True):
            if row.state and row.revision == self._revisions[arm]:
                current.append((student, row.state))
            elif row.student != _UNNUMBERED:
                stale.append((row, student))
        unpack(version, current)
        # Release 0.1.0 took a time in milliseconds, which stopped the student's clock.
        if (stopped := version.tutor.state["answered_at"][-len(rows) :] > latest_time()).any():
            marked = zip(rows, stopped, strict=True)
            return self._load(
                arm,
                [row._replace(revision=STALE) if is_stopped else row for row, is_stopped in marked],
            )
        for row, student in stale:
            if row.state:
                unpack(version, [(student, row.state)], is_stale=True)
                students.mend_milliseconds(self.log, row, beyond=latest_time())
            replay(self.log, row, version, student)
        return loaded

    def _store(self, arm: int, done: Sequence[tuple[StudentRow, Student, bool]]) -> None:
        """Each has the row as it was found, the student, and whether the call was their own."""
        states = pack(self.versions[arm], [student for _, student, _ in done])
        if any(row.student == _UNNUMBERED for row, _, _ in done):
            number = students.next_number(self.log, arm)
        changed, events = [], defaultdict[str, list[Row]](list)
        for (row, student, has_come), state in zip(done, states, strict=True):
            key, arrived = row.student, max(row.arrived, int(has_come))
            if key == _UNNUMBERED:
                key, number = number, number + 1
            new = StudentRow(
                arm, key, *row[2:4], state, self._revisions[arm], row.randomised, arrived
            )
            if new != row:
                changed.append(new)
            for table, event in student.events:
                events[table].append((arm, key, *event))
        students.write(self.log, changed, events)
