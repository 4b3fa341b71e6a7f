"""The arms of a real A/B test, which have different students, and are looked at every day."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tutor_sim.analysis.trial import Trial
from tutor_sim.stats.intervals import CONFIDENCE, Interval, Variance
from tutor_sim.stats.sequences import anytime_interval

REAL = "real students"
"""The one population."""
FEWEST_STUDENTS, FEWEST_CLASSES = 20, 4
"""In each arm. With fewer, the variance is too unsure for an interval."""


class _Mean(NamedTuple):
    value: float
    variance: Variance
    sd: float


@dataclass(frozen=True)
class RealTrial(Trial):
    """A student whose metric is null is left out of it. Those of a `classroom` count as one."""

    def estimate(self, metric: str, population: str, tutor: str) -> Interval:
        return anytime_interval(*_mean(self.by_arm[population, tutor], metric))

    def difference(
        self,
        metric: str,
        population: str,
        tutor: str,
        other: str | None = None,
        *,
        relative: bool = False,
        among: int = 1,
    ) -> Interval:
        """It is corrected for the number of tutors, whatever `among` is.

        A verdict's two metrics need no correction. A false "better" takes an error in one given
        direction on one of the two, and each has half of the allowed chance.
        """
        own = _mean(self.by_arm[population, tutor], metric)
        theirs = _mean(self.by_arm[population, other or self.baseline], metric)
        if relative:
            if not (own.value > 0 and theirs.value > 0):
                return Interval()
            own, theirs = _logarithm(own), _logarithm(theirs)
        variances = own.variance, theirs.variance
        is_known = not any(math.isnan(each.value) for each in variances)
        interval = anytime_interval(
            own.value - theirs.value,
            own.variance + theirs.variance if is_known else Variance(math.nan, 0),
            math.hypot(own.sd, theirs.sd) / math.sqrt(2),
            1 - (1 - CONFIDENCE) / (len(self.tutors) - 1),
        )
        if not relative:
            return interval
        return Interval(*(end and math.expm1(min(end, 700)) for end in interval))


def _mean(outcomes: pl.DataFrame, metric: str) -> _Mean:
    rows = outcomes.select(metric, "classroom").drop_nulls(metric)
    values = rows[metric].to_numpy().astype(np.float64)
    mean = float(values.mean()) if len(values) else math.nan
    residuals = totals = values - mean
    if rows["classroom"].count():
        totals = np.bincount(rows["classroom"].rank("dense").to_numpy() - 1, residuals)
    if len(values) < FEWEST_STUDENTS or len(totals) < FEWEST_CLASSES:
        return _Mean(mean, Variance(math.nan, 0), math.nan)
    if len(totals) < len(values):
        # A large class draws the mean towards itself, which shrinks its residual (Bell-McCaffrey).
        sizes = np.bincount(rows["classroom"].rank("dense").to_numpy() - 1)
        variance = float((totals**2 / (1 - sizes / len(values))).sum()) / len(values) ** 2
        classes = len(values) ** 2 / float((sizes**2).sum())
        return _Mean(mean, Variance(variance, max(classes - 1, 1)), float(values.std(ddof=1)))
    return _Mean(mean, Variance.of_mean(values), float(values.std(ddof=1)))


def _logarithm(mean: _Mean) -> _Mean:
    """By the delta method. A ratio's interval is more nearly right on this scale."""
    variance = Variance(mean.variance.value / mean.value**2, mean.variance.freedom)
    return _Mean(math.log(mean.value), variance, mean.sd / mean.value)
