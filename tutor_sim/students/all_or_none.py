"""Students who either know a skill or do not."""

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parameters import StudentProbability
from tutor_sim.base.parts import State
from tutor_sim.data.roster import Roster
from tutor_sim.students.learner import Learner


class AllOrNone(Learner):
    prior: StudentProbability = 0.2
    """The chance of knowing a skill at the start."""
    learn: StudentProbability = 0.15
    """The chance of learning it from one attempt."""
    forget: StudentProbability = 0.0
    """The chance of losing it at an attempt. For forgetting over time, see half_life_days."""

    def initial_state(self, roster: Roster) -> State:
        state = super().initial_state(roster)
        state["knows"] = self.by_chance(roster, "prior", state["prior"])
        if self.forgets:
            state["lost_at"] = self.per_skill(roster, np.inf)
        return state

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        knows = cells(self.state["knows"], who, skill)
        return knows & (now < cells(self.state["lost_at"], who, skill)) if self.forgets else knows

    def knows_all(self, who: Ints, item: Ints, now: Floats) -> Bools:
        (_, first), *others = self.curriculum.skills_of(item)
        knows = self.known(who, first, now)
        for rows, skill in others:
            knows[rows] &= self.known(who[rows], skill, now[rows])
        return knows

    def learning_rates(self) -> Floats:
        return np.asarray(self.state["learn"].mean(axis=1))

    def study(
        self, who: Ints, skill: Ints, dose: Floats | float, luck: Floats, now: Floats
    ) -> None:
        state, knew = self.state, self.known(who, skill, now)
        learns = ~knew & (luck < dose * cells(state["learn"], who, skill))
        knows = learns | (cells(state["knows"], who, skill) if self.forgets else knew)
        if self.uses("forget"):
            knows &= ~(knew & (luck < cells(state["forget"], who, skill)))
        set_cells(state["knows"], who, skill, knows)
        if self.forgets:
            self._put_off_loss(who, skill, learns.nonzero()[0], now)

    def _put_off_loss(self, who: Ints, skill: Ints, learns: Ints, now: Floats) -> None:
        """Each episode of knowing lasts an exponential time, which stretches with the half-life."""
        state = self.state
        left = cells(state["lost_at"], who, skill) - now
        student, learnt = who[learns], skill[learns]
        luck = self.draw(
            "retention", student, learnt, cells(state["opportunities"], student, learnt)
        )
        left[learns] = -np.log2(luck) * cells(state["half_life"], student, learnt)
        set_cells(state["lost_at"], who, skill, now + left * self.strengthening(who, skill, now))
