"""The arms' outcomes, from which every estimate and comparison is made."""

from dataclasses import dataclass, field

import polars as pl

from tutor_sim.analysis.metrics import metric_named
from tutor_sim.data.arm import ArmKey
from tutor_sim.stats.intervals import CONFIDENCE, Interval

ByArm = dict[ArmKey, pl.DataFrame]
"""A row per student, by population and tutor."""


@dataclass(frozen=True)
class Trial:
    """Every population has met every tutor. The first tutor is the baseline."""

    by_arm: ByArm
    resampled: ByArm = field(default_factory=dict)
    """For calibrated populations, further students under each refit."""
    group: str | None = None
    """If given, only the students who have it in their column `group` count."""

    @property
    def populations(self) -> list[str]:
        return list(dict.fromkeys(population for population, _ in self.by_arm))

    @property
    def tutors(self) -> list[str]:
        return list(dict.fromkeys(tutor for _, tutor in self.by_arm))

    @property
    def baseline(self) -> str:
        return self.tutors[0]

    def estimate(self, metric: str, population: str, tutor: str) -> Interval:
        return metric_named(metric).estimate(*self._outcomes(metric, (population, tutor)))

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
        """The paired difference from `other`, or from the baseline.

        By Bonferroni's correction, `among` such intervals all hold together 95% of the time.
        """
        own, own_refits = self._outcomes(metric, (population, tutor))
        rival = self.baseline if other is None else other
        theirs, their_refits = self._outcomes(metric, (population, rival))
        confidence = 1 - (1 - CONFIDENCE) / among
        return metric_named(metric).difference(
            own, theirs, (own_refits, their_refits), relative=relative, confidence=confidence
        )

    def _outcomes(self, metric: str, arm: ArmKey) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """An arm's and its resampled ones. A group copies only the columns that the metric uses."""

        def of_group(frame: pl.DataFrame) -> pl.DataFrame:
            if self.group is None:
                return frame
            rows, used = frame["group"] == self.group, metric_named(metric).columns
            return pl.DataFrame([frame[name].filter(rows) for name in used if name in frame])

        resampled = self.resampled.get(arm)
        return of_group(self.by_arm[arm]), None if resampled is None else of_group(resampled)
