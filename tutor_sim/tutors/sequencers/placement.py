"""An adaptive test, given before any practice."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Count, Probability
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.selection import lowest
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View

_BLOCK = 256
"""Students at a time, so that their table of information stays in the cache."""


class Placement(Sequencer):
    """Ask the most informative items, then skip the skills that seem known. Use it in a chain.

    The test teaches nothing, and does not count as practice.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": [ts.Placement(items=10), ts.Blocked()]}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "placement"
    why: ClassVar[str] = "placement test"

    items: Count = 20
    """The length of the test."""
    known_at: Probability = 0.9
    """After the test, a skill with this belief is declared mastered."""
    bank: Annotated[int, Field(ge=1, le=10_000)] = 500
    """The most items to choose among. They are taken evenly from the skills' pools."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def prepare(self) -> None:
        curriculum = self.curriculum
        depth = np.arange(len(curriculum.pool_items)) - curriculum.pool_starts.repeat(
            curriculum.pool_sizes
        )
        in_turn = dict.fromkeys(curriculum.pool_items[np.argsort(depth, kind="stable")].tolist())
        self._bank = np.sort(list(in_turn)[: self.bank])
        self._length = min(self.items, len(self._bank))

    def initial_state(self, roster: Roster) -> State:
        return {
            "unasked": np.ones((len(roster), len(self._bank)), np.bool_),
            "asked": np.zeros(len(roster), np.int64),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        choices = Choices.idle(len(who))
        testing = np.flatnonzero(self.state["asked"][who] < self._length)
        for first in range(0, len(testing), _BLOCK):
            rows = testing[first : first + _BLOCK]
            information = view.tracer.information(who[rows], self._bank, now[rows])
            item = self._bank[lowest(-information, self.state["unasked"][who[rows]])]
            choices[rows] = Choices.of(Action.ASSESS, self.curriculum.first_skill[item], item)
        return choices

    def observe(
        self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats
    ) -> Bools | None:
        rows = np.flatnonzero(self.chose(choices))
        self.state["unasked"][who[rows]] &= self._bank != choices.item[rows, None]
        self.state["asked"][who[rows]] += 1
        finished = rows[self.state["asked"][who[rows]] == self._length]
        if not finished.size:
            return None
        known = np.zeros((len(who), len(self.curriculum.skills)), np.bool_)
        known[finished] = view.tracer.beliefs(who[finished], now[finished]) >= self.known_at
        return known
