"""Fitting a logistic regression whose weights are shared, per skill or per item.

    logit = shared values · shared weights + the item's weight
            + Σ over the item's skills of  skill values · (pooled weights + the skill's offsets)

The fit maximises the log posterior under independent normal priors about 0, as ridge does:

    objective = Σ log P(answer) − ½ Σ weight² / variance
    gradient = Σ value × (answer − prediction) − weight / variance

The items' variance is estimated between two rounds of the search (empirical Bayes).
"""

from typing import Any, NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.optimiser import likeliest_variance, maximise
from tutor_sim.tracers.fitting import MOST_LOGITS, FittedItems

_SHARED_VARIANCE, _POOLED_VARIANCE = 4.0, 1.0
"""Wide, because the whole log bears on these weights."""
_EASE_VARIANCE, _COUNT_VARIANCE = 1.0, 0.05
"""Of a skill's offsets. Skills differ far more in how easy they are than in what practice adds."""
_FIRST_ITEM_VARIANCE = 0.7
"""Only for the first round."""
_TOLERANCES = (1e-3, 3e-6)
"""For each round, in nats per answer. The first need only be good enough to give the variance."""
_USUAL_INFORMATION = 0.17
"""A typical p (1 − p). It gives a rough diagonal of the Hessian, which scales the search."""
_LARGEST_EXPONENT = 500
"""A trial step of the search may go far enough to overflow."""


class Design(NamedTuple):
    shared: Array
    """A row per response."""
    per_skill: Array
    """A row per skill of each response."""
    first_tag: Ints
    """Where each response's rows of `per_skill` start, and where the last one's end."""

    @classmethod
    def empty(cls, tags: Ints, shared: int, per_skill: int, dtype: type) -> Self:
        """`tags` is each response's number of skills."""
        first_tag = np.zeros(len(tags) + 1, np.int64)
        tags.cumsum(out=first_tag[1:])
        shapes = (len(tags), shared), (first_tag[-1], per_skill)
        return cls(np.empty(shapes[0], dtype), np.empty(shapes[1], dtype), first_tag)

    def fill(self, rows: Ints, piece: Design) -> None:
        moved = (self.first_tag[rows] - piece.first_tag[:-1]).repeat(np.diff(piece.first_tag))
        self.shared[rows] = piece.shared
        self.per_skill[np.arange(len(moved)) + moved] = piece.per_skill


def fit_weights(log: ResponseLog, design: Design, fitted_items: FittedItems) -> list[Floats]:
    """The shared, pooled, per-skill and item weights. Skills are shrunk towards the pooled ones."""
    curriculum, width = log.curriculum, design.per_skill.shape[1]
    shape = len(curriculum.skills), width
    cuts = np.cumsum([design.shared.shape[1], width, shape[0] * width])
    is_ease = (design.per_skill == 1).all(axis=0)
    variances: list[Any] = [
        _SHARED_VARIANCE,
        _POOLED_VARIANCE,
        np.where(is_ease, _EASE_VARIANCE, _COUNT_VARIANCE),
        _FIRST_ITEM_VARIANCE,
    ]

    def unpack(vector: Floats) -> list[Floats]:
        shared, pooled, offsets, items = np.split(vector, cuts)
        return [shared, pooled, offsets.reshape(shape), items]

    def totals(design: Design, by_row: Floats) -> list[Floats]:
        shared, skills, items = _totals(*design, curriculum.skill_table, log.item, by_row, shape[0])
        return [shared, skills.sum(axis=0), skills, fitted_items.gather(items)]

    def log_posterior(vector: Floats) -> tuple[float, Floats]:
        shared, pooled, offsets, items = weights = unpack(vector)
        logit = logits_of(
            *design,
            curriculum.skill_table,
            log.item,
            shared,
            pooled + offsets,
            fitted_items.spread(items),
        )
        value, residuals = _log_likelihood(logit, log.correct)
        penalty_gradient = _joined(
            [each / variance for each, variance in zip(weights, variances, strict=True)]
        )
        log_prior = -np.sum(penalty_gradient * vector) / 2
        return value + log_prior, _joined(totals(design, residuals)) - penalty_gradient

    squares = Design(design.shared**2, design.per_skill**2, design.first_tag)
    information = totals(squares, np.full(len(log), _USUAL_INFORMATION))
    vector = np.zeros(cuts[-1] + len(fitted_items.names))
    for tolerance in _TOLERANCES:
        curvature = [
            each + 1 / variance for each, variance in zip(information, variances, strict=True)
        ]
        vector = maximise(log_posterior, vector, _joined(curvature), tolerance * len(log))
        variances[3] = likeliest_variance(unpack(vector)[3], information[3], variances[3])
    shared, pooled, offsets, items = unpack(vector)
    return [
        each.clip(-MOST_LOGITS, MOST_LOGITS) for each in (shared, pooled, pooled + offsets, items)
    ]


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate([part.ravel() for part in parts])


def _log_likelihood(logit: Floats, correct: Bools) -> tuple[float, Floats]:
    """The value, and the residuals: each answer less its prediction."""
    sign = 2.0 * correct - 1
    odds_against = np.exp(np.minimum(-sign * logit, _LARGEST_EXPONENT))
    return -float(np.log(1 + odds_against).sum()), sign * odds_against / (1 + odds_against)


@kernel
def logits_of(
    shared: Array,
    per_skill: Array,
    first_tag: Ints,
    skill_table: Ints,
    item: Array,
    shared_weights: Floats,
    skill_weights: Floats,
    item_weights: Floats,
) -> Floats:
    logits = np.empty(len(item))
    for row in range(len(item)):
        logit = item_weights[item[row]]
        for column in range(shared.shape[1]):
            logit += shared[row, column] * shared_weights[column]
        for tag in range(first_tag[row], first_tag[row + 1]):
            skill = skill_table[item[row], tag - first_tag[row]]
            for column in range(per_skill.shape[1]):
                logit += per_skill[tag, column] * skill_weights[skill, column]
        logits[row] = logit
    return logits


@kernel
def _totals(
    shared: Array,
    per_skill: Array,
    first_tag: Ints,
    skill_table: Ints,
    item: Array,
    by_row: Floats,
    skills: int,
) -> tuple[Floats, Floats, Floats]:
    """For each weight, the sum over responses of its column × `by_row`."""
    by_shared, by_item = np.zeros(shared.shape[1]), np.zeros(len(skill_table))
    by_skill = np.zeros((skills, per_skill.shape[1]))
    for row in range(len(item)):
        by_item[item[row]] += by_row[row]
        for column in range(shared.shape[1]):
            by_shared[column] += shared[row, column] * by_row[row]
        for tag in range(first_tag[row], first_tag[row + 1]):
            skill = skill_table[item[row], tag - first_tag[row]]
            for column in range(per_skill.shape[1]):
                by_skill[skill, column] += per_skill[tag, column] * by_row[row]
    return by_shared, by_skill, by_item
