"""How well a live tutor's model predicts, week by week, and whether it needs a refit."""

import numpy as np
import polars as pl

from tutor_sim.analysis.verdict import listed
from tutor_sim.data.units import DAY
from tutor_sim.evaluation.scores import Scored, from_tally
from tutor_sim.stats.intervals import Interval, Variance, t_interval

RECENT_DAYS = 14
OVERALL_MARGIN, PART_MARGIN = 0.02, 0.05
"""The gaps that matter: over all answers, and on one skill or one range of predictions."""
_FALSE_ALARMS = 0.01
"""At one look, for a model whose every gap is just at its margin."""
_FEWEST_STUDENTS, _FEWEST_ANSWERS = 20, 100
_BANDS = 5
_FIRST_MONDAY = 4 * DAY
_WEEK = 7 * DAY
_FIGURES = ("observed", "predicted", "auc", "log_loss")


def by_week(answers: pl.DataFrame) -> pl.DataFrame:
    """A row per tutor and week. `gap` is observed less predicted, with a 95% interval."""
    monday = (pl.col("time") - _FIRST_MONDAY) // _WEEK * _WEEK + _FIRST_MONDAY
    weeks = answers.with_columns(week=(monday // DAY).cast(pl.Int32, strict=False).cast(pl.Date))
    rows = []
    for (tutor, week), own in weeks.sort("week").group_by("tutor", "week", maintain_order=True):
        scored = Scored(own["correct"].to_numpy() == 1, own["p_correct"].to_numpy(writable=True))
        figures = from_tally(scored.tally(np.zeros(len(own), np.int32), 1))
        bins = from_tally(scored.calibration())
        error = np.nansum(bins["responses"] * abs(bins["observed"] - bins["predicted"])) / len(own)
        counts = len(own), own["student"].n_unique(), own["version"].max()
        accuracy = 1 - figures["error_rate"][0]
        scores = (figures[name][0] for name in _FIGURES)
        rows.append((tutor, week, *counts, accuracy, *scores, error, *_gap(own)))
    schema = {"tutor": pl.String, "week": pl.Date}
    schema |= dict.fromkeys(("responses", "students", "version"), pl.Int64)
    names = "accuracy", *_FIGURES, "calibration_error", "gap", "low", "high"
    return pl.DataFrame(rows, schema | dict.fromkeys(names, pl.Float64), orient="row").fill_nan(
        None
    )


def refit_reasons(answers: pl.DataFrame) -> list[str]:
    """From one version's answers: where its latest ones are surely off by more than a margin."""
    # Unlike the latest time, this is not moved by a few clocks that are wrong.
    end = pl.col("time").quantile(0.99)
    recent = answers.filter(pl.col("time") > end - RECENT_DAYS * DAY)
    band = (pl.col("p_correct") * _BANDS).floor().clip(0, _BANDS - 1).alias("band")
    parts = {"overall": recent}
    parts |= {
        f"on skill {name}": own for (name,), own in recent.group_by("skill", maintain_order=True)
    }
    for (at,), own in recent.with_columns(band).sort("band").group_by("band", maintain_order=True):
        parts[f"where it predicts {at / _BANDS:.0%} to {(at + 1) / _BANDS:.0%}"] = own
    confidence, found = 1 - _FALSE_ALARMS / len(parts), []
    for name, own in parts.items():
        gap, low, high = _gap(own, confidence)
        margin = OVERALL_MARGIN if own is recent else PART_MARGIN
        if gap is not None and low is not None and high is not None and max(low, -high) > margin:
            found.append(f"{100 * abs(gap):.0f} points {'better' if gap > 0 else 'worse'} {name}")
    return found


def refit_sentence(tutor: str, reasons: list[str]) -> str:
    return (
        f"The model of {tutor} needs a refit. In the last {RECENT_DAYS} days, students did other "
        f"than it predicted: {listed(reasons)}."
    )


def _gap(answers: pl.DataFrame, confidence: float = 0.95) -> Interval:
    """A student's answers are not independent, so each student counts once."""
    residual = pl.col("correct") - pl.col("p_correct")
    students = answers.group_by("student").agg(total=residual.sum(), count=pl.len())
    totals, counts = students["total"].to_numpy(), students["count"].to_numpy()
    if not len(answers):
        return Interval()
    gap = float(totals.sum()) / len(answers)
    if len(students) < _FEWEST_STUDENTS or len(answers) < _FEWEST_ANSWERS:
        return Interval(gap)
    return t_interval(gap, Variance.of_mean((totals - gap * counts) / counts.mean()), confidence)
