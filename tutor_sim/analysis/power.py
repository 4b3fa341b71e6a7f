"""How many students a real A/B test needs, from what such a test could observe."""

import math
from bisect import bisect_left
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
"""A test that needs more students than this is as good as impossible."""
_NORMAL_FROM = 10_000
"""From this size on, the normal approximation is only a few students short."""
_MOST_NONCENTRALITY = 100
"""SciPy's noncentral t can give NaN far beyond this, where power is 1 anyway."""
_LEAST_SD = 1e-9
"""Under a fixed rule, every student may have the same figure."""


class Design(Settings):
    """A two-sided t-test of two arms, of equal size and with different students.

    Parameters
    ----------
    power
        The chance of finding the difference, from 0.5 to below 1.
    alpha
        The two-sided significance level, up to 0.2.
    items
        How many items the post-test has.
    class_size
        How many students a class has, if whole classes are assigned.
    icc
        The intraclass correlation: the share of the variance that lies between classes.

    Examples
    --------
    >>> ts.power("quickstart", students=100, alpha=0.01).design.alpha
    0.01
    """

    power: Annotated[float, Field(ge=0.5, lt=1)] = 0.8
    alpha: Annotated[float, Field(gt=0, le=0.2)] = 0.05
    items: Annotated[int, Field(ge=1, le=10_000)]
    class_size: Annotated[int, Field(ge=1, le=1000)]
    icc: Annotated[float, Field(ge=0, le=1)] = 0.15


@dataclass(frozen=True, repr=False)
class Power:
    """The size of a real A/B test of each tutor against the baseline, as `power` gives it.

    Parameters
    ----------
    design
        The test that was sized.
    sizes
        A row per population, tutor and metric. `students` is the size of each arm, or `classes`
        if whole classes are assigned. `students_low` and `students_high` are the sizes at the
        two ends of the difference's 95% interval. A size is null where none would do, as
        `students_high` is if that interval includes 0. `decides` is false for a population that the
        log rejects.
    non_inferiority
        A row per population and tutor: the `students` or `classes` in each arm to show both that it
        takes less effort, and that it loses no more than the `margin` on the test.

    Examples
    --------
    >>> sizes = ts.power("quickstart", students=100).sizes
    >>> sizes["metric"].unique(maintain_order=True).to_list()
    ['test_score', 'minutes']
    """

    design: Design
    sizes: pl.DataFrame
    non_inferiority: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim power --json` prints."""
        return self.design.model_dump() | {
            "sizes": self.sizes.to_dicts(),
            "non_inferiority": self.non_inferiority.to_dicts(),
        }

    def __repr__(self) -> str:
        return repr(self.sizes["population", "tutor", "metric", "students", "classes"])


def size_tests(result: RunResult, design: Design, expected: RunResult | None = None) -> Power:
    """`result` must have a marked post-test: an expected score would hide the test's own noise.

    The differences are its own, or else the more exact ones of `expected`.
    """
    rows = []
    for metric in ("test_score", result.criteria.effort):
        gaps = (
            (expected or result)
            .comparisons.filter(metric=metric)
            .join(result.comparisons, "population", "semi")
        )
        by_tutor = pl.concat(gaps.partition_by("tutor"))
        for row in by_tutor.to_dicts():
            arms = [result.by_arm[row["population"], row[role]] for role in ("tutor", "baseline")]
            difference = Interval(row["difference"], row["low"], row["high"])
            rows.append(row | _sizes(difference, arms, metric, design))
    schema: dict[str, Any] = dict.fromkeys(("population", "tutor", "baseline", "metric"), str)
    schema |= dict.fromkeys(("difference", "low", "high", "sd", "icc"), float)
    schema |= dict.fromkeys(("students", "students_low", "students_high", "classes"), int)
    decides = ~pl.col("population").is_in(result.grounds.stress_tests)
    sizes = pl.DataFrame(rows, schema).with_columns(decides=decides)
    return Power(
        design, sizes, _non_inferiority(sizes, result.criteria.outcome_margin / 100, design)
    )


def _non_inferiority(sizes: pl.DataFrame, margin: float, design: Design) -> pl.DataFrame:
    """Both intervals must clear their lines. The two chances of that are taken as independent."""
    scores, efforts = (each.to_dicts() for each in sizes.partition_by("metric"))
    rows = []
    for score, effort in zip(scores, efforts, strict=True):
        found: dict[str, int | None] = dict.fromkeys(("students", "classes"))
        if score["sd"] is not None and effort["sd"] is not None:
            for unit, size in (("students", 1), ("classes", design.class_size)):
                effects = (
                    max(gap, 0) / _unit_sd(row["sd"], row["icc"], size)
                    for gap, row in (
                        (score["difference"] + margin, score),
                        (-effort["difference"], effort),
                    )
                )
                found[unit] = _units_for_both(*effects, design=design)
        rows.append(
            {key: score[key] for key in ("population", "tutor", "baseline", "decides")}
            | {"margin": margin}
            | found
        )
    return pl.DataFrame(rows, schema_overrides={"students": pl.Int64, "classes": pl.Int64})


def _units_for_both(*effects: float, design: Design) -> int | None:
    if (fewest := units_needed(min(effects), design)) is None:
        return None

    def is_enough(count: int) -> bool:
        return math.prod(_power(effect, count, design.alpha) for effect in effects) >= design.power

    return fewest + bisect_left(range(fewest, 4 * fewest), True, key=is_enough)


def _unit_sd(sd: float, icc: float, size: int) -> float:
    """Of the mean of a class of this size."""
    return max(sd, _LEAST_SD) * math.sqrt((1 + (size - 1) * icc) / size)


def units_needed(effect: float, design: Design) -> int | None:
    """The students or classes in each arm, when the means are `effect` standard deviations apart.

    The normal approximation, 2 (z / effect)², is a little too few. So the count rises from there
    until the t-test's exact power is enough.
    """
    z = special.ndtri(1 - design.alpha / 2) + special.ndtri(design.power)
    if effect**2 * _MOST_UNITS < 2 * z**2:
        return None
    count = max(2, math.floor(2 * (z / effect) ** 2))
    while count < _NORMAL_FROM and _power(effect, count, design.alpha) < design.power:
        count += 1
    return count


def _power(effect: float, count: int, alpha: float) -> float:
    """The chance that the t statistic passes its critical value, in the right direction."""
    freedom = 2 * count - 2
    noncentrality = min(abs(effect) * math.sqrt(count / 2), _MOST_NONCENTRALITY)
    critical = special.stdtrit(freedom, 1 - alpha / 2)
    return float(1 - special.nctdtr(freedom, noncentrality, critical))


def _sizes(
    difference: Interval, arms: list[pl.DataFrame], metric: str, design: Design
) -> dict[str, float | None]:
    mean, low, high = difference
    if mean is None or low is None or high is None:
        return {}
    sd = math.sqrt(np.mean([arm[metric].to_numpy().var(ddof=1) for arm in arms]))
    # Simulated classes differ only through their teacher's queue, and real ones in much else.
    simulated_icc = float(np.mean([_icc(arm, metric) for arm in arms]))
    icc = simulated_icc + (1 - simulated_icc) * design.icc
    student_sd, class_sd = (_unit_sd(sd, icc, size) for size in (1, design.class_size))
    smallest, largest = max(low, -high, 0), max(-low, high)
    return {
        "sd": sd,
        "icc": icc,
        "students": units_needed(mean / student_sd, design),
        "students_low": units_needed(largest / student_sd, design),
        "students_high": units_needed(smallest / student_sd, design),
        "classes": units_needed(mean / class_sd, design),
    }


def _icc(arm: pl.DataFrame, metric: str) -> float:
    """The share of the variance that is not within classes."""
    if arm["classroom"].n_unique() in (1, len(arm)):
        return 0.0
    value = pl.col(metric)
    variances = arm.select(total=value.var(), within=value.var().over("classroom").mean())
    total, within = variances.row(0)
    return max(1 - within / total, 0.0) if total else 0.0
