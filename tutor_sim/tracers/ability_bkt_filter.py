"""The arithmetic of ability-BKT: one BKT filter for each of a few levels of ability.

`doubt` is the chance that a student lacks a skill, were their ability at a given level, and
`weights` the chance that it is at that level.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.curriculum import Curriculum

LEVELS = 8
_EVEN = np.linspace(-2.8, 2.8, LEVELS)
LEVEL_SHARES = special.softmax(-(_EVEN**2) / 2)
ABILITIES = _EVEN / np.sqrt(np.sum(LEVEL_SHARES * _EVEN**2))
"""Standard normal ability, on an even grid."""

# A chance that reached 0 could never rise again, whatever the student went on to do.
_LEAST_DOUBT, _LEAST_WEIGHT, _SUREST = 1e-12, 1e-100, 1 - 1e-9


class Tables(NamedTuple):
    """Parameters as the kernels want them, with the level as their last axis."""

    skill_table: Ints
    right: Floats
    """Per item: the chance of a right answer without its skills, and with them."""
    learn: Floats
    prior: Floats

    @classmethod
    def of(
        cls, curriculum: Curriculum, logits: Floats, loadings: Floats, difficulty: Floats
    ) -> Self:
        """`logits` has rows for prior, learn, guess and slip, and a column for each skill."""
        shifts = np.outer(loadings, ABILITIES)
        prior, learn = special.expit(logits[:2, :, None] + shifts[:2, None]).clip(1e-6, _SUREST)
        right = curriculum.item_means(logits[2]), curriculum.item_means(-logits[3])
        odds = np.exp(np.column_stack(right) - difficulty[:, None])
        return cls(curriculum.skill_table, _chances(odds, np.exp(shifts[2])), learn, prior)


@kernel
def _chances(item_odds: Floats, level_odds: Floats) -> Floats:
    right = np.empty((len(item_odds), 2, LEVELS))
    for item in range(len(item_odds)):
        for known in range(2):
            for level in range(LEVELS):
                odds = item_odds[item, known] * level_odds[level]
                right[item, known, level] = min(odds / (1 + odds), _SUREST)
    return right


@kernel
def p_correct(
    doubt: Array, weights: Floats, skill_table: Ints, right: Floats, who: Ints, item: Ints
) -> Floats:
    chances = np.empty(len(who))
    for row in range(len(who)):
        student, asked, total = who[row], item[row], 0.0
        for level in range(LEVELS):
            ready = 1.0
            for slot in range(skill_table.shape[1]):
                if skill_table[asked, slot] < 0:
                    break
                ready *= 1.0 - doubt[student, skill_table[asked, slot], level]
            without, within = right[asked, 0, level], right[asked, 1, level]
            total += weights[student, level] * (without + ready * (within - without))
        chances[row] = total
    return chances


@kernel
def beliefs(doubt: Array, weights: Floats, who: Ints, skill: Ints) -> Floats:
    known = np.empty(len(who))
    for row in range(len(who)):
        total = 0.0
        for level in range(LEVELS):
            total += weights[who[row], level] * doubt[who[row], skill[row], level]
        known[row] = max(1 - total, 0.0)
    return known


@kernel
def observe(
    doubt: Array,
    weights: Floats,
    skill_table: Ints,
    right: Floats,
    learn: Floats,
    who: Ints,
    item: Array,
    correct: Bools,
    tape: Floats,
) -> float:
    """Take in answers in order, and return their log-likelihood.

    If `tape` has any room, the doubts that the answers met are written to it, skill by skill.
    """
    ready, kept = np.empty(LEVELS), np.empty(LEVELS)
    log_likelihood, likelihood, written = 0.0, 1.0, 0
    for row in range(len(item)):
        student, asked, wrong = who[row], item[row], 1.0 - correct[row]
        for level in range(LEVELS):
            ready[level] = 1.0
        for slot in range(skill_table.shape[1]):
            skill = skill_table[asked, slot]
            if skill >= 0:
                for level in range(LEVELS):
                    ready[level] *= 1.0 - doubt[student, skill, level]
                if len(tape):
                    for level in range(LEVELS):
                        tape[written, level] = doubt[student, skill, level]
                    written += 1
        total = 0.0
        for level in range(LEVELS):
            without = abs(wrong - right[asked, 0, level])
            chance = without + ready[level] * (abs(wrong - right[asked, 1, level]) - without)
            kept[level] = without / chance
            weights[student, level] *= chance
            total += weights[student, level]
        for level in range(LEVELS):
            weights[student, level] = weights[student, level] * (1 / total) + _LEAST_WEIGHT
        for slot in range(skill_table.shape[1]):
            skill = skill_table[asked, slot]
            if skill >= 0:
                for level in range(LEVELS):
                    left = doubt[student, skill, level] * kept[level] * (1 - learn[skill, level])
                    doubt[student, skill, level] = left + _LEAST_DOUBT
        likelihood *= total
        if likelihood < 1e-100:
            log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return float(log_likelihood + np.log(likelihood))


@kernel
def log_likelihood(
    skill_table: Ints,
    right: Floats,
    learn: Floats,
    prior: Floats,
    starts: Ints,
    item: Array,
    correct: Bools,
    tags: Ints,
) -> tuple[float, Floats, Floats, float]:
    """The value, and its gradient from a backward pass over each student's tape.

    By item: in the two logits of `right`, with the information in their sum as a third column.
    By skill and level: in the logits of `prior` and `learn`. Last, in the loading of `right`.
    `tags` counts each student's skills over all their answers.
    """
    by_item, by_skill = np.zeros((len(right), 3)), np.zeros((2, len(prior), LEVELS))
    doubt, weights = np.empty((1, len(prior), LEVELS)), np.empty((1, LEVELS))
    tape, alone = np.empty((tags.max(), LEVELS)), np.zeros(tags.max(), np.int64)
    pull = np.zeros(prior.shape)  # The derivative by each skill's doubt, at the present row.
    ready, onward = np.empty(LEVELS), np.empty(LEVELS)
    kept, by_ready = np.empty(LEVELS), np.empty(LEVELS)
    total, by_loading = 0.0, 0.0
    for student in range(len(tags)):
        first, last, read = starts[student], starts[student + 1], tags[student]
        for level in range(LEVELS):
            weights[0, level] = LEVEL_SHARES[level]
        for skill in range(len(prior)):
            for level in range(LEVELS):
                doubt[0, skill, level], pull[skill, level] = 1 - prior[skill, level], 0.0
        total += observe(
            doubt,
            weights,
            skill_table,
            right,
            learn,
            alone,
            item[first:last],
            correct[first:last],
            tape,
        )
        for row in range(last - 1, first - 1, -1):
            asked, wrong, count = item[row], 1.0 - correct[row], 0
            while count < skill_table.shape[1] and skill_table[asked, count] >= 0:
                count += 1
            read -= count
            for level in range(LEVELS):
                ready[level], onward[level] = 1.0, 0.0
            for slot in range(count):
                skill = skill_table[asked, slot]
                for level in range(LEVELS):
                    met = tape[read + slot, level]
                    ready[level] *= 1 - met
                    onward[level] += pull[skill, level] * met * (1 - learn[skill, level])
            by_low, by_high, tilt, sign = 0.0, 0.0, 0.0, 1 - 2 * wrong
            for level in range(LEVELS):
                without = abs(wrong - right[asked, 0, level])
                within = abs(wrong - right[asked, 1, level])
                inverse = 1 / (without + ready[level] * (within - without))
                kept[level] = without * inverse
                by_chance = (weights[0, level] - onward[level] * kept[level]) * inverse
                by_ready[level] = by_chance * (within - without) * ready[level]
                by_without = by_chance * (1 - ready[level]) + onward[level] * inverse
                low = by_without * without * (1 - without)
                high = by_chance * ready[level] * within * (1 - within)
                by_low, by_high = by_low + low, by_high + high
                tilt += (low + high) * ABILITIES[level]
            by_loading += sign * tilt
            by_item[asked, 0] += sign * by_low
            by_item[asked, 1] += sign * by_high
            by_item[asked, 2] += (by_low + by_high) ** 2
            for slot in range(count):
                skill = skill_table[asked, slot]
                for level in range(LEVELS):
                    met = tape[read + slot, level]
                    passed = pull[skill, level] * kept[level] * (1 - learn[skill, level])
                    by_skill[1, skill, level] -= passed * met * learn[skill, level]
                    pull[skill, level] = passed - by_ready[level] / (1 - met)
        for skill in range(len(prior)):
            for level in range(LEVELS):
                slope = prior[skill, level] * (1 - prior[skill, level])
                by_skill[0, skill, level] -= pull[skill, level] * slope
    return total, by_item, by_skill, by_loading
