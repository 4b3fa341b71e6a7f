"""Fitting a family to a log by penalised marginal likelihood, and again to resamples of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations_with_replacement, product
from typing import Any, Self

import numpy as np
from scipy import linalg, special

from tutor_sim._utils.arrays import Floats, Ints, kernel, one_blas_thread
from tutor_sim.calibration.families import LEVEL_SHARES, Family
from tutor_sim.calibration.likelihoods import retentions
from tutor_sim.calibration.practice import Practice

_SKILL_SPREAD, _POOLED_SPREAD = 1.0, 1.5
"""Normal priors: of skills about their pooled value, and of that about what is usual."""
_COMMON = {"first_worth": (0.0, 1.0), "half_life_days": (2.5, 3.0), "spacing": (0.5, 1.0)}
"""Every family's settings, with the mean and spread of each one's logarithm. The last two need a
log with times."""
_FURTHEST_TRAIT = 25.0
_FURTHEST, _NUDGE, _WIDE_NUDGE = 11.0, 1e-6, 1e-3
_MOST_ROUNDS, _STEPS_PER_ROUND = 20, 8


@dataclass(frozen=True)
class Fit:
    """`vector` holds each skill's own parameters, the shared ones, and the common ones."""

    family: Family
    practice: Practice
    difficulty: Floats
    """Of each item of the curriculum, in logits."""
    skills: int
    weights: Floats
    """How much each student counts."""
    vector: Floats

    @classmethod
    @one_blas_thread()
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

    @one_blas_thread()
    def resampled(self, draws: Ints) -> Self:
        """The fit to a log in which each student comes so many times."""
        practice = self.practice.select(draws[self.practice.student] > 0)
        again = replace(self, practice=practice, weights=self.weights * draws)
        return again._climbed(self._directions, 3 * _STEPS_PER_ROUND)[0]

    def settings(self) -> dict[str, Any]:
        own, shared, common = self.parts(self.vector)
        values = np.exp(common).clip(min=0.001).tolist()
        return self.family.settings(own, shared) | dict(zip(_COMMON, values, strict=False))

    def evidence(self) -> Floats:
        """Students × levels: the log-likelihood of all their answers."""
        return self._by_student(self._likelihoods(self._traits(self.vector)))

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
            loss,
            np.zeros(len(slope)),
            jac=True,
            method="L-BFGS-B",
            callback=stop_when_flat,
            options={"maxiter": most_steps},
        )
        return replace(self, vector=self.vector + directions @ found.x), -found.fun

    def _posterior(self, vector: Floats) -> tuple[float, Floats]:
        """Its logarithm, and the slope of that."""
        usual, precision = self._prior
        pull, traits = precision @ (vector - usual), self._traits(vector)
        value, rise = self._around(traits)
        by_trait = np.array([rise(_NUDGE * unit) for unit in np.eye(len(traits))]) / _NUDGE
        slope = -pull
        for effect, column in self._effects(vector):
            slope += np.bincount(column, np.einsum("tsl,tsl->s", by_trait, effect), len(slope))
        return float(value - pull @ (vector - usual) / 2), slope

    @cached_property
    def _directions(self) -> Floats:
        """Steps along which the posterior would curve equally, were students' levels known."""
        traits = self._traits(self.vector)
        (_, rise), nudges = self._around(traits), _WIDE_NUDGE * np.eye(len(traits))
        singly, by_traits = list(map(rise, nudges)), np.empty((len(traits), *traits.shape))
        for one, other in combinations_with_replacement(range(len(traits)), 2):
            bend = singly[one] + singly[other] - rise(nudges[one] + nudges[other])
            by_traits[one, other] = by_traits[other, one] = bend / _WIDE_NUDGE**2
        curvature = np.zeros((len(self.vector),) * 2)
        for (effect, row), (second, column) in product(self._effects(self.vector), repeat=2):
            bend = np.einsum("tsl,tusl,usl->s", effect, by_traits, second)
            np.add.at(curvature, (row, column), bend)
        # Far from the top, the likelihood may curve the wrong way.
        bends, axes = np.linalg.eigh(curvature)
        root = linalg.cholesky(axes * abs(bends) @ axes.T + self._prior[1])
        return np.asarray(linalg.solve_triangular(root, np.eye(len(root))))

    def _effects(self, vector: Floats) -> Iterator[tuple[Floats, Ints]]:
        """How each parameter moves the traits, and for each skill, its place in `vector`."""
        places, own = np.arange(len(vector)), len(self.family.usual_own) * self.skills
        firsts = np.where(places < own, places - places % self.skills, places)
        traits = self._traits(vector)
        for first in np.unique(firsts):
            nudged = self._traits(vector + _NUDGE * (firsts == first))
            yield (nudged - traits) / _NUDGE, first + np.arange(self.skills) * (first < own)

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        """Its mean and precision, with the pooled values integrated out."""
        family, (common, common_spreads) = self.family, zip(*self._common, strict=True)
        usual = [*np.repeat(family.usual_own, self.skills), *family.usual_shared, *common]
        alike = np.linalg.inv(np.eye(self.skills) * _SKILL_SPREAD**2 + _POOLED_SPREAD**2)
        spreads = [*[_POOLED_SPREAD] * len(family.usual_shared), *common_spreads]
        blocks = [alike] * len(family.usual_own)
        return np.array(usual), linalg.block_diag(*blocks, np.diag(np.power(spreads, -2.0)))

    @property
    def _common(self) -> list[tuple[float, float]]:
        return list(_COMMON.values())[: 1 if self.practice.gap is None else None]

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

    def parts(self, vector: Floats) -> list[Floats]:
        """Each skill's own parameters, the shared ones, and the common ones."""
        cuts = np.cumsum([len(self.family.usual_own) * self.skills, len(self.family.usual_shared)])
        own, *others = np.split(vector.clip(-_FURTHEST, _FURTHEST), cuts)
        return [own.reshape(-1, self.skills), *others]

    def _traits(self, vector: Floats) -> Floats:
        """By skill and level. The common ones come last, and are the same throughout."""
        own, shared, common = self.parts(vector)
        traits = self.family.traits(own, shared).clip(-_FURTHEST_TRAIT, _FURTHEST_TRAIT)
        return np.concatenate([traits, np.multiply.outer(common, np.ones(traits.shape[1:]))])

    def _likelihoods(self, traits: Floats) -> Floats:
        """Their logarithms, as sequences × levels."""
        family, practice = self.family, self.practice
        traits, common = np.split(traits, [-len(self._common)])
        first_worth, *forgetting = np.exp(common[:, 0, 0]).tolist()
        chances, scales = family.likelihood(
            family.tables(traits),
            practice.starts,
            practice.skill,
            practice.correct,
            self._ease,
            self._kept(*forgetting),
            first_worth,
        )
        np.log(chances, out=chances)
        chances += scales[:, None]
        return chances

    def _around(self, traits: Floats) -> tuple[float, Callable[[Floats], Floats]]:
        """The log-likelihood, and what adding to each trait gains at each skill and level.

        A sequence has one skill, so one pass over the log measures that for all of them.
        """
        base, practice = self._likelihoods(traits), self.practice
        joint = self._by_student(base) + np.log(LEVEL_SHARES)
        values = special.logsumexp(joint, axis=1)
        levels = (np.exp(joint - values[:, None]) * self.weights[:, None])[practice.student]

        def rise(amounts: Floats) -> Floats:
            change = self._likelihoods(traits + amounts[:, None, None])
            change -= base
            change *= levels
            return _sums(change, practice.skill, self.skills)

        return float(self.weights @ values), rise

    def _by_student(self, by_sequence: Floats) -> Floats:
        return _sums(by_sequence, self.practice.student, len(self.weights))


@kernel
def _sums(rows: Floats, group: Ints, groups: int) -> Floats:
    sums = np.zeros((groups, rows.shape[1]))
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[np.uint64(group[row]), column] += rows[row, column]
    return sums
