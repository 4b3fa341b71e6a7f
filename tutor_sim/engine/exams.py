"""Tests, which measure students and teach them nothing."""

import numpy as np

from tutor_sim._utils import draws
from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.students.population import Population


def sit(
    population: Population, name: str, items: int | None, now: Floats, is_set: Bools | None
) -> Floats:
    """Everyone's share right on a paper of some items, or else their exact expected score.

    `is_set` has the skills that each student is tested on, if not all.
    """
    who, curriculum = np.arange(len(now)), population.curriculum
    if items is None:
        return population.expected_score(who, now, is_set)
    right, papers = np.zeros(len(who)), paper(curriculum, items, is_set)
    for place, item in enumerate(np.broadcast_to(papers, (len(who), items)).T.copy()):
        right += population.assess(name, who, item, np.full_like(who, place), now)[0]
    return right / items


def paper(curriculum: Curriculum, length: int, is_set: Bools | None = None) -> Ints:
    """Items spread evenly over the skills, the same for every arm and test.

    There is one row, or with `is_set`, a row for each student.
    """
    is_set = np.ones((1, len(curriculum.skills)), np.bool_) if is_set is None else is_set
    place, counts = np.arange(length), is_set.sum(axis=1, keepdims=True)
    own = (2 * place + 1) * counts // (2 * length) + counts.cumsum(axis=0) - counts
    skill, repeat = (
        np.nonzero(is_set)[1][own].ravel(),
        np.arange(own.size) - own.ravel().searchsorted(own.ravel()),
    )
    keys, size = draws.name_keys(["paper"], 0), curriculum.pool_sizes[skill]
    index, _ = draws.shuffled(keys, "paper", np.zeros_like(skill), skill, repeat, size)
    return curriculum.pool_item(skill, index).reshape(own.shape)
