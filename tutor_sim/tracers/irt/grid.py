"""The arithmetic of item response theory, on an even grid of abilities.

`curves` has a row per item: its slope, its logit at ability 0, and its guess.

    P(right | ability) = guess + (1 − guess) × expit(logit + slope × ability)

A student's `weights` are the posterior over the grid. They start at SHARES, a standard normal, and
each answer multiplies them by its chance at each ability.
"""

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel

POINTS = 32
"""They lie a third of a standard deviation apart. Stored students have a weight for each."""
GRID = np.linspace(-5, 5, POINTS)
SHARES = special.softmax(-(GRID**2) / 2)

# A weight that reached 0 could never rise again, whatever the student went on to do.
_LEAST_CHANCE, _LEAST_WEIGHT = 1e-9, 1e-100
_UNSCALED_ANSWERS = 20
"""A product of this many chances is at least 10⁻¹⁸⁰, and so cannot underflow."""


@kernel
def _fill_curve(curves: Floats, item: int, right: Floats) -> None:
    """Fill `right` with the item's chance of a right answer at each ability."""
    slope, logit, guess = curves[item, 0], curves[item, 1], curves[item, 2]
    # On an even grid the odds are a geometric series, which spares an exp at each point.
    odds_against, step = np.exp(-logit - slope * GRID[0]), np.exp(-slope * (GRID[1] - GRID[0]))
    for point in range(POINTS):
        chance = guess + (1 - guess) / (1 + odds_against)
        right[point] = _LEAST_CHANCE + (1 - 2 * _LEAST_CHANCE) * chance
        odds_against *= step


@kernel
def _normalise(weights: Floats) -> float:
    total = 0.0
    for point in range(POINTS):
        total += weights[point]
    for point in range(POINTS):
        weights[point] = weights[point] * (1 / total) + _LEAST_WEIGHT
    return total


@kernel
def p_correct(weights: Floats, curves: Floats, who: Ints, item: Ints) -> Floats:
    chances, right = np.empty(len(who)), np.empty(POINTS)
    for row in range(len(who)):
        _fill_curve(curves, item[row], right)
        total = 0.0
        for point in range(POINTS):
            total += weights[who[row], point] * right[point]
        chances[row] = total
    return chances


@kernel
def observe(weights: Floats, curves: Floats, who: Ints, item: Ints, correct: Bools) -> None:
    right = np.empty(POINTS)
    for row in range(len(who)):
        _fill_curve(curves, item[row], right)
        for point in range(POINTS):
            weights[who[row], point] *= right[point] if correct[row] else 1 - right[point]
        _normalise(weights[who[row]])


@kernel
def pool_scores(curves: Floats, starts: Ints, sizes: Ints, items: Ints) -> Floats:
    """The mean chance of a right answer over each pool of items, at each ability."""
    scores, right = np.zeros((len(sizes), POINTS)), np.empty(POINTS)
    for pool in range(len(sizes)):
        for item in items[starts[pool] : starts[pool] + sizes[pool]]:
            _fill_curve(curves, item, right)
            for point in range(POINTS):
                scores[pool, point] += right[point] / sizes[pool]
    return scores


@kernel
def log_likelihood(
    curves: Floats, shares: Floats, starts: Ints, answer: Array
) -> tuple[float, Floats]:
    """With ability integrated out, and its gradient in `curves`.

    An answer is twice its item, plus 1 if it was right. As in EM, `counts` has the expected number
    of students at each ability who gave each answer. With p the chance of a right one there,

        gradient = Σ over abilities of  (rights / p − wrongs / (1 − p)) × dp
        dp = (1 − p) / (1 − guess) × [(p − guess) × ability,  p − guess,  1]

    for the slope, the logit and the guess. `residual` is the first bracket × (1 − p).
    """
    chance, counts = np.empty((2 * len(curves), POINTS)), np.zeros((2 * len(curves), POINTS))
    for item in range(len(curves)):
        _fill_curve(curves, item, chance[2 * item + 1])
        for point in range(POINTS):
            chance[2 * item, point] = 1 - chance[2 * item + 1, point]
    # A loop of constant length would be unrolled instead of vectorised, and take twice as long.
    weights, width, total = np.empty(len(shares)), len(shares), 0.0
    for student in range(len(starts) - 1):
        for point in range(width):
            weights[point] = shares[point]
        for first in range(starts[student], starts[student + 1], _UNSCALED_ANSWERS):
            for row in range(first, min(first + _UNSCALED_ANSWERS, starts[student + 1])):
                given = np.uint32(answer[row])
                for point in range(width):
                    weights[point] *= chance[given, point]
            total += np.log(_normalise(weights))
        for row in range(starts[student], starts[student + 1]):
            given = np.uint32(answer[row])
            for point in range(width):
                counts[given, point] += weights[point]
    gradient = np.zeros(curves.shape)
    for item in range(len(curves)):
        guess, by_slope, by_logit, by_guess = curves[item, 2], 0.0, 0.0, 0.0
        for point in range(POINTS):
            wrong, right = chance[2 * item, point], chance[2 * item + 1, point]
            residual = counts[2 * item + 1, point] * wrong / right - counts[2 * item, point]
            by_slope += residual * (right - guess) * GRID[point]
            by_logit += residual * (right - guess)
            by_guess += residual
        gradient[item, 0], gradient[item, 1] = by_slope / (1 - guess), by_logit / (1 - guess)
        gradient[item, 2] = by_guess / (1 - guess)
    return total, gradient


def information(ability: Floats, slope: Floats, logit: Floats, guess: Floats) -> Floats:
    """Fisher's, with a row for each ability. With odds = exp(−logit − slope × ability), it is

        slope² × (1 − guess) × odds / ((1 + odds)² × (1 + guess × odds)).

    NumPy's exp is the faster, and Numba does the rest.
    """
    table = _logits_against(ability, slope, logit)
    _from_odds_against(np.exp(table, out=table), slope**2 * (1 - guess), guess)
    return table


@kernel
def _logits_against(ability: Floats, slope: Floats, logit: Floats) -> Floats:
    table = np.empty((len(ability), len(slope)))
    for row in range(len(ability)):
        for item in range(len(slope)):
            table[row, item] = -logit[item] - slope[item] * ability[row]
    return table


@kernel
def _from_odds_against(table: Floats, scale: Floats, guess: Floats) -> None:
    for row in range(len(table)):
        for item in range(len(scale)):
            odds = table[row, item]
            table[row, item] = scale[item] * odds / ((1 + odds) ** 2 * (1 + guess[item] * odds))
