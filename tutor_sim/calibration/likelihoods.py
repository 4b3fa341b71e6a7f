"""For each family of students, the likelihood of each sequence at each level of ability.

`tables` holds traits × skills × levels. `kept` is the share of what had been learnt that is left
by the time of each answer, and `ease` multiplies the odds of each being right. `first_worth`
multiplies what a sequence's first answer teaches. Each kernel gives sequences × levels, and for
each sequence the logarithm of a factor that its row was divided by.

The loops over levels take no slices and call no library, so that they are vectorised.
"""

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel

_LEAST, _FAINTEST = 1e-12, 1e-100
_UNSCALED_ANSWERS = 12
"""So few cannot take a likelihood from _FAINTEST to nothing."""


@kernel
def retentions(
    starts: Ints, gap: Floats, power_law: bool, half_life_days: float, spacing: float
) -> Floats:
    kept = np.empty(len(gap))
    for sequence in range(len(starts) - 1):
        half_life = half_life_days
        for row in range(starts[sequence], starts[sequence + 1]):
            elapsed = gap[row] / half_life
            kept[row] = 1 / (1 + elapsed) if power_law else np.exp2(-elapsed)
            half_life *= 1 + spacing * (1 - kept[row])
    return kept


@kernel
def _is_due(answered: int) -> bool:
    return answered % _UNSCALED_ANSWERS == 0


@kernel
def _rescale(chances: Floats) -> float:
    greatest = chances.max()
    for row in range(chances.shape[0]):
        for level in range(chances.shape[1]):
            chances[row, level] = chances[row, level] * (1 / greatest) + _FAINTEST
    return float(np.log(greatest))


@kernel
def _exp(x: float) -> float:
    """Within a part in a million from 0 to 40. The library's is called one number at a time."""
    y = min(x, 40.0) / 1024
    power = 1 + y * (1 + y / 2 * (1 + y * (1 / 3) * (1 + y / 4)))
    for _ in range(10):
        power *= power
    return power


@kernel
def all_or_none(
    tables: Floats,
    starts: Ints,
    skill: Ints,
    correct: Bools,
    ease: Floats,
    kept: Floats,
    first_worth: float,
) -> tuple[Floats, Floats]:
    """The traits are prior, learn, and the odds of a right answer without the skill and with it."""
    levels = tables.shape[2]
    chances, scales = np.empty((len(skill), levels)), np.zeros(len(skill))
    paths = np.empty((3, levels))
    lasting, learnt, unknown = paths[0], paths[1], paths[2]
    for sequence in range(len(skill)):
        own, first = np.uint64(skill[sequence]), starts[sequence]
        for level in range(levels):
            prior = tables[0, own, level]
            lasting[level], learnt[level], unknown[level] = prior, 0.0, 1 - prior
        for row in range(first, starts[sequence + 1]):
            right, item_ease, left = correct[row], ease[row], kept[row]
            dose = first_worth if row == first else 1.0
            for level in range(levels):
                low, high = tables[2, own, level] * item_ease, tables[3, own, level] * item_ease
                share = 1 / ((1 + low) * (1 + high))
                if_unknown = (low if right else 1.0) * (1 + high) * share
                if_known = (high if right else 1.0) * (1 + low) * share
                lacks = (unknown[level] + learnt[level] * (1 - left)) * if_unknown
                learns = lacks * min(dose * tables[1, own, level], 1.0)
                lasting[level] *= if_known
                learnt[level] = learnt[level] * left * if_known + learns
                unknown[level] = lacks - learns
            if _is_due(row + 1 - first):
                scales[sequence] += _rescale(paths)
        for level in range(levels):
            chances[sequence, level] = lasting[level] + learnt[level] + unknown[level]
    return chances, scales


@kernel
def steady(
    tables: Floats,
    starts: Ints,
    skill: Ints,
    correct: Bools,
    ease: Floats,
    kept: Floats,
    first_worth: float,
) -> tuple[Floats, Floats]:
    """The traits are the odds at the start, and the logits gained from an attempt."""
    levels = tables.shape[2]
    chances, scales = np.ones((len(skill), levels)), np.zeros(len(skill))
    for sequence in range(len(skill)):
        own, first, attempts = np.uint64(skill[sequence]), starts[sequence], 0.0
        for row in range(first, starts[sequence + 1]):
            right, item_ease, attempts = correct[row], ease[row], attempts * kept[row]
            for level in range(levels):
                odds = tables[0, own, level] * _exp(tables[1, own, level] * attempts) * item_ease
                chances[sequence, level] *= (odds if right else 1.0) / (1 + odds) + _LEAST
            attempts += first_worth if row == first else 1.0
            if _is_due(row + 1 - first):
                scales[sequence] += _rescale(chances[sequence : sequence + 1])
    return chances, scales


@kernel
def diminishing(
    tables: Floats,
    starts: Ints,
    skill: Ints,
    correct: Bools,
    ease: Floats,
    kept: Floats,
    first_worth: float,
) -> tuple[Floats, Floats]:
    """The traits are prior, learn and slip. Items do not differ."""
    levels = tables.shape[2]
    chances, scales = np.ones((len(skill), levels)), np.zeros(len(skill))
    learnt = np.empty(levels)
    for sequence in range(len(skill)):
        own, first = np.uint64(skill[sequence]), starts[sequence]
        for row in range(first, starts[sequence + 1]):
            right, left, dose = correct[row], kept[row], first_worth if row == first else 1.0
            for level in range(levels):
                prior, still = tables[0, own, level], learnt[level] * left if row > first else 0.0
                p_correct = (1 - tables[2, own, level]) * (prior + (1 - prior) * still)
                chances[sequence, level] *= (p_correct if right else 1 - p_correct) + _LEAST
                learnt[level] = still + min(dose * tables[1, own, level], 1.0) * (1 - still)
            if _is_due(row + 1 - first):
                scales[sequence] += _rescale(chances[sequence : sequence + 1])
    return chances, scales
