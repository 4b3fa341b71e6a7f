"""What the answers that a problem has already had say about a new one."""

import math
from collections.abc import Sequence

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.explanations.features import Bag

MOST_ANSWERS = 1_000
"""For one problem, since solving for them takes cubic time."""
RIDGE = 0.3
"""The penalty of the kernel ridge regression."""
SHARPNESS = 10
"""An answer's vote falls by a factor of e for each tenth that its cosine is short of 1."""
_ABSTENTIONS = 0.02
"""Added to the total vote, so that a few distant answers cannot make it unanimous."""


class SimilarAnswers:
    """Scores a new answer on each target, by its cosine to some labelled answers.

    A target is a kind of answer or a class. Its four scores are a kernel ridge regression's
    prediction, the cosine of the nearest answer that has it, how far that falls short of the
    nearest of all, and its share of a vote weighted by nearness.
    """

    def __init__(self, pieces: Sequence[Bag], targets: Floats):
        self._targets = targets
        self._column = {piece: at for at, piece in enumerate(sorted(frozenset().union(*pieces)))}
        self._vectors = np.array([self._vector(each) for each in pieces])
        cosines = self._vectors @ self._vectors.T
        inverse = np.linalg.inv(_kernel(cosines) + RIDGE * np.eye(len(pieces)))
        self._weights = inverse @ targets
        # Ridge regression's leave-one-out predictions have a closed form.
        fitted = targets - self._weights / inverse.diagonal()[:, None]
        np.fill_diagonal(cosines, 0)
        self.left_out = [self._scores(*pair) for pair in zip(cosines, fitted, strict=True)]
        """What `scores` would give for each of its own answers, had that one not been seen."""

    def scores(self, pieces: Bag) -> Floats:
        """Targets × scores."""
        cosines = self._vectors @ self._vector(pieces)
        return self._scores(cosines, _kernel(cosines) @ self._weights)

    def _vector(self, pieces: Bag) -> Floats:
        vector = np.zeros(len(self._column))
        vector[[self._column[piece] for piece in pieces if piece in self._column]] = 1
        return vector / math.sqrt(len(pieces))

    def _scores(self, cosines: Floats, fitted: Floats) -> Floats:
        nearest = (cosines[:, None] * self._targets).max(axis=0)
        votes = np.exp(SHARPNESS * (cosines - 1)) * (cosines > 0)
        shares = votes @ self._targets / (votes.sum() + _ABSTENTIONS)
        return np.column_stack([fitted, nearest, nearest - cosines.max(), shares])


def _kernel(cosines: Floats) -> Floats:
    return cosines + cosines**3
