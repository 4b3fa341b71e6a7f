"""The figures of a calibration: real students beside simulated ones."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from tutor_sim.calibration.backtest.result import Backtest
from tutor_sim.calibration.result import Calibration
from tutor_sim.reports.charts.encodings import (
    chart_of,
    colour,
    drawable,
    intervals,
    measure,
    panels,
    rows_of,
)
from tutor_sim.reports.charts.figure import GREY, INK, WIDTH, Figure


def fidelity(calibration: Calibration) -> Figure:
    real, tolerance = pl.col("real"), pl.col("tolerance")
    frame = calibration.fidelity.with_columns(below=real - tolerance, above=real + tolerance)
    populations = list(frame["population"])
    base = chart_of(frame).encode(y=rows_of("population", frame))
    chart = alt.layer(
        base.mark_rect(color=GREY, opacity=0.3).encode(x="below:Q", x2="above:Q"),
        base.mark_rule(color=INK).encode(x="real:Q", y=alt.value(0), y2=alt.value("height")),
        base.mark_circle(size=70, opacity=1).encode(
            x=measure(alt.X, "simulated", "", tickCount=4),
            color=colour("population", populations).legend(None),
        ),
    ).properties(width=WIDTH // 3 - 30, height=alt.Step(20))
    names = alt.Facet("measure:N", title=None, sort=drawable(list(frame["measure"])))
    return Figure(
        chart.facet(names, columns=3).resolve_scale(x="independent"),
        "The line is the held-out students' figure, and each dot a simulated population's. A dot "
        "within the grey band counts as close.",
    )


def learning_curves(calibration: Calibration) -> Figure:
    frame = calibration.curves.with_columns(pl.col("real", "simulated") * 100)
    base = chart_of(frame).encode(x=measure(alt.X, "attempt", "attempt at a skill", tickMinStep=1))
    simulated = base.mark_line().encode(
        y=measure(alt.Y, "simulated", "right answers, %"),
        color=colour("population", list(calibration.fidelity["population"])),
    )
    size = alt.Size("answers:Q", legend=None, scale=alt.Scale(range=[12, 120]))
    real = base.mark_circle(color=INK, opacity=1).encode(y="real:Q", size=size)
    return Figure(
        (simulated + real).properties(width=WIDTH - 120, height=260),
        "The share of right answers among those still practising. Black dots are the held-out "
        "students, larger where there are more answers, and lines are the populations.",
    )


def backtest(result: Backtest, units: Mapping[str, tuple[int, str]]) -> Figure:
    scale = pl.col("metric").replace_strict({name: each[0] for name, each in units.items()})
    frame = pl.concat(
        result.contrasts.select(
            "condition",
            unit=pl.col("metric").replace_strict({name: each[1] for name, each in units.items()}),
            source=pl.lit(source),
            mean=pl.col(source) * scale,
            low=pl.col(f"{prefix}low") * scale,
            high=pl.col(f"{prefix}high") * scale,
        )
        for source, prefix in (("real", "real_"), ("predicted", ""))
    )
    sources = ["real", "predicted"]
    base = chart_of(frame).encode(
        y=rows_of("condition", frame, gap=0.4),
        yOffset=alt.YOffset("source:N", sort=sources),
        color=colour("source", sources),
    )
    chart = intervals(base, measure(alt.X, "mean", "difference", zero=True), "low", "high")
    return Figure(
        panels(chart, "unit", frame, height=22 * frame["condition"].n_unique() * 2).resolve_scale(
            x="independent"
        ),
        "Each condition's difference from the baseline, with 95% intervals.",
    )
