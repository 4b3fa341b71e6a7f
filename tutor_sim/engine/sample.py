"""Counting a few students' answers as they come, for a chunk's summary."""

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.events import Status
from tutor_sim.data.summary import CURVE_ATTEMPTS, FORECAST_BINS, Summary
from tutor_sim.tutors.tutor import BatchTutor
from tutor_sim.tutors.view import Choices

_FEWEST, _ONE_IN = 256, 32
_PREDICTED_SHARE, _STRIDE = 0.2, (5**0.5 - 1) / 2
"""The waves in which to predict. An irrational stride falls in step with no sequencer."""


class Sample:
    """A chunk's first students: some tracers take longer to predict than all else in a step."""

    def __init__(self, students: int) -> None:
        self._size = max(_FEWEST, students // _ONE_IN)
        self._waves = 0
        self._curve = np.zeros((2, CURVE_ATTEMPTS), np.int64)
        self._forecasts = np.zeros((2, FORECAST_BINS), np.int64)

    def add(
        self, tutor: BatchTutor, who: Ints, choices: Choices, correct: Bools, now: Floats
    ) -> None:
        """Count practice that the tutor has yet to observe. `who` must be in order."""
        if who[0] < self._size:
            count, tracer = who.searchsorted(self._size), tutor.tracer
            who, p = who[:count], now[:0]
            self._waves += 1
            if tracer and self._waves * _STRIDE % 1 < _PREDICTED_SHARE:
                p = tracer.predict(who, choices.item[:count], now[:count])
            attempts = tutor.state["attempts"]
            _count(self._curve, self._forecasts, attempts, who, choices.skill, correct, p)

    def summary(self, tutor: BatchTutor, clock: Floats, outcomes: pl.DataFrame) -> Summary:
        responses, declared, falsely = (
            int(outcomes[name].to_numpy().sum())
            for name in ("attempts", "declared", "falsely_declared")
        )
        mastered = (tutor.view.status == Status.MASTERED.value).sum(axis=0)
        return Summary(
            len(clock),
            responses,
            declared,
            falsely,
            float(clock.sum()),
            mastered,
            self._curve,
            self._forecasts,
        )


@kernel
def _count(
    curve: Ints, forecasts: Ints, attempts: Array, who: Ints, skill: Ints, correct: Bools, p: Floats
) -> None:
    bins = forecasts.shape[1]
    for row in range(len(who)):
        attempt = attempts[who[row], skill[row]]
        if attempt < curve.shape[1]:
            curve[np.int64(correct[row]), attempt] += 1
    for row in range(len(p)):
        if 0 <= p[row] <= 1:
            forecasts[np.int64(correct[row]), min(int(p[row] * bins), bins - 1)] += 1
