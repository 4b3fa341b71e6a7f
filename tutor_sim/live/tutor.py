"""The engine's tutor, asked about one student at a time."""

import math
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, some_of, unknown, warn
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import NO_REASON, Action, Status
from tutor_sim.data.evidence import Evidence
from tutor_sim.data.roster import Roster
from tutor_sim.data.stamps import known_beforehand
from tutor_sim.data.units import BREAK
from tutor_sim.live.saved import SavedTutor
from tutor_sim.live.student_store import StudentStore
from tutor_sim.live.students import NOTHING, Offer, Student
from tutor_sim.store.reader import open_run
from tutor_sim.tutors.view import Choices

if TYPE_CHECKING:
    from tutor_sim.explanations.explainer import Explainer

Id = str | int
Time = float | datetime | None
"""Seconds on any one clock, or a datetime. None is the present."""

_ANSWERED = (Action.PRACTISE.value, Action.ASSESS.value)
_ANSWERS = {answer: np.array([answer]) for answer in (False, True)}


@dataclass(frozen=True, slots=True)
class Choice:
    """What a student should do next, from `Tutor.next`.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> choice = ts.Tutor.load("model.json").next("ada")
    >>> choice.action, choice.skill
    ('practise', 'add')
    """

    action: str
    """One of practise, assess, help, explain, wait and done. The last two have no other fields."""
    item: str | None = None
    """The item to show."""
    skill: str | None = None
    """The skill that it was chosen for."""
    reason: str | None = None
    """Why the sequencer chose it."""
    probability: float | None = None
    """The chance that this item had of being chosen."""
    p_correct: float | None = None
    """The tracer's prediction, if the tutor has one."""


class LiveTutor:
    """A tutor for an app. It takes new students at any time, and is safe across threads.

    Open one with `Tutor.load` or `Tutor.from_run`. With a `log` database, each call is one
    transaction that reads and writes the student's state there, so the tutor survives a restart
    and several processes can share it.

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

    def __init__(self, saved: SavedTutor, log: str | Path | None = None) -> None:
        self._saved, self.name = saved, saved.name
        self.curriculum = curriculum = saved.curriculum
        # A part needs a first row.
        self._tutor = saved.tutor.start(curriculum, Roster([""]), checked=False)
        self._reasons = saved.tutor.sequencer.reasons
        self._practice = cache(partial(_practice, curriculum))
        # Where a name has several taggings, the first stands for it.
        self._items = {name: item for item, name in reversed(list(enumerate(curriculum.items)))}
        self._lock = threading.Lock()
        if saved.tutor.refit:
            warn(f"{self.name} refits in a simulation, but live it keeps its first tracer")
        if saved.tutor.unfit_to_decide:
            warn(f"{self.name}: {saved.tutor.unfit_to_decide}")
        self._store = StudentStore(self._tutor, saved, log)
        self._log = self._store.log

    @classmethod
    def from_run(
        cls,
        db: str | Path,
        name: str,
        *,
        population: str | None = None,
        run: int | None = None,
        log: str | Path | None = None,
    ) -> Self:
        """A tutor of a stored run, with the parameters and the seed that it had there."""
        with open_run(db, run) as stored:
            saved = SavedTutor.of_run(stored, name, population)
        return cls(saved, log)

    @classmethod
    def load(cls, file: str | Path, *, log: str | Path | None = None) -> Self:
        """A saved tutor, or a model file with the default mastery rule and sequencer."""
        return cls(SavedTutor.load(as_path(file), None if log is None else as_path(log)), log)

    def save(self, file: str | Path) -> None:
        """Write the tutor as JSON, with its students unless they are in a log."""
        with self._lock:
            students = self._store.saved()
        self._saved.model_copy(update={"students": students}).save(as_path(file))

    def enrol(self, student: Id, group: str | None = None) -> None:
        """Needed only to give a new student a group. One who is enrolled is left as they are."""
        with self._lock, self._store.updating(_name(student, "student"), group):
            pass

    def plan(
        self, student: Id, session_end: Time, later_seconds: float = 0.0, test_time: Time = None
    ) -> None:
        """At the start of a session, tell a sequencer that plans ahead how much time is left."""
        end = math.inf if session_end is None else _seconds(session_end)
        test = math.nan if test_time is None else _seconds(test_time)
        with self._lock, self._store.updating(_name(student, "student")) as own:
            self._tutor.plan(own.who, end, later_seconds, test)

    def next(self, student: Id, now: Time = None) -> Choice:
        """What to do next. Asking again at the same time gives the same choice."""
        with self._lock, self._store.updating(_name(student, "student")) as own:
            at = np.array([self._clock(own, now)])
            choices = Offer.of_one(self._tutor.choose(own.who, at))
            own.offer, own.offered_at, action = choices, at, choices.kind
            self._note_decisions(at.item())
            if action <= Action.WAIT:
                return Choice(action.name.lower())
            return Choice(
                action.name.lower(),
                self.curriculum.items[choices.item[0]],
                self.curriculum.skills[choices.skill[0]],
                self._reasons[choices.reason[0]],
                float(choices.probability[0]),
                self._predict(own, choices, at),
            )

    def observe(
        self,
        student: Id,
        item: Id,
        correct: bool,
        now: Time = None,
        *,
        response_id: Id | None = None,
    ) -> bool:
        """Take in an answer, to any item. False if this student's `response_id` came before."""
        name = _name(item, "item")
        if name not in self._items:
            raise InputError(unknown("item", name, self._items))
        if correct not in (False, True):
            raise InputError(f"correct must be True or False, not {correct!r}")
        with self._lock, self._store.updating(_name(student, "student")) as own:
            ended = self._clock(own, now)
            response = None if response_id is None else _name(response_id, "response_id")
            if response is not None and not self._store.is_new(own, response):
                return False
            choices, at = self._as_offered(own, name, ended)
            if self._log:
                began = at.item()
                p_correct = self._predict(own, choices, self._before_answer(own, choices, at))
                self._log.add(
                    "responses",
                    step=self._tutor.view.steps[own.row],
                    time=began,
                    skill=choices.skill[0],
                    item=choices.item[0],
                    correct=bool(correct),
                    seconds=ended - began or None,
                    p_correct=p_correct,
                    belief=self._belief(own.who, choices.skill, began),
                    reason=choices.reason[0],
                    probability=choices.probability[0],
                )
            self._tutor.observe(own.who, choices, _ANSWERS[correct], at)
            own.offer = NOTHING
            if self._tutor.decisions:
                self._note_decisions(ended)
            return True

    def helped(self, student: Id, now: Time = None) -> None:
        """A teacher has given the help that `next` asked for. Otherwise nothing changes."""
        with self._lock, self._store.updating(_name(student, "student")) as own:
            began, ended = own.offered_at.item(), self._clock(own, now)
            if own.offer.kind != Action.HELP:
                return
            if self._log:
                self._log.add_numbered(
                    "visits",
                    step=self._tutor.view.steps[own.row],
                    time=began,
                    skill=own.offer.skill[0],
                    seconds=max(ended - began, 0),
                )
            self._tutor.observe_help(own.who)
            own.offer = NOTHING

    def explained(
        self, student: Id, text: str, now: Time = None, *, explainer: "Explainer", problem: str
    ) -> Evidence | None:
        """Take in what a student wrote on one of the explainer's problems, and give what it shows.

        Text that is not understood gives None, and changes no belief.
        """
        skills = {name: skill for skill, name in enumerate(self.curriculum.skills)}
        evidence = explainer.evidence(problem, text)
        shown = evidence.skills if evidence else {}
        odds = {skills[name]: each.odds for name, each in shown.items() if name in skills}
        if shown and not odds:
            raise InputError(
                f"the curriculum has none of the skills of {problem}: {some_of(list(shown))}"
            )
        with self._lock, self._store.updating(_name(student, "student")) as own:
            ended = began = self._clock(own, now)
            if own.offer.kind == Action.EXPLAIN:
                odds.setdefault(own.offer.skill.item(), 1.0)
                began, own.offer = own.offered_at.item(), NOTHING
            for skill, each in odds.items():
                own_skill = np.array([skill])
                if self._log:
                    self._log.add_numbered(
                        "explanations",
                        step=self._tutor.view.steps[own.row],
                        time=ended,
                        skill=skill,
                        seconds=ended - began or None,
                        odds=each,
                        belief=self._belief(own.who, own_skill, ended),
                    )
                self._tutor.observe_explanation(
                    own.who, own_skill, np.array([each]), np.array([ended])
                )
                self._note_decisions(ended)
        return evidence

    def progress(self, student: Id, now: Time = None) -> pl.DataFrame:
        """A row for each skill, with its status, the attempts at it and the tracer's belief."""
        with self._lock, self._store.updating(_name(student, "student")) as own:
            view, tracer = self._tutor.view, self._tutor.tracer
            at = np.array([self._clock(own, now)])
            statuses = [
                Status(each).name.lower().replace("_", " ") for each in view.status[own.row]
            ]
            columns = {
                "skill": self.curriculum.skills,
                "status": statuses,
                "attempts": view.attempts[own.row].copy(),
                "belief": tracer.beliefs(own.who, at)[0] if tracer else None,
            }
            return pl.DataFrame(columns)

    def close(self) -> None:
        """Close the log. Nothing is lost if this is never called."""
        with self._lock:
            if self._log:
                self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<live tutor {self.name}: {len(self.curriculum.skills):,} skills>"

    def _clock(self, student: Student, now: Time) -> float:
        """Servers' clocks differ, so time is never let run back past the latest answer."""
        return max(_seconds(now), self._tutor.state["answered_at"].item(student.row))

    def _as_offered(self, student: Student, item: str, now: float) -> tuple[Choices, Floats]:
        """How an answered item came to be chosen, and when it was shown."""
        offer, shown = student.offer, student.offered_at
        if offer.action.item() not in _ANSWERED or self.curriculum.items[offer.item.item()] != item:
            return self._practice(self._items[item]), np.array([now])
        return offer, shown if 0 <= now - shown.item() <= BREAK else np.array([now])

    def _before_answer(self, student: Student, choices: Choices, at: Floats) -> Floats:
        """An item that was never offered is dated from its answer, whose latency would leak."""
        previous = self._tutor.state["answered_at"].item(student.row)
        if choices.reason.item() != NO_REASON or math.isinf(previous):
            return at
        return np.array([previous + known_beforehand(at.item() - previous)])

    def _predict(self, student: Student, choices: Choices, now: Floats) -> float | None:
        tracer = self._tutor.tracer
        return float(tracer.predict(student.who, choices.item, now)[0]) if tracer else None

    def _belief(self, who: Ints, skill: Ints, now: float) -> float | None:
        tracer = self._tutor.tracer
        return float(tracer.belief(who, skill, np.array([now]))[0]) if tracer else None

    def _note_decisions(self, now: float) -> None:
        for who, skill, status in self._tutor.take_decisions():
            if self._log:
                view = self._tutor.view
                self._log.add_numbered(
                    "decisions",
                    step=view.steps[who[0]],
                    time=now,
                    skill=skill[0],
                    status=status[0],
                    attempts=view.attempts[who[0], skill[0]],
                    belief=self._belief(who, skill, now),
                )


def _practice(curriculum: Curriculum, item: int) -> Offer:
    """An item that the app chose for itself, and that no sequencer takes for its own."""
    items = np.array([item])
    return Offer.of(Action.PRACTISE, curriculum.first_skill[items], items, np.nan, NO_REASON)


def _name(value: object, what: str) -> str:
    if (isinstance(value, str) and value) or isinstance(value, Integral):
        return str(value)
    raise InputError(f"{what} must be some text or a whole number, not {value!r}")


def _seconds(now: Time) -> float:
    if isinstance(now, (float, Real)) and math.isfinite(now):
        return float(now)
    if now is None:
        return time.time()
    if isinstance(now, datetime):
        return now.timestamp()
    raise InputError(f"a time must be a number of seconds or a datetime, not {now!r}")
