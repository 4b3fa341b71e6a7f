"""What the fitter maximises: a student model's log posterior, with its gradient.

On the free scale of each parameter (see `Prior`), it is

    Σ_students weight × log L                       `likelihood.py` has L
    − Σ_skills (value − pooled)² / 2 skill_sd²      for each parameter that is by skill
    − (pooled − usual)² / 2 sd²                     for each parameter
    − Σ_items difficulty² / 2 variance

A pooled value is not searched for: given the skills' values, its best is their shrunk mean.

The likelihood gives its gradient in the model's traits. The chain rule carries that on to the
parameters, whose effects on the traits are found by moving each in turn by epsilon. That costs
little, since traits are by skill and not by answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.log import ResponseLog
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.likelihood import Block, Likelihood, Marginal, SkillSets, blocks_of
from tutor_sim.models.numerical import EPSILON
from tutor_sim.models.preconditioner import Point
from tutor_sim.models.priors import Normal, Prior
from tutor_sim.tracers.fitting import MOST_LOGITS, FittedItems, by_name
lazy from tutor_sim.models.student_model import StudentModel


class Evaluated(NamedTuple):
    log_likelihood: float
    by_student: Floats
    """Its terms, before they are weighted."""
    gradient: Point
    posterior: Floats
    """Students × levels: the chance of each level of ability, given all their answers."""
    information: Floats
    """About each item's difficulty: the sum of its answers' squared gradients."""


@dataclass(frozen=True)
class Objective:
    model: StudentModel
    """Not yet fitted."""
    log: ResponseLog
    weights: Floats
    """How much each student counts."""
    by_skill: dict[str, Prior]
    shared: dict[str, Prior]
    """These two have the parameters that are fitted."""
    items: FittedItems
    item_variance: float
    fixed_difficulty: dict[str, float]

    def __getstate__(self) -> dict[str, Any]:
        """A worker can arrange the log again more quickly than it could be sent."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @contextmanager
    def arranged(self) -> Iterator[None]:
        """Keep the log as the passes take it until the block ends. That is ten times its size."""
        if "_blocks" in vars(self):
            yield
            return
        self._blocks  # noqa: B018  It is cached.
        try:
            yield
        finally:
            del vars(self)["_blocks"]

    def start(self) -> Point:
        """Where every parameter has its usual value."""
        skills = np.tile(Normal.of(self.by_skill).mean, (len(self.log.curriculum.skills), 1))
        return Point(skills, Normal.of(self.shared).mean, np.zeros(len(self.items.names)))

    def with_priors_redrawn(self, random: np.random.Generator, spread: float = 1.0) -> Self:
        by_skill, shared = (
            {name: prior.shifted(spread * random.normal()) for name, prior in priors.items()}
            for priors in (self.by_skill, self.shared)
        )
        return replace(self, by_skill=by_skill, shared=shared)

    def log_posterior(self, point: Point) -> tuple[float, Point]:
        """With its gradient."""
        likelihood, (log_prior, slopes) = self.log_likelihood(point), self.log_prior(point)
        gradient = (one + other for one, other in zip(likelihood.gradient, slopes, strict=True))
        return likelihood.log_likelihood + log_prior, Point(*gradient)

    def log_prior(self, point: Point) -> tuple[float, Point]:
        """With its gradient. The pooled values are at their best, so their moving adds no term."""
        by_skill, shared, pooled = (
            Normal.of(self.by_skill),
            Normal.of(self.shared),
            self._pooled(point),
        )
        means = Point(pooled, shared.mean, np.zeros(1))
        sds = by_skill.skill_sd, shared.sd, np.sqrt(self.item_variance)
        penalty = np.sum(((pooled - by_skill.mean) / by_skill.sd) ** 2) / 2
        gradient = []
        for values, mean, sd in zip(point, means, sds, strict=True):
            penalty += np.sum(((values - mean) / sd) ** 2) / 2
            gradient.append((mean - values) / sd**2)
        return -float(penalty), Point(*gradient)

    def log_likelihood(self, point: Point, posterior: Floats | None = None) -> Evaluated:
        """With its gradient. If a `posterior` is given, that treats it as the students' own."""
        model, likelihood = self.model, self._likelihood
        # Row 0 is at the point. Each other row has one parameter moved.
        values = self._values(*each_moved(point, EPSILON))
        traits = model.trait_tables(values, model.grid.levels)
        shape = len(point.skills), len(model.grid.levels)
        traits = {name: np.broadcast_to(each, (len(each), *shape)) for name, each in traits.items()}
        tables = self._sets.tables(
            {name: table[0] for name, table in traits.items()},
            self._difficulty + self.items.spread(point.items.clip(-MOST_LOGITS, MOST_LOGITS)),
            likelihood.exponentiated,
            model.grid.levels,
        )
        curve = None
        if "half_life_days" in values:
            half_life, spacing = values["half_life_days"][:, 0], values["spacing"][:, 0]
            curve = half_life[0], spacing[0], model.power_law
        with self.arranged():
            found = Marginal.of(
                likelihood, self._blocks, tables, curve, model.grid.shares, self.weights, posterior
            )
        total = float(self.weights @ found.log_likelihoods)

        by_traits = self._sets.to_skills(found.by_traits).swapaxes(0, 1)
        sums = sum(map(_weighted, traits.values(), by_traits, strict=True), np.zeros(1))
        in_skills, in_shared = np.hsplit(sums[:, 1:] - sums[:, :1], [len(self.by_skill)])
        in_shared = in_shared.sum(axis=0)
        if curve:
            moves = np.column_stack([half_life, spacing])
            in_shared += (moves[1 + len(self.by_skill) :] - moves[0]) @ found.by_forgetting
        in_items, information = (self.item_sums(found.by_difficulty**power) for power in (1, 2))
        gradient = Point(in_skills / EPSILON, in_shared / EPSILON, in_items)
        return Evaluated(total, found.log_likelihoods, gradient, found.posterior, information)

    def estimates(self, point: Point) -> Estimates:
        priors, values = self.model.every_prior(), self._values(point.skills, point.shared)
        values = {name: np.broadcast_to(each, len(point.skills)) for name, each in values.items()}
        # A value that is the same for all skills is kept exactly.
        pooled = {
            name: float(values[name].mean() if np.ptp(values[name]) else values[name][0])
            for name in priors
            if name in values
        }
        for (name, prior), free in zip(self.by_skill.items(), self._pooled(point), strict=True):
            pooled[name] = float(prior.value(np.array(free)))
        by_skill = {name: values[name] for name in pooled if priors[name].by_skill}
        fitted = self.items.named(point.items.clip(-MOST_LOGITS, MOST_LOGITS))
        return Estimates.of(
            self.log.curriculum.skills, by_skill, pooled, self.fixed_difficulty | fitted
        )

    def item_sums(self, by_answer: Floats) -> Floats:
        if not self.items.names:
            return np.empty(0)
        sums = np.bincount(self.trial_items, by_answer, len(self.log.curriculum.items))
        return self.items.gather(sums.astype(np.float64))

    def _values(self, skills: Floats, shared: Floats) -> dict[str, Floats]:
        """Of every parameter, by skill or for all, from the free scale. Leading axes are kept."""
        free = {name: skills[..., at] for at, name in enumerate(self.by_skill)}
        free |= {name: shared[..., at, None] for at, name in enumerate(self.shared)}
        priors = self.by_skill | self.shared
        given = {
            name: np.broadcast_to(each, skills.shape[:-1]) for name, each in self._given.items()
        }
        return given | {name: priors[name].value(free[name]) for name in free}

    def _pooled(self, point: Point) -> Floats:
        prior = Normal.of(self.by_skill)
        prior_weight = (prior.skill_sd / prior.sd) ** 2
        pooled: Floats = point.skills.sum(axis=0) + prior_weight * prior.mean
        return pooled / (len(point.skills) + prior_weight)

    @cached_property
    def _likelihood(self) -> Likelihood:
        return self.model.likelihood()

    @cached_property
    def _blocks(self) -> list[tuple[Block, Any]]:
        blocks = blocks_of(self.log, self._likelihood.block_size)
        return [(block, self._likelihood.arrange(block)) for block in blocks]

    @property
    def trial_items(self) -> Array:
        return self.log.trials[0].item

    @cached_property
    def _sets(self) -> SkillSets:
        return SkillSets.of(self.log.curriculum)

    @cached_property
    def _given(self) -> dict[str, Floats]:
        return self.model.parameters_of(self.log.curriculum.skills)

    @cached_property
    def _difficulty(self) -> Floats:
        return by_name(self.fixed_difficulty, self.log.curriculum.items)


def each_moved(point: Point, step: float) -> tuple[Floats, Floats]:
    """The skills' and the shared parameters as they are, and then with each moved in turn."""
    count = point.skills.shape[1]
    moves = step * np.eye(1 + count + len(point.shared))[:, 1:]
    return point.skills + moves[:, None, :count], point.shared + moves[:, count:]


def _weighted(trait: Floats, gradient: Floats) -> Floats:
    """Skills × moves: the sum over levels of the trait, times the gradient in it."""
    if not any(trait.strides[1:]):  # It is the same for all skills and levels.
        return np.outer(gradient.sum(axis=1), trait[:, 0, 0])
    return np.asarray(np.matmul(trait.swapaxes(0, 1), gradient[..., None])[..., 0])
