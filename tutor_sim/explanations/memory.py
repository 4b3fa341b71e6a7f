"""What the answers that a problem has already had say about a new one."""

import math
from collections.abc import Sequence

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.explanations.features import Bag

MOST_ANSWERS = 1_000
"""For one problem, since solving for them takes cubic time."""
RIDGE = 0.3
SHARPNESS = 10


class Memory:
    """Gives each target three opinions: kernel ridge regression's, the nearest holder's, a vote."""

    def __init__(self, pieces: Sequence[Bag], targets: Floats):
        self._targets = targets
        self._column = {piece: at for at, piece in enumerate(sorted(frozenset().union(*pieces)))}
        self._vectors = np.array([self._vector(each) for each in pieces])
        cosines = self._vectors @ self._vectors.T
        inverse = np.linalg.inv(_kernel(cosines) + RIDGE * np.eye(len(pieces)))
        self._weights = inverse @ targets
        fitted = targets - self._weights / inverse.diagonal()[:, None]
        np.fill_diagonal(cosines, 0)
        self.left_out = [self._opinions(*pair) for pair in zip(cosines, fitted, strict=True)]
        """What `recall` would give for each of its own answers, had that one not been seen."""

    def recall(self, pieces: Bag) -> Floats:
        """Targets × opinions."""
        cosines = self._vectors @ self._vector(pieces)
        return self._opinions(cosines, _kernel(cosines) @ self._weights)

    def _vector(self, pieces: Bag) -> Floats:
        vector = np.zeros(len(self._column))
        vector[[self._column[piece] for piece in pieces if piece in self._column]] = 1
        return vector / math.sqrt(len(pieces))

    def _opinions(self, cosines: Floats, fitted: Floats) -> Floats:
        nearest = (cosines[:, None] * self._targets).max(axis=0)
        votes = np.exp(SHARPNESS * (cosines - 1)) * (cosines > 0)
        shares = votes @ self._targets / (votes.sum() + 0.02)
        return np.column_stack([fitted, nearest, nearest - cosines.max(), shares])


def _kernel(cosines: Floats) -> Floats:
    return cosines + cosines**3
