"""One model's assessments, added up over splits."""

from collections import Counter

import numpy as np
import polars as pl
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.assess import LAST_ATTEMPT, Assessment
from tutor_sim.evaluation.scores import (
    CALIBRATION_BINS,
    FALSE_POSITIVE_RATES,
    SCORES,
    from_tally,
    ratio,
)
from tutor_sim.evaluation.splits import people


class Totals:
    def __init__(self, log: ResponseLog) -> None:
        self.log, self.person = log, people(log)
        self.scores: list[dict[str, float | None]] = []
        self.unseen: Counter[str] = Counter()
        self.times_held_out = np.zeros(len(log.roster), np.int64)
        self.familiar = np.zeros(len(log.roster), np.bool_)
        self._p_correct = np.zeros(len(log))
        self._tallies: dict[str, Floats] = {}
        self._rocs: list[Floats] = []
        self._influence = np.zeros((self.person.max() + 1, len(SCORES)))

    def add(self, held_out: Bools, assessment: Assessment) -> None:
        self.scores.append(assessment.scores)
        self.unseen.update(assessment.novelty.rows)
        self.times_held_out += held_out
        self.familiar[held_out] |= assessment.novelty.familiar
        self._p_correct[held_out[self.log.student]] += assessment.p_correct
        for name, tally in assessment.tallies.items():
            self._tallies[name] = self._tallies.get(name, 0) + tally
        if assessment.scores["auc"] is not None:
            self._rocs.append(assessment.roc)
        # Bessel's correction: the influences are measured from their own split's mean.
        count = len(np.unique(self.person[held_out]))
        correction = np.sqrt(count / (count - 1)) if count > 1 else np.nan
        influence = np.nan_to_num(assessment.influence) * correction
        np.add.at(self._influence, self.person[held_out], influence)

    @property
    def responses(self) -> int:
        return int(np.diff(self.log.starts)[self.times_held_out > 0].sum())

    def splits(self) -> pl.DataFrame:
        return pl.DataFrame(self.scores, infer_schema_length=None).cast({pl.Null: pl.Float64})

    def estimates(self, baseline: "Totals | None" = None) -> pl.DataFrame:
        """Each of SCORES, less a baseline's, with a 95% interval over the students."""
        mean, influence = self._mean_and_influence()
        if baseline is not None:
            other_mean, other_influence = baseline._mean_and_influence()
            mean, influence = mean - other_mean, influence - other_influence
        count = len(np.unique(self.person[self.times_held_out > 0]))
        margin = special.stdtrit(count - 1, 0.975) * np.sqrt((influence**2).sum(axis=0))
        columns = {"metric": SCORES, "mean": mean, "low": mean - margin, "high": mean + margin}
        return pl.DataFrame(columns, nan_to_null=True)

    def _mean_and_influence(self) -> tuple[Floats, Floats]:
        values = np.array([[split[name] for name in SCORES] for split in self.scores], float)
        splits = np.isfinite(values).sum(axis=0)
        return ratio(np.nansum(values, axis=0), splits), ratio(self._influence, splits)

    def breakdown(self, by: str) -> pl.DataFrame:
        labels = {
            "skill": self.log.curriculum.skills,
            "attempt": np.arange(1, LAST_ATTEMPT + 1),
            "group": pl.Series(sorted(set(self.log.roster.groups or ())), dtype=pl.String),
            "bin": np.arange(CALIBRATION_BINS) / CALIBRATION_BINS,
        }
        tally = self._tallies.get(by, self._tallies["bin"][:0])
        frame = pl.DataFrame({by: labels[by], **from_tally(tally)}, nan_to_null=True)
        return frame.filter(pl.col("responses") > 0)

    def roc(self) -> pl.DataFrame:
        rates = np.mean(self._rocs, axis=0) if self._rocs else np.empty(0)
        return pl.DataFrame(
            {"false_positive_rate": FALSE_POSITIVE_RATES[: len(rates)], "true_positive_rate": rates}
        )

    def predictions(self, text: pl.DataType) -> pl.DataFrame:
        """A response that was held out several times has the mean of its predictions."""
        log, times = self.log, self.times_held_out[self.log.student]
        rows = np.flatnonzero(times)
        columns = {
            "student": pl.Series(log.roster.names, dtype=text).gather(log.student[rows]),
            "item": pl.Series(log.curriculum.items, dtype=text).gather(log.item[rows]),
            "correct": log.correct[rows].astype(np.int8),
            "p_correct": self._p_correct[rows] / times[rows],
        }
        return pl.DataFrame(columns)
