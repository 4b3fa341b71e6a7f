"""What a run found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from tutor_sim.experiments.metrics import metrics_of
from tutor_sim.store.reader import StoredRun

_ARM = {"population": pl.String, "tutor": pl.String}
_BOUNDS = {"low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, repr=False)
class RunResult:
    run: int | None
    """The run's number in its database, if it has one."""
    by_arm: dict[tuple[str, str], pl.DataFrame]
    """Each student's outcomes, by population and tutor."""
    faults: dict[tuple[str, str], dict[str, list[str]]]
    """For each arm, the skills on which its mastery rule could not work, by cause."""

    @classmethod
    def load(cls, run: StoredRun) -> Self:
        arms = {(arm.population, arm.tutor): arm for arm in run.arms()}
        by_arm = {name: run.outcomes(arm) for name, arm in arms.items()}
        return cls(run.run, by_arm, {name: arm.faults for name, arm in arms.items()})

    @property
    def responses(self) -> int:
        return sum(int(each["attempts"].cast(pl.Int64).sum()) for each in self.by_arm.values())

    @property
    def outcomes(self) -> pl.DataFrame:
        """A row per arm and student."""
        return pl.concat(
            frame.select(pl.lit(population).alias("population"), pl.lit(tutor).alias("tutor"), "*")
            for (population, tutor), frame in self.by_arm.items()
        )

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row per arm and metric, with a 95% interval."""
        rows = [
            (*arm, name, *metric.estimate(outcomes))
            for arm, outcomes in self.by_arm.items()
            for name, metric in metrics_of(outcomes).items()
        ]
        schema = _ARM | {"metric": pl.String, "mean": pl.Float64} | _BOUNDS
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """A row per arm and metric: its difference from the baseline, paired by student."""
        _, baseline = next(iter(self.by_arm))
        rows = [
            (*arm, baseline, name, *metric.difference(outcomes, self.by_arm[arm[0], baseline]))
            for arm, outcomes in self.by_arm.items()
            for name, metric in metrics_of(outcomes).items()
            if arm[1] != baseline
        ]
        schema = _ARM | {"baseline": pl.String, "metric": pl.String, "difference": pl.Float64}
        return pl.DataFrame(rows, schema | _BOUNDS, orient="row")

    def to_dict(self) -> dict[str, Any]:
        metrics = self.metrics.partition_by(*_ARM, as_dict=True, include_key=False)
        arms = [
            {
                "population": population,
                "tutor": tutor,
                "students": len(outcomes),
                "faults": self.faults[population, tutor],
                "metrics": {
                    row.pop("metric"): row for row in metrics[population, tutor].to_dicts()
                },
            }
            for (population, tutor), outcomes in self.by_arm.items()
        ]
        return {
            "run": self.run,
            "responses": self.responses,
            "arms": arms,
            "comparisons": self.comparisons.to_dicts(),
        }

    def __repr__(self) -> str:
        means = self.metrics.pivot("metric", index=list(_ARM), values="mean")
        return f"{self.responses:,} responses\n{means}"
