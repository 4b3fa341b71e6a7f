"""Rival tracers as one, weighed for each student by how well they predict that student."""

import math
from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.replay import predictions
from tutor_sim.tracers.tracer import AnyTracer, Outlook, Tracer

_LEAST_WEIGHT = 1e-9
"""So that a tracer which was wrong for a long time can still be believed again."""


class Mixture(Tracer):
    """Bayesian model averaging: each student's answers say which tracer to believe of them.

    The planner on one model can lose to even practice on students of another kind. On a mixture, it
    keeps most of what it would gain on the right model.

    Examples
    --------
    >>> model = ts.fit(log, ts.Mixture(of=["ability-bkt", "growth"]))
    >>> [each.kind for each in model.tracer.of]
    ['ability-bkt', 'growth']
    """

    kind: ClassVar[str] = "mixture"

    of: list[AnyTracer] = Field(
        default=["multiscale", "ability-bkt", "growth", "memory"],
        min_length=1,
        validate_default=True,
    )
    """The tracers, which start with equal weights."""

    @property
    def needs_fit(self) -> bool:
        return any(each.needs_fit for each in self.of)

    @property
    def is_fitted(self) -> bool:
        return any(each.is_fitted for each in self.of)

    def fit(self, log: ResponseLog) -> Self:
        return self.model_copy(update={"of": [each.fit(log) for each in self.of]})

    def initial_state(self, roster: Roster) -> State:
        return {"weights": np.full((len(roster), len(self.of)), 1 / len(self.of))}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._mean(who, (each.predict(who, item, now) for each in self.of))

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return np.minimum(self._mean(who, (each.belief(who, skill, now) for each in self.of)), 1)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        right = np.column_stack([each.predict(who, item, now) for each in self.of])
        _weigh(self.state["weights"], who, right, correct)
        for each in self.of:
            each.observe(who, item, correct, now)

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        for each in self.of:
            each.observe_study(who, item, now)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        by_part = zip(*(each.outlook(who, skills, now, then) for each in self.of), strict=True)
        return Outlook(*(self._mean(who, part) for part in by_part))

    def predictions(self, log: ResponseLog) -> Floats:
        right = np.column_stack([predictions(each, log) for each in self.of])
        weights = self.initial_state(log.roster)["weights"]
        return _weigh(weights, log.student.astype(np.int64), right, log.correct)

    def _mean(self, who: Ints, by_tracer: Iterable[Floats]) -> Floats:
        """Of arrays with a row for each student."""
        stacked = np.array(list(by_tracer), np.float64)
        rows = stacked.reshape(len(stacked), len(who), math.prod(stacked.shape[2:]))
        return _mean(self.state["weights"], who, rows).reshape(stacked.shape[1:])


@kernel
def _mean(weights: Floats, who: Ints, by_tracer: Floats) -> Floats:
    mean: Floats = np.empty(by_tracer.shape[1:])
    for row in range(len(who)):
        for column in range(len(by_tracer.T)):
            total = 0.0
            for tracer in range(len(by_tracer)):
                total += weights[who[row], tracer] * by_tracer[tracer, row, column]
            mean[row, column] = total
    return mean


@kernel
def _weigh(weights: Floats, who: Ints, right: Floats, correct: Bools) -> Floats:
    """Bayes' rule on each answer in turn, from each tracer's P(right). Gives the mixture's."""
    mixed = np.zeros(len(who))
    for row, student in enumerate(who):
        total = 0.0
        for tracer in range(weights.shape[1]):
            weight, p = weights[student, tracer], right[row, tracer]
            mixed[row] += weight * p
            weights[student, tracer] = weight * (p if correct[row] else 1 - p) + _LEAST_WEIGHT
            total += weights[student, tracer]
        for tracer in range(weights.shape[1]):
            weights[student, tracer] /= total
    return mixed
