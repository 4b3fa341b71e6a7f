"""Any fitted tracer, turned into students."""

from typing import ClassVar

import numpy as np
from pydantic import field_validator

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.settings import Probability
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import AnyTracer, Tracer

_MOST_PROBES = 8


class Traced(Population):
    """Answer as a fitted tracer predicts, given their own answers so far.

    Examples
    --------
    >>> students = ts.Traced(tracer=ts.fit(log, "elo").tracer)
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "traced"

    tracer: AnyTracer
    known_at: Probability = 0.8
    """A skill is known when the mean P(correct) over its items reaches this."""

    @field_validator("tracer")
    @classmethod
    def _check_fitted(cls, tracer: Tracer) -> Tracer:
        if tracer.needs_fit:
            raise ValueError('must be fitted. Give the population as file = "model.json"')
        return tracer

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self.tracer.predict(who, item, now)

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        """A large pool is judged by a few evenly spaced items, as this is asked at every step."""
        curriculum = self.curriculum
        size = curriculum.pool_sizes[skill]
        probes = np.minimum(size, _MOST_PROBES)
        total = np.zeros(len(who))
        for probe in range(probes.max(initial=0)):
            item = curriculum.pool_item(skill, probe % probes * size // probes)
            total += (probe < probes) * self.p_correct(who, item, now)
        known: Bools = total / probes >= self.known_at
        return known

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        self.tracer.observe(who, item, correct, now)
