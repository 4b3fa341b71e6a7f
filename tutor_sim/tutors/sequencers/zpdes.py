"""A bandit that follows learning progress."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.selection import weighted
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class Zpdes(Sequencer):
    """Favour the skills on which success is rising fastest (Clement et al.). Needs no tracer.

    The zone of proximal development is the first few open skills with no open prerequisite.
    Progress is the success rate over the latest `window` answers, less that over the window before.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": ts.Zpdes(zone=3)}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "zpdes"
    why: ClassVar[str] = "learning progress"

    zone: Annotated[int, Field(ge=1)] = 4
    """The most skills in the zone."""
    window: Annotated[int, Field(ge=1, le=16)] = 2
    """In answers. Those not yet given count as wrong."""
    decay: Probability = 0.5
    """The share of a skill's weight that is kept at each answer. The rest is its progress."""
    explore: Probability = 0.2
    """The share of choices that are spread evenly over the zone."""

    def initial_state(self, roster: Roster) -> State:
        return {
            "weight": self.per_skill(roster, 0),
            "answers": self.per_skill(roster, 0, np.uint32),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        frontier = view.frontier(who)
        zone = frontier & (frontier.cumsum(axis=1) <= self.zone)
        even = zone / zone.sum(axis=1, keepdims=True).clip(min=1)
        weight = self.state["weight"][who].clip(min=0) * zone
        total = weight.cumsum(axis=1)[:, -1:]
        greedy = np.divide(weight, total, out=even.copy(), where=total > 0)
        luck = self.draw("skill", who, view.is_open(who).sum(axis=1), view.steps[who])
        return view.practise(
            who, *weighted((1 - self.explore) * greedy + self.explore * even, luck)
        )

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        state, skill, mask = self.state, choices.skill, 2**self.window - 1
        answers = cells(state["answers"], who, skill) << 1 | correct  # A bit each, latest lowest.
        latest, before = (np.bitwise_count(answers >> back & mask) for back in (0, self.window))
        progress = latest / self.window - before / self.window
        weight = self.decay * cells(state["weight"], who, skill) + (1 - self.decay) * progress
        set_cells(state["answers"], who, skill, answers)
        set_cells(state["weight"], who, skill, weight)
