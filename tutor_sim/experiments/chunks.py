"""Cutting an arm's students into chunks: the units of memory, work, commit and resume."""

from collections.abc import Iterator

from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.engine.world import World

_MOST_STUDENTS = 32_768
"""As many as the engine takes in one wave, so a larger chunk would be no quicker."""
_MOST_RECORDED_CELLS = 2**16
"""Students × skills, where events are kept. Each such cell brings about ten of them."""
_ITEMS_PER_CELL = 64
"""Some parts keep a byte for each student and item, so a large pool of items counts too."""


def chunks(world: World, students: range, recorded: int) -> Iterator[range]:
    """Each is of whole cohorts. Those below `recorded` are smaller, to bound their events."""
    curriculum = world.curriculum
    cells_each = max(len(curriculum.skills), len(curriculum.items) // _ITEMS_PER_CELL)
    first = students.start
    while first < students.stop:
        has_many_events = (recorded - first) * cells_each > _MOST_RECORDED_CELLS
        cells = _MOST_RECORDED_CELLS if has_many_events else MOST_CELLS
        room = min(_MOST_STUDENTS, cells // cells_each)
        # A refit pools a whole chunk's answers, so that must be one cohort.
        cohorts = 1 if world.tutor.refit else max(1, room // world.cohort)
        end = min(first + cohorts * world.cohort, students.stop)
        yield range(first, end)
        first = end
