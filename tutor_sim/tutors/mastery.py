"""Mastery rules: when a tutor stops giving practice on a skill."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parts import Part, State
from tutor_sim.base.settings import Count, Probability
from tutor_sim.data.events import Status
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.view import View


class MasteryRule(Part):
    """The base of mastery rules, which say when a tutor stops giving practice on a skill.

    A subclass writes `status`, which is asked after each answer on a skill, and whenever the tutor
    turns to it. To remember answers, it also writes `initial_state` and `observe`. Its annotated
    attributes are its settings.

    Examples
    --------
    >>> class Enough(ts.MasteryRule):
    ...     attempts: int = 5
    ...
    ...     def status(self, view, who, skill, now):
    ...         return view.attempts[who, skill] >= self.attempts
    >>> ts.check(Enough(attempts=3))
    """

    role: ClassVar[str] = "mastery rule"

    @property
    def needs_tracer(self) -> bool:
        """If so, a tutor that has no tracer is refused before it runs."""
        return False

    @property
    def can_lapse(self) -> bool:
        """If so, it is also asked about mastered skills, at each sitting, and may reopen them."""
        return False

    @abstractmethod
    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        """A Status for each student, or simply whether the skill is mastered. Changes nothing.

        Parameters
        ----------
        view : View
            The tutor's records.
        who : array of int
            The students, as rows of `state`.
        skill : array of int
            A skill for each, as an index into `curriculum.skills`.
        now : array of float
            Each student's time, in seconds.
        """

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        """Take in an answer, once for each skill that its item needs."""


AnyMasteryRule = Annotated[SerializeAsAny[MasteryRule], BeforeValidator(MasteryRule.choose_kind)]


class Threshold(MasteryRule):
    """Mastered once the tracer's belief is high enough (Corbett & Anderson).

    A wrong answer never brings mastery, whatever the belief.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> tracer = ts.Bkt(prior=0.2, learn=0.15, guess=0.2, slip=0.1)
    >>> rule = ts.Threshold(at=0.99)
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"tracer": tracer, "mastery": rule}}}).responses
    4
    """

    kind: ClassVar[str] = "threshold"

    at: Probability = 0.95
    """The belief to reach."""
    lapses_below: Probability | None = None
    """If given, a mastered skill reopens when the belief falls under this."""

    @property
    def needs_tracer(self) -> bool:
        return True

    @property
    def can_lapse(self) -> bool:
        return self.lapses_below is not None

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        belief = view.tracer.belief(who, skill, now)
        reached = view.unless_wrong(belief >= self.at, who, skill)
        if self.lapses_below is None:
            return reached
        was_mastered = cells(view.status, who, skill) == Status.MASTERED.value
        return np.asarray(reached | (was_mastered & (belief >= min(self.lapses_below, self.at))))


class _CountsStreaks(MasteryRule):
    length: Count = 3
    """Right answers in a row."""

    def initial_state(self, roster: Roster) -> State:
        return {"streak": self.per_skill(roster, 0, np.int32)}

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        streak = self.state["streak"]
        set_cells(streak, who, skill, (cells(streak, who, skill) + 1) * correct)


class Streak(_CountsStreaks):
    """Mastered after several right answers in a row.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> rule = ts.Streak(length=4)
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    4
    """

    kind: ClassVar[str] = "streak"

    lapses: bool = False
    """Whether a wrong answer in a later review reopens the skill."""

    @property
    def can_lapse(self) -> bool:
        return self.lapses

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return cells(self.state["streak"], who, skill) >= self.length


class WheelSpinning(_CountsStreaks):
    """Set a skill aside when many attempts bring no streak (Beck & Gong).

    It declares nothing mastered, so combine it with another rule, under `any`.

    Examples
    --------
    The attempts that a student takes who is always wrong:

    >>> rule = ts.AnyOf(rules=[ts.Streak(), ts.WheelSpinning(after=8)])
    >>> student = {"kind": "bkt", "prior": 0, "learn": 0, "guess": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    8
    """

    kind: ClassVar[str] = "wheel-spinning"

    after: Count = 10
    """The attempts allowed for a first streak."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {"had_streak": self.per_skill(roster, 0, np.bool_)}

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        super().observe(who, skill, correct, now)
        self.state["had_streak"][who, skill] |= self.state["streak"][who, skill] >= self.length

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        spent = cells(view.attempts, who, skill) >= self.after
        return (spent & ~cells(self.state["had_streak"], who, skill)) * Status.SET_ASIDE.value


class Fixed(MasteryRule):
    """Mastered after a set amount of practice, whatever the answers.

    Examples
    --------
    The attempts that a student takes who is always wrong:

    >>> rule = ts.Fixed(attempts=6)
    >>> student = {"kind": "bkt", "prior": 0, "learn": 0, "guess": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    6
    """

    kind: ClassVar[str] = "fixed"

    attempts: Count = 10
    """Attempts per skill."""

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return cells(view.attempts, who, skill) >= self.attempts


class MovingAverage(MasteryRule):
    """Mastered when an exponential moving average of the answers, from 0, is high enough.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> rule = ts.MovingAverage(decay=0.5, at=0.9)
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    4
    """

    kind: ClassVar[str] = "moving-average"

    decay: Probability = 0.7
    """The weight that the old average keeps at each answer."""
    at: Probability = 0.75
    """The average to reach."""

    def initial_state(self, roster: Roster) -> State:
        return {"average": self.per_skill(roster, 0)}

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        average = self.decay * cells(self.state["average"], who, skill) + (1 - self.decay) * correct
        set_cells(self.state["average"], who, skill, average)

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return cells(self.state["average"], who, skill) >= self.at


class PredictiveSimilarity(MasteryRule):
    """Stop when one more answer would hardly move the prediction (Rollinson & Brunskill).

    The skill is then mastered if the belief is at least a half, and otherwise set aside.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> tracer = ts.Bkt(prior=0.2, learn=0.15, guess=0.2, slip=0.1)
    >>> rule = ts.PredictiveSimilarity()
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"tracer": tracer, "mastery": rule}}}).responses
    5
    """

    kind: ClassVar[str] = "predictive-similarity"

    change: Probability = 0.01
    """A smaller change in P(correct) counts as none."""
    confidence: Probability = 0.95
    """How likely it must be that the next answer brings no change."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        tracer, item = view.tracer, view.practise(who, skill).item
        p_correct, p_similar = tracer.predict(who, item, now), np.zeros(len(who))
        for correct, chance in ((True, p_correct), (False, 1 - p_correct)):
            with tracer.supposing(who, item, np.full(len(who), correct), now):
                p_similar += chance * (
                    abs(tracer.predict(who, item, now) - p_correct) < self.change
                )
        believed = tracer.belief(who, skill, now) >= 0.5
        verdict = np.where(believed, view.unless_wrong(believed, who, skill), Status.SET_ASIDE)
        return verdict * (p_similar > self.confidence)


class _Combination(MasteryRule):
    rules: list[AnyMasteryRule] = Field(min_length=1)
    """The rules to combine."""

    @property
    def needs_tracer(self) -> bool:
        return any(rule.needs_tracer for rule in self.rules)

    @property
    def can_lapse(self) -> bool:
        return any(rule.can_lapse for rule in self.rules)

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        for rule in self.rules:
            rule.observe(who, skill, correct, now)

    def _statuses(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return np.array([rule.status(view, who, skill, now) for rule in self.rules], np.int8)


class AnyOf(_Combination):
    """Stop when any of several rules would. Mastery wins over setting aside.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> rule = ts.AnyOf(rules=[ts.Streak(length=3), ts.Fixed(attempts=5)])
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    3
    """

    kind: ClassVar[str] = "any"

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        statuses = self._statuses(view, who, skill, now)
        mastered = (statuses == Status.MASTERED.value).any(axis=0)
        return np.where(mastered, Status.MASTERED, statuses.max(axis=0))


class AllOf(_Combination):
    """Stop when all of several rules would. It is mastery only if they all say so.

    Examples
    --------
    The attempts that a student takes who is always right:

    >>> rule = ts.AllOf(rules=[ts.Streak(length=3), ts.Fixed(attempts=5)])
    >>> student = {"kind": "bkt", "prior": 1, "slip": 0}
    >>> course = {"curriculum": {"skills": 1}, "populations": {"p": student}, "students": 1}
    >>> ts.run(course | {"tutors": {"t": {"mastery": rule}}}).responses
    5
    """

    kind: ClassVar[str] = "all"

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        statuses = self._statuses(view, who, skill, now)
        return np.asarray(statuses.max(axis=0) * statuses.all(axis=0))
