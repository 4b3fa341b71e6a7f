"""The figures of an evaluation."""

from typing import Any

import altair as alt
import polars as pl

from tutor_sim.evaluation.result import Evaluation
from tutor_sim.reports.charts.encodings import chart_of, colour, intervals, measure, rows_of
from tutor_sim.reports.charts.figure import GREY, PALETTE, WIDTH, Figure

_SIDE = 360


def scores(evaluation: Evaluation) -> Figure:
    def panel(metric: str, title: str, y: alt.Y) -> Any:
        base = chart_of(evaluation.spread.filter(metric=metric)).encode(
            y=y, color=alt.value(PALETTE[0])
        )
        dots = intervals(base, measure(alt.X, "mean", title), "low", "high")
        return dots.properties(width=WIDTH // 2 - 50, height=alt.Step(24))

    y = rows_of("model", evaluation.leaderboard)
    return Figure(
        panel("auc", "AUC: higher is better", y)
        | panel("log_loss", "log loss: lower is better", y.axis(None)),
        "Scores with 95% intervals. Two models can overlap here and still differ clearly on the "
        "same students, as the table of differences shows.",
    )


def roc(evaluation: Evaluation) -> Figure:
    base = _best(evaluation, evaluation.roc).encode(
        x=measure(alt.X, "false_positive_rate", "false positive rate"),
        y=measure(alt.Y, "true_positive_rate", "true positive rate"),
    )
    return Figure(
        _over_diagonal(base.mark_line()),
        "ROC curves, with a right answer as the positive. The diagonal is chance."
        + _left_out(evaluation),
    )


def calibration(evaluation: Evaluation) -> Figure:
    base = _best(evaluation, evaluation.calibration).encode(
        x=measure(alt.X, "predicted", "predicted share right"),
        y=measure(alt.Y, "observed", "observed share right"),
    )
    size = alt.Size("responses:Q", legend=None, scale=alt.Scale(range=[8, 250]))
    return Figure(
        _over_diagonal(base.mark_line(strokeWidth=1.2) + base.mark_circle().encode(size=size)),
        "Predictions in ten equal ranges, against what happened. A calibrated model lies on the "
        "diagonal. A dot's area is the number of responses." + _left_out(evaluation),
    )


def _best(evaluation: Evaluation, frame: pl.DataFrame) -> alt.Chart:
    models = list(evaluation.leaderboard["model"][: len(PALETTE)])
    shade = colour("model", models).legend(orient="right", columns=1)
    return chart_of(frame.filter(pl.col("model").is_in(models))).encode(color=shade)


def _left_out(evaluation: Evaluation) -> str:
    more_than_colours = len(evaluation.totals) > len(PALETTE)
    return f" The {len(PALETTE)} with the highest AUC are drawn." if more_than_colours else ""


def _over_diagonal(chart: Any) -> Any:
    ends = chart_of(pl.DataFrame({"share": [0, 1]}))
    diagonal = ends.mark_line(color=GREY, strokeDash=[4, 3]).encode(x="share:Q", y="share:Q")
    return (diagonal + chart).properties(width=_SIDE, height=_SIDE)
