"""Picking one column from each row of a table."""

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.curriculum import NO_SKILL

MOST_USES = 255
"""A student's uses of each item are counted in a byte, and stop here."""


@kernel
def columns_of(allowed: Bools) -> tuple[Ints, Ints]:
    """`np.nonzero` of a table, several times as fast."""
    rows, columns = np.empty(allowed.size + 1, np.int64), np.empty(allowed.size + 1, np.int64)
    count = 0
    for row in range(allowed.shape[0]):
        for column in range(allowed.shape[1]):
            rows[count], columns[count] = row, column
            count += allowed[row, column]
    return rows[:count], columns[:count]


@kernel
def padded_columns(allowed: Bools) -> Ints:
    """Each row's allowed columns, with its last repeated to make them all as long."""
    columns, widest = np.zeros(allowed.shape, np.int64), 1
    for row in range(len(allowed)):
        count = 0
        for column in range(allowed.shape[1]):
            if allowed[row, column]:
                columns[row, count] = column
                count += 1
        columns[row, count:] = columns[row, count - 1]
        widest = max(widest, count)
    return columns[:, :widest]


@kernel
def lowest(scores: Floats, allowed: Bools) -> Ints:
    """Each row's allowed column with the lowest score, the first if tied, or NO_SKILL."""
    chosen = np.empty(len(scores), np.int64)
    for row in range(len(scores)):
        best, least = NO_SKILL, np.inf
        for column in range(scores.shape[1]):
            if allowed[row, column] & (scores[row, column] < least):
                best, least = column, scores[row, column]
        chosen[row] = best
    return chosen


@kernel
def weighted(weights: Array, luck: Floats) -> tuple[Ints, Floats]:
    """A column drawn from each row by weight, or NO_SKILL, and the chance that it had."""
    chosen, probability = np.full(len(luck), NO_SKILL), np.ones(len(luck))
    for row in range(len(luck)):
        total = reached = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        for column in range(weights.shape[1]):
            reached += weights[row, column]
            if reached > luck[row] * total:
                chosen[row], probability[row] = column, weights[row, column] / total
                break
    return chosen, probability
