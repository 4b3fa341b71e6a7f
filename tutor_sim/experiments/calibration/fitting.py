"""Fitting a family to a log by penalised marginal likelihood, and again to resamples of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from scipy import linalg, special

from tutor_sim.core.arrays import Floats, Ints
from tutor_sim.experiments.calibration.families import LEVEL_SHARES, Family
from tutor_sim.experiments.calibration.likelihoods import retentions
from tutor_sim.experiments.calibration.practice import Practice

_USUAL_FORGETTING = (2.5, 0.5)
"""The logarithms of the half-life in days, and of the spacing effect."""
_SKILL_SPREAD, _POOLED_SPREAD, _FORGETTING_SPREADS = 1.0, 1.5, (3.0, 1.0)
"""Normal priors: of skills about their pooled value, and of the rest about what is usual."""
_FURTHEST, _NUDGE, _WIDE_NUDGE = 11.0, 1e-6, 1e-3
_MOST_ROUNDS, _STEPS_PER_ROUND = 20, 8


@dataclass(frozen=True)
class Fit:
    """`vector` holds each skill's own parameters, the shared ones, and any for forgetting."""

    family: Family
    practice: Practice
    difficulty: Floats
    """Of each item of the curriculum, in logits."""
    skills: int
    weights: Floats
    """How much each student counts."""
    vector: Floats

    @classmethod
    def of(cls, family: Family, practice: Practice, difficulty: Floats, skills: int) -> Self:
        # Those who take more of a course are often abler, and it is the whole that is simulated.
        met = np.bincount(practice.student)
        fit = cls(family, practice, difficulty, skills, met * met.sum() / (met @ met), np.empty(0))
        fit = replace(fit, vector=fit._prior[0])
        for _ in range(_MOST_ROUNDS):
            fit, gain = fit._climbed(fit._directions, _STEPS_PER_ROUND)
            if gain < 1:
                break
        return fit

    def resampled(self, draws: Ints) -> Self:
        """The fit to a log in which each student comes so many times."""
        practice = self.practice.select(draws[self.practice.student] > 0)
        again = replace(self, practice=practice, weights=self.weights * draws)
        return again._climbed(self._directions, 3 * _STEPS_PER_ROUND)[0]

    def settings(self) -> dict[str, Any]:
        own, shared, forgetting = self.parts(self.vector)
        settings = self.family.settings(own, shared)
        if len(forgetting):
            settings |= {"half_life_days": max(forgetting[0], 0.001), "spacing": forgetting[1]}
        return settings

    def evidence(self) -> Floats:
        """Students × levels: the log-likelihood of all their answers."""
        return self._by_student(self._likelihoods(self.vector))

    def _climbed(self, directions: Floats, most_steps: int) -> tuple[Self, float]:
        """Further up by L-BFGS, and how much that gained."""
        from scipy import optimize

        start, slope = self._posterior(self.vector)
        # L-BFGS takes a first step of length 1, which is hereby Newton's.
        directions = directions * np.linalg.norm(slope @ directions)
        losses = [0.0]

        def loss(steps: Floats) -> tuple[float, Floats]:
            moved = self.vector + directions @ steps
            value, rise = self._posterior(moved) if steps.any() else (start, slope)
            return start - value, -rise @ directions

        def stop_when_flat(intermediate_result: optimize.OptimizeResult) -> None:
            losses.append(intermediate_result.fun)
            if len(losses) > 2 and losses[-3] - losses[-1] < 0.5:
                raise StopIteration

        found = optimize.minimize(
            loss, np.zeros(len(slope)), jac=True, method="L-BFGS-B", callback=stop_when_flat,
            options={"maxiter": most_steps},
        )  # fmt: skip
        return replace(self, vector=self.vector + directions @ found.x), -found.fun

    def _posterior(self, vector: Floats) -> tuple[float, Floats]:
        """Its logarithm, and the slope of that."""
        usual, precision = self._prior
        pull, base = precision @ (vector - usual), self._likelihoods(vector)
        value, levels = self._levels(base)
        slope = -pull
        for nudge, column in self._nudges:
            change = self._likelihoods(vector + _NUDGE * nudge) - base
            slope += np.bincount(column, np.einsum("sl,sl->s", levels, change), len(slope)) / _NUDGE
        return float(value - pull @ (vector - usual) / 2), slope

    @cached_property
    def _directions(self) -> Floats:
        """Steps along which the posterior would curve equally, were students' levels known."""
        base = self._likelihoods(self.vector)
        _, levels = self._levels(base)

        def rise(nudge: Floats) -> Floats:
            change = self._likelihoods(self.vector + _WIDE_NUDGE * nudge) - base
            return np.asarray(np.einsum("sl,sl->s", levels, change) / _WIDE_NUDGE**2)

        singly = [(nudge, column, rise(nudge)) for nudge, column in self._nudges]
        half = np.zeros((len(self.vector),) * 2)
        for one, other in combinations_with_replacement(singly, 2):
            bend = one[2] + other[2] - rise(one[0] + other[0])
            np.add.at(half, (one[1], other[1]), bend / (1 + (one is other)))
        # Far from the top, the likelihood may curve the wrong way.
        bends, axes = np.linalg.eigh(half + half.T)
        root = linalg.cholesky(axes * abs(bends) @ axes.T + self._prior[1])
        return np.asarray(linalg.solve_triangular(root, np.eye(len(root))))

    @cached_property
    def _nudges(self) -> list[tuple[Floats, Ints]]:
        """A sequence has one skill, so one pass can nudge the same parameter of every skill.

        Each nudge comes with the place in `vector` that it stands for, in each sequence.
        """
        places, own = np.arange(len(self.vector)), len(self.family.usual_own) * self.skills
        firsts = np.where(places < own, places - places % self.skills, places)
        return [
            (1.0 * (firsts == first), first + self.practice.skill * (first < own))
            for first in np.unique(firsts)
        ]

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        """Its mean and precision, with the pooled values integrated out."""
        family, forgetting = self.family, () if self.practice.gap is None else _USUAL_FORGETTING
        usual = [*np.repeat(family.usual_own, self.skills), *family.usual_shared, *forgetting]
        alike = np.linalg.inv(np.eye(self.skills) * _SKILL_SPREAD**2 + _POOLED_SPREAD**2)
        spreads = [_POOLED_SPREAD] * len(family.usual_shared)
        spreads += _FORGETTING_SPREADS[: len(forgetting)]
        blocks = [alike] * len(family.usual_own)
        return np.array(usual), linalg.block_diag(*blocks, np.diag(np.power(spreads, -2.0)))

    @cached_property
    def _ease(self) -> Floats:
        return np.asarray(np.exp(-self.difficulty)[self.practice.item])

    @cached_property
    def _kept(self) -> Callable[..., Floats]:
        """From any half-life and spacing to retentions, which most nudges leave as they were."""
        practice = self.practice
        if practice.gap is None:
            return cache(partial(np.ones, len(practice.correct)))
        return lru_cache(1)(
            partial(retentions, practice.starts, practice.gap, self.family.power_law)
        )

    def parts(self, vector: Floats) -> tuple[Floats, Floats, list[float]]:
        cuts = np.cumsum([len(self.family.usual_own) * self.skills, len(self.family.usual_shared)])
        own, shared, forgetting = np.split(vector.clip(-_FURTHEST, _FURTHEST), cuts)
        return own.reshape(-1, self.skills), shared, np.exp(forgetting).tolist()

    def _likelihoods(self, vector: Floats) -> Floats:
        """Sequences × levels."""
        family, practice = self.family, self.practice
        own, shared, forgetting = self.parts(vector)
        kept = self._kept(*forgetting)
        tables = np.ascontiguousarray(family.tables(own, shared))
        return family.likelihood(
            tables, practice.starts, practice.skill, practice.correct, self._ease, kept
        )

    def _levels(self, likelihoods: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and for each sequence, its student's weight shared among levels."""
        joint = self._by_student(likelihoods) + np.log(LEVEL_SHARES)
        values = special.logsumexp(joint, axis=1)
        levels = np.exp(joint - values[:, None]) * self.weights[:, None]
        return float(self.weights @ values), levels[self.practice.student]

    def _by_student(self, by_sequence: Floats) -> Floats:
        student, count = self.practice.student, len(self.weights)
        return np.column_stack([np.bincount(student, level, count) for level in by_sequence.T])
