"""Expectation-maximisation for a two-state hidden Markov model.

An answer is a 2 × 2 matrix: from each state, the chance of giving that answer and then moving to
each state. A sequence's likelihood is the product of its matrices. Multiplying them in pairs, and
pairs of pairs, lets all students share the products that they have in common, so that most rows
of a log cost nothing. The expected counts are that product's derivative, taken in reverse.

The objective is the log-likelihood plus, for each free probability v, a beta prior:

    weight × [centre × log v + (1 − centre) × log (1 − v)].

So a step of EM sets  v = (expected events + weight × centre) / (expected trials + weight).
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, helper, kernel

MARGIN = 1e-4
"""How far a fitted probability stays from 0, from 1, and from where the states trade places."""

_ANSWER, _OPENING = -1, -2
_BLOCK_ROWS = 2**17  # Products are shared within a block, whose matrices then stay in the cache.
_UNSCALED_ANSWERS = 16  # A product of no more than these cannot underflow.
_TINY = 1e-150  # Keeps entries above 0, and the product of any two from underflowing.
_TOLERANCE = 1e-3  # In nats. A cycle that gains less is the last.
_SAME_PEAK = 0.01  # A restart that comes this near the best values so far is given up.
_MOST_CYCLES = 200  # Of three steps each. It only ends a crawl along a flat ridge.
_STRIDE_GROWTH = 4.0  # The longest stride grows by this after a good leap, and shrinks after a bad.
_EDGE_APPROACH = 10  # EM is slow to leave 0 or 1, so a leap comes at most this many times closer.


class Products(NamedTuple):
    """The distinct products that make up some sequences, each after its two factors."""

    nodes: Array
    """Rows of (left factor, right factor, uses), with factors counted from the block's start.
    A leaf is (_ANSWER, symbol, 0) or (_OPENING, the index of its prior, 0). `uses` is 0 for a
    product too short to need scaling."""
    blocks: Ints
    """Block `b` is `nodes[blocks[b]:blocks[b + 1]]`."""

    @classmethod
    def of(cls, symbols: Array, starts: Ints, priors: Ints) -> Self:
        """A symbol is twice its row of `Constraints.slots`, plus one if the answer is right."""
        symbols, parts = symbols.astype(np.int32), []
        cuts = np.searchsorted(starts, range(0, starts[-1], _BLOCK_ROWS)).tolist()
        for first, last in pairwise(sorted({*cuts, len(priors)})):
            most = 2 * int(starts[last] - starts[first]) + last - first
            nodes, table = np.empty((most, 3), np.int32), np.zeros(2 << most.bit_length(), np.int32)
            count = _share(symbols, starts[first : last + 1], priors[first:last], nodes, table)
            parts.append(nodes[:count].copy())
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        sizes = np.concatenate([[0], *(np.diff(part.blocks) for part in parts)])
        return cls(np.concatenate([part.nodes for part in parts]), sizes.cumsum())


class Constraints(NamedTuple):
    """What is known of a vector of probabilities before the answers are seen."""

    slots: Ints
    """For each sort of item, where its learn, guess, slip and forget are in the vector."""
    low: Floats
    high: Floats
    """Equal to `low` for a fixed value."""
    centre: Floats
    weight: float
    """Each value is fitted as if it had this many more trials, which came out at `centre`."""


def best_fit(products: Products, constraints: Constraints, origins: Floats) -> Floats:
    """The most probable values that are reached from any row of `origins`."""
    matrices = np.empty((np.diff(products.blocks).max(), 9))
    best, best_score = np.full(origins.shape[1], np.inf), -np.inf
    for values in origins.copy():
        score = _climb(products, constraints, matrices, values, best)
        if score > best_score + _TOLERANCE:
            best, best_score = values, score
    return best


@kernel
def _share(symbols: Array, starts: Ints, priors: Ints, nodes: Array, table: Array) -> int:
    """Fill `nodes`, and give their number. Overwrites `symbols`. `table` is a hash table."""
    count = 0

    def node(left: int, right: int, uses: int) -> int:
        nonlocal count
        place, found = (left * 0x9E3779B1 + right) * 0x2545F4914F6CDD1D >> 32, 0
        while True:
            place = (place + 1) & (len(table) - 1)
            found = table[place] - 1
            if found < 0 or (nodes[found, 0] == left and nodes[found, 1] == right):
                break
        if found < 0:
            found, table[place] = count, count + 1
            nodes[found, 0], nodes[found, 1], nodes[found, 2] = left, right, 0
            count += 1
        nodes[found, 2] += uses
        return found

    for sequence in range(len(priors)):
        first, end, span = starts[sequence], starts[sequence + 1], 1
        for at in range(first, end):
            symbols[at] = node(_ANSWER, symbols[at], 0)
        while span < end - first:
            for at in range(first, end - span, 2 * span):
                symbols[at] = node(symbols[at], symbols[at + span], span >= _UNSCALED_ANSWERS)
            span *= 2
        node(node(_OPENING, priors[sequence], 0), symbols[first], 1)
    return count


@helper
def _expect(
    nodes: Array, slots: Ints, values: Floats, matrices: Floats, events: Floats, trials: Floats
) -> float:
    """One block's log-likelihood. Adds its expected counts to `events` and `trials`.

    A row of `matrices` holds a node's matrix, the log-likelihood's gradient in each of its entries,
    and its scale. Entries run unknown → unknown, unknown → known, known → unknown, known → known.
    """
    m, log_likelihood = matrices, 0.0
    for n in range(len(nodes)):
        # Unsigned, so that Numba need not allow for indices that count from the end.
        a, b, uses = np.uint32(nodes[n, 0]), np.uint32(nodes[n, 1]), nodes[n, 2]
        scale, gradient = 1.0, 0.0
        if nodes[n, 0] >= 0:
            uu = m[a, 0] * m[b, 0] + m[a, 1] * m[b, 2] + _TINY
            uk = m[a, 0] * m[b, 1] + m[a, 1] * m[b, 3] + _TINY
            ku = m[a, 2] * m[b, 0] + m[a, 3] * m[b, 2] + _TINY
            kk = m[a, 2] * m[b, 1] + m[a, 3] * m[b, 3] + _TINY
            if uses:
                scale = 1 / (uu + uk + ku + kk)
                log_likelihood -= uses * np.log(scale)
                gradient = uses * (nodes[a, 0] == _OPENING)
        elif nodes[n, 0] == _ANSWER:
            sort, right = b >> 1, b & 1
            learn, forget = values[slots[sort, 0]], values[slots[sort, 3]]
            if_unknown = abs(1 - right - values[slots[sort, 1]])
            if_known = abs(right - values[slots[sort, 2]])
            uu, uk = if_unknown * (1 - learn), if_unknown * learn
            ku, kk = if_known * forget, if_known * (1 - forget)
        else:
            uu, uk, ku, kk = 1 - values[b], values[b], 0.0, 0.0
        m[n, 0], m[n, 1], m[n, 2], m[n, 3] = uu * scale, uk * scale, ku * scale, kk * scale
        m[n, 4], m[n, 5], m[n, 6], m[n, 7], m[n, 8] = gradient, gradient, gradient, gradient, scale

    for n in range(len(nodes) - 1, -1, -1):
        a, b, scale = np.uint32(nodes[n, 0]), np.uint32(nodes[n, 1]), m[n, 8]
        uu, uk, ku, kk = m[n, 4] * scale, m[n, 5] * scale, m[n, 6] * scale, m[n, 7] * scale
        if nodes[n, 0] >= 0:
            a0, a1, a2, a3 = m[a, 0], m[a, 1], m[a, 2], m[a, 3]
            b0, b1, b2, b3 = m[b, 0], m[b, 1], m[b, 2], m[b, 3]
            m[a, 4] += uu * b0 + uk * b1
            m[a, 5] += uu * b2 + uk * b3
            m[a, 6] += ku * b0 + kk * b1
            m[a, 7] += ku * b2 + kk * b3
            m[b, 4] += a0 * uu + a2 * ku
            m[b, 5] += a0 * uk + a2 * kk
            m[b, 6] += a1 * uu + a3 * ku
            m[b, 7] += a1 * uk + a3 * kk
            continue
        learnt, forgot = uk * m[n, 1], ku * m[n, 2]
        unknown, known = uu * m[n, 0] + learnt, kk * m[n, 3] + forgot
        if nodes[n, 0] == _ANSWER:
            sort, right = b >> 1, b & 1
            for slot, count in enumerate((learnt, unknown * right, known * (1 - right), forgot)):
                events[slots[sort, slot]] += count
                trials[slots[sort, slot]] += unknown if slot < 2 else known
        else:
            events[b] += learnt
            trials[b] += unknown
    return log_likelihood


@helper
def _confine(values: Floats, constraints: Constraints) -> None:
    """Keep to the bounds, and keep guess + slip and learn + forget under 1.

    Past either sum, a wrong answer would give more belief than a right one.
    """
    slots, low, high = constraints.slots, constraints.low, constraints.high
    for i in range(len(values)):
        values[i] = min(max(values[i], low[i]), high[i])
    for sort in range(len(slots)):
        for slot in range(2):
            one, other = slots[sort, slot], slots[sort, 3 - slot]
            excess = values[one] + values[other] - (1 - MARGIN)
            room = values[one] - low[one] + values[other] - low[other]
            if excess > 0 and room > 0:
                values[one] -= (values[one] - low[one]) * min(excess / room, 1.0)
                values[other] -= (values[other] - low[other]) * min(excess / room, 1.0)


@helper
def _step(
    products: Products, constraints: Constraints, matrices: Floats, values: Floats, improved: Floats
) -> float:
    """One step of EM, into `improved`. Gives the score of `values`: their log-posterior."""
    nodes, blocks = products
    slots, low, high, centre, weight = constraints
    score, events, trials = 0.0, np.empty(len(values)), np.empty(len(values))
    for i in range(len(values)):
        events[i], trials[i] = weight * centre[i], weight
        if weight and low[i] < high[i]:
            score += events[i] * np.log(values[i]) + (weight - events[i]) * np.log(1 - values[i])
    for block in range(len(blocks) - 1):
        own = nodes[blocks[block] : blocks[block + 1]]
        score += _expect(own, slots, values, matrices, events, trials)
    for i in range(len(values)):
        improved[i] = events[i] / trials[i] if trials[i] > 0 else values[i]
    _confine(improved, constraints)
    return score


@helper
def _extrapolate(
    values: Floats, once: Floats, twice: Floats, leap: Floats, longest: float
) -> float:
    """Set `leap` further along the curve through three points, and give the stride taken.

    With the differences  first = once − values  and  second = twice − 2 × once + values,

        leap = values + 2 × stride × first + stride² × second,   stride = |first| / |second|.

    A stride of 1 gives `twice`. The norms weigh each probability v by 1 / (v (1 − v)).
    """
    first_norm, second_norm = 0.0, _TINY
    for i in range(len(values)):
        variance = once[i] * (1 - once[i]) + _TINY
        first_norm += (once[i] - values[i]) ** 2 / variance
        second_norm += (twice[i] - 2 * once[i] + values[i]) ** 2 / variance
    stride: float = min(max(np.sqrt(first_norm / second_norm), 1.0), longest)
    for i in range(len(values)):
        first, second = once[i] - values[i], twice[i] - 2 * once[i] + values[i]
        ahead = values[i] + 2 * stride * first + stride**2 * second
        leap[i] = min(max(ahead, twice[i] / _EDGE_APPROACH), 1 - (1 - twice[i]) / _EDGE_APPROACH)
    return stride


@kernel
def _climb(
    products: Products, constraints: Constraints, matrices: Floats, values: Floats, best: Floats
) -> float:
    """Move `values` to a peak and give its score, or -inf if it is `best` over again.

    Two steps of EM show which way the path curves, and the third leaps along it (SQUAREM, by
    Varadhan & Roland). A leap that loses ground is taken back.
    """
    once, twice, leap = np.empty(len(values)), np.empty(len(values)), np.empty(len(values))
    _confine(values, constraints)
    score, longest = -np.inf, _STRIDE_GROWTH
    for _ in range(_MOST_CYCLES):
        before, distance = score, 0.0
        _step(products, constraints, matrices, values, once)
        score = _step(products, constraints, matrices, once, twice)
        stride = _extrapolate(values, once, twice, leap, longest)
        _confine(leap, constraints)
        reached = _step(products, constraints, matrices, leap, values)
        for i in range(len(values)):
            values[i] = values[i] if reached >= score else twice[i]
            distance = max(distance, abs(values[i] - best[i]))
        if reached >= score:
            longest = max(longest, stride * _STRIDE_GROWTH)
        else:
            longest = max(stride / _STRIDE_GROWTH, 1.0)
        score = max(score, reached)
        if distance < _SAME_PEAK:
            return -np.inf
        if score - before < _TOLERANCE:
            break
    return score
