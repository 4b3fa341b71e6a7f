"""What a run found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from tutor_sim.analysis import harm, robustness, verdict
from tutor_sim.analysis.harm import Group
from tutor_sim.analysis.metrics import metrics_of
from tutor_sim.analysis.trial import ByArm, Trial
from tutor_sim.data.events import Repeat
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.store.reader import StoredRun

_ARM = {"population": pl.String, "tutor": pl.String}
_BOUNDS = {"low": pl.Float64, "high": pl.Float64}


class ArmResult(NamedTuple):
    name: tuple[str, str]
    outcomes: pl.DataFrame
    faults: dict[str, list[str]]
    repeat: Repeat | None
    students_per_refit: int | None


@dataclass(frozen=True, repr=False)
class RunResult:
    run: int | None
    """The run's number in its database, if it has one."""
    by_arm: ByArm
    """Each student's outcomes, by population and tutor."""
    faults: dict[tuple[str, str], dict[str, list[str]]]
    """For each arm, the skills on which its mastery rule could not work, by cause."""
    criteria: Criteria = field(default_factory=Criteria)
    """The verdict's two metrics, and their margins."""
    resampled: ByArm = field(default_factory=dict)
    """For calibrated populations, further students under each refit."""
    fresh: ByArm = field(default_factory=dict)
    """After a sweep, new students under the baseline and the winner."""
    caveats: tuple[str, ...] = ()
    """What a calibration assumed, and where its populations were unlike the log."""

    @classmethod
    def of(
        cls, run: int | None, arms: Iterable[ArmResult], criteria: Criteria, caveats: Sequence[str]
    ) -> Self:
        result = cls(run, {}, {}, criteria, caveats=tuple(caveats))
        for name, outcomes, faults, repeat, students_per_refit in arms:
            if repeat is None:
                result.by_arm[name], result.faults[name] = outcomes, faults
            elif repeat is Repeat.RESAMPLED:
                resample = pl.col("student") // students_per_refit
                result.resampled[name] = outcomes.with_columns(resample=resample)
            elif len(outcomes):
                result.fresh[name] = outcomes
        return result

    @classmethod
    def load(cls, run: StoredRun) -> Self:
        arms = (
            ArmResult(
                (arm.population, arm.tutor),
                run.outcomes(arm),
                arm.faults,
                arm.repeat,
                arm.students_per_refit,
            )
            for arm in run.every_arm
        )
        criteria = Criteria.read(run.scenario.get("verdict", {}), run)
        caveats = run.scenario.get("calibration", {}).get("caveats", ())
        return cls.of(run.run, arms, criteria, caveats)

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
            (*arm, metric, *self._trial.estimate(metric, *arm))
            for arm, outcomes in self.by_arm.items()
            for metric in metrics_of(outcomes)
        ]
        schema = _ARM | {"metric": pl.String, "mean": pl.Float64} | _BOUNDS
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """A row per arm and metric: its difference from the baseline, paired by student."""
        baseline = self._trial.baseline
        rows = [
            (*arm, baseline, metric, *self._trial.difference(metric, *arm))
            for arm, outcomes in self.by_arm.items()
            for metric in metrics_of(outcomes)
            if arm[1] != baseline
        ]
        schema = _ARM | {"baseline": pl.String, "metric": pl.String, "difference": pl.Float64}
        return pl.DataFrame(rows, schema | _BOUNDS, orient="row")

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """A row per population and tutor, against the baseline. All its intervals hold together.

        `outcome` is a difference, and `effort` a share of the baseline's: -0.1 is a tenth less.
        """
        return verdict.verdicts(self._trial, self.criteria)

    @cached_property
    def conclusions(self) -> pl.DataFrame:
        """A row per tutor: its verdict over all populations, and that as a sentence."""
        return verdict.conclusions(self.verdicts, self.criteria)

    @property
    def headline(self) -> str:
        return verdict.headline(self.conclusions, self._trial)

    @cached_property
    def frontier(self) -> pl.DataFrame:
        """A row per arm: outcome, effort, and whether no other tutor beats it on both."""
        return robustness.frontier(self.metrics, self.criteria)

    @cached_property
    def robustness(self) -> pl.DataFrame:
        """A row per arm: its outcome, its rank, and its regret, the gap to the best tutor."""
        return robustness.matrix(self.metrics, self.criteria)

    @cached_property
    def flips(self) -> pl.DataFrame:
        """The pairs of tutors in which each is clearly ahead on some population."""
        return robustness.flips(self._trial, self.robustness, self.criteria)

    @cached_property
    def harm(self) -> pl.DataFrame:
        """A row per arm, group of students and metric, with its difference from the baseline."""
        return harm.breakdown(self._groups)

    @cached_property
    def harm_warnings(self) -> list[str]:
        """Each tutor's clearest harms to a group, as sentences."""
        return harm.warnings(self._trial, self._groups, self.criteria)

    @property
    def winner(self) -> str:
        """The tutor that takes least effort, of those within the margin of the best outcome."""
        return robustness.winner(self.frontier, self.criteria)

    @cached_property
    def confirmation(self) -> "RunResult | None":
        """After a sweep, its winner against the baseline, on students who did not pick it."""
        if not self.fresh:
            return None
        faults = {arm: self.faults[arm] for arm in self.fresh}
        return RunResult(self.run, self.fresh, faults, self.criteria, self.resampled)

    @property
    def confirmed(self) -> bool:
        """Whether a sweep's winner wins again on the fresh students."""
        return self.confirmation is not None and self.confirmation.winner == self.winner

    @cached_property
    def _trial(self) -> Trial:
        return Trial(self.by_arm, self.resampled)

    @cached_property
    def _groups(self) -> list[Group]:
        return harm.groups(self._trial)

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
            "verdict": self._verdict_dict() | {"caveats": list(self.caveats)},
            "frontier": self.frontier.to_dicts(),
            "robustness": {"matrix": self.robustness.to_dicts(), "flips": self.flips.to_dicts()},
            "harm": {"warnings": self.harm_warnings, "groups": self.harm.to_dicts()},
            "sweep": self.confirmation
            and {
                "winner": self.winner,
                "confirmed": self.confirmed,
                "confirmation": self.confirmation._verdict_dict(),
            },
        }

    def _verdict_dict(self) -> dict[str, Any]:
        return {
            "headline": self.headline,
            "criteria": self.criteria.model_dump(),
            "tutors": self.conclusions.to_dicts(),
            "by_population": self.verdicts.to_dicts(),
        }

    def __repr__(self) -> str:
        means = self.metrics.pivot("metric", index=list(_ARM), values="mean")
        return f"{self.responses:,} responses\n{means}\n{self.headline}"
