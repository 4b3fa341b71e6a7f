"""Students whose answers follow item response theory."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim._utils.draws import name_keys, uniform_once
from tutor_sim.base.parameters import (
    SkillNumber,
    SkillProbability,
    StudentAmount,
    StudentNumber,
    by_skill,
)
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.roster import Roster
from tutor_sim.students.all_or_none import AllOrNone
from tutor_sim.students.bands import alike_in_difficulty
from tutor_sim.students.learner import Learner


class ItemResponse(Learner):
    """P(correct) = guess + (1 − guess) / (1 + e^(difficulty − ability)).

    An item with several skills multiplies one such fraction for each.
    """

    difficulty: SkillNumber = 0.0
    """The mean difficulty of a skill's items, in logits."""
    difficulty_spread: Annotated[float, Field(ge=0)] = 0.5
    """The standard deviation of items about that mean, if the curriculum gives none."""
    guess: SkillProbability = 0.25
    """The chance of a right answer with no ability at all."""

    @abstractmethod
    def ability_in(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        """In logits."""

    @cached_property
    def item_difficulty(self) -> Floats:
        if self.curriculum.difficulty:
            return np.add(self._by_item(self.difficulty), self.curriculum.difficulty)
        # Items keep their difficulty under every seed: they are the course, not the sample.
        luck = uniform_once(name_keys(self.curriculum.items, 0), "difficulty")
        return np.asarray(
            self._by_item(self.difficulty) + self.difficulty_spread * special.ndtri(luck)
        )

    @cached_property
    def item_guess(self) -> Floats:
        return self._by_item(self.guess)

    def _by_item(self, value: Any) -> Floats:
        return np.array(by_skill(value, self.curriculum.skills), float)[self.curriculum.first_skill]

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        solves = np.ones(len(who))
        for rows, skill in self.curriculum.skills_of(item):
            solves[rows] *= self._p_solve(self.ability_in(who[rows], skill, now[rows]), item[rows])
        return self._with_guessing(solves, item)

    def alike_items(self) -> Ints:
        return alike_in_difficulty(self.curriculum, self.item_difficulty)

    def _p_solve(self, ability: Floats, item: Ints) -> Floats:
        odds_against: Floats = np.exp(np.minimum(self.item_difficulty[item] - ability, 700))
        return 1 / (1 + odds_against)

    def _with_guessing(self, solves: Floats, item: Ints) -> Floats:
        guess = self.item_guess[item]
        return guess + (1 - guess) * solves


class GrowingAbility(ItemResponse):
    """Have an ability in each skill, which grows with every attempt.

    Examples
    --------
    >>> students = ts.GrowingAbility(growth=0.4)
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "irt"

    ability: StudentNumber = {"normal": [-1.0, 1.0]}
    """Ability at the start, in logits."""
    growth: StudentAmount = 0.25
    """Logits gained from one attempt."""
    known_at: Probability = 0.8
    """A skill is known when the mean P(correct) over its items reaches this."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {"gained": self.per_skill(roster, 0)}

    def ability_in(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        start: Floats = cells(self.state["ability"], who, skill)
        return start + self._gained(who, skill, now)

    def learning_rates(self) -> Floats:
        return np.asarray(self.state["growth"].mean(axis=1))

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return self.ability_in(who, skill, now) >= self.ability_needed[skill]

    def study(
        self, who: Ints, skill: Ints, dose: Floats | float, luck: Floats, now: Floats
    ) -> None:
        gained = self._gained(who, skill, now) + dose * cells(self.state["growth"], who, skill)
        set_cells(self.state["gained"], who, skill, gained)

    def _gained(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        gained: Floats = cells(self.state["gained"], who, skill)
        return gained * self.retention(who, skill, now)

    @cached_property
    def ability_needed(self) -> Floats:
        """For each skill, by bisection, the ability at which it counts as known."""
        sizes, item = self.curriculum.pool_sizes, self.curriculum.pool_items
        skill = np.repeat(np.arange(len(sizes)), sizes)
        ability = np.zeros(len(sizes))
        for step in 2.0 ** np.arange(10, -40, -1):
            p_correct = self._with_guessing(self._p_solve(ability[skill], item), item)
            enough = np.bincount(skill, p_correct) / sizes >= self.known_at
            ability += np.where(enough, -step, step)
        return ability


class TwoValuedAbility(ItemResponse, AllOrNone):
    """Have one ability while they do not know a skill, and another once they do.

    Examples
    --------
    >>> students = ts.TwoValuedAbility(ability_known=3.0)
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "irt-two-valued"

    ability_unknown: StudentNumber = -2.0
    """Ability without the skill, in logits."""
    ability_known: StudentNumber = 2.5
    """Ability with it."""

    def ability_in(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        high = cells(self.state["ability_known"], who, skill)
        low = cells(self.state["ability_unknown"], who, skill)
        return np.where(self.known(who, skill, now), high, low)
