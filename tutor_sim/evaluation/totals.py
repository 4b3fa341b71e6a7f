"""One model's assessments, added up over splits."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.assess import LAST_ATTEMPT, Assessment, log_weeks
from tutor_sim.evaluation.scores import (
    CALIBRATION_BINS,
    FALSE_POSITIVE_RATES,
    SCORES,
    from_tally,
    ratio,
)
from tutor_sim.evaluation.splits import people, stretches
from tutor_sim.stats.intervals import Variance, t_interval


class Totals:
    def __init__(self, log: ResponseLog, future: Bools | None = None) -> None:
        self.log, self.person = log, people(log)
        self._scored = np.ones(len(log), np.bool_) if future is None else future
        self._stretches = (
            None if future is None or self.person.any() else np.unique(stretches(future))
        )
        self.scores: list[dict[str, float | None]] = []
        self.unseen: Counter[str] = Counter()
        self.times_held_out = np.zeros(len(log.roster), np.int64)
        self.familiar = np.zeros(len(log.roster), np.bool_)
        self._p_correct = np.zeros(len(log))
        self._tallies: dict[str, Floats] = {}
        self._rocs: list[Floats] = []
        self._influence = np.zeros(
            (self._units(np.ones(len(log.roster), np.bool_)).max() + 1, len(SCORES))
        )

    def _units(self, students: Bools) -> Ints:
        """What is independent: the people among these students, or one learner's stretches."""
        return self.person[students] if self._stretches is None else self._stretches

    def add(self, held_out: Bools, assessment: Assessment) -> None:
        self.scores.append(assessment.scores)
        self.unseen.update(assessment.novelty.rows)
        self.times_held_out += held_out
        self.familiar[held_out] |= assessment.novelty.familiar
        self._p_correct[held_out[self.log.student] & self._scored] += assessment.p_correct
        for name, tally in assessment.tallies.items():
            self._tallies[name] = self._tallies.get(name, 0) + tally
        if assessment.scores["auc"] is not None:
            self._rocs.append(assessment.roc)
        # Bessel's correction: the influences are measured from their own split's mean.
        count = len(np.unique(self._units(held_out)))
        correction = np.sqrt(count / (count - 1)) if count > 1 else np.nan
        influence = np.nan_to_num(assessment.influence) * correction
        np.add.at(self._influence, self._units(held_out), influence)

    @property
    def _times_scored(self) -> Ints:
        return self.times_held_out[self.log.student] * self._scored

    @property
    def responses(self) -> int:
        return int(np.count_nonzero(self._times_scored))

    def splits(self) -> pl.DataFrame:
        return pl.DataFrame(self.scores, infer_schema_length=None).cast({pl.Null: pl.Float64})

    def estimates(self, baseline: Totals | None = None) -> pl.DataFrame:
        """Each of SCORES, or its paired difference from a baseline's, with a 95% interval."""
        means, influence = self._mean_and_influence()
        if baseline is not None:
            baseline_means, baseline_influence = baseline._mean_and_influence()
            means, influence = means - baseline_means, influence - baseline_influence
        # The units are independent, so their squared influences add up to the variance.
        variances = (influence**2).sum(axis=0)
        freedom = len(np.unique(self._units(self.times_held_out > 0))) - 1
        rows = [
            (name, *t_interval(mean, Variance(variance, freedom)))
            for name, mean, variance in zip(SCORES, means.tolist(), variances.tolist(), strict=True)
        ]
        schema = {"metric": str, "mean": float, "low": float, "high": float}
        return pl.DataFrame(rows, schema, orient="row")

    def _mean_and_influence(self) -> tuple[Floats, Floats]:
        values = np.array([[split[name] for name in SCORES] for split in self.scores], float)
        splits = np.isfinite(values).sum(axis=0)
        return ratio(np.nansum(values, axis=0), splits), ratio(self._influence, splits)

    def breakdown(self, by: str) -> pl.DataFrame:
        log = self.log
        labels: dict[str, Callable[[], Any]] = {
            "skill": lambda: log.curriculum.skills,
            "item": lambda: log.curriculum.items,
            "attempt": lambda: np.arange(1, LAST_ATTEMPT + 1),
            "week": lambda: log_weeks(log)[1].astype(np.int64) + 1,
            "group": lambda: pl.Series(sorted(set(log.roster.groups or ())), dtype=pl.String),
            "bin": lambda: np.arange(CALIBRATION_BINS) / CALIBRATION_BINS,
        }
        tallies = pl.DataFrame(self._tallies.get(by, self._tallies["bin"][:0]), orient="row")
        # An item has an entry in the curriculum for each of its taggings.
        sums = tallies.group_by(pl.Series(by, labels[by]()), maintain_order=True).sum()
        frame = pl.DataFrame(
            {by: sums[by], **from_tally(sums.drop(by).to_numpy())}, nan_to_null=True
        )
        return frame.filter(pl.col("responses") > 0)

    def roc(self) -> pl.DataFrame:
        rates = np.mean(self._rocs, axis=0) if self._rocs else np.empty(0)
        return pl.DataFrame(
            {"false_positive_rate": FALSE_POSITIVE_RATES[: len(rates)], "true_positive_rate": rates}
        )

    def predictions(self, text: pl.DataType) -> pl.DataFrame:
        """A response that was held out several times has the mean of its predictions."""
        log, times = self.log, self._times_scored
        rows = np.flatnonzero(times)
        columns = {
            "student": pl.Series(log.roster.names, dtype=text).gather(log.student[rows]),
            "item": pl.Series(log.curriculum.items, dtype=text).gather(log.item[rows]),
            "correct": log.correct[rows].astype(np.int8),
            "p_correct": self._p_correct[rows] / times[rows],
        }
        return pl.DataFrame(columns)
