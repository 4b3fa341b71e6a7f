"""Fitting item response curves by marginal maximum likelihood."""

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.optimiser import maximise
from tutor_sim.tracers.fitting import FittedItems, skill_shares
from tutor_sim.tracers.irt.grid import SHARES, log_likelihood

# The priors' precisions for an item's log slope, its logit and the logit of its guess.
_PRECISION = np.array([[10.0], [1.0], [4.0]])
_USUAL_GUESS = special.logit(0.17)
_ENOUGH_ANSWERS = 500


def fit_curves(log: ResponseLog, rated: FittedItems, parameters: int) -> Floats:
    """A row of slope, logit and guess for each rated item.

    Slopes are shrunk towards a common one, and logits towards those of the item's skills. Both
    priors fade as an item gains answers, so a well-measured test gets the textbook estimates.
    """
    item, size = rated.code[log.item], len(rated.names)
    answer = (2 * item + log.correct).astype(np.int32)
    wrongs, rights = np.bincount(answer, minlength=2 * size).reshape(size, 2).T
    answers = wrongs + rights
    usual = log.curriculum.item_means(skill_shares(log))
    usual = rated.gather(usual) / rated.gather(np.ones_like(usual))
    share = (rights + 4 * usual) / (answers + 4)

    # Averaging over abilities flattens a curve, so a share right understates the logit.
    centre, start = np.zeros((2, 3, size))
    centre[1], start[1] = 1.2 * special.logit([usual, share])
    centre[2] = start[2] = _USUAL_GUESS
    precision = _PRECISION * np.ones(size)
    precision[:2] *= np.maximum(1 - answers / _ENOUGH_ANSWERS, 2e-3)
    free = [[1], [0, 1], [0, 1, 2]][parameters - 1]

    def unpack(vector: Floats) -> tuple[Floats, Floats]:
        values = start.copy()
        values[free] = vector[2:].reshape(len(free), size)
        values[1] += vector[1]
        slope = np.exp(np.clip(vector[0] + values[0], -4, 2.5))
        guess = special.expit(values[2].clip(max=5)) * (parameters == 3)
        return values, np.column_stack([slope, values[1].clip(-30, 30), guess])

    def posterior(vector: Floats) -> tuple[float, Floats]:
        values, curves = unpack(vector)
        value, gradient = log_likelihood(curves, SHARES, log.starts, answer)
        slope, _, guess = curves.T
        by_values = gradient.T * [slope, np.ones(size), guess * (1 - guess)]
        pull = precision * (values - centre)
        value -= (np.sum(pull * (values - centre)) + vector[0] ** 2) / 2
        by_common = by_values[:2].sum(axis=1) - [vector[0], pull[1].sum()]
        return value, np.append(by_common, (by_values - pull)[free])

    information = answers * share * (1 - share)
    curvature = precision + information * np.array([[0.5], [0.75], [0.05]])
    # The first two parameters move all slopes and all logits, which little resists.
    common = 1 + np.minimum(np.array([2, 1]) * len(log.roster), 0.3 * information.sum())
    common[1] += precision[1].sum()
    found = maximise(
        posterior,
        np.append([0, 0], start[free]),
        np.append(common, curvature[free]),
        3e-7 * len(log),
    )
    return unpack(found)[1]
