"""The figure of a live log."""

import altair as alt
import polars as pl

from tutor_sim.live.result import LiveResult
from tutor_sim.reports.charts.encodings import chart_of, colour, measure
from tutor_sim.reports.charts.figure import GREY, WIDTH, Figure


def drift(result: LiveResult) -> Figure:
    weeks = result.weeks.select(
        "tutor", pl.col("week").cast(pl.String), pl.col("gap", "low", "high") * 100
    )
    base = chart_of(weeks).encode(
        x=alt.X("week:O", title="week of", axis=alt.Axis(labelOverlap=True, labelAngle=0)),
        color=colour("tutor", list(weeks["tutor"])),
    )
    line = base.mark_line(point=True).encode(
        y=measure(alt.Y, "gap", "right less predicted, in points")
    )
    bounds = base.mark_rule(opacity=0.5).encode(y="low:Q", y2="high:Q")
    zero = chart_of(pl.DataFrame({"gap": [0]})).mark_rule(color=GREY).encode(y="gap:Q")
    return Figure(
        alt.LayerChart(layer=[line, bounds, zero]).properties(width=WIDTH - 60, height=220),
        "How far students did better than the model predicted, with 95% intervals. A model that "
        "still fits stays near 0.",
    )
