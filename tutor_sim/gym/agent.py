"""What an agent sees and may do, in an environment and as a scenario's sequencer alike."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, kernel, set_cells
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View

Observations = NDArray[np.float32]

_HALF_COUNT, _HALF_SECONDS = 5.0, 3600.0
"""A count or a time x is observed as x / (x + half), which runs from 0 to 1."""


class Agent(Sequencer):
    """A policy that was trained in the environment, as a sequencer. Define `act`.

    Examples
    --------
    >>> from tutor_sim.gym import Agent
    >>> class LowestBelief(Agent):
    ...     def act(self, observations):
    ...         return observations[:, : len(self.curriculum.skills)].argmin(axis=1)
    >>> agent = {"tracer": "bkt", "sequencer": LowestBelief()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors.agent": agent}), students=20)
    """

    why: ClassVar[str] = "chosen by an agent"

    @property
    def needs_tracer(self) -> bool:
        return True

    @abstractmethod
    def act(self, observations: Observations) -> Ints:
        """For each row, a skill to practise, or the number of skills to end the session."""

    def initial_state(self, roster: Roster) -> State:
        return {"streak": self.per_skill(roster, 0, np.int32)}

    def observations(self, view: View, who: Ints, now: Floats) -> Observations:
        """Each skill's belief, then attempts, then streak, and last the time left: all 0 to 1."""
        beliefs, left = view.tracer.beliefs(who, now), view.seconds_left(who, now)
        return _observations(beliefs, view.attempts, self.state["streak"], who, left)

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return self.carry_out(view, who, self.act(self.observations(view, who, now)))

    def carry_out(self, view: View, who: Ints, actions: Ints) -> Choices:
        skill = np.where(actions == len(self.curriculum.skills), NO_SKILL, actions)
        return view.practise(who, skill, otherwise=Action.WAIT)

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        streak, skill = self.state["streak"], choices.skill
        set_cells(streak, who, skill, (cells(streak, who, skill) + 1) * correct)


@kernel
def _observations(
    beliefs: Floats, attempts: Array, streak: Array, who: Ints, left: Floats
) -> Observations:
    skills, half = beliefs.shape[1], np.float32(_HALF_COUNT)
    seen = np.empty((len(who), 3 * skills + 1), np.float32)
    for row in range(len(who)):
        student, own = np.uint64(who[row]), seen[row]
        for skill in range(skills):
            tried, run = np.float32(attempts[student, skill]), np.float32(streak[student, skill])
            own[skill] = beliefs[row, skill]
            own[np.uint64(skills + skill)] = tried / (tried + half)
            own[np.uint64(2 * skills + skill)] = run / (run + half)
        own[-1] = 1 - _HALF_SECONDS / (left[row] + _HALF_SECONDS)
    return seen
