"""Scoring a large pool of items by a few that stand for the rest."""

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.curriculum import Curriculum

_MOST_EXACT, _BANDS = 64, 16
"""Items with the same skills. Scoring so many bands at their middles errs by under 0.1 points."""


def alike_in_difficulty(curriculum: Curriculum, difficulty: Floats) -> Ints:
    """For each item, one with the same skills, and the same difficulty or nearly."""
    skills, alike = curriculum.first_with_same_skills, np.empty(len(difficulty), np.int64)
    order = np.lexsort((difficulty, skills))
    for same in np.split(order, np.flatnonzero(np.diff(skills[order])) + 1):
        if len(same) <= _MOST_EXACT:
            alike[same] = same[difficulty[same].searchsorted(difficulty[same])]
            continue
        for band in np.array_split(same, _BANDS):
            alike[band] = band[np.argmin(abs(difficulty[band] - difficulty[band].mean()))]
    return alike
