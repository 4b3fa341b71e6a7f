"""A few sums about some students of an arm: enough to draw its progress, with no events."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.units import DAY

CURVE_ATTEMPTS, FORECAST_BINS = 20, 500
_FEWEST_ANSWERS = 30


@dataclass(frozen=True)
class Summary:
    """`curve` and `forecasts` count a sample's wrong answers in row 0, and right ones in row 1."""

    students: int
    responses: int
    declared: int
    falsely_declared: int
    clock: float
    """The sum of the times at which the students stopped, in seconds."""
    mastered: Ints
    """By skill, how many ended with it declared mastered."""
    curve: Ints
    """By the number of the attempt at its skill."""
    forecasts: Ints
    """By the tracer's prediction, in equal ranges."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(value + getattr(other, name) for name, value in vars(self).items()))

    @property
    def day(self) -> float:
        """The mean day on which they stopped, from 1."""
        return 1 + self.clock / self.students // DAY

    @property
    def false_mastery(self) -> float | None:
        return self.falsely_declared / self.declared if self.declared else None

    @property
    def learning_curve(self) -> Floats:
        """The share right at each attempt, for as long as enough students are practising."""
        answers = self.curve.sum(axis=0)
        length = int(np.cumprod(answers >= _FEWEST_ANSWERS).sum())
        return np.asarray(self.curve[1, :length] / answers[:length])

    @property
    def auc(self) -> float | None:
        """Predictions in the same range count as tied."""
        wrong, right = self.forecasts.astype(np.float64)
        pairs = wrong.sum() * right.sum()
        return float(right @ (wrong.cumsum() - wrong / 2) / pairs) if pairs else None

    def to_json(self) -> str:
        return json.dumps(vars(self), default=np.ndarray.tolist, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        sums = json.loads(text)
        for name in ("mastered", "curve", "forecasts"):
            sums[name] = np.array(sums[name], np.int64)
        return cls(**sums)
