"""Confidence sequences: intervals that all hold together, however often they are looked at.

An estimate with variance v is z standard errors from a supposed true value. If the truth were
instead drawn from a normal prior of variance τ² around that value, the likelihood ratio would be

    exp(z² r / 2(1 + r)) / √(1 + r),    where r = τ² / v.

When the supposed value is true, this is a martingale, and so by Ville's inequality it ever reaches
20 with a chance of at most 1 in 20. The 95% interval is the values for which it has not. This is
Robbins's normal mixture. The variance is estimated, so coverage is approximate, as with a t-test.
"""

import math

import numpy as np
from scipy import special
lazy from scipy import optimize

from tutor_sim._utils.arrays import Floats
from tutor_sim.stats.intervals import CONFIDENCE, Interval, Variance

_EFFECTS = np.array([0.08, 0.45])
"""Two priors' τ, in students' standard deviations. Their average suits effects from 0.05 to 0.6."""
_MOST_ERRORS = 1000


def anytime_interval(
    estimate: float, variance: Variance, sd: float, confidence: float = CONFIDENCE
) -> Interval:
    """`sd` is that of one student, in the estimate's units."""
    if math.isnan(estimate) or math.isnan(variance.value):
        return Interval() if math.isnan(estimate) else Interval(estimate)
    if not (variance.value and sd):
        return Interval(estimate, estimate, estimate)
    ratios = (_EFFECTS * sd) ** 2 / variance.value

    def excess(z: float) -> float:
        logs = (z**2 * ratios / (1 + ratios) - np.log1p(ratios)) / 2
        return float(np.logaddexp.reduce(logs) + math.log((1 - confidence) / len(ratios)))

    if excess(_MOST_ERRORS) < 0:
        return Interval(estimate)
    # Student's t with the same tail allows for a variance that rests on few units.
    tail = float(special.ndtr(-optimize.brentq(excess, 0, _MOST_ERRORS)))
    margin = float(-special.stdtrit(variance.freedom, tail)) * math.sqrt(variance.value)
    if not 0 < margin < math.inf:
        return Interval(estimate)
    return Interval(estimate, estimate - margin, estimate + margin)


def is_uneven(counts: list[int], alpha: float) -> bool:
    """Whether an even draw is unlikely to have given these counts, at any time.

    The likelihood ratio is that of shares drawn from a Dirichlet prior, against equal ones.
    """
    arms, prior = len(counts), np.full(len(counts), 10.0)

    def log_beta(weights: Floats) -> float:
        return float(special.gammaln(weights).sum() - special.gammaln(weights.sum()))

    return log_beta(prior + counts) - log_beta(prior) + sum(counts) * math.log(arms) > -math.log(
        alpha
    )
