"""One skill's learning curve, allowing for who is still practising and for the items they meet.

Under a mastery rule strong students leave early, so the share right at late attempts is that of the
weak. Here each student has an unseen level in the skill, which is summed out of the likelihood:

    logit P(right) = the student's level + the item's offset + slope × log(attempt)

Whether a student goes on depends only on answers that are in the log, so this likelihood holds
whatever the rule was: the other answers are missing at random. But the levels must have the right
shape. Most are normal, and a share of students, who knew the skill already, have a level of their
own. Without those, a flat skill that is either known or not would seem to get worse with practice.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel
from tutor_sim.models.priors import AbilityGrid
from tutor_sim.stats.optimiser import maximise

SLOPE, MEAN, SPREAD, KNOWN_LEVEL, KNOWN_LOGIT = range(5)
"""The parameters. The last is the logit of the share who knew the skill already."""
_USUAL, _SD = np.array([[0.0, 0.0, 1.0, 2.0, -1.5], [2.0, 4.0, 1.5, 1.0, 1.5]])
"""Of weak normal priors, which keep a skill that everyone gets right finite."""
_FURTHEST = np.array([6.0, 12.0, 6.0, 12.0, 12.0])
"""Limits that keep a trial step of the search from overflowing."""
_INFORMATION_PER_STUDENT = np.array([1.0, 0.3, 0.2, 0.05, 0.05])
"""It only scales the steps."""
_GRID = AbilityGrid.normal(15, reach=3.5)
_TOLERANCE, _EPSILON = 1e-2, 1e-4


class Practice(NamedTuple):
    """A skill's answers, one student after another."""

    starts: Ints
    """For each student, and then the end."""
    correct: Bools
    log_attempt: Floats
    """`Curve.fit` centres it, or a skill that is always right would seem to be learnt."""
    offset: Floats
    """How much easier the item is than the skill's usual one, in logits."""


class Curve(NamedTuple):
    parameters: Floats
    covariance: Floats
    middle: float
    """The mean log attempt, at which students have their levels."""

    @classmethod
    def fit(cls, practice: Practice, variance_from_items: float) -> Self:
        """The offsets are taken as known, and then the slope's variance is raised for that."""
        middle = float(practice.log_attempt.mean())
        practice = practice._replace(log_attempt=practice.log_attempt - middle)

        def log_posterior(parameters: Floats) -> tuple[float, Floats]:
            value, scores = log_likelihood(parameters, practice)
            distance = (parameters - _USUAL) / _SD
            return value - distance @ distance / 2, scores.sum(axis=0) - distance / _SD

        curvature = _SD**-2 + _INFORMATION_PER_STUDENT * (len(practice.starts) - 1)
        found = maximise(log_posterior, _USUAL, curvature, _TOLERANCE, (-_FURTHEST, _FURTHEST))
        gradient = log_posterior(found)[1]
        falls = [gradient - log_posterior(found + move)[1] for move in _EPSILON * np.eye(len(_SD))]
        # The search may stop on a ridge, where a curvature is slightly negative.
        curvatures, axes = np.linalg.eigh(np.array(falls) / _EPSILON)
        by_hessian = axes / np.abs(curvatures).clip(min=_SD.max() ** -2) @ axes.T
        # The sandwich holds if the curve has another shape, but is too small with few students.
        scores = log_likelihood(found, practice)[1]
        sandwich = by_hessian @ scores.T @ scores @ by_hessian
        covariance = max(by_hessian, sandwich, key=lambda each: each[SLOPE, SLOPE])
        covariance[SLOPE, SLOPE] += variance_from_items
        return cls(found, covariance, middle)

    def logits(self, attempt: Ints) -> tuple[Floats, Floats]:
        """Of the share right were everyone to go on, with standard errors by the delta method."""

        def logit(parameters: Floats) -> Floats:
            levels, shares = _levels(parameters)
            each = levels + parameters[SLOPE] * (np.log(attempt)[:, None] - self.middle)
            return np.asarray(
                np.log(special.expit(each) @ shares / (special.expit(-each) @ shares))
            )

        here = logit(self.parameters)
        moved = [logit(self.parameters + move) for move in _EPSILON * np.eye(len(_SD))]
        gradient = (moved - here) / _EPSILON
        return here, np.sqrt(np.sum(gradient * (self.covariance @ gradient), axis=0))


def _levels(parameters: Floats) -> tuple[Floats, Floats]:
    """The levels, and the share of students at each. The last is of those who knew already."""
    known = special.expit(parameters[KNOWN_LOGIT])
    levels = parameters[MEAN] + parameters[SPREAD] * _GRID.levels
    return np.append(levels, parameters[KNOWN_LEVEL]), np.append((1 - known) * _GRID.shares, known)


def log_likelihood(parameters: Floats, practice: Practice) -> tuple[float, Floats]:
    """And each student's gradient, which is the posterior mean of their gradient at each level."""
    levels, shares = _levels(parameters)
    chance, by_level, by_slope = _at_each_level(practice, parameters[SLOPE], levels)
    likelihood = chance @ shares + 1e-300
    posterior = chance * shares / likelihood[:, None]
    by_level *= posterior
    scores = np.empty((len(likelihood), len(parameters)))
    scores[:, SLOPE] = np.sum(posterior * by_slope, axis=1)
    scores[:, MEAN] = by_level[:, :-1].sum(axis=1)
    scores[:, SPREAD] = by_level[:, :-1] @ _GRID.levels
    scores[:, KNOWN_LEVEL] = by_level[:, -1]
    scores[:, KNOWN_LOGIT] = posterior[:, -1] - shares[-1]
    return float(np.log(likelihood).sum()), scores


@kernel
def _at_each_level(practice: Practice, slope: float, levels: Floats) -> tuple[Floats, ...]:
    """Students × levels: the chance of their answers, and its log's gradient in level and slope."""
    starts, correct, log_attempt, offset = practice
    shape, level_odds = (len(starts) - 1, len(levels)), np.exp(-levels)
    chance, by_level, by_slope = np.ones(shape), np.zeros(shape), np.zeros(shape)
    for student in range(len(starts) - 1):
        for row in range(starts[student], starts[student + 1]):
            answer, x = correct[row], log_attempt[row]
            answer_odds = np.exp(-offset[row] - slope * x)
            for at in range(len(levels)):
                odds_against = answer_odds * level_odds[at]
                p = 1 / (1 + odds_against)
                chance[student, at] *= p if answer else odds_against * p
                by_level[student, at] += answer - p
                by_slope[student, at] += (answer - p) * x
    return chance, by_level, by_slope
