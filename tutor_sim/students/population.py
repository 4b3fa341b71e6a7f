"""What every population offers."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, count_in, kernel
from tutor_sim.base.parameters import Range, StudentProbability
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Count, Positive, Probability
from tutor_sim.data.evidence import NOT_UNDERSTOOD, VERDICTS, Explaining
from tutor_sim.data.roster import Roster
from tutor_sim.students.bands import Scored
from tutor_sim.students.traits import WithTraits

_SLOWNESS_STEPS = 2**14
"""Times are lognormal, read from a table of this many quantiles, which is five times as quick."""
_SCORED_AT_ONCE = 2**13


class Population(WithTraits):
    """The base of populations: simulated students, who answer from their state and may then learn.

    A subclass writes `p_correct`, `known` and `practise`. This is the truth, which no tutor sees.
    `state["opportunities"]` counts each student's attempts at each skill.

    Examples
    --------
    >>> class Steady(ts.Population):
    ...     needed: int = 4
    ...
    ...     def known(self, who, skill, now):
    ...         return self.state["opportunities"][who, skill] >= self.needed
    ...
    ...     def p_correct(self, who, item, now):
    ...         return np.where(self.known(who, self.curriculum.first_skill[item], now), 0.9, 0.2)
    ...
    ...     def practise(self, who, item, correct, now):
    ...         pass  # Their opportunities are counted for them.
    >>> ts.check(Steady())
    """

    role: ClassVar[str] = "population"
    homes: ClassVar[tuple[str, ...]] = ("students",)

    seconds: Annotated[Any, Range(0.1, 86_400, by_student=True)] = 20.0
    """The median time that an answer takes, unless the curriculum gives one for each item."""
    pace: Annotated[Any, Range(0.01, 100, by_student=True)] = 1.0
    """Multiplies that time."""
    seconds_spread: Annotated[float, Field(ge=0, le=3)] = 0.5
    """The standard deviation of the logarithm of that time."""
    absence: StudentProbability = 0.0
    """The chance of missing a session."""
    dropout: StudentProbability = 0.0
    """The chance of leaving for good, at each answer that ends a run of failures."""
    dropout_after: Count = 3
    """The wrong answers in a row that make such a run."""

    explaining: Explaining = Explaining()
    """How knowing a skill shows in an explanation, and how often the classifier misreads one."""
    not_understood: Probability = 0.1
    """The share of explanations that the classifier cannot read at all."""
    explanation_seconds: Positive = 45.0
    """The median time that one takes to write."""

    @abstractmethod
    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """The true chance of a right answer. Draws and changes nothing.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        item : array of int
            An item for each, as an index into `curriculum.items`.
        now : array of float
            Each student's time, in seconds.
        """

    @abstractmethod
    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        """Whether the skill is truly known. Draws and changes nothing.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        skill : array of int
            A skill for each, as an index into `curriculum.skills`.
        now : array of float
            Each student's time, in seconds.
        """

    @abstractmethod
    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        """Learn, or not, from an attempt that `state["opportunities"]` does not yet count.

        Parameters
        ----------
        who : array of int
            The students, as rows of `state`.
        item : array of int
            An item for each, as an index into `curriculum.items`.
        correct : array of bool
            Whether each answer was right.
        now : array of float
            Each student's time, in seconds.
        """

    def learning_rates(self) -> Floats:
        """How fast each student learns, in any unit, or NaN. Used only to rank them."""
        return np.full(len(self.state["key"]), np.nan)

    # Whatever only answers need is put off, since refits are started for their students alone.

    @cached_property
    def _slowness(self) -> Floats:
        quantiles = (np.arange(_SLOWNESS_STEPS) + 0.5) / _SLOWNESS_STEPS
        return np.asarray(np.exp(self.seconds_spread * special.ndtri(quantiles)))

    @cached_property
    def _item_seconds(self) -> Floats | None:
        return None if self.curriculum.seconds is None else np.array(self.curriculum.seconds)

    @cached_property
    def _scored(self) -> Scored:
        return Scored.of(self.curriculum, self.alike_items())

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {
            "opportunities": self.per_skill(roster, 0, np.int32),
            "failures": np.zeros(len(roster), np.int64),
        }

    def respond(self, who: Ints, item: Ints, now: Floats) -> tuple[Bools, Floats]:
        """Practise an item. Gives whether the answer was right, and its seconds."""
        skill = self.curriculum.first_skill.take(item)
        address = skill, cells(self.state["opportunities"], who, skill)
        correct = self._attempt(who, item, self.draw("answer", who, *address), now)
        self._count(who, item)
        return correct, self._seconds(who, item, skill, self.draw("seconds", who, *address))

    def _attempt(self, who: Ints, item: Ints, luck: Floats, now: Floats) -> Bools:
        correct = luck < self.p_correct(who, item, now)
        self.practise(who, item, correct, now)
        return correct

    def show(self, who: Ints, item: Ints, now: Floats) -> None:
        """Give a study trial, in which the answer is shown."""
        self.read_answer(who, item, now)
        self._count(who, item)

    def read_answer(self, who: Ints, item: Ints, now: Floats) -> None:
        """Learn from a study trial. Unless a population knows better, as from a right answer."""
        self.practise(who, item, np.ones(len(who), np.bool_), now)

    def assess(
        self, test: str, who: Ints, item: Ints, place: Array, now: Floats
    ) -> tuple[Bools, Floats]:
        """Like `respond`, for the item at some place in a test. It teaches nothing."""
        correct = self.draw(f"answer in {test}", who, item, place) < self.p_correct(who, item, now)
        luck = self.draw(f"seconds in {test}", who, item, place)
        return correct, self._seconds(who, item, self.curriculum.first_skill[item], luck)

    def receive_help(self, who: Ints, skill: Ints, item: Ints, now: Floats) -> None:
        """Unless a population knows better, a teacher's help is one worked example."""
        self.read_answer(who, item, now)

    def explain(self, who: Ints, skill: Ints, number: Array, now: Floats) -> tuple[Ints, Floats]:
        """Write a numbered explanation of a skill. Gives how it was read, and its seconds."""
        written = self.draw("explanation", who, skill, number)[:, None]
        verdict = (written >= self.habits(who, skill, now).cumsum(axis=1)).sum(axis=1)
        luck, error = self.draw("misreading", who, skill, number), self.explaining.error
        reading = (verdict + (luck < error) + (luck < error / 2)) % len(VERDICTS)
        reading[self.draw("parsing", who, skill, number) < self.not_understood] = NOT_UNDERSTOOD
        luck = self.draw("explanation seconds", who, skill, number)
        return reading, self._taking(self.explanation_seconds, who, skill, luck)

    def habits(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """A row for each student: the chances that an explanation is right, and wrong."""
        rows = [
            (each.right, each.wrong) for each in (self.explaining.unknown, self.explaining.known)
        ]
        return np.array(rows)[self.known(who, skill, now).astype(np.int64)]

    def attends(self, who: Ints, session: int) -> Bools:
        luck = self.draw("absence", who, np.full_like(who, session), np.zeros_like(who))
        attends: Bools = luck >= self.state["absence"][who, 0]
        return attends

    def drops_out(self, who: Ints, skill: Ints, correct: Bools) -> Ints:
        """Of students who have just answered, those who leave."""
        if not self.uses("dropout"):
            return who[:0]
        failures = self.state["failures"][who] = (self.state["failures"][who] + 1) * ~correct
        luck = self.draw("dropout", who, skill, cells(self.state["opportunities"], who, skill))
        leaves: Bools = luck < cells(self.state["dropout"], who, skill)
        return who[np.flatnonzero(leaves & (failures >= self.dropout_after))]

    def alike_items(self) -> Ints:
        """For each item, one that every student finds as hard, which is scored in its place."""
        return np.arange(len(self.curriculum.items))

    def expected_score(self, who: Ints, now: Floats, is_set: Bools | None = None) -> Floats:
        """Mean P(correct) over each skill's items, with skills weighted equally.

        `is_set` has a row for each student: the skills to score them on, if not all.
        """
        sizes = self.curriculum.pool_sizes
        is_set = np.broadcast_to(sizes > 0, (len(who), len(sizes))) if is_set is None else is_set
        return np.asarray(self.score_totals(who, now, is_set) / is_set.sum(axis=1))

    def score_totals(self, who: Ints, now: Floats, is_set: Bools) -> Floats:
        """The sum of each student's scores on those skills."""
        totals, (starts, items, shares) = np.zeros(len(who)), self._scored
        for skill in np.flatnonzero(is_set.any(axis=0)).tolist():
            rows = np.flatnonzero(is_set[:, skill])
            # A plug-in may take each student to come once.
            width = max(1, _SCORED_AT_ONCE // len(rows)) if self.is_built_in() else 1
            for first in range(starts[skill], starts[skill + 1], width):
                some = slice(first, min(first + width, starts[skill + 1]))
                each = np.tile(rows, some.stop - first)
                chances = self.p_correct(who[each], items[some].repeat(len(rows)), now[each])
                np.add.at(totals, each, shares[some].repeat(len(rows)) * chances)
        return totals

    def _count(self, who: Ints, item: Ints) -> None:
        for rows, skill in self.curriculum.skills_of(item):
            count_in(self.state["opportunities"], who[rows], skill)

    def _seconds(self, who: Ints, item: Ints, skill: Ints, luck: Floats) -> Floats:
        if self._item_seconds is None:
            return self._taking(cells(self.state["seconds"], who, skill), who, skill, luck)
        return self._taking(self._item_seconds.take(item), who, skill, luck)

    def _taking(self, median: Floats | float, who: Ints, skill: Ints, luck: Floats) -> Floats:
        seconds: Floats = _at_quantiles(self._slowness, luck) * median
        return seconds * cells(self.state["pace"], who, skill) if self.uses("pace") else seconds


@kernel
def _at_quantiles(table: Floats, quantile: Floats) -> Floats:
    values = np.empty(len(quantile))
    for row in range(len(quantile)):
        values[row] = table[np.uint32(quantile[row] * len(table))]
    return values
