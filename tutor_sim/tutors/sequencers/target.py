"""Choosing items by how hard they will be."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, kernel, set_cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.selection import MOST_USES, columns_of, lowest
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class TargetSuccess(Sequencer):
    """The item whose predicted chance of success is nearest a target.

    It looks at some fresh items from each of the first few skills with no open prerequisite.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": ts.TargetSuccess(target=0.7)}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "target-success"
    why: ClassVar[str] = "nearest the target success"

    target: Probability = 0.75
    """The chance of a right answer to aim for."""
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
            view.frontier(who),
            self.state["uses"],
            who,
            luck,
            curriculum.pool_starts,
            curriculum.pool_sizes,
            curriculum.pool_items,
            self.skills,
            self.items,
        )
        allowed, misses = skills != NO_SKILL, np.zeros(skills.shape)
        row, place = columns_of(allowed)
        p_correct = view.tracer.predict(who[row], cells(items, row, place), now[row])
        set_cells(misses, row, place, abs(p_correct - self.target))
        rows, best = np.arange(len(who)), lowest(misses, allowed)
        return Choices.of(Action.PRACTISE, skills[rows, best], items[rows, best])

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        uses = self.state["uses"]
        uses[who, choices.item] += uses[who, choices.item] < MOST_USES


@kernel
def _candidates(
    frontier: Bools,
    uses: Array,
    who: Ints,
    luck: Floats,
    starts: Ints,
    sizes: Ints,
    pool_items: Ints,
    most_skills: int,
    most_items: int,
) -> tuple[Ints, Ints]:
    """Each pool's least used items, from a random place in it. A row for each student."""
    shape = len(who), min(most_skills, len(sizes)) * min(most_items, int(sizes.max()))
    skills, items = np.full(shape, NO_SKILL), np.zeros(shape, np.int64)
    for row, student in enumerate(who):
        count, pools, own = 0, 0, uses[student]
        for skill in range(len(sizes)):
            if not frontier[row, skill] or pools == most_skills:
                continue
            pools, start, size = pools + 1, starts[skill], sizes[skill]
            fewest, full, place = MOST_USES, count + most_items, int(luck[row] * size)
            for at in range(start, start + size):
                fewest = min(fewest, own[np.uint64(pool_items[at])])
            for _ in range(size):
                if own[pool_items[start + place]] == fewest:
                    skills[row, count], items[row, count] = skill, pool_items[start + place]
                    if (count := count + 1) == full:
                        break
                place = place + 1 if place + 1 < size else 0
    return skills, items
