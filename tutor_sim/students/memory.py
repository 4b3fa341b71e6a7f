"""Students whose memory of a skill is a matter of degree, and fades."""

from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parameters import StudentProbability
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.roster import Roster
from tutor_sim.students.learner import HalfLife, Learner


class Memory(Learner):
    """Recall rises with practice and fades with time, more slowly after spaced practice.

    What was learnt fades as 1 / (1 + time / half-life). An item needs all its skills recalled,
    and has the guess and slip of the first.

    Examples
    --------
    >>> students = ts.Memory(half_life_days=7)
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "memory"

    prior: StudentProbability = 0.1
    """Recall on arrival."""
    learn: StudentProbability = 0.3
    """The share of the gap to full recall that one attempt closes."""
    guess: StudentProbability = 0.1
    """The chance of a right answer without recall."""
    slip: StudentProbability = 0.05
    """The chance of a wrong answer with it."""
    half_life_days: HalfLife = 3.0
    """Half of what was learnt is lost in this time."""
    known_at: Probability = 0.8
    """A skill is known when P(correct) on it reaches this."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {"learnt": self.per_skill(roster, 0)}

    def forgetting_curve(self, half_lives: Floats) -> Floats:
        return 1 / (1 + half_lives)

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        recall = np.ones(len(who))
        for rows, skill in self.curriculum.skills_of(item):
            recall[rows] *= self._recall(who[rows], skill, now[rows])
        return self._with_luck(recall, who, self.curriculum.first_skill[item])

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return self._with_luck(self._recall(who, skill, now), who, skill) >= self.known_at

    def study(
        self, who: Ints, skill: Ints, dose: Floats | float, luck: Floats, now: Floats
    ) -> None:
        learnt = self._learnt(who, skill, now)
        share = np.minimum(dose * cells(self.state["learn"], who, skill), 1)
        set_cells(self.state["learnt"], who, skill, learnt + share * (1 - learnt))

    def learning_rates(self) -> Floats:
        return np.asarray(self.state["learn"].mean(axis=1))

    def alike_items(self) -> Ints:
        return self.curriculum.first_with_same_skills

    def _learnt(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        learnt: Floats = cells(self.state["learnt"], who, skill)
        return learnt * self.retention(who, skill, now)

    def _recall(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        prior: Floats = cells(self.state["prior"], who, skill)
        return prior + (1 - prior) * self._learnt(who, skill, now)

    def _with_luck(self, recall: Floats, who: Ints, skill: Ints) -> Floats:
        guess: Floats = cells(self.state["guess"], who, skill)
        return guess + (1 - guess - cells(self.state["slip"], who, skill)) * recall
