"""Steps in which the posterior curves equally in every direction, so that L-BFGS needs few.

A rare skill wants longer steps than a common one, and guess trades off against prior. Both show in
the Hessian of the negative log posterior, which is shaped like an arrow: a small block A for each
skill, a block C for the shared parameters, and B between them. Items add only a diagonal. With

    shared = (C − Σ BᵀA⁻¹B)^−½ z_shared        skill = A^−½ z_skill − A⁻¹B shared

the Hessian in the steps z is the identity. It only has to be roughly right: it changes the path of
the climb, and not where that ends.
"""

from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Floats


class Point(NamedTuple):
    """A model's parameters on the free scale, or a gradient in them."""

    skills: Floats
    """Skills × parameters."""
    shared: Floats
    items: Floats


class Preconditioner:
    def __init__(
        self, within_skills: Floats, with_shared: Floats, within_shared: Floats, precision: Point
    ) -> None:
        """A, B and C are the likelihood's. `precision` is the diagonal that is added to them."""
        self._skills = _inverse_root(within_skills, precision.skills)
        # A⁻¹B. In the sums, s is a skill, p and q its parameters, and a and b shared ones.
        self._follow = self._skills @ self._skills @ with_shared
        explained = np.einsum("spa,spb->ab", with_shared, self._follow)
        self._shared = _inverse_root(within_shared - explained, precision.shared)
        self._items = precision.items**-0.5

    def moved(self, start: Point, steps: Floats) -> Point:
        skills, shared, items = np.split(steps, np.cumsum([start.skills.size, len(start.shared)]))
        shared = self._shared @ shared
        skills = np.einsum("spq,sq->sp", self._skills, skills.reshape(start.skills.shape))
        return Point(
            start.skills + skills - self._follow @ shared,
            start.shared + shared,
            start.items + self._items * items,
        )

    def gradient_in_steps(self, gradient: Point) -> Floats:
        skills = np.einsum("spq,sp->sq", self._skills, gradient.skills)
        shared = gradient.shared - np.einsum("spa,sp->a", self._follow, gradient.skills)
        return np.concatenate([skills.ravel(), self._shared @ shared, self._items * gradient.items])


def _inverse_root(hessian: Floats, precision: Floats) -> Floats:
    """Far from the mode, a likelihood may curve the wrong way. Only the size of that is kept."""
    curvatures, axes = np.linalg.eigh((hessian + hessian.swapaxes(-1, -2)) / 2)
    positive = axes * np.abs(curvatures)[..., None, :] @ axes.swapaxes(-1, -2)
    curvatures, axes = np.linalg.eigh(positive + np.diag(precision))
    root: Floats = axes / np.sqrt(curvatures)[..., None, :] @ axes.swapaxes(-1, -2)
    return root
