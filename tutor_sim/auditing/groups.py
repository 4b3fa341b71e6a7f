"""Sums over groups of answers. A group is a code from 0, of which each answer has one."""

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints


def pair_codes(first: Array, second: Array) -> Ints:
    """A group for each distinct pair."""
    pairs = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    return np.unique(pairs, return_inverse=True)[1]


def totals(group: Array, values: Array) -> Floats:
    return np.asarray(np.bincount(group, values), np.float64)


def centred(values: Array, group: Array, weight: Floats) -> Floats:
    """Less the weighted mean of their group."""
    return np.asarray(values - (totals(group, weight * values) / totals(group, weight))[group])
