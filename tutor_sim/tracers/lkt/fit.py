"""Fitting a logistic regression whose weights are shared, per skill or per item."""

from typing import Any, NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.optimiser import likeliest_variance, maximise
from tutor_sim.tracers.fitting import MOST_LOGITS, FittedItems

_SHARED_VARIANCE, _EASE_VARIANCE, _COUNT_VARIANCE = 4.0, 1.0, 0.05


class Design(NamedTuple):
    shared: Array
    """A row per response."""
    per_skill: Array
    """A row per skill of each response."""
    first_tag: Ints
    """Where each response's rows of `per_skill` start, and where the last one's end."""

    @classmethod
    def empty(cls, log: ResponseLog, shared: int, per_skill: int) -> Self:
        tags = log.curriculum.skill_counts.astype(np.int64)[log.item]
        first_tag = np.cumulative_sum(tags, include_initial=True)
        shapes = (len(log), shared), (first_tag[-1], per_skill)
        return cls(np.empty(shapes[0], np.float32), np.empty(shapes[1], np.float32), first_tag)


def fit_weights(log: ResponseLog, design: Design, rated: FittedItems) -> list[Floats]:
    """The shared, pooled, per-skill and item weights. Skills are shrunk towards the pooled ones."""
    curriculum, width = log.curriculum, design.per_skill.shape[1]
    shape = len(curriculum.skills), width
    cuts = np.cumsum([design.shared.shape[1], width, shape[0] * width])
    constant = (design.per_skill == 1).all(axis=0)
    variances: list[Any] = [
        _SHARED_VARIANCE,
        1.0,
        np.where(constant, _EASE_VARIANCE, _COUNT_VARIANCE),
        0.7,
    ]

    def unpack(vector: Floats) -> list[Floats]:
        shared, pooled, apart, items = np.split(vector, cuts)
        return [shared, pooled, apart.reshape(shape), items]

    def totals(design: Design, by_row: Floats) -> list[Floats]:
        shared, skills, items = _totals(*design, curriculum.skill_table, log.item, by_row, shape[0])
        return [shared, skills.sum(axis=0), skills, rated.gather(items)]

    def posterior(vector: Floats) -> tuple[float, Floats]:
        shared, pooled, apart, items = weights = unpack(vector)
        logit = _logits(
            *design, curriculum.skill_table, log.item, shared, pooled + apart, rated.spread(items)
        )
        value, surprise = _fit_of(logit, log.correct)
        pull = _joined([each / variance for each, variance in zip(weights, variances, strict=True)])
        return value - np.sum(pull * vector) / 2, _joined(totals(design, surprise)) - pull

    squares = Design(design.shared**2, design.per_skill**2, design.first_tag)
    information = totals(squares, np.full(len(log), 0.17))
    vector = np.zeros(cuts[-1] + len(rated.names))
    for gain in (1e-3, 3e-6):
        curvature = [
            each + 1 / variance for each, variance in zip(information, variances, strict=True)
        ]
        vector = maximise(posterior, vector, _joined(curvature), gain * len(log))
        variances[3] = likeliest_variance(unpack(vector)[3], information[3], variances[3])
    shared, pooled, apart, items = unpack(vector)
    return [
        each.clip(-MOST_LOGITS, MOST_LOGITS) for each in (shared, pooled, pooled + apart, items)
    ]


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate([part.ravel() for part in parts])


def _fit_of(logit: Floats, correct: Bools) -> tuple[float, Floats]:
    """The log-likelihood, and each answer less its prediction."""
    sign = 2.0 * correct - 1
    against = np.exp(np.minimum(-sign * logit, 500))
    return -float(np.log(1 + against).sum()), sign * against / (1 + against)


@kernel
def _logits(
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
