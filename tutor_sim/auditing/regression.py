"""Ridge logistic regression, which both the items' and the skills' checks start from.

It maximises  Σ log P(answer | logit) − Σ weight² / 2 variance,  where a logit is a sum of terms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special
lazy from scipy import sparse

from tutor_sim._utils.arrays import Array, Bools, Floats
from tutor_sim.stats.optimiser import maximise

_TOLERANCE = 2e-5
"""In nats per answer."""
_INFORMATION_PER_ANSWER = 0.2
"""p(1 − p), for a usual p. It only scales the steps."""
_VAGUE_VARIANCE = 25.0


class Term(NamedTuple):
    """A weight for each code. An answer's logit gains its code's weight, times its value."""

    code: Array
    value: Floats | float = 1.0
    variance: float = 1.0
    """Of the weights' prior, in logits squared."""

    @classmethod
    def shared(cls, answers: int, value: Floats | float = 1.0) -> Term:
        """One weight for all answers, which is hardly shrunk. By default, an intercept."""
        return cls(np.zeros(answers, np.int32), value, _VAGUE_VARIANCE)


def ridge_logistic(correct: Bools, terms: Sequence[Term]) -> tuple[list[Floats], Floats]:
    """Each term's weights, and each answer's fitted logit."""
    sizes = [int(term.code.max()) + 1 for term in terms]
    firsts = np.cumulative_sum(sizes, include_initial=True)
    columns = np.column_stack([term.code + firsts[at] for at, term in enumerate(terms)])
    values = np.column_stack([np.broadcast_to(term.value, len(correct)) for term in terms])
    # With the sign of the answer in the design, each row gives the logit of what happened.
    signs = np.where(correct, 1.0, -1.0)
    row_starts = np.arange(len(correct) + 1) * len(terms)
    design = sparse.csr_array(((values * signs[:, None]).ravel(), columns.ravel(), row_starts))
    precision = np.repeat([1 / term.variance for term in terms], sizes)

    def log_posterior(weights: Floats) -> tuple[float, Floats]:
        chance = special.expit(design @ weights).clip(min=1e-300)
        value = np.log(chance).sum() - precision @ weights**2 / 2
        return value, design.T @ (1 - chance) - precision * weights

    squares = np.bincount(columns.ravel(), values.ravel() ** 2)
    curvature = precision + _INFORMATION_PER_ANSWER * squares
    weights = maximise(log_posterior, np.zeros(firsts[-1]), curvature, _TOLERANCE * len(correct))
    return np.split(weights, firsts[1:-1]), signs * (design @ weights)
