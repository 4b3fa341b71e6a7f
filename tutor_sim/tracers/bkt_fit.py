"""Fitting BKT by expectation-maximisation."""

import numpy as np

from tutor_sim.core.arrays import Bools, Floats, Ints, kernel
from tutor_sim.core.curriculum import NO_SKILL
from tutor_sim.core.log import ResponseLog

PARAMETERS = ("prior", "learn", "guess", "slip")
_LOWEST = 1e-4
# Guess and slip stay under a half, or "known" and "unknown" could trade places.
_HIGHEST = np.array([1, 1, 0.5, 0.5]) - _LOWEST


def fit_bkt(log: ResponseLog, given: Floats, restarts: int) -> tuple[Floats, Floats]:
    """A row of PARAMETERS per skill, and one for unseen skills. NaN in `given` means "fit it"."""
    tags = log.curriculum.skill_table[log.item]
    rows, slot = np.nonzero(tags != NO_SKILL)
    order = np.argsort(tags[rows, slot], kind="stable")
    rows, skill = rows[order], tags[rows, slot][order]
    bounds = np.searchsorted(skill, np.arange(len(given) + 1))
    starts = np.random.default_rng(0).uniform(0.05, 0.9, (restarts, 4)) * _HIGHEST
    table = np.empty_like(given)
    for index, fixed in enumerate(given):
        own = rows[bounds[index] : bounds[index + 1]]
        firsts = np.flatnonzero(np.diff(log.student[own], prepend=-1, append=-2))
        fits = [_climb(log.correct[own], firsts, start.copy(), fixed) for start in starts]
        table[index] = max(fits, key=lambda fit: fit[0])[1]
    sizes = np.diff(bounds)
    pooled = np.average(table, axis=0, weights=sizes)
    return np.where((sizes == 0)[:, None] & np.isnan(given), pooled, table), pooled


@kernel
def _climb(correct: Bools, firsts: Ints, values: Floats, fixed: Floats) -> tuple[float, Floats]:
    filtered = np.empty(len(correct))
    values = np.where(np.isnan(fixed), values, fixed)
    previous = -np.inf
    for _ in range(200):
        prior, learn, guess, slip = values
        events, chances, log_likelihood = np.zeros(4), np.full(4, 1e-12), 0.0
        for sequence in range(len(firsts) - 1):
            first, last, known = firsts[sequence], firsts[sequence + 1] - 1, prior
            for row in range(first, last + 1):
                if_known = known * (1 - slip if correct[row] else slip)
                either_way = if_known + (1 - known) * (guess if correct[row] else 1 - guess)
                log_likelihood += np.log(either_way)
                filtered[row] = min(if_known / either_way, 1 - 1e-12)
                known = filtered[row] + (1 - filtered[row]) * learn
            smoothed = filtered[last]
            for row in range(last, first - 1, -1):
                if row < last:
                    later = smoothed
                    smoothed *= filtered[row] / (filtered[row] + (1 - filtered[row]) * learn)
                    events[1] += later - smoothed
                    chances[1] += 1 - smoothed
                events[2] += (1 - smoothed) * correct[row]
                chances[2] += 1 - smoothed
                events[3] += smoothed * (1 - correct[row])
                chances[3] += smoothed
            events[0] += smoothed
            chances[0] += 1
        if log_likelihood - previous < 1e-3:
            break
        previous = log_likelihood
        estimates = np.minimum(np.maximum(events / chances, _LOWEST), _HIGHEST)
        values = np.where(np.isnan(fixed), estimates, fixed)
    return previous, values
