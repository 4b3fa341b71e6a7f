"""One version of a live tutor: the engine's tutor, asked about one student at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, some_of, unknown
from tutor_sim.data.catalogue import extended, joined_names
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import NO_REASON, Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.data.stamps import known_beforehand
from tutor_sim.data.units import BREAK
from tutor_sim.live.calls import RefusalError
from tutor_sim.live.numbering import Renumbering
from tutor_sim.live.saved import SavedTutor
from tutor_sim.live.students import NOBODY, NOTHING, Offer, Student
from tutor_sim.store.versions import LatestVersion

ANSWERS = {answer: np.array([answer]) for answer in (False, True)}
_ANSWERED = (Action.PRACTISE.value, Action.ASSESS.value)
_STATUSES = [status.name.lower().replace("_", " ") for status in Status]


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


class Version:
    """A method that raises a RefusalError does so before it changes anything."""

    def __init__(self, saved: SavedTutor, stored: LatestVersion | None = None) -> None:
        """With a log, it also knows whatever earlier versions did, and notes each event."""
        self.saved, self._is_logged = saved, stored is not None
        self.number = stored.version if stored else 1
        course, reasons = saved.curriculum, saved.tutor.sequencer.reasons
        in_log = (stored.numbering, stored.reasons) if stored else (course, reasons)
        self.curriculum = extended(course, in_log[0]) if stored else course
        self._reasons = joined_names(reasons, in_log[1])
        self.to_log = Renumbering.between(self.curriculum, self._reasons, *in_log)
        self.from_log = Renumbering.between(*in_log, self.curriculum, self._reasons)
        self.start()
        self._practice = cache(partial(_practice, self.curriculum))
        self._items = set(self.curriculum.items)

    def start(self) -> None:
        """Afresh, with nobody but `NOBODY`."""
        roster = Roster([NOBODY.name], seed=self.saved.seed)
        self.tutor = self.saved.for_any_course().start(self.curriculum, roster, checked=False)

    @property
    def rows(self) -> int:
        return len(self.tutor.state["key"])

    def newcomers(self, names: Sequence[str], groups: Sequence[str | None]) -> list[Student]:
        rows = np.arange(self.rows, self.rows + len(names))[:, None]
        named = [group or "" for group in groups] if any(groups) else None
        self.tutor.enrol(Roster(names, named, self.saved.seed))
        return [Student(name, who.item(), who) for name, who in zip(names, rows, strict=True)]

    def enrol(self, student: Student) -> str:
        return self.saved.name

    def plan(self, student: Student, end: float, later_seconds: float, test_time: float) -> None:
        self.tutor.plan(student.who, end, later_seconds, test_time)

    def next(self, student: Student, now: float) -> Choice:
        at = np.array([self._clock(student, now)])
        offer = Offer.of_one(self.tutor.choose(student.who, at))
        self.note_decisions(student, at.item())
        if (action := offer.kind) <= Action.WAIT:
            student.offer = NOTHING
            return Choice(action.name.lower())
        if action.value in _ANSWERED and not self.curriculum.is_offered[offer.item.item()]:
            offer = self._in_place_of_retired(student, offer)
        student.offer, student.offered_at, student.offered_by = offer, at, self.number
        return Choice(
            action.name.lower(),
            self.curriculum.items[offer.item.item()],
            self.curriculum.skills[offer.skill.item()],
            self._reasons[offer.reason.item()],
            offer.probability.item(),
            self._predict(student, offer, at),
        )

    def observe(
        self,
        student: Student,
        item: str,
        skill: str | None,
        correct: bool,
        now: float,
        response_id: str | None,
    ) -> bool:
        if response_id in student.response_ids:
            return False
        ended = self._clock(student, now)
        offer, at = self._as_offered(student, item, skill, ended)
        if self._is_logged:
            self._note_answer(student, offer, correct, at, ended, response_id)
        self.tutor.observe(student.who, offer, ANSWERS[correct], at)
        student.offer = NOTHING
        if response_id is not None:
            student.response_ids.add(response_id)
        if self.tutor.decisions:
            self.note_decisions(student, ended)
        return True

    def helped(self, student: Student, now: float) -> None:
        if student.offer.kind == Action.HELP:
            began, ended = student.offered_at.item(), self._clock(student, now)
            self._note(
                student, "visits", began, student.offer.skill.item(), max(ended - began, 0.0)
            )
            self.tutor.observe_help(student.who)
            student.offer = NOTHING

    def explained(
        self, student: Student, shown: dict[str, float], problem: str, now: float
    ) -> None:
        skills = {name: skill for skill, name in enumerate(self.curriculum.skills)}
        odds = {skills[name]: float(each) for name, each in shown.items() if name in skills}
        if shown and not odds:
            fault = f"the curriculum has none of the skills of {problem}: {some_of(list(shown))}"
            raise RefusalError(fault, "problem")
        ended = began = self._clock(student, now)
        if student.offer.kind == Action.EXPLAIN:
            odds.setdefault(student.offer.skill.item(), 1.0)
            began, student.offer = student.offered_at.item(), NOTHING
        for skill, each in odds.items():
            belief = self._belief(student, skill, ended)
            self._note(student, "explanations", ended, skill, ended - began or None, each, belief)
            self.tutor.observe_explanation(
                student.who, np.array([skill]), np.array([each]), np.array([ended])
            )
            self.note_decisions(student, ended)

    def score(self, student: Student, test: str, score: float) -> None:
        student.events.append(("tests", (test, score)))

    def progress(self, student: Student, now: float) -> dict[str, list[Any]]:
        """Columns, with a row for each skill that has an item on offer."""
        view, tracer = self.tutor.view, self.tutor.tracer
        skills = np.flatnonzero(self.curriculum.pool_sizes)
        at = np.array([self._clock(student, now)])
        beliefs = tracer.beliefs(student.who, at)[0, skills].tolist() if tracer else None
        return {
            "skill": [self.curriculum.skills[skill] for skill in skills],
            "status": [_STATUSES[status] for status in view.status[student.row, skills]],
            "attempts": view.attempts[student.row, skills].tolist(),
            "belief": beliefs or [None] * len(skills),
        }

    def note_decisions(self, student: Student, now: float) -> None:
        for _, skill, status in self.tutor.take_decisions():
            if self._is_logged:
                self.note_status(student, skill.item(), status.item(), now)

    def note_status(self, student: Student, skill: int, status: int, now: float) -> None:
        attempts = self.tutor.view.attempts.item(student.row, skill)
        belief = self._belief(student, skill, now)
        self._note(student, "decisions", now, skill, status, attempts, belief)

    def _note(self, student: Student, table: str, time: float, skill: int, *rest: Any) -> None:
        if self._is_logged:
            step = self.tutor.view.steps.item(student.row)
            student.events.append((table, (step, time, self.to_log.skill.item(skill), *rest)))

    def _note_answer(
        self,
        student: Student,
        offer: Offer,
        correct: bool,
        at: Floats,
        ended: float,
        response_id: str | None,
    ) -> None:
        began, skill, was_offered = at.item(), offer.skill.item(), offer is student.offer
        self._note(
            student,
            "responses",
            began,
            skill,
            self.to_log.item.item(offer.item.item()),
            int(correct),
            ended - began or None,
            self._predict(student, offer, at if was_offered else self._before(student, began)),
            self._belief(student, skill, began),
            self.to_log.reason.item(offer.reason.item()),
            offer.probability.item() if was_offered else None,
            student.offered_by if was_offered else self.number,
            offer.action.item(),
        )
        if response_id is not None:
            step = self.tutor.view.steps.item(student.row)
            student.events.append(("response_ids", (response_id, step)))

    def _clock(self, student: Student, now: float) -> float:
        """Servers' clocks differ, so time is never let run back past the latest answer."""
        return max(now, self.tutor.state["answered_at"].item(student.row))

    def _as_offered(
        self, student: Student, item: str, skill: str | None, now: float
    ) -> tuple[Offer, Floats]:
        """How an answered item came to be chosen, and when it was shown."""
        offer, shown, course = student.offer, student.offered_at, self.curriculum
        entry = offer.item.item()
        is_offered = offer.action.item() in _ANSWERED and course.items[entry] == item
        if is_offered and (skill is None or skill in _skill_names(course, entry)):
            return offer, shown if 0 <= now - shown.item() <= BREAK else np.array([now])
        if item not in self._items:
            raise RefusalError(unknown("item", item, dict.fromkeys(course.items)), "item")
        return self._practice(item, skill), np.array([now])

    def _in_place_of_retired(self, student: Student, offer: Offer) -> Offer:
        """A plug-in that picks items by number may not know that some are retired."""
        if not self.curriculum.pool_sizes[offer.skill.item()]:
            raise InputError(f"the sequencer {self.tutor.sequencer.kind} chose a retired skill")
        other = self.tutor.view.practise(student.who, offer.skill, reason=offer.reason)
        return Offer(offer.action, other.skill, other.item, other.reason, other.probability)

    def _before(self, student: Student, answered: float) -> Floats:
        """An item that was never offered is dated from its answer, whose latency would leak."""
        previous = self.tutor.state["answered_at"].item(student.row)
        if math.isinf(previous):
            return np.array([answered])
        return np.array([previous + known_beforehand(answered - previous)])

    def _predict(self, student: Student, offer: Offer, now: Floats) -> float | None:
        tracer = self.tutor.tracer
        return float(tracer.predict(student.who, offer.item, now)[0]) if tracer else None

    def _belief(self, student: Student, skill: int, now: float) -> float | None:
        if not (tracer := self.tutor.tracer):
            return None
        return float(tracer.belief(student.who, np.array([skill]), np.array([now]))[0])


def _practice(course: Curriculum, item: str, skill: str | None) -> Offer:
    """An item that the app chose for itself, and that no sequencer takes for its own.

    A name has an entry for each way in which it is tagged. One on offer goes before a retired one.
    """
    first = course.first_with_same_name
    named = np.flatnonzero(first == course.items.index(item)).tolist()
    fitting = [entry for entry in named if skill is None or skill in _skill_names(course, entry)]
    fitting = [entry for entry in fitting if course.is_offered[entry]] or fitting
    if not fitting or (skill is None and len({course.item_skills[at] for at in fitting}) > 1):
        names = dict.fromkeys(name for entry in named for name in _skill_names(course, entry))
        fault = "say which with skill" if skill is None else f"not {skill!r}"
        raise RefusalError(f"item {item!r} is under {some_of(list(names))}: {fault}", "skill")
    entry = min(fitting, key=lambda entry: len(course.item_skills[entry]))
    own = course.item_skills[entry][0] if skill is None else course.skills.index(skill)
    return Offer.of(Action.PRACTISE, np.array([own]), np.array([entry]), np.nan, NO_REASON)


def _skill_names(course: Curriculum, entry: int) -> list[str]:
    return [course.skills[skill] for skill in course.item_skills[entry]]
