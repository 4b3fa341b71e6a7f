"""What every population offers."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim.core.arrays import Bools, Floats, Ints, cells, count_in
from tutor_sim.core.parameters import Range
from tutor_sim.core.parts import State
from tutor_sim.core.roster import Roster
from tutor_sim.students.traits import WithTraits


class Population(WithTraits):
    """Students who answer from their present state, and may then learn. `now` is in seconds."""

    role: ClassVar[str] = "population"

    seconds: Annotated[object, Range(0.1, 86_400, by_student=True)] = 20.0
    """The median time that an answer takes."""
    seconds_spread: Annotated[float, Field(ge=0, le=3)] = 0.5
    """The standard deviation of the logarithm of that time."""

    @abstractmethod
    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """The true chance of a right answer. Draws and changes nothing."""

    @abstractmethod
    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        """Whether the skill is truly known. Draws and changes nothing."""

    @abstractmethod
    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        """Learn, or not, from an attempt that `state["opportunities"]` does not yet count."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {
            "opportunities": self.per_skill(roster, 0, np.int32)
        }

    def respond(self, who: Ints, item: Ints, now: Floats) -> tuple[Bools, Floats]:
        """Answer an item: whether rightly, and in how many seconds."""
        skill = self.curriculum.first_skill[item]
        opportunity = cells(self.state["opportunities"], who, skill)
        correct = self.draw("answer", who, skill, opportunity) < self.p_correct(who, item, now)
        slowness = special.ndtri(self.draw("seconds", who, skill, opportunity))
        seconds = cells(self.state["seconds"], who, skill) * np.exp(self.seconds_spread * slowness)
        self.practise(who, item, correct, now)
        for rows, needed in self.curriculum.skills_of(item):
            count_in(self.state["opportunities"], who[rows], needed)
        return correct, seconds

    def alike_items(self) -> Ints:
        """For each item, the first one that every student finds exactly as hard."""
        return np.arange(len(self.curriculum.items))

    def expected_score(self, who: Ints, now: Floats) -> Floats:
        """Mean P(correct) over each skill's items, with skills weighted equally."""
        sizes = self.curriculum.pool_sizes
        pooled = self.alike_items()[self.curriculum.pool_items]
        weights = np.bincount(pooled, 1 / np.repeat(sizes * len(sizes), sizes))
        score = np.zeros(len(who))
        for item in np.flatnonzero(weights):
            score += weights[item] * self.p_correct(who, np.full_like(who, item), now)
        return score
