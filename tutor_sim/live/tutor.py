"""A tutor as an app has it."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress
from pathlib import Path
from typing import Any, Self

import polars as pl

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, argument, unknown, warn
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.evidence import Evidence
from tutor_sim.live import calls
from tutor_sim.live.calls import Id, Time, UnknownStudentError
from tutor_sim.live.history import Imported, import_history, read_history
from tutor_sim.live.in_log import StudentsInLog
from tutor_sim.live.in_memory import StudentsInMemory
from tutor_sim.live.opening import UNITS, register
from tutor_sim.live.saved import Files, SavedTutor, load_tutors
from tutor_sim.live.students import NOBODY
from tutor_sim.live.version import Choice
from tutor_sim.logs.reader import LogSource
from tutor_sim.store.location import DatabaseUrl, as_location
from tutor_sim.store.logbook import Logbook
from tutor_sim.store.reader import open_run
lazy from tutor_sim.explanations.explainer import Explainer

_PROGRESS = {"skill": pl.String, "status": pl.String, "attempts": pl.Int32, "belief": pl.Float64}


class LiveTutor:
    """A tutor for an app. It takes new students at any time, and is safe across threads.

    Open one with `Tutor.load`, `Tutor.from_scenario` or `Tutor.from_run`. With a `log`, which is an
    SQLite file or a PostgreSQL URL, each call is one transaction that reads and writes the
    student's state there. So the tutor survives a restart, and several processes can share it.

    Students and items are named by text or whole numbers. A time, such as `now`, is a datetime or
    seconds on any one clock. By default it is the present.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> tutor = ts.Tutor.load("model.json")
    >>> choice = tutor.next("ada")
    >>> tutor.observe("ada", choice.item, correct=True)
    True
    >>> tutor.progress("ada")["attempts"].to_list()
    [1, 0, 0]
    """

    def __init__(
        self,
        tutors: Sequence[SavedTutor],
        log: str | Path | DatabaseUrl | None = None,
        items: str | Path | None = None,
        upgrade: bool = False,
        assign: str | None = None,
    ) -> None:
        _check(tutors, log is not None, items is not None, upgrade, assign)
        self._lock = threading.Lock()
        self._students: StudentsInMemory | StudentsInLog
        if log is None:
            self._students = StudentsInMemory(tutors[0].with_items(items))
            self.names = [tutors[0].name]
            return
        with ExitStack() as unless_opened:
            unless_opened.callback((logbook := Logbook(as_location(log))).close)
            self.names = register(logbook, tutors, items, upgrade, assign)
            self._students = StudentsInLog(logbook, self.names)
            unless_opened.pop_all()

    @classmethod
    def load(
        cls,
        file: Files,
        *,
        log: str | Path | DatabaseUrl | None = None,
        items: str | Path | None = None,
        model: Files = (),
        upgrade: bool = False,
        assign: str | None = None,
    ) -> Self:
        """A saved tutor, or a model file with the default mastery rule and sequencer.

        Parameters
        ----------
        file
            One, or a list for an A/B test, whose first is the baseline.
        log
            An SQLite file, or a URL that starts with `postgresql://`.
        items
            An items file with all that is to be offered. The tutor's other items are retired.
        model
            Refitted model files. Each replaces the tracers of its kind.
        upgrade
            Whether the log's students may move to a tutor that has changed.
        assign
            What a test assigns at random: each "student", as by default, or each "group".
        """
        return cls(load_tutors(file, model), log, items, upgrade, assign)

    @classmethod
    def from_run(
        cls,
        db: str | Path | DatabaseUrl,
        name: str,
        *,
        population: str | None = None,
        run: int | None = None,
        log: str | Path | DatabaseUrl | None = None,
        items: str | Path | None = None,
        upgrade: bool = False,
    ) -> Self:
        """A tutor of a stored run, with the parameters and the seed that it had there."""
        with open_run(db, run) as stored:
            saved = SavedTutor.of_run(stored, name, population)
        return cls([saved], log, items, upgrade)

    @property
    def name(self) -> str:
        """In an A/B test, that of the first tutor. `names` has them all."""
        return self.names[0]

    @property
    def curriculum(self) -> Curriculum:
        """Every skill and item that it takes answers to."""
        return self._students.first.curriculum

    @property
    def versions(self) -> list[dict[str, Any]]:
        """Each tutor's `name` and `version`, and how many `skills` and `items` it offers."""
        with self._lock:
            started = self._students.latest()
        return [
            {
                "name": each.saved.name,
                "version": each.number,
                "skills": int((each.curriculum.pool_sizes > 0).sum()),
                "items": len(set(compress(each.curriculum.items, each.curriculum.is_offered))),
            }
            for each in started
        ]

    def save(self, file: str | Path) -> None:
        """Write the tutor as JSON, with its students unless they are in a log."""
        if len(self.names) > 1:
            raise InputError("a file holds one tutor. Open each by itself to save it")
        with self._lock:
            saved = self._students.saved()
        saved.save(as_path(file))

    def enrol(self, student: Id, group: Id | None = None) -> str:
        """Give a new student a group, and get their tutor's name. Others are left as they are."""
        name: str = self._do(calls.enrol(student, group))
        return name

    def plan(
        self, student: Id, session_end: Time, later_seconds: float = 0.0, test_time: Time = None
    ) -> None:
        """At the start of a session, tell a sequencer that plans ahead how much time is left."""
        self._do(calls.plan(student, session_end, later_seconds, test_time))

    def next(self, student: Id, now: Time = None) -> Choice:
        """What to do next. Asking again at the same time gives the same choice."""
        choice: Choice = self._do(calls.choose(student, now))
        return choice

    def observe(
        self,
        student: Id,
        item: Id,
        correct: bool,
        now: Time = None,
        *,
        response_id: Id | None = None,
        skill: Id | None = None,
    ) -> bool:
        """Take in an answer, to any item. False if this student's `response_id` came before.

        An item that is listed once under each of several skills needs `skill`, unless it is the
        one that was just offered.
        """
        call = calls.observe(student, item, correct, now, response_id, skill)
        with self._lock:
            is_new: bool = self._students.do(call)
        return is_new

    def helped(self, student: Id, now: Time = None) -> None:
        """A teacher has given the help that `next` asked for. Otherwise nothing changes."""
        self._do(calls.helped(student, now))

    def explained(
        self, student: Id, text: str, now: Time = None, *, explainer: Explainer, problem: str
    ) -> Evidence | None:
        """Take in what a student wrote on one of the explainer's problems, and give what it shows.

        Text that is not understood gives None, and changes no belief.
        """
        evidence = explainer.evidence(problem, text)
        odds = {name: each.odds for name, each in (evidence.skills if evidence else {}).items()}
        self._do(calls.explained(student, odds, problem, now))
        return evidence

    def progress(self, student: Id, now: Time = None) -> pl.DataFrame:
        """A row for each skill, with its status, the attempts at it and the tracer's belief.

        A student who is not known gets a newcomer's rows, and is not enrolled.
        """
        call = calls.progress(student, now)
        with self._lock:
            try:
                columns = self._students.do(call)
            except UnknownStudentError:
                columns = self._students.first.progress(NOBODY, *call.arguments)
        return pl.DataFrame(columns, _PROGRESS)

    def score(self, student: Id, test: Id, score: float) -> None:
        """Record a share from 0 to 1 on a named test, in place of any earlier one."""
        self._logged("a score")
        self._do(calls.score(student, test, score))

    def forget(self, student: Id) -> None:
        """Delete all that is held about a student. No history can bring them back."""
        with self._lock:
            self._students.forget(calls.as_name(student, "student"))

    def import_history(self, history: LogSource) -> Imported:
        """Take in a log of earlier answers, whole or not at all. A second time changes nothing."""
        students, answers = self._logged("a history"), read_history(history, self.curriculum)
        with self._lock:
            return import_history(students, answers)

    def close(self) -> None:
        """Close the log. Nothing is lost if this is never called."""
        with self._lock:
            self._students.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<live tutor {' or '.join(self.names)}: {len(self.curriculum.skills):,} skills>"

    def _do(self, call: calls.Call) -> Any:
        with self._lock:
            return self._students.do(call)

    def _logged(self, what: str) -> StudentsInLog:
        if not isinstance(self._students, StudentsInLog):
            raise InputError(f"{what} is kept in a log. Open the tutor with {argument('log')}")
        return self._students


def _check(
    tutors: Sequence[SavedTutor], has_log: bool, has_items: bool, upgrade: bool, assign: str | None
) -> None:
    if assign is not None and assign not in UNITS:
        raise InputError(f"{argument('assign')}: {unknown('unit', assign, UNITS)}")
    if not has_log and (upgrade or len(tutors) > 1):
        raise InputError(f"an upgrade or an A/B test needs {argument('log')}")
    for saved in tutors:
        if saved.students and (has_log or has_items):
            raise InputError(f"{saved.name} was saved with students, whose answers no log holds")
        if saved.tutor.refit:
            warn(
                f"{saved.name} refits in a simulation, but live it keeps its tracer until upgraded"
            )
        if saved.tutor.unfit_to_decide:
            warn(f"{saved.name}: {saved.tutor.unfit_to_decide}")
