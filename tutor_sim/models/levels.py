"""Work along the levels of ability, which are rows too short for NumPy to be quick on."""

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints, kernel
from tutor_sim.models.step import LEAST_WEIGHT

_TINY = 1e-15


@kernel
def share_knowing(score: Floats, known_at: float) -> Floats:
    """A level stands for a stretch of abilities, of which this share scores enough."""
    share, last = np.empty(score.shape), score.shape[1] - 1
    for row in range(len(score)):
        for level in range(last + 1):
            below, above = max(level - 1, 0), min(level + 1, last)
            rise = abs(score[row, above] - score[row, below]) * (0.5 if above - below == 2 else 1.0)
            # Where the levels score alike, reaching the mark exactly counts as knowing.
            steps_past = (score[row, level] - known_at + _TINY) / (rise + _TINY)
            share[row, level] = min(max(0.5 + steps_past, 0), 1)
    return share


@kernel
def expected(weights: Floats, who: Ints, by_level: Floats) -> Floats:
    """`by_level` has one column if the levels are all alike."""
    means = np.empty(len(who))
    for row, student in enumerate(who):
        total = 0.0
        for level in range(weights.shape[1]):
            total += weights[student, level] * by_level[row, min(level, by_level.shape[1] - 1)]
        means[row] = total
    return means


@kernel
def weigh(weights: Floats, who: Ints, likelihood: Floats) -> None:
    """Bayes' rule, in place."""
    totals = expected(weights, who, likelihood)
    for row, student in enumerate(who):
        for level in range(weights.shape[1]):
            share = likelihood[row, min(level, likelihood.shape[1] - 1)] / totals[row]
            weights[student, level] = weights[student, level] * share + LEAST_WEIGHT
