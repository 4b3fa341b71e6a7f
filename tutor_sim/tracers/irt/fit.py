"""Fitting item response curves by marginal maximum likelihood, with weak priors.

An item has three parameters, on unbounded scales: a log slope, a logit at ability 0, and the logit
of its guess. A common log slope is added to every item's. The objective is

    Σ over students of  log ∫ P(their answers | ability) × normal(ability) d ability
    − ½ [Σ precision × (parameter − centre)² + common log slope²].

The search also has a common logit, which moves all items' logits at once. It changes no optimum,
but that direction is nearly flat, and would be slow to follow item by item.
"""

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.optimiser import maximise
from tutor_sim.tracers.fitting import BORROWED_ANSWERS, MOST_LOGITS, FittedItems, skill_shares
from tutor_sim.tracers.irt.grid import SHARES, log_likelihood

_SLOPE, _LOGIT, _GUESS = range(3)
"""The rows of a table of parameters, which has a column for each item."""
_FREE = {1: [_LOGIT], 2: [_SLOPE, _LOGIT], 3: [_SLOPE, _LOGIT, _GUESS]}

_PRECISION = np.array([[10.0], [1.0], [4.0]])
"""Of the priors. A few answers say much less about a slope or a guess than about a logit."""
_USUAL_GUESS = special.logit(0.17)
"""A little under blind guessing among five options."""
_ENOUGH_ANSWERS, _LEAST_PRIOR = 500, 2e-3
"""The priors on slope and logit fade to this share, which keeps an all-right item finite."""
_UNFLATTENING = 1.2
"""Averaging over abilities flattens a curve, so a share right understates the logit by this."""
_LOG_SLOPES, _MOST_GUESS_LOGIT = (-4, 2.5), 5
"""Limits that keep a trial step of the search from overflowing, or from dividing by 1 − guess."""
LEAST_SLOPE = float(np.exp(_LOG_SLOPES[0]))
_TOLERANCE = 3e-7
"""In nats per answer."""

# A rough diagonal of the negative Hessian, which only scales the search.
_INFORMATION_SHARES = np.array([[0.5], [0.75], [0.05]])
"""Of an item's Σ p (1 − p), for each of its parameters."""
_COMMON_PER_STUDENT, _COMMON_SHARE = np.array([2, 1]), 0.3
"""Abilities can absorb a common slope or logit, so a student says little about either, however
many answers they give. With few answers, it is this share of their Σ p (1 − p)."""


def fit_curves(log: ResponseLog, items: FittedItems, parameters: int) -> Floats:
    """A row of slope, logit and guess for each of `items`.

    Slopes are shrunk towards a common one, and logits towards those of the item's skills. Both
    priors fade as an item gains answers, so a well-measured test gets the textbook estimates.
    """
    item, size, free = items.code[log.item], len(items.names), _FREE[parameters]
    answer = (2 * item + log.correct).astype(np.int32)
    wrongs, rights = np.bincount(answer, minlength=2 * size).reshape(size, 2).T
    answers = wrongs + rights
    usual = log.curriculum.item_means(skill_shares(log))
    usual = items.gather(usual) / items.gather(np.ones_like(usual))
    share = (rights + BORROWED_ANSWERS * usual) / (answers + BORROWED_ANSWERS)

    centre, start = np.zeros((2, 3, size))
    centre[_LOGIT], start[_LOGIT] = _UNFLATTENING * special.logit([usual, share])
    centre[_GUESS] = start[_GUESS] = _USUAL_GUESS
    precision = _PRECISION * np.ones(size)
    precision[:_GUESS] *= np.maximum(1 - answers / _ENOUGH_ANSWERS, _LEAST_PRIOR)

    def unpack(vector: Floats) -> tuple[Floats, Floats]:
        """The table of parameters, and the curves. `vector` begins with the two common ones."""
        values = start.copy()
        values[free] = vector[2:].reshape(len(free), size)
        values[_LOGIT] += vector[_LOGIT]
        slope = np.exp(np.clip(vector[_SLOPE] + values[_SLOPE], *_LOG_SLOPES))
        logit = values[_LOGIT].clip(-MOST_LOGITS, MOST_LOGITS)
        guess = special.expit(values[_GUESS].clip(max=_MOST_GUESS_LOGIT)) * (_GUESS in free)
        return values, np.column_stack([slope, logit, guess])

    def log_posterior(vector: Floats) -> tuple[float, Floats]:
        """And its gradient. `by_x` is the derivative in x."""
        values, curves = unpack(vector)
        value, by_curves = log_likelihood(curves, SHARES, log.starts, answer)
        slope, _, guess = curves.T
        by_values = by_curves.T * [slope, np.ones(size), guess * (1 - guess)]
        penalty_gradient = precision * (values - centre)
        value -= (np.sum(penalty_gradient * (values - centre)) + vector[_SLOPE] ** 2) / 2
        by_common = by_values[:_GUESS].sum(axis=1) - [
            vector[_SLOPE],
            penalty_gradient[_LOGIT].sum(),
        ]
        return value, np.append(by_common, (by_values - penalty_gradient)[free])

    information = answers * share * (1 - share)
    curvature = precision + information * _INFORMATION_SHARES
    common = 1 + np.minimum(
        _COMMON_PER_STUDENT * len(log.roster), _COMMON_SHARE * information.sum()
    )
    common[_LOGIT] += precision[_LOGIT].sum()
    found = maximise(
        log_posterior,
        np.append([0, 0], start[free]),
        np.append(common, curvature[free]),
        _TOLERANCE * len(log),
    )
    return unpack(found)[1]
