"""Choosing items by how hard they will be."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tutor_sim.core.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.core.curriculum import NO_SKILL
from tutor_sim.core.events import Action
from tutor_sim.core.parts import State
from tutor_sim.core.roster import Roster
from tutor_sim.core.settings import Probability
from tutor_sim.tutors.sequencers import Sequencer
from tutor_sim.tutors.view import Choices, View


class TargetSuccess(Sequencer):
    """The item whose predicted chance of success is nearest a target.

    It looks at some fresh items from each of the first few skills with no open prerequisite.
    """

    kind: ClassVar[str] = "target-success"
    why: ClassVar[str] = "nearest the target success"

    target: Probability = 0.75
    skills: Annotated[int, Field(ge=1, le=1000)] = 4
    """How many skills to look at."""
    items: Annotated[int, Field(ge=1, le=1000)] = 8
    """How many items of each."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def initial_state(self, roster: Roster) -> State:
        return {"uses": np.zeros((len(roster), len(self.curriculum.items)), np.uint8)}

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        curriculum = self.curriculum
        luck = self.draw("candidates", who, np.zeros_like(who), view.steps[who])
        skills, items = _candidates(
            view.frontier(who), self.state["uses"], who, luck, curriculum.pool_starts,
            curriculum.pool_sizes, curriculum.pool_items, self.skills, self.items,
        )  # fmt: skip
        best, least = np.zeros_like(who), np.full(len(who), np.inf)
        for place in range(len(items)):
            rows = np.flatnonzero(skills[place] != NO_SKILL)
            miss = abs(view.tracer.predict(who[rows], items[place, rows], now[rows]) - self.target)
            nearer = miss < least[rows]
            best[rows[nearer]], least[rows[nearer]] = place, miss[nearer]
        rows = np.arange(len(who))
        return Choices.of(Action.PRACTISE, skills[best, rows], items[best, rows])

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        uses = self.state["uses"]
        uses[who, choices.item] += uses[who, choices.item] < 255


@kernel
def _candidates(
    frontier: Bools, uses: Array, who: Ints, luck: Floats, starts: Ints, sizes: Ints,
    pool_items: Ints, most_skills: int, most_items: int,
) -> tuple[Ints, Ints]:  # fmt: skip
    """Each pool's least used items, from a random place in it. A column for each student."""
    shape = min(most_skills, len(sizes)) * min(most_items, sizes.max()), len(who)
    skills, items = np.full(shape, NO_SKILL), np.zeros(shape, np.int64)
    for row, student in enumerate(who):
        count = 0
        for skill in np.flatnonzero(frontier[row])[:most_skills]:
            pool = pool_items[starts[skill] : starts[skill] + sizes[skill]]
            fewest, full, first = 255, count + most_items, int(luck[row] * len(pool))
            for item in pool:
                fewest = min(fewest, uses[student, item])
            for place in range(first - len(pool), first):
                if count < full and uses[student, pool[place]] == fewest:
                    skills[count, row], items[count, row] = skill, pool[place]
                    count += 1
    return skills, items
