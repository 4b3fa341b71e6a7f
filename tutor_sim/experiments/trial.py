"""The arms' outcomes, from which every estimate and comparison is made."""

from dataclasses import dataclass, field

import polars as pl

from tutor_sim.experiments.metrics import Interval, metric_named

ByArm = dict[tuple[str, str], pl.DataFrame]
"""A row per student, by population and tutor."""


@dataclass(frozen=True)
class Trial:
    """Every population has met every tutor. The first tutor is the baseline."""

    by_arm: ByArm
    resampled: ByArm = field(default_factory=dict)
    """For calibrated populations, further students under each refit."""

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
        arm = population, tutor
        return metric_named(metric).estimate(self.by_arm[arm], self.resampled.get(arm))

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
        """From `other`, or the baseline. `among` such intervals all hold 95% of the time."""
        arms = (population, tutor), (population, self.baseline if other is None else other)
        return metric_named(metric).difference(
            self.by_arm[arms[0]],
            self.by_arm[arms[1]],
            [self.resampled.get(arm) for arm in arms],
            relative=relative,
            confidence=1 - 0.05 / among,
        )
