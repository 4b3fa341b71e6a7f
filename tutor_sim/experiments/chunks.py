"""Cutting an arm's students into chunks: the units of memory, work, commit and resume."""

from collections.abc import Iterator

import numpy as np

from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.data.roster import Roster
from tutor_sim.engine.world import World

_MOST_STUDENTS = 32_768
"""As many as the engine takes in one wave, so a larger chunk would be no quicker."""
_MOST_RECORDED_CELLS = 2**16
"""Students × skills, where events are kept. Each such cell brings about ten of them."""
_ITEMS_PER_CELL = 64
"""Some parts keep a byte for each student and item, so a large pool of items counts too."""
_MOST_BYTES = 2**29
"""Of state, were every student to meet all the items that they may."""
_FEW_CELLS = 2**19
"""Students × skills. No part's tables are large enough to be worth weighing for fewer."""


def chunks(world: World, students: range, recorded: int) -> Iterator[range]:
    """Each is of whole cohorts. Those below `recorded` are smaller, to bound their events."""
    curriculum = world.curriculum
    cells_each = max(len(curriculum.skills), len(curriculum.items) // _ITEMS_PER_CELL)
    first, most = students.start, min(_MOST_STUDENTS, _MOST_BYTES // _bytes_each(world, students))
    while first < students.stop:
        has_many_events = (recorded - first) * cells_each > _MOST_RECORDED_CELLS
        cells = _MOST_RECORDED_CELLS if has_many_events else MOST_CELLS
        room = min(most, cells // cells_each)
        # A refit pools a whole chunk's answers, so that must be one cohort.
        cohorts = 1 if world.tutor.refit else max(1, room // world.cohort)
        end = min(first + cohorts * world.cohort, students.stop)
        yield range(first, end)
        first = end


def _bytes_each(world: World, students: range) -> int:
    curriculum, parts = world.curriculum, (world.population, world.tutor)
    most_met = np.minimum(curriculum.pool_sizes, world.tutor.max_attempts)
    items = np.sum(most_met * np.array(world.assigned or 1))
    total = 1 + int(items * sum(part.bytes_per_item_met() for part in parts))
    if len(students) * len(curriculum.skills) > _FEW_CELLS:
        one = world.population.with_groups(Roster.numbered(range(1)))
        for part in parts:
            state = part.start(curriculum, one, checked=False).snapshot(np.arange(1))
            total += sum(rows.nbytes for rows in state.values())
    return total
