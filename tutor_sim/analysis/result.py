"""What a run found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from tutor_sim.analysis import harm, robustness, verdict
from tutor_sim.analysis.harm import Group
from tutor_sim.analysis.metrics import metrics_of
from tutor_sim.analysis.support import Sensitivity
from tutor_sim.analysis.trial import ByArm, Trial
from tutor_sim.data.arm import Arm, ArmKey, Repeat
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.grounds import Grounds
from tutor_sim.store.reader import StoredRun

_ARM = {"population": pl.String, "tutor": pl.String}
_BOUNDS = {"low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, repr=False)
class RunResult:
    """What a run found, as `run` and `load_run` give it. It displays in a notebook as its report.

    The first tutor is the baseline. Tables are polars frames, and scores are shares from 0 to 1.
    Every figure follows from the arms, whether they were just simulated or were stored.

    Parameters
    ----------
    every_arm
        Each population under each tutor, with the repeats that qualify their figures.
    criteria
        The verdict's two metrics, and their margins.
    grounds
        For a calibrated scenario, how far its log reaches and which populations that rejects.
    name, seed
        Those of the scenario.
    db, run
        The database that holds the run's events, if it has one, and the run's number there.

    Examples
    --------
    >>> result = ts.run("quickstart", students=100)
    >>> result.conclusions["tutor"].to_list()
    ['three-in-a-row', 'ten-each']
    >>> result.metrics.filter(tutor="ten-each", metric="attempts")["mean"].to_list()
    [80.0, 80.0]
    """

    every_arm: Sequence[Arm]
    criteria: Criteria = field(default_factory=Criteria)
    grounds: Grounds = field(default_factory=Grounds)
    name: str = "scenario"
    seed: int | None = None
    db: Path | None = None
    run: int | None = None

    @classmethod
    def load(cls, run: StoredRun) -> Self:
        """The result of a stored run."""
        for arm in run.every_arm:
            run.read_finished(arm)
        return cls(
            run.every_arm,
            Criteria.read(run.scenario.get("verdict", {}), run),
            Grounds.of(run.scenario, run),
            name=run.details["name"],
            seed=run.details["seed"],
            db=run.path.resolve() if isinstance(run.path, Path) else None,
            run=run.run,
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        """What a calibration assumed, and where its populations were unlike the log."""
        return tuple(self.grounds.support.caveats)

    @cached_property
    def arms(self) -> dict[ArmKey, Arm]:
        """By population and tutor, without the repeats."""
        return {arm.key: arm for arm in self.every_arm if not arm.repeat}

    @cached_property
    def by_arm(self) -> ByArm:
        """Each student's outcomes, by population and tutor."""
        return {key: _joined(arm.outcomes) for key, arm in self.arms.items()}

    @cached_property
    def resampled(self) -> ByArm:
        """For calibrated populations, further students under each refit."""
        return {
            arm.key: _joined(arm.outcomes).with_columns(
                resample=pl.col("student") // arm.students_per_refit
            )
            for arm in self._repeats(Repeat.RESAMPLED)
        }

    @cached_property
    def fresh(self) -> ByArm:
        """After a sweep, new students under the baseline and the winner."""
        return {arm.key: _joined(arm.outcomes) for arm in self._repeats(Repeat.FRESH)}

    @property
    def faults(self) -> dict[ArmKey, dict[str, list[str]]]:
        """For each arm, the skills on which its mastery rule could not work, by cause."""
        return {key: arm.faults for key, arm in self.arms.items()}

    @property
    def responses(self) -> int:
        """How many answers the students of all arms gave, whether or not they were stored."""
        return sum(int(each["attempts"].cast(pl.Int64).sum()) for each in self.by_arm.values())

    @property
    def outcomes(self) -> pl.DataFrame:
        """A row per arm and student."""
        return _joined(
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
        `decides` is false for a population that the log rejects. `reason` says why the log cannot
        say, and `late_attempts` is the share of attempts that are past half of its reach.
        """
        repeats = {
            repeat: {arm.key: _joined(arm.outcomes) for arm in self._repeats(repeat)}
            for repeat in set(Repeat) - {Repeat.FRESH, Repeat.RESAMPLED}
        }
        return verdict.verdicts(self._trial, self.criteria, Sensitivity(self.grounds, repeats))

    @cached_property
    def conclusions(self) -> pl.DataFrame:
        """A row per tutor: its verdict over the populations that decide, and that as a sentence."""
        return verdict.conclusions(self.verdicts, self.criteria)

    @property
    def headline(self) -> str:
        """One sentence on which tutors are better than the baseline."""
        return verdict.headline(self.conclusions, self._trial, len(self.grounds.stress_tests))

    @cached_property
    def frontier(self) -> pl.DataFrame:
        """A row per arm: outcome, effort, and whether no other tutor beats it on both."""
        return robustness.frontier(self.metrics, self.criteria)

    @property
    def deciding_frontier(self) -> pl.DataFrame:
        """`frontier`, without the populations that the log rejects."""
        return self.frontier.filter(~pl.col("population").is_in(self.grounds.stress_tests))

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
        return harm.warnings(self._trial, self._groups, self.criteria, self.grounds)

    @property
    def winner(self) -> str:
        """The tutor that takes least effort, of those within the margin of the best outcome."""
        return robustness.winner(self.deciding_frontier, self.criteria)

    @cached_property
    def confirmation(self) -> RunResult | None:
        """After a sweep, its winner against the baseline, on students who did not pick it."""
        arms = [
            replace(arm, repeat=None, faults=self.arms[arm.key].faults)
            for arm in self._repeats(Repeat.FRESH)
        ]
        if not arms:
            return None
        # Fresh students leave no events.
        others = [arm for arm in self.every_arm if arm.repeat not in (None, Repeat.FRESH)]
        return replace(self, every_arm=arms + others, db=None)

    @property
    def confirmed(self) -> bool:
        """Whether a sweep's winner wins again on the fresh students."""
        return self.confirmation is not None and self.confirmation.winner == self.winner

    def _repeats(self, repeat: Repeat) -> list[Arm]:
        """Those that have been simulated."""
        return [arm for arm in self.every_arm if arm.repeat is repeat and arm.outcomes]

    @cached_property
    def _trial(self) -> Trial:
        return Trial(self.by_arm, self.resampled)

    @cached_property
    def _groups(self) -> list[Group]:
        return harm.groups(self._trial)

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim run --json` prints."""
        metrics = self.metrics.partition_by(*_ARM, as_dict=True, include_key=False)
        arms = [
            {
                "population": arm.population,
                "tutor": arm.tutor,
                "students": len(self.by_arm[key]),
                "faults": arm.faults,
                "metrics": {row.pop("metric"): row for row in metrics[key].to_dicts()},
            }
            for key, arm in self.arms.items()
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
            "sweep": self._sweep_dict(),
        }

    def _sweep_dict(self) -> dict[str, Any] | None:
        if self.confirmation is None:
            return None
        return {
            "winner": self.winner,
            "confirmed": self.confirmed,
            "confirmation": self.confirmation._verdict_dict(),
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


def _joined(outcomes: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """In a resumed run, stored outcomes have wider types than new ones, and in another order."""
    return pl.concat(outcomes, how="diagonal_relaxed")
