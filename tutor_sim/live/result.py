"""What a live log shows: the verdict of its A/B test, and how well its models predict."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import polars as pl

from tutor_sim.analysis import drift, verdict
from tutor_sim.analysis.real_trial import REAL, RealTrial
from tutor_sim.base.errors import InputError
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.live.outcomes import predicted_answers, read_test
from tutor_sim.live.prediction import Prediction
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.stats.intervals import Interval
from tutor_sim.stats.sequences import is_uneven
from tutor_sim.store.reader import StoredRun

_METRICS = ("test_score", "minutes", "attempts")
_UNEVEN_BY_CHANCE = 0.01


@dataclass(frozen=True, repr=False)
class LiveResult:
    """What a live log shows, as `load_live` gives it. It displays in a notebook as its report.

    The test's intervals hold at any time, so it can be looked at daily, and stopped when it is
    clear. If the log has no test, its tables are empty.

    Parameters
    ----------
    by_tutor
        For each tutor of the test, a row per student who was assigned to it. The first is the
        baseline.
    criteria
        The verdict's two metrics, and their margins.
    assign
        What the test assigns: "student" or "group". None if the app did the assigning.
    test
        The name under which `test_score` was recorded.
    predictions
        By tutor, what a simulation expected.
    weeks
        A row per tutor and week, with the accuracy and the calibration of its predictions.
    refits
        For each tutor whose model needs a refit, where it is off.
    upgrades
        Each upgrade's tutor, version and time, what changed, and whether the test was running.
    notes
        Who is left out of the test, and what was chosen for it.
    name
        Where the log is.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> with ts.Tutor.load("model.json", log="live.sqlite") as tutor:
    ...     _ = tutor.observe("ada", tutor.next("ada").item, True)
    >>> ts.load_live("live.sqlite").weeks["tutor", "responses"].rows()
    [('bkt', 1)]
    """

    by_tutor: dict[str, pl.DataFrame]
    criteria: Criteria = field(default_factory=Criteria)
    assign: str | None = None
    test: str | None = None
    predictions: dict[str, Prediction] = field(default_factory=dict)
    weeks: pl.DataFrame = field(default_factory=pl.DataFrame)
    refits: dict[str, list[str]] = field(default_factory=dict)
    upgrades: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    name: str = "live log"

    @classmethod
    def load(cls, run: StoredRun, test: str | None = None) -> Self:
        if run.status != "live":
            raise InputError(f"{run} is a simulation, and not a live tutor's log")
        found, weeks, refits, upgrades = read_test(run, test), [], {}, []
        for arm in run.arms():
            columns = "version", "started_at", "changed", "revision"
            versions = run.table("versions", *columns, arm=arm.number)
            weeks.append(drift.by_week(answers := predicted_answers(run, arm)))
            fitted = versions.filter(pl.col("changed").str.contains("model|^$"))["version"][-1]
            if reasons := drift.refit_reasons(answers.filter(pl.col("version") >= fitted)):
                refits[arm.tutor] = reasons
            for row in versions[1:].to_dicts():
                in_test = row.pop("revision") > found.revision and arm.tutor in found.by_tutor
                upgrades.append({"tutor": arm.tutor, **row, "in_test": in_test})
        return cls(
            found.by_tutor,
            found.criteria,
            found.assign,
            found.test,
            found.predictions,
            pl.concat(weeks),
            refits,
            upgrades,
            found.notes,
            str(run.path),
        )

    @cached_property
    def arms(self) -> pl.DataFrame:
        """A row per tutor: its students, classes and scores, and the mean of each metric."""
        rows = [
            (
                tutor,
                len(own),
                own["classroom"].drop_nulls().n_unique() if self.assign == "group" else None,
                own["test_score"].count(),
                *(own[metric].mean() for metric in _METRICS),
            )
            for tutor, own in self.by_tutor.items()
        ]
        schema: dict[str, Any] = {"tutor": str, "students": int, "classes": int, "scored": int}
        return pl.DataFrame(rows, schema | dict.fromkeys(_METRICS, float), orient="row")

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """A row per tutor and metric: its difference from the baseline, real and as predicted."""
        rows = [
            (
                tutor,
                self._trial.baseline,
                metric,
                *self._trial.difference(metric, REAL, tutor),
                *self._predicted(tutor, metric),
            )
            for tutor in self._trial.tutors[1:]
            for metric in _METRICS
        ]
        schema: dict[str, Any] = dict.fromkeys(("tutor", "baseline", "metric"), str)
        figures = "difference", "low", "high", "predicted", "predicted_low", "predicted_high"
        return pl.DataFrame(rows, schema | dict.fromkeys(figures, float), orient="row")

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """A row per tutor, against the baseline, as in `RunResult`."""
        return verdict.verdicts(self._trial, self.criteria)

    @cached_property
    def conclusions(self) -> pl.DataFrame:
        """A row per tutor: its verdict, and that as a sentence."""
        return verdict.conclusions(self.verdicts, self.criteria)

    @property
    def headline(self) -> str:
        """One sentence on which tutors are better or, with no test, on the models."""
        if self.by_tutor:
            return verdict.headline(self.conclusions, self._trial)
        if self.refits:
            return f"Refit the model of {verdict.listed(list(self.refits))}."
        return "Nothing shows that a refit is needed."

    @cached_property
    def cautions(self) -> list[str]:
        """Missing scores, an uneven split, upgrades during the test, and models that are off."""
        upgrades = [
            "{tutor} was upgraded during the test, to version {version} at {started_at}, with a "
            "change of {changed}. Its figures are over all its versions.".format_map(each)
            for each in self.upgrades
            if each["in_test"]
        ]
        refits = [drift.refit_sentence(*each) for each in self.refits.items()]
        return [*self._missing_scores(), *self._uneven_split(), *upgrades, *refits, *self.notes]

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim report --json` prints for a live log."""
        return {
            "assign": self.assign,
            "test": self.test,
            "arms": self.arms.to_dicts(),
            "comparisons": self.comparisons.to_dicts(),
            "verdict": {
                "headline": self.headline,
                "criteria": self.criteria.model_dump(),
                "tutors": self.conclusions.to_dicts(),
                "by_population": self.verdicts.to_dicts(),
                "caveats": self.cautions,
            },
            "upgrades": self.upgrades,
            "drift": {
                "weeks": self.weeks.cast({pl.Date: pl.String}).to_dicts(),
                "needs_refit": self.refits,
            },
        }

    def __repr__(self) -> str:
        return "\n".join([self.headline, *self.conclusions["sentence"], *self.cautions])

    @cached_property
    def _trial(self) -> RealTrial:
        scored = pl.col("test_score").is_not_null().alias("scored")
        return RealTrial(
            {(REAL, name): own.with_columns(scored) for name, own in self.by_tutor.items()}
        )

    def _predicted(self, tutor: str, metric: str) -> Interval:
        """The simulation may have had the two the other way round."""
        named = [f"{TEST_PREFIX}{self.test}", metric] if metric == "test_score" else [metric]
        baseline = self._trial.baseline
        for own, other, sign in ((tutor, baseline, 1), (baseline, tutor, -1)):
            if (prediction := self.predictions.get(own)) and prediction.baseline == other:
                for name in filter(prediction.differences.__contains__, named):
                    return Interval(*prediction.differences[name]).scaled(sign)
        return Interval()

    def _missing_scores(self) -> list[str]:
        rows = self.arms["tutor", "students", "scored"].rows()
        if all(students == scored for _, students, scored in rows):
            return []
        if not any(scored for *_, scored in rows):
            return ["Post-test scores are missing for every student. /score records them."]
        counts = (
            f"{students - scored:,} of {students:,} under {tutor}"
            for tutor, students, scored in rows
        )
        unequal = any(
            self._trial.difference("scored", REAL, tutor).excludes_zero
            for tutor in self._trial.tutors[1:]
        )
        effect = (
            "The arms clearly differ in this, so the difference in test_score may be biased"
            if unequal
            else "If those students are unlike the others, test_score does not show it"
        )
        return [f"Post-test scores are missing for {verdict.listed(list(counts))}. {effect}."]

    def _uneven_split(self) -> list[str]:
        units = "classes" if self.assign == "group" else "students"
        counts = dict(self.arms["tutor", units].rows())
        if not counts or not is_uneven(list(counts.values()), _UNEVEN_BY_CHANCE):
            return []
        split = verdict.listed([f"{count:,} under {tutor}" for tutor, count in counts.items()])
        return [
            f"The split of {units} is more uneven than chance allows: {split}. Some may have been "
            "lost or deleted from one arm, and then the verdict cannot be trusted."
        ]
