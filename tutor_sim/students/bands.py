"""Scoring a large pool of items by a few that stand for the rest."""

from typing import NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.curriculum import Curriculum

_MOST_EXACT, _BANDS = 64, 16
"""Items with the same skills. Scoring so many bands at their middles errs by under 0.1 points."""


class Scored(NamedTuple):
    """For each skill in turn, the items that stand for its pool."""

    starts: Ints
    """For each skill, and then the end."""
    item: Ints
    share: Floats
    """Of the pool."""

    @classmethod
    def of(cls, curriculum: Curriculum, alike: Ints) -> Self:
        sizes, skills = curriculum.pool_sizes, np.arange(len(curriculum.skills) + 1)
        pairs = skills[:-1].repeat(sizes) * len(alike) + alike[curriculum.pool_items]
        pairs, counts = np.unique(pairs, return_counts=True)
        skill, item = np.divmod(pairs, len(alike))
        return cls(skill.searchsorted(skills), item, counts / sizes[skill])


def alike_in_difficulty(curriculum: Curriculum, difficulty: Floats) -> Ints:
    """For each item, one with the same skills, and the same difficulty or nearly."""
    order = np.lexsort((difficulty, curriculum.first_with_same_skills))
    skills, difficulty = curriculum.first_with_same_skills[order], difficulty[order]
    first, count = skills.searchsorted(skills), np.bincount(skills)[skills]
    banded = (np.arange(len(order)) - first) * _BANDS // count
    key = np.where(count > _MOST_EXACT, banded, difficulty)
    is_new = (np.diff(skills, prepend=-1) != 0) | (np.diff(key, prepend=np.nan) != 0)
    band = is_new.cumsum() - 1
    off_centre = abs(difficulty - (np.bincount(band, difficulty) / np.bincount(band))[band])
    middles = np.flatnonzero(
        off_centre == np.minimum.reduceat(off_centre, is_new.nonzero()[0])[band]
    )
    alike = np.empty_like(order)
    alike[order] = order[middles[band[middles].searchsorted(band)]]
    return alike
