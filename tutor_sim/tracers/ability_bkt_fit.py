"""Fitting ability-BKT by penalised maximum likelihood."""

from typing import NamedTuple

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats
from tutor_sim.data.log import ResponseLog
from tutor_sim.stats.optimiser import likeliest_variance, maximise
from tutor_sim.tracers.ability_bkt_filter import ABILITIES, Tables, log_likelihood
from tutor_sim.tracers.fitting import FittedItems

# Each has an entry for prior, learn, guess and slip.
_USUAL = special.logit(np.array([0.4, 0.15, 0.25, 0.1]))
_HIGHEST = np.array([7, 7, -0.01, -0.01])  # Past a half, "known" and "unknown" could trade places.
_INFORMATION_PER_ANSWER = np.array([0.01, 0.01, 0.04, 0.05])


class Estimates(NamedTuple):
    """All in logits."""

    pooled: Floats
    loadings: Floats
    skills: Floats
    difficulty: Floats


class Posterior:
    """The log-likelihood plus priors, as a function of Estimates laid end to end.

    Every prior is normal. Its variance is 1, except for items, where it is estimated.
    """

    def __init__(self, log: ResponseLog, rated: FittedItems) -> None:
        self.log, self.rated, self.curriculum = log, rated, log.curriculum
        self.counts = log.curriculum.skill_counts
        self.tags = np.bincount(log.student, self.counts[log.item]).astype(np.int64)
        self.shapes = (4,), (3,), (4, len(self.curriculum.skills)), (len(rated.names),)
        self.item_variance = 0.7

    def pack(self, *parts: Floats | float) -> Floats:
        pairs = zip(parts, self.shapes, strict=True)
        return np.concatenate([np.broadcast_to(part, shape).ravel() for part, shape in pairs])

    def unpack(self, vector: Floats) -> Estimates:
        items = len(vector) - len(self.rated.names)
        return Estimates(vector[:4], vector[4:7], vector[7:items].reshape(4, -1), vector[items:])

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        log, curriculum, variance = self.log, self.curriculum, self.item_variance
        pooled, loadings, skills, difficulty = self.unpack(vector)
        tables = Tables.of(curriculum, skills, loadings, self.rated.spread(difficulty))
        value, by_item, by_skill, by_loading = log_likelihood(
            *tables, log.starts, log.item, log.correct, self.tags
        )
        by_guess, by_no_slip, self.information = by_item.T
        by_answer = [curriculum.skill_sums(by / self.counts) for by in (by_guess, -by_no_slip)]
        apart, unusual = skills - pooled[:, None], pooled - _USUAL
        squares = apart**2, unusual**2, loadings**2, difficulty**2 / variance
        return value - sum(square.sum() for square in squares) / 2, self.pack(
            apart.sum(axis=1) - unusual,
            np.append(np.sum(by_skill * ABILITIES, axis=(1, 2)), by_loading) - loadings,
            np.vstack([by_skill.sum(axis=2), by_answer]) - apart,
            -self.rated.gather(by_guess + by_no_slip) - difficulty / variance,
        )


def fit_ability_bkt(log: ResponseLog, rated: FittedItems) -> Estimates:
    """Skills are shrunk towards their pooled values, and items by as much as they seem alike."""
    posterior = Posterior(log, rated)
    pack = posterior.pack
    answers = log.item_counts.astype(np.float64)
    by_skill = np.outer(_INFORMATION_PER_ANSWER, log.curriculum.skill_sums(answers))
    bounds = pack(-7, 0, -7, -7), pack(_HIGHEST, 3, _HIGHEST[:, None], 7)

    def climb(start: Floats, gain_per_answer: float) -> Floats:
        by_item = 1 / posterior.item_variance + 0.15 * rated.gather(answers)
        curvature = pack(1 + by_skill.shape[1], 1 + by_skill.sum(axis=1)[:3], 1 + by_skill, by_item)
        return maximise(posterior, start, curvature, gain_per_answer * len(log), bounds)

    rough = climb(pack(_USUAL, 0.5, _USUAL[:, None], 0), 2e-3)
    posterior.item_variance = likeliest_variance(
        posterior.unpack(rough).difficulty,
        rated.gather(posterior.information),
        posterior.item_variance,
    )
    return posterior.unpack(climb(rough, 5e-6))
