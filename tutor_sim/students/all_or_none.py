"""Students who either know a skill or do not."""

import numpy as np

from tutor_sim.core.arrays import Bools, Floats, Ints, cells
from tutor_sim.core.draws import uniform_once
from tutor_sim.core.parameters import StudentProbability
from tutor_sim.core.parts import State
from tutor_sim.core.roster import Roster
from tutor_sim.students.population import Population


class AllOrNone(Population):
    prior: StudentProbability = 0.2
    """The chance of knowing a skill at the start."""
    learn: StudentProbability = 0.15
    """The chance of learning it from one attempt."""

    def initial_state(self, roster: Roster) -> State:
        state = super().initial_state(roster)
        skills = range(len(self.curriculum.skills))
        luck = np.column_stack([uniform_once(roster.keys, "prior", skill) for skill in skills])
        return state | {"knows": luck < state["prior"]}

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return cells(self.state["knows"], who, skill)

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for rows, skill in self.curriculum.skills_of(item):
            student = who[rows]
            opportunity = cells(self.state["opportunities"], student, skill)
            luck = self.draw("learn", student, skill, opportunity)
            learns = np.flatnonzero(luck < cells(self.state["learn"], student, skill))
            self.state["knows"][student[learns], skill[learns]] = True
