"""An arm's metrics, with intervals, and paired differences between arms."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from tutor_sim.core.arrays import Floats
from tutor_sim.core.events import TEST_PREFIX


class Interval(NamedTuple):
    """An estimate with its 95% bounds. None where the data cannot give one."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Metric:
    """A ratio of two totals over students. Without `per`, that is a plain mean."""

    column: str
    per: str | None = None
    is_share: bool = False

    def estimate(self, outcomes: pl.DataFrame) -> Interval:
        mean, influence = self._linearise(outcomes)
        interval = _interval(mean, _independent(influence, outcomes))
        if interval.low is None or interval.high is None:
            return interval
        low, high = max(interval.low, 0), min(interval.high, 1 if self.is_share else math.inf)
        if self.is_share and mean in (0, 1):
            # Seeing no exception does not prove that there are none: the exact binomial bound.
            room = 1 - 0.025 ** (1 / len(outcomes))
            low, high = (0.0, room) if mean == 0 else (1 - room, 1.0)
        return Interval(mean, float(low), float(high))

    def difference(self, outcomes: pl.DataFrame, baseline: pl.DataFrame) -> Interval:
        """The two arms have the same students, in the same order."""
        (mean, influence), (other, other_influence) = map(self._linearise, (outcomes, baseline))
        return _interval(
            mean - other, _independent(influence - other_influence, outcomes, baseline)
        )

    def _linearise(self, outcomes: pl.DataFrame) -> tuple[float, Floats]:
        """The ratio, and how far each student pulls it (the delta method)."""
        top = outcomes[self.column].to_numpy().astype(np.float64)
        bottom = outcomes[self.per].to_numpy() if self.per else np.ones(1)
        if not bottom.any():
            return math.nan, top
        ratio = float(top.mean() / bottom.mean())
        return ratio, (top - ratio * bottom) / bottom.mean()


def _independent(influence: Floats, *arms: pl.DataFrame) -> Floats:
    """Students who share a teacher affect each other, so each class then counts once."""
    for arm in arms:
        if arm["classroom"].count():
            totals = np.bincount(arm["classroom"].rle_id().to_numpy(), influence)
            return np.asarray(totals * len(totals) / len(influence))
    return influence


def _interval(mean: float, influence: Floats) -> Interval:
    if math.isnan(mean):
        return Interval()
    if (count := len(influence)) < 2:
        return Interval(mean)
    margin = float(special.stdtrit(count - 1, 0.975) * influence.std(ddof=1) / math.sqrt(count))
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
    return METRICS | {name: Metric(name, is_share=True) for name in tests}
