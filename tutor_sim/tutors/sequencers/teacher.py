"""Sending stuck students to the teacher."""

from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Count
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class AskTeacher(Sequencer):
    """Queue for the class's teacher after a run of wrong answers on a skill. Use it in a chain.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": [ts.AskTeacher(after=3), ts.Blocked()]}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "ask-teacher"
    why: ClassVar[str] = "stuck"

    after: Count = 4
    """Wrong answers in a row, counted afresh after each help."""

    @property
    def needs_teacher(self) -> bool:
        return True

    def initial_state(self, roster: Roster) -> State:
        return {
            "failures": self.per_skill(roster, 0, np.int32),
            "stuck_on": np.full(len(roster), NO_SKILL),
            "item": np.zeros(len(roster), np.int64),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        helped = view.helped_at[who] == view.steps[who]
        skill = np.where(helped, NO_SKILL, self.state["stuck_on"][who])
        return Choices.of(Action.HELP, skill, self.state["item"][who])

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        state, skill = self.state, choices.skill
        failed = ~correct & (choices.action == Action.PRACTISE.value)
        failures = (cells(state["failures"], who, skill) + 1) * failed
        stuck = (failures >= self.after) & (cells(view.status, who, skill) == Status.OPEN.value)
        set_cells(state["failures"], who, skill, failures * ~stuck)
        state["stuck_on"][who], state["item"][who] = np.where(stuck, skill, NO_SKILL), choices.item
