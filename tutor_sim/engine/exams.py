"""Tests, which measure students and teach them nothing."""

import numpy as np

from tutor_sim._utils import draws
from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.students.population import Population


def sit(population: Population, name: str, items: int | None, now: Floats) -> Floats:
    """Everyone's share right on a paper of some items, or else their exact expected score."""
    who = np.arange(len(now))
    if items is None:
        return population.expected_score(who, now)
    right = np.zeros(len(who))
    for place, item in enumerate(paper(population.curriculum, items)):
        right += population.assess(
            name, who, np.full_like(who, item), np.full_like(who, place), now
        )[0]
    return right / items


def paper(curriculum: Curriculum, length: int) -> Ints:
    """Items spread evenly over the skills: the same paper for every student, arm and test."""
    place = np.arange(length)
    skill = (2 * place + 1) * len(curriculum.skills) // (2 * length)
    repeat = place - np.searchsorted(skill, skill)
    keys, size = draws.name_keys(["paper"], 0), curriculum.pool_sizes[skill]
    index, _ = draws.shuffled(keys, "paper", np.zeros_like(place), skill, repeat, size)
    return curriculum.pool_item(skill, index)
