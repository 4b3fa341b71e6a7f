"""How many students a real A/B test needs, from what such a test could observe."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import Field
from scipy import special

from tutor_sim.analysis.result import RunResult
from tutor_sim.base.settings import Settings
from tutor_sim.stats.intervals import Interval

_MOST_UNITS = 10**9


class Design(Settings):
    """A two-sided test of two arms, of equal size and with different students."""

    power: Annotated[float, Field(ge=0.5, lt=1)] = 0.8
    alpha: Annotated[float, Field(gt=0, le=0.2)] = 0.05
    items: Annotated[int, Field(ge=1, le=10_000)]
    """On the post-test."""
    class_size: Annotated[int, Field(ge=1, le=1000)]
    icc: Annotated[float, Field(ge=0, le=1)] = 0.15
    """The share of the variance that lies between classes."""


@dataclass(frozen=True, repr=False)
class Power:
    design: Design
    sizes: pl.DataFrame
    """A row per population, tutor and metric, with the size of each arm. A size is null where
    none would do: `students_high` is, if the difference's interval includes 0."""

    def to_dict(self) -> dict[str, Any]:
        return self.design.model_dump() | {"sizes": self.sizes.to_dicts()}

    def __repr__(self) -> str:
        return repr(self.sizes["population", "tutor", "metric", "students", "classes"])


def size_tests(result: RunResult, design: Design) -> Power:
    """`result` must have a marked post-test: an expected score would hide the test's own noise."""
    rows = []
    for metric in ("test_score", result.criteria.effort):
        by_tutor = pl.concat(result.comparisons.filter(metric=metric).partition_by("tutor"))
        for population, tutor, baseline, _, *gap in by_tutor.rows():
            arms = [result.by_arm[population, each] for each in (tutor, baseline)]
            rows.append(
                (population, tutor, baseline, metric, *_sizes(Interval(*gap), arms, metric, design))
            )
    schema: dict[str, Any] = dict.fromkeys(("population", "tutor", "baseline", "metric"), str)
    schema |= dict.fromkeys(("difference", "low", "high", "sd", "icc"), float)
    schema |= dict.fromkeys(("students", "students_low", "students_high", "classes"), int)
    return Power(design, pl.DataFrame(rows, schema, orient="row"))


def units_needed(effect: float, design: Design) -> int | None:
    """For each arm of a t-test, when the means are `effect` standard deviations apart."""
    z = special.ndtri(1 - design.alpha / 2) + special.ndtri(design.power)
    if effect**2 * _MOST_UNITS < 2 * z**2:
        return None
    count = max(2, math.floor(2 * (z / effect) ** 2))
    while count < 10_000 and _power(effect, count, design.alpha) < design.power:
        count += 1
    return count


def _power(effect: float, count: int, alpha: float) -> float:
    freedom, shift = 2 * count - 2, min(abs(effect) * math.sqrt(count / 2), 100)
    return float(1 - special.nctdtr(freedom, shift, special.stdtrit(freedom, 1 - alpha / 2)))


def _sizes(gap: Interval, arms: list[pl.DataFrame], metric: str, design: Design) -> list[Any]:
    if gap.mean is None or gap.low is None or gap.high is None:
        return [*gap, *[None] * 6]
    sd = math.sqrt(np.mean([arm[metric].to_numpy().var(ddof=1) for arm in arms]))
    # Simulated classes differ only through their teacher's queue, and real ones in much else.
    shared = float(np.mean([_icc(arm, metric) for arm in arms]))
    icc = shared + (1 - shared) * design.icc
    of_class = math.sqrt((1 + (design.class_size - 1) * icc) / design.class_size)
    nearest, furthest = max(gap.low, -gap.high, 0), max(-gap.low, gap.high)
    changes = gap.mean, furthest, nearest, gap.mean / of_class
    return [*gap, sd, icc, *(units_needed(each / max(sd, 1e-9), design) for each in changes)]


def _icc(arm: pl.DataFrame, metric: str) -> float:
    if arm["classroom"].n_unique() in (1, len(arm)):
        return 0.0
    value = pl.col(metric)
    variances = arm.select(total=value.var(), within=value.var().over("classroom").mean())
    total, within = variances.row(0)
    return max(1 - within / total, 0.0) if total else 0.0
