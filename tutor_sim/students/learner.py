"""Students whose learning depends on circumstances, and who may forget."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, set_cells
from tutor_sim._utils.draws import uniform_table
from tutor_sim.base.parameters import Range, StudentAmount, StudentProbability
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Positive, Probability
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.evidence import WRONG
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.students.population import Population

HalfLife = Annotated[Any, Range(0.001, 100_000, by_student=True, optional=True)]


class Learner(Population):
    """Learning comes in doses: 1 is an ordinary attempt. What is known on arrival never fades."""

    without_prerequisites: Probability = 0.25
    """Multiplies learning while any of a skill's prerequisites is not known."""
    best_success: Probability | None = None
    """If given, an item teaches most when the student's P(correct) on it is this."""
    fit_width: Positive = 0.25
    """How far P(correct) is from `best_success` when learning has fallen to 61%."""
    first_worth: StudentAmount = 1.0
    """The first attempt at a skill teaches as much as this many later ones."""
    help_worth: Annotated[float, Field(ge=0)] = 5.0
    """A teacher's help teaches as much as this many attempts."""
    half_life_days: HalfLife = None
    """If given, half of what was learnt is lost in this time."""
    spacing: StudentAmount = 2.0
    """Practice multiplies the half-life by 1 + spacing × the share lost since the last."""

    misconception: StudentProbability = 0.0
    """The chance of arriving with a misconception about a skill, which lasts until it is known."""
    with_misconception: Probability = 0.25
    """Multiplies learning while one is held."""
    correction: Probability = 0.7
    """The chance of losing one, when an explanation of the skill is marked wrong."""

    @abstractmethod
    def study(
        self, who: Ints, skill: Ints, dose: Floats | float, luck: Floats, now: Floats
    ) -> None:
        """Learn a skill. `state["studied_at"]` still holds the time of the previous study."""

    def prepare(self) -> None:
        super().prepare()
        self.forgets = self.half_life_days is not None

    def initial_state(self, roster: Roster) -> State:
        state = super().initial_state(roster)
        if self.forgets:
            state["half_life"] = np.ascontiguousarray(state["half_life_days"] * DAY)
            state["studied_at"] = self.per_skill(roster, np.inf)
        if self.uses("misconception"):
            state["misconceives"] = self.by_chance(roster, "misconception", state["misconception"])
        return state

    def by_chance(self, roster: Roster, purpose: str, chances: Floats) -> Bools:
        """One draw for each student and skill."""
        return uniform_table(roster.keys, purpose, len(self.curriculum.skills)) < chances

    def habits(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """A student with a misconception states it, unless they say nothing of the skill."""
        habits = super().habits(who, skill, now)
        if self.uses("misconception"):
            unknown = self.explaining.unknown
            habits[self._misconceives(who, skill, now)] = 0, unknown.right + unknown.wrong
        return habits

    def explain(self, who: Ints, skill: Ints, number: Array, now: Floats) -> tuple[Ints, Floats]:
        reading, seconds = super().explain(who, skill, number, now)
        if self.uses("misconception"):
            takes = self.draw("correction", who, skill, number) < self.correction
            self.state["misconceives"][who, skill] &= ~(takes & (reading == WRONG))
        return reading, seconds

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        fit = self._fit(who, item, now)
        # Every dose is worked out before any learning, so the order of an item's skills is moot.
        lessons = [
            (who[rows], skill, self._dose(who[rows], skill, fit, rows, now[rows]), now[rows])
            for rows, skill in self.curriculum.skills_of(item)
        ]
        for student, skill, dose, time in lessons:
            self._study("learn", student, skill, dose, time)

    def receive_help(self, who: Ints, skill: Ints, item: Ints, now: Floats) -> None:
        self._study("help", who, skill, self.help_worth, now)

    def retention(self, who: Ints, skill: Ints, now: Floats) -> Floats | float:
        """The share that remains of what had been learnt at the latest study."""
        if not self.forgets:
            return 1.0
        elapsed = np.maximum(now - cells(self.state["studied_at"], who, skill), 0)
        return self.forgetting_curve(elapsed / cells(self.state["half_life"], who, skill))

    def forgetting_curve(self, half_lives: Floats) -> Floats:
        return np.exp2(-half_lives)

    def strengthening(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """What studying now would multiply the half-life by."""
        lost = 1 - self.retention(who, skill, now)
        factor: Floats = 1 + cells(self.state["spacing"], who, skill) * lost
        return factor

    def _study(
        self, purpose: str, who: Ints, skill: Ints, dose: Floats | float, now: Floats
    ) -> None:
        luck = self.draw(purpose, who, skill, cells(self.state["opportunities"], who, skill))
        self.study(who, skill, dose, luck, now)
        if self.forgets:
            longer = cells(self.state["half_life"], who, skill) * self.strengthening(
                who, skill, now
            )
            set_cells(self.state["half_life"], who, skill, longer)
            set_cells(self.state["studied_at"], who, skill, now)

    def _misconceives(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return cells(self.state["misconceives"], who, skill) & ~self.known(who, skill, now)

    def _fit(self, who: Ints, item: Ints, now: Floats) -> Floats | None:
        if self.best_success is None:
            return None
        misfit = (self.p_correct(who, item, now) - self.best_success) / self.fit_width
        return np.exp(-0.5 * misfit**2)

    def _dose(
        self, who: Ints, skill: Ints, fit: Floats | None, rows: Ints | slice, now: Floats
    ) -> Floats | float:
        dose: Floats | float = 1.0 if fit is None else fit[rows]
        if self.uses("first_worth"):
            is_first = cells(self.state["opportunities"], who, skill) == 0
            dose = dose * np.where(is_first, cells(self.state["first_worth"], who, skill), 1)
        if self.uses("misconception"):
            dose = dose * np.where(self._misconceives(who, skill, now), self.with_misconception, 1)
        if self.curriculum.prerequisites is None:
            return dose
        prepared = np.ones(len(who), np.bool_)
        for earlier in self.curriculum.prerequisite_table.T:
            needed = earlier.take(skill)
            prepared &= (needed == NO_SKILL) | self.known(who, np.maximum(needed, 0), now)
        return dose * np.where(prepared, 1, self.without_prerequisites)
