"""What a mastery rule or a sequencer may see, and what a sequencer gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tutor_sim._utils import draws
from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, extremes, read_only
from tutor_sim.base.errors import InputError
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import NO_SKILL, Curriculum, Rows
from tutor_sim.data.events import Action, Status
from tutor_sim.data.evidence import Explaining
from tutor_sim.data.units import BREAK
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.records import places_in_pools, unless_wrong, within_limits


@dataclass(frozen=True, slots=True)
class Choices:
    """What each of some students should do next. Each field has an entry for each student.

    A sequencer gets one from `View.practise` or `View.practise_item`, and is shown it again in
    `observe`, with the answers.

    Examples
    --------
    >>> class Counting(ts.Sequencer):
    ...     def initial_state(self, roster):
    ...         return {"uses": np.zeros((len(roster), len(self.curriculum.items)))}
    ...
    ...     def choose(self, view, who, now):
    ...         return view.practise(who, view.first_open[who])
    ...
    ...     def observe(self, view, who, choices, correct, now):
    ...         self.state["uses"][who, choices.item] += 1
    >>> ts.check(Counting())
    """

    action: Array
    """An Action, such as PRACTISE or DONE."""
    skill: Ints
    """The skill that the item was chosen for, or NO_SKILL if there is nothing to do."""
    item: Ints
    """An index into the curriculum's items. It means nothing where `skill` is NO_SKILL."""
    reason: Array
    """An index into the sequencer's `reasons`."""
    probability: Floats
    """The chance that this item had of being chosen."""

    @classmethod
    def of(
        cls,
        action: Action,
        skill: Ints,
        item: Ints,
        probability: Floats | float = 1.0,
        reason: Array | int = 0,
        otherwise: Action = Action.DONE,
    ) -> Self:
        """The same action for everyone, apart from those whose skill is NO_SKILL."""
        actions = (skill != NO_SKILL) * np.int8(action - otherwise) + np.int8(otherwise)
        reasons, probabilities = np.empty(len(skill), np.int16), np.empty(len(skill))
        reasons[:], probabilities[:] = reason, probability
        return cls(actions, skill, item, reasons, probabilities)

    @classmethod
    def idle(cls, count: int, action: Action = Action.DONE) -> Self:
        return cls.of(action, np.full(count, NO_SKILL), np.zeros(count, np.int64), otherwise=action)

    def by_action(self) -> Iterator[tuple[Action, Rows, Self]]:
        """Each action that occurs, with its rows and their choices."""
        if not len(self.action):
            return
        lowest, highest = extremes(self.action)
        if lowest == highest:
            yield Action(lowest), slice(None), self
            return
        for action in range(lowest, highest + 1):
            if (rows := np.flatnonzero(self.action == action)).size:
                yield Action(action), rows, self[rows]

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(*[getattr(self, name)[rows] for name in _FIELDS])

    def __setitem__(self, rows: Rows, other: Self) -> None:
        for name in _FIELDS:
            getattr(self, name)[rows] = getattr(other, name)


_FIELDS = [field.name for field in fields(Choices)]


class View:
    """What a mastery rule or a sequencer may see: the tutor's records, read-only.

    The tutor makes it and passes it in. Each array has a row for each student, which `who`
    indexes. It holds nothing of what students truly know.

    Examples
    --------
    >>> class Confident(ts.MasteryRule):
    ...     def status(self, view, who, skill, now):
    ...         believed = view.tracer.belief(who, skill, now) >= 0.9
    ...         practised = view.attempts[who, skill] >= 2
    ...         return view.unless_wrong(believed & practised, who, skill)
    >>> ts.check(Confident())
    """

    def __init__(
        self,
        curriculum: Curriculum,
        tracer: Tracer | None,
        state: State,
        limits: Ints,
        explaining: Explaining,
    ) -> None:
        self.curriculum, self.explaining = curriculum, explaining
        self._tracer, self._state = tracer, state
        self.limits = read_only(limits)
        """A row for each skill: the most `attempts`, and the most `served`, that it may have."""
        self.status = read_only(state["status"])
        """Students × skills: a Status."""
        self.attempts = read_only(state["attempts"])
        """Students × skills: practice on items that need the skill."""
        self.served = read_only(state["served"])
        """Students × skills: practice on items that were chosen for the skill."""
        self.steps = read_only(state["steps"])
        """Answers so far, of any kind."""
        self.first_open = read_only(state["first_open"])
        """The first open skill in the curriculum's order, or NO_SKILL."""
        self.last_skill = read_only(state["last_skill"])
        """The skill that was last practised, or NO_SKILL."""
        self.helped_at = read_only(state["helped_at"])
        """What `steps` was at the teacher's latest help, or −1."""
        self.explained_at = read_only(state["explained_at"])
        """Likewise, at the latest explanation."""
        self.explanations = read_only(state["explanations"])
        """Students × skills: explanations given."""
        self.test_time = read_only(state["test_time"])
        """When the post-test is, or NaN if it follows whenever the student finishes."""

    @property
    def tracer(self) -> Tracer:
        """For its `predict`, `belief`, `beliefs` and `belief_after`."""
        if self._tracer is None:
            raise InputError('this tutor needs a tracer, such as tracer = { kind = "bkt" }')
        return self._tracer

    def is_open(self, who: Ints) -> Bools:
        """A row for each student: which skills are still to be mastered."""
        return self.has_status(who, Status.OPEN)

    def has_status(self, who: Ints, status: Status) -> Bools:
        """A row for each student: which skills have this status."""
        matches: Bools = self.status.take(who, axis=0) == status.value
        return matches

    def unless_wrong(self, mastered: Bools, who: Ints, skill: Ints) -> Bools:
        """`mastered`, except where the skill's latest answer was wrong, or all so far were.

        A tracer expects every attempt to teach, so its belief can rise on wrong answers alone.
        """
        return unless_wrong(mastered, self._state["missed"], self._state["all_wrong"], who, skill)

    def can_practise(self, who: Ints) -> Bools:
        """A row for each student: which skills are under the cap, and have items left."""
        return within_limits(self.attempts, self.served, self.limits, who)

    def frontier(self, who: Ints) -> Bools:
        """A row for each student: the open skills that have no open prerequisite."""
        is_open = self.is_open(who)
        ready = is_open.copy()
        for earlier in self.curriculum.prerequisite_table.T:
            ready &= ~is_open.take(earlier, axis=1) | (earlier == NO_SKILL)
        return ready

    def is_returning(self, who: Ints, now: Floats) -> Bools:
        """Whether the next answer would start a new sitting."""
        returning: Bools = now - self._state["answered_at"][who] > BREAK
        return returning

    def seconds_left(self, who: Ints, now: Floats) -> Floats:
        """Scheduled time in this session and the later ones. Infinite with no schedule."""
        this_session = np.maximum(self._state["session_end"][who] - now, 0)
        return np.asarray(this_session + self._state["later_seconds"][who])

    def practise(
        self,
        who: Ints,
        skill: Ints,
        probability: Floats | float = 1.0,
        reason: Array | int = 0,
        otherwise: Action = Action.DONE,
    ) -> Choices:
        """Choose the next item of each skill's shuffled pool. NO_SKILL means `otherwise`.

        Parameters
        ----------
        who : array of int
            The students.
        skill : array of int
            A skill for each, as an index into `curriculum.skills`.
        probability : float or array of float
            The chance that each choice had, if it was drawn at random. It is stored.
        reason : int or array of int
            An index into the sequencer's `reasons`.
        otherwise : Action
            DONE, or WAIT to be asked again at the next session.
        """
        curriculum, skill = self.curriculum, np.array(skill, np.int64)
        valid, served, size = places_in_pools(self.served, curriculum.pool_sizes, who, skill)
        if not valid:
            raise InputError("a sequencer must choose one of the curriculum's skills per student")
        place, left = draws.shuffled(self._state["key"], "pool", who, skill, served, size)
        item = curriculum.pool_item(skill, place)
        return Choices.of(Action.PRACTISE, skill, item, probability / left, reason, otherwise)

    def practise_item(
        self,
        who: Ints,
        item: Ints,
        probability: Floats | float = 1.0,
        reason: Array | int = 0,
        otherwise: Action = Action.DONE,
    ) -> Choices:
        """Choose these very items. An item of −1 means `otherwise`.

        Every skill that an item needs gets an attempt. It is recorded as chosen for the first of
        them that is open or, failing that, the first that can still be practised.

        Parameters
        ----------
        who : array of int
            The students.
        item : array of int
            An item for each, as an index into `curriculum.items`.
        probability : float or array of float
            The chance that each choice had, if it was drawn at random. It is stored.
        reason : int or array of int
            An index into the sequencer's `reasons`.
        otherwise : Action
            DONE, or WAIT to be asked again at the next session.
        """
        item = np.array(item, np.int64)
        skills = self.curriculum.skill_table[item]
        is_open, allowed = (
            np.take_along_axis(table, skills, axis=1) & (skills != NO_SKILL)
            for table in (self.is_open(who), self.can_practise(who))
        )
        slot = np.where(is_open.any(axis=1), is_open.argmax(axis=1), allowed.argmax(axis=1))
        skill = np.where(item < 0, NO_SKILL, skills[np.arange(len(item)), slot])
        return Choices.of(Action.PRACTISE, skill, item.clip(min=0), probability, reason, otherwise)
