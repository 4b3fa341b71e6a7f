"""Sequencers: what a student does next. These are the ones that only order the skills."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parts import Part, State
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.selection import lowest, weighted
from tutor_sim.tutors.view import Choices, View


class Sequencer(Part):
    """The base of sequencers, which choose what each student does next.

    A subclass writes `choose`. To remember answers, it also writes `initial_state` and `observe`.
    Its annotated attributes are its settings, and `why` is the reason stored with its choices.

    Examples
    --------
    >>> class LeastPractised(ts.Sequencer):
    ...     why = "fewest attempts"
    ...
    ...     def choose(self, view, who, now):
    ...         is_open = view.is_open(who)
    ...         skill = np.where(is_open, view.attempts[who], np.inf).argmin(axis=1)
    ...         return view.practise(who, np.where(is_open.any(axis=1), skill, ts.NO_SKILL))
    >>> ts.check(LeastPractised())
    """

    role: ClassVar[str] = "sequencer"
    heeds_mastery: ClassVar[bool] = True
    """If not, it decides for itself when to leave a skill."""
    homes: ClassVar[tuple[str, ...]] = ("tutors.sequencers",)
    why: ClassVar[str] = "chosen by a plug-in"

    @property
    def needs_tracer(self) -> bool:
        """If so, a tutor that has no tracer is refused before it runs."""
        return False

    @property
    def needs_teacher(self) -> bool:
        """Whether it may send a student for help."""
        return False

    @property
    def needs_explanations(self) -> bool:
        """Whether it may ask a student to explain."""
        return False

    @property
    def reasons(self) -> list[str]:
        """Why an item can be chosen, in words, by reason code."""
        return [self.why]

    @abstractmethod
    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        """What each student does next, from `view.practise` or `view.practise_item`.

        Changes nothing: if the chosen skill proves to be mastered, the tutor asks again.

        Parameters
        ----------
        view : View
            The tutor's records.
        who : array of int
            The students, as rows of `state`.
        now : array of float
            Each student's time, in seconds.
        """

    def observe(
        self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats
    ) -> Bools | None:
        """Take in an answer, after the tracer and the mastery rule have.

        May give a row for each student of the skills that it has found to be known.
        """
        return None

    def chose(self, choices: Choices) -> Bools:
        """Which of the observed choices were its own, and not another's in the same chain."""
        return (choices.reason >= 0) & (choices.reason < len(self.reasons))


class Blocked(Sequencer):
    """One skill at a time, in the curriculum's order.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Blocked()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "blocked"
    why: ClassVar[str] = "first open skill"

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, view.first_open.take(who))


class Interleaved(Sequencer):
    """One item from each open skill in turn.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Interleaved()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "interleaved"
    why: ClassVar[str] = "next skill in turn"

    def initial_state(self, roster: Roster) -> State:
        return {"turn": np.zeros(len(roster), np.int64)}

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, _next_open(view.status, self.state["turn"], who))

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        turn = self.state["turn"]
        turn[who] = np.where(self.chose(choices), choices.skill + 1, turn[who])


class Weakest(Sequencer):
    """The open skill with the lowest belief.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": ts.Weakest()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "weakest"
    why: ClassVar[str] = "lowest belief"

    @property
    def needs_tracer(self) -> bool:
        return True

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, lowest(view.tracer.beliefs(who, now), view.is_open(who)))


class Random(Sequencer):
    """Any open skill, each as likely as the others.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Random()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "random"
    why: ClassVar[str] = "drawn at random"

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        is_open = view.is_open(who)
        # The count is in the address so that a second try, after a skip, is a fresh draw.
        luck = self.draw("skill", who, is_open.sum(axis=1), view.steps[who])
        return view.practise(who, *weighted(is_open, luck))


class Prerequisites(Sequencer):
    """The first open skill that has no open prerequisite.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Prerequisites()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "prerequisites"
    why: ClassVar[str] = "prerequisites done"

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        earlier = self.curriculum.prerequisite_table
        return view.practise(who, _first_ready(view.status, view.first_open, earlier, who))


@kernel
def _next_open(status: Array, turn: Ints, who: Ints) -> Ints:
    """The first open skill at or after each student's turn, going round."""
    skills = status.shape[1]
    chosen = np.full(len(who), NO_SKILL)
    for row, student in enumerate(who):
        for place in range(turn[student], turn[student] + skills):
            skill = place if place < skills else place - skills
            if not status[student, skill]:
                chosen[row] = skill
                break
    return chosen


@kernel
def _first_ready(status: Array, first_open: Ints, earlier: Ints, who: Ints) -> Ints:
    """The first of `View.frontier`, without the cost of finding the rest."""
    chosen = np.full(len(who), NO_SKILL)
    for row, student in enumerate(who):
        for skill in range(max(first_open[student], 0), status.shape[1]):
            ready = not status[student, skill]
            for slot in range(earlier.shape[1]):
                ready &= earlier[skill, slot] < 0 or status[student, earlier[skill, slot]] != 0
            if ready:
                chosen[row] = skill
                break
    return chosen
