"""Confidence intervals: Student's t, and the percentile bootstrap."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Floats

CONFIDENCE = 0.95
_NEGLIGIBLE_VARIANCE = 1e-100
"""Satterthwaite's formula squares a variance, which would underflow not far below this."""


class Interval(NamedTuple):
    """An estimate with its bounds, 95% unless said. None where the data cannot give one."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)

    def scaled(self, factor: float) -> Interval:
        """A negative factor exchanges the bounds."""
        mean, low, high = (None if each is None else factor * each for each in self)
        return Interval(mean, high, low) if factor < 0 else Interval(mean, low, high)


@dataclass(frozen=True)
class Variance:
    """The squared standard error of an estimate, with its degrees of freedom. NaN if unknown."""

    value: float
    freedom: float

    @classmethod
    def of_mean(cls, values: Floats) -> Self:
        """Of the mean of independent values, or of an estimate whose influences they are."""
        if len(values) < 2:
            return cls(math.nan, 0)
        return cls(float(values.var(ddof=1)) / len(values), len(values) - 1)

    @classmethod
    def of_bootstrap(cls, estimates: Floats) -> Self:
        """From the estimate on each resample, where it is defined. With too few, it is 0."""
        estimates = estimates[~np.isnan(estimates)]
        if len(estimates) < 2:
            return cls(0, 0)
        return cls(float(estimates.var(ddof=1)), len(estimates) - 1)

    def __add__(self, other: Self) -> Self:
        """Of two independent errors together, with Satterthwaite's degrees of freedom."""
        if math.isnan(self.value) or other.value <= _NEGLIGIBLE_VARIANCE:
            return self
        total = self.value + other.value
        freedom = total**2 / (self.value**2 / self.freedom + other.value**2 / other.freedom)
        return type(self)(total, freedom)


def t_interval(estimate: float, variance: Variance, confidence: float = CONFIDENCE) -> Interval:
    """The estimate ± a quantile of Student's t × its standard error."""
    if math.isnan(estimate):
        return Interval()
    quantile = float(special.stdtrit(variance.freedom, (1 + confidence) / 2))
    margin = quantile * math.sqrt(variance.value)
    if math.isnan(margin):
        return Interval(estimate)
    return Interval(estimate, estimate - margin, estimate + margin)


def bootstrap_bounds(
    statistic: Callable[[Floats], Floats], totals: Array, resamples: int
) -> tuple[float, float]:
    """The 95% percentile bounds of a function of some sums, by resampling whole units.

    `totals` has a row for each independent unit, such as a student, and a column for each sum.
    `statistic` is given a row for each sum, with a column for each resample.
    """
    random, units = np.random.default_rng(0), len(totals)
    sums = [totals[random.integers(units, size=units)].sum(axis=0) for _ in range(resamples)]
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(statistic(np.array(sums).T), [tail, 1 - tail])
    return float(low), float(high)
