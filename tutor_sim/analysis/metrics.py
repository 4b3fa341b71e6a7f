"""An arm's metrics, with intervals, and paired differences between arms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.events import TEST_PREFIX


class Interval(NamedTuple):
    """An estimate with its bounds, 95% unless said. None where the data cannot give one."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Metric:
    """A ratio of two totals over students. Without `per`, that is a plain mean.

    `resampled` holds outcomes under refits of the population, numbered in its column `resample`.
    How far the figure moves between those widens its interval.
    """

    column: str
    per: str | None = None
    is_share: bool = False

    @property
    def columns(self) -> list[str]:
        """All that it may read."""
        return [self.column, *filter(None, [self.per]), "classroom", "resample"]

    def estimate(self, outcomes: pl.DataFrame, resampled: pl.DataFrame | None = None) -> Interval:
        mean, influence = self._linearise(outcomes)
        interval = _interval(mean, _independent(influence, outcomes), self._refits(resampled))
        if interval.low is None or interval.high is None:
            return interval
        low, high = max(interval.low, 0), min(interval.high, 1 if self.is_share else math.inf)
        if self.is_share and mean in (0, 1):
            # Seeing no exception does not prove that there are none: the exact binomial bound.
            room = 1 - 0.025 ** (1 / len(outcomes))
            low, high = (0.0, max(high, room)) if mean == 0 else (min(low, 1 - room), 1.0)
        return Interval(mean, float(low), float(high))

    def difference(
        self,
        outcomes: pl.DataFrame,
        baseline: pl.DataFrame,
        resampled: Sequence[pl.DataFrame | None] = (None, None),
        *,
        relative: bool = False,
        confidence: float = 0.95,
    ) -> Interval:
        """The two arms have the same students, in the same order. `relative` gives a share."""
        (mean, influence), (other, other_influence) = map(self._linearise, (outcomes, baseline))
        refits, other_refits = map(self._refits, resampled)
        if not relative:
            change, pull, moves = mean - other, influence - other_influence, refits - other_refits
        elif other:
            change, pull = mean / other - 1, (influence - other_influence * mean / other) / other
            moves = _ratios(refits, other_refits)
        else:
            return Interval()
        return _interval(change, _independent(pull, outcomes, baseline), moves, confidence)

    def _linearise(self, outcomes: pl.DataFrame) -> tuple[float, Floats]:
        """The ratio, and how far each student pulls it (the delta method)."""
        top = outcomes[self.column].to_numpy().astype(np.float64)
        bottom = outcomes[self.per].to_numpy() if self.per else np.ones(1)
        if not bottom.any():
            return math.nan, top
        ratio = float(top.mean() / bottom.mean())
        return ratio, (top - ratio * bottom) / bottom.mean()

    def _refits(self, resampled: pl.DataFrame | None) -> Floats:
        if resampled is None or resampled.is_empty():
            return np.empty(0)
        resample = resampled["resample"].to_numpy()
        bottom = resampled[self.per].to_numpy() if self.per else None
        top = np.bincount(resample, resampled[self.column].to_numpy())
        return _ratios(top, np.bincount(resample, bottom))


def _ratios(top: Array, bottom: Array) -> Floats:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom != 0))


def _independent(influence: Floats, *arms: pl.DataFrame) -> Floats:
    """Students who share a teacher affect each other, so each class then counts once."""
    for arm in arms:
        if arm["classroom"].count():
            totals = np.bincount(arm["classroom"].rle_id().to_numpy(), influence)
            return np.asarray(totals * len(totals) / len(influence))
    return influence


def _interval(mean: float, influence: Floats, refits: Floats, confidence: float = 0.95) -> Interval:
    """The simulation's variance and the fit's add up, with Satterthwaite's degrees of freedom."""
    if math.isnan(mean):
        return Interval()
    if (count := len(influence)) < 2:
        return Interval(mean)
    variance, freedom = float(influence.var(ddof=1)) / count, count - 1.0
    refits = refits[~np.isnan(refits)]
    if len(refits) > 1 and (fit := float(refits.var(ddof=1))) > 1e-100:
        freedom = (variance + fit) ** 2 / (variance**2 / freedom + fit**2 / (len(refits) - 1))
        variance += fit
    margin = float(special.stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(variance)
    return Interval(mean, mean - margin, mean + margin)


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
