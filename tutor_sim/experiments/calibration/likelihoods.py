"""For each family of students, the log-likelihood of each sequence at each level of ability.

`tables` holds traits × skills × levels. `kept` is the share of what had been learnt that is left
by the time of each answer, and `ease` multiplies the odds of each being right.
"""

import numpy as np

from tutor_sim.core.arrays import Bools, Floats, Ints, kernel

_STEPS_PER_LOG = 16
"""A product of this many chances cannot underflow."""
_LEAST = 1e-12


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
def _bank(totals: Floats, chance: Floats, row: int, end: int) -> None:
    if row == end - 1 or (end - row) % _STEPS_PER_LOG == 0:
        for level in range(len(chance)):
            totals[level] += np.log(chance[level])
            chance[level] = 1


@kernel
def all_or_none(
    tables: Floats, starts: Ints, skill: Ints, correct: Bools, ease: Floats, kept: Floats
) -> Floats:
    """The traits are prior, learn, and the odds of a right answer without the skill and with it."""
    levels = tables.shape[2]
    totals, chance = np.zeros((len(skill), levels)), np.ones(levels)
    lasting, learnt = np.empty(levels), np.empty(levels)
    for sequence, own in enumerate(skill):
        learn, without, within = tables[1, own], tables[2, own], tables[3, own]
        for level in range(levels):
            lasting[level], learnt[level] = tables[0, own, level], 0.0
        for row in range(starts[sequence], starts[sequence + 1]):
            right, item_ease, left = correct[row], ease[row], kept[row]
            for level in range(levels):
                low, high = without[level] * item_ease, within[level] * item_ease
                # Both are over the denominator (1 + low)(1 + high).
                if_unknown = (low if right else 1.0) * (1 + high)
                if_known = (high if right else 1.0) * (1 + low)
                still = learnt[level] * left
                unknown = max(1 - lasting[level] - still, _LEAST) * if_unknown
                either = (lasting[level] + still) * if_known + unknown
                chance[level] *= either / ((1 + low) * (1 + high))
                learnt[level] = (still * if_known + unknown * learn[level]) / either
                lasting[level] *= if_known / either
            _bank(totals[sequence], chance, row, starts[sequence + 1])
    return totals


@kernel
def steady(
    tables: Floats, starts: Ints, skill: Ints, correct: Bools, ease: Floats, kept: Floats
) -> Floats:
    """The traits are the logit at the start, and the logits gained from an attempt."""
    levels = tables.shape[2]
    totals, chance = np.zeros((len(skill), levels)), np.ones(levels)
    odds, factors = np.empty(levels), np.exp(np.minimum(tables, 300.0))
    for sequence, own in enumerate(skill):
        start, growth, attempts = factors[0, own], factors[1, own], 0.0
        for level in range(levels):
            odds[level] = start[level]
        for row in range(starts[sequence], starts[sequence + 1]):
            right, item_ease = correct[row], ease[row]
            if kept[row] < 1:  # Otherwise one multiplication keeps the odds up to date.
                attempts *= kept[row]
                for level in range(levels):
                    odds[level] = start[level] * np.exp(tables[1, own, level] * attempts)
            for level in range(levels):
                now = min(odds[level], 1 / _LEAST) * item_ease
                chance[level] *= (now if right else 1.0) / (1 + now) + _LEAST
                odds[level] *= growth[level]
            attempts += 1
            _bank(totals[sequence], chance, row, starts[sequence + 1])
    return totals


@kernel
def diminishing(
    tables: Floats, starts: Ints, skill: Ints, correct: Bools, ease: Floats, kept: Floats
) -> Floats:
    """The traits are prior, learn and slip. Items do not differ."""
    levels = tables.shape[2]
    totals, chance, learnt = np.zeros((len(skill), levels)), np.ones(levels), np.empty(levels)
    for sequence, own in enumerate(skill):
        prior, learn, slip = tables[0, own], tables[1, own], tables[2, own]
        learnt.fill(0)
        for row in range(starts[sequence], starts[sequence + 1]):
            right, left = correct[row], kept[row]
            for level in range(levels):
                still = learnt[level] * left
                p_correct = (1 - slip[level]) * (prior[level] + (1 - prior[level]) * still)
                chance[level] *= (p_correct if right else 1 - p_correct) + _LEAST
                learnt[level] = still + learn[level] * (1 - still)
            _bank(totals[sequence], chance, row, starts[sequence + 1])
    return totals
