"""An arm's metrics, with intervals, and paired differences between arms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.stats.intervals import CONFIDENCE, Interval, Variance, t_interval


@dataclass(frozen=True)
class Metric:
    """A ratio of two totals over students. Without `per`, that is a plain mean.

    An interval allows for two errors. That of simulating only so many students follows from each
    one's influence on the ratio (the delta method). That of fitting the population to a log is
    the ratio's variance over bootstrap refits. `resampled` holds the outcomes under those refits,
    which are numbered in its column `resample`.
    """

    column: str
    per: str | None = None
    is_share: bool = False

    @property
    def columns(self) -> list[str]:
        """All that it may read."""
        own = [self.column, self.per] if self.per else [self.column]
        return [*own, "classroom", "resample"]

    def estimate(self, outcomes: pl.DataFrame, resampled: pl.DataFrame | None = None) -> Interval:
        mean, influence = self._mean_and_influence(outcomes)
        variance = _simulation_variance(influence, outcomes)
        interval = t_interval(mean, variance + Variance.of_bootstrap(self._by_refit(resampled)))
        if interval.low is None or interval.high is None:
            return interval
        low, high = max(interval.low, 0), min(interval.high, 1 if self.is_share else math.inf)
        if self.is_share and mean in (0, 1):
            # Seeing no exception does not prove that there are none: the exact binomial bound.
            bound = 1 - ((1 - CONFIDENCE) / 2) ** (1 / len(outcomes))
            low, high = (0.0, max(high, bound)) if mean == 0 else (min(low, 1 - bound), 1.0)
        return Interval(mean, float(low), float(high))

    def difference(
        self,
        outcomes: pl.DataFrame,
        baseline: pl.DataFrame,
        resampled: Sequence[pl.DataFrame | None] = (None, None),
        *,
        relative: bool = False,
        confidence: float = CONFIDENCE,
    ) -> Interval:
        """The paired difference of two arms that have the same students, in the same order.

        A `relative` one is a share of the baseline's figure.
        """
        mean, own_influence = self._mean_and_influence(outcomes)
        baseline_mean, baseline_influence = self._mean_and_influence(baseline)
        own_refits, baseline_refits = map(self._by_refit, resampled)
        if not relative:
            difference = mean - baseline_mean
            influence = own_influence - baseline_influence
            by_refit = own_refits - baseline_refits
        elif baseline_mean:
            difference = mean / baseline_mean - 1
            influence = (own_influence - baseline_influence * mean / baseline_mean) / baseline_mean
            by_refit = _ratios(own_refits, baseline_refits) - 1
        else:
            return Interval()
        variance = _simulation_variance(influence, outcomes, baseline)
        return t_interval(difference, variance + Variance.of_bootstrap(by_refit), confidence)

    def _mean_and_influence(self, outcomes: pl.DataFrame) -> tuple[float, Floats]:
        """To first order, the ratio's error is the mean of the students' influences."""
        numerator = outcomes[self.column].to_numpy().astype(np.float64)
        denominator = outcomes[self.per].to_numpy() if self.per else np.ones(1)
        if not denominator.any():
            return math.nan, numerator
        ratio = float(numerator.mean() / denominator.mean())
        return ratio, (numerator - ratio * denominator) / denominator.mean()

    def _by_refit(self, resampled: pl.DataFrame | None) -> Floats:
        if resampled is None or resampled.is_empty():
            return np.empty(0)
        resample = resampled["resample"].to_numpy()
        numerator = resampled[self.column].to_numpy()
        denominator = resampled[self.per].to_numpy() if self.per else None
        return _ratios(np.bincount(resample, numerator), np.bincount(resample, denominator))


def _ratios(numerator: Array, denominator: Array) -> Floats:
    undefined = np.full(len(numerator), np.nan)
    return np.asarray(np.divide(numerator, denominator, out=undefined, where=denominator != 0))


def _simulation_variance(influence: Floats, *arms: pl.DataFrame) -> Variance:
    """Students who share a teacher affect each other, so each class then counts once."""
    for arm in arms:
        if arm["classroom"].count():
            by_class = np.bincount(arm["classroom"].rle_id().to_numpy(), influence)
            return Variance.of_mean(by_class * len(by_class) / len(influence))
    return Variance.of_mean(influence)


METRICS = {
    "attempts": Metric("attempts"),
    "minutes": Metric("minutes"),
    "known": Metric("known", is_share=True),
    "test_score": Metric("test_score", is_share=True),
    "false_mastery": Metric("falsely_declared", per="declared", is_share=True),
    "over_practice": Metric("over_practice"),
    "skipped": Metric("skipped", is_share=True),
    "unfinished": Metric("unfinished", is_share=True),
    "dropped_out": Metric("dropped_out", is_share=True),
    "waiting": Metric("waiting"),
}


def metrics_of(outcomes: pl.DataFrame) -> dict[str, Metric]:
    """The standard metrics, and one for each of the scenario's named tests."""
    tests = sorted(name for name in outcomes.columns if name.startswith(TEST_PREFIX))
    return METRICS | {name: metric_named(name) for name in tests}


def metric_named(name: str) -> Metric:
    return METRICS.get(name) or Metric(name, is_share=True)
