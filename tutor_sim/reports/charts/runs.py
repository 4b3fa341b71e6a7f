"""The figures of a run."""

from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.story import Story, example_stories
from tutor_sim.reports.charts.encodings import (
    chart_of,
    colour,
    drawable,
    intervals,
    measure,
    panels,
    rows_of,
)
from tutor_sim.reports.charts.figure import GREY, INK, PALETTE, RED, WIDTH, Figure

_MOST_SKILLS, _MOST_ATTEMPTS = 10, 40
"""With more, the marks of an example student would run together."""
_SHAPES = {
    "right": "circle",
    "wrong": "M-1,-1L1,1M-1,1L1,-1",
    "declared mastered": "M-1.4,-1.4H1.4V1.4H-1.4Z",
}


def _featured(result: RunResult) -> list[str]:
    """As many tutors as there are colours: the baseline, the winner, then those on a frontier."""
    tutors = list(dict.fromkeys(result.frontier["tutor"]))
    unbeaten = result.frontier.filter("on_frontier")["tutor"]
    chosen = list(dict.fromkeys([tutors[0], result.winner, *unbeaten, *tutors]))[: len(PALETTE)]
    return [tutor for tutor in tutors if tutor in chosen]


def _left_out(result: RunResult) -> str:
    drawn, tutors = len(_featured(result)), result.frontier["tutor"].n_unique()
    return f" {drawn} of the {tutors:,} tutors are drawn." if drawn < tutors else ""


def differences(result: RunResult) -> Figure:
    criteria, frame = result.criteria, result.verdicts.with_columns(cs.float() * 100)
    populations = drawable(list(frame["population"]))
    base = chart_of(frame).encode(
        color=colour("population", populations).scale(domain=populations, range=list(PALETTE)),
        yOffset=alt.YOffset("population:N", scale=alt.Scale(domain=populations)),
    )

    def panel(field: str, title: str, margin: float, y: alt.Y) -> Any:
        marks = chart_of(pl.DataFrame({"from": [-margin], "to": [margin], "zero": [0]}))
        band = marks.mark_rect(color=GREY, opacity=0.3).encode(x="from:Q", x2="to:Q")
        x = measure(alt.X, field, title, zero=True)
        dots = intervals(base.encode(y=y), x, f"{field}_low", f"{field}_high")
        height = frame["tutor"].n_unique() * (22 + 10 * len(populations))
        layers = band + marks.mark_rule(color=INK).encode(x="zero:Q") + dots
        return layers.properties(width=WIDTH // 2 - 50, height=height)

    y = rows_of("tutor", frame, gap=0.4)
    outcome = panel("outcome", f"{criteria.outcome}, in points", criteria.outcome_margin, y)
    effort = panel("effort", f"{criteria.effort}, in %", criteria.effort_margin, y.axis(None))
    return Figure(
        outcome | effort,
        f"Differences from {frame['baseline'][0]}, on the same students. A difference within the "
        "grey band is too small to matter.",
    )


def frontier(result: RunResult) -> Figure:
    criteria, tutors = result.criteria, _featured(result)
    frame = result.frontier.with_columns(
        cs.starts_with("outcome") * 100, named=pl.col("tutor").is_in(tutors)
    )
    base = chart_of(frame).encode(
        x=measure(alt.X, "effort", f"{criteria.effort} per student"),
        y=measure(alt.Y, "outcome", f"{criteria.outcome}, %"),
    )
    named = base.transform_filter("datum.named").encode(color=colour("tutor", tutors))
    chart = alt.layer(
        base.transform_filter("datum.on_frontier").mark_line(color=GREY, strokeDash=[4, 3]),
        base.mark_circle(color=GREY, size=40, opacity=1),
        named.mark_rule().encode(x="effort_low:Q", x2="effort_high:Q"),
        named.mark_rule().encode(y="outcome_low:Q", y2="outcome_high:Q"),
        named.mark_circle(size=80, opacity=1),
        base.transform_filter("datum.on_frontier").mark_point(color=INK, size=170, strokeWidth=1),
    )
    return Figure(
        panels(chart, "population", frame).resolve_scale(x="independent", y="independent"),
        "Outcome against effort, with 95% intervals: up and to the left is better. No other tutor "
        "beats a ringed one on both."
        + ("" if frame["named"].all() else " Grey dots are other tutors."),
    )


def robustness(result: RunResult) -> Figure:
    frame = result.robustness.sort("worst_regret", maintain_order=True)
    cells = [f"{100 * mean:.1f} ({rank})" for mean, rank in frame["mean", "rank"].rows()]
    frame = frame.with_columns(pl.col("regret") * 100, cell=pl.Series(cells))
    populations = drawable(list(result.robustness["population"]))
    axis = alt.Axis(orient="top", labelAngle=0, labelLimit=110, ticks=False, domain=False)
    base = chart_of(frame).encode(
        x=alt.X("population:N", title=None, axis=axis, scale=alt.Scale(domain=populations)),
        y=rows_of("tutor", frame).axis(ticks=False, domain=False),
    )
    shades = alt.Scale(
        domain=[0, max(5, *frame["regret"])], range=["#f3f5f7", "#f0a05a"], interpolate="rgb"
    )
    fill = alt.Color("regret:Q", title="regret, in points", scale=shades).legend(tickCount=4)
    chart = base.mark_rect(stroke="white").encode(color=fill) + base.mark_text(
        fontSize=12, color=INK
    ).encode(text="cell:N")
    return Figure(
        chart.properties(width=alt.Step(120), height=alt.Step(26)),
        f"Each tutor's {result.criteria.outcome} in % (and rank) on each population. The tutor "
        "with the least worst regret is at the top.",
    )


def harm(result: RunResult, metric: str, difference: bool) -> Figure | None:
    tutors, value = _featured(result), "difference" if difference else "mean"
    frame = result.harm.filter(pl.col("tutor").is_in(tutors), metric=metric).drop_nulls(value)
    if frame.is_empty():
        return None
    frame = frame.with_columns(cs.float() * 100)
    shown = drawable(list(frame["tutor"]))
    base = chart_of(frame).encode(
        y=rows_of("group", frame, gap=0.4),
        yOffset=alt.YOffset("tutor:N", scale=alt.Scale(domain=shown)),
        color=colour("tutor", tutors).legend(values=shown),
    )
    title = f"{metric}, difference in points" if difference else f"{metric}, %"
    relative = f", less that under {tutors[0]}" if difference else ""
    bounds = ("difference_low", "difference_high") if difference else ("low", "high")
    zero = chart_of(frame).mark_rule(color=GREY).encode(x=alt.datum(0))
    chart = intervals(base, measure(alt.X, value, title, zero=True), *bounds) + zero
    height = frame["group"].n_unique() * (14 + 8 * len(shown))
    return Figure(
        panels(chart, "population", frame, height),
        f"{metric} by group{relative}, with 95% intervals. "
        f"Students are grouped by what they were before any tutor met them.{_left_out(result)}",
    )


def learning_curves(result: RunResult) -> Figure | None:
    tutors = _featured(result)
    rows = [
        (*arm.key, attempt + 1, 100 * share, int(arm.summary.curve[:, attempt].sum()))
        for arm in result.arms.values()
        if arm.summary and arm.tutor in tutors
        for attempt, share in enumerate(arm.summary.learning_curve.tolist())
    ]
    if not rows:
        return None
    schema = {"population": str, "tutor": str, "attempt": int, "right": float, "answers": int}
    frame = pl.DataFrame(rows, schema, orient="row")
    base = chart_of(frame).encode(
        x=measure(alt.X, "attempt", "attempt at a skill", tickMinStep=1),
        y=measure(alt.Y, "right", "right answers, %"),
        color=colour("tutor", tutors),
    )
    size = alt.Size("answers:Q", legend=None, scale=alt.Scale(range=[0, 90]))
    return Figure(
        panels(
            base.mark_line() + base.mark_circle(opacity=1).encode(size=size), "population", frame
        ),
        "The share of right answers at each attempt, in a sample of each arm. A dot's area is the "
        "number of answers. Students leave a curve when their tutor moves on, so under a mastery "
        f"rule its tail holds only those who struggle.{_left_out(result)}",
    )


def student(result: RunResult, quantile: float, who: str) -> Figure | None:
    """The student at a quantile of practice, under two tutors, with a lane for each skill."""
    if not (stories := example_stories(result, quantile)):
        return None
    everything = pl.concat(map(_marks, stories))
    lanes = everything["skill"].unique(maintain_order=True).head(_MOST_SKILLS).to_list()
    frame = everything.filter(pl.col("skill").is_in(lanes), pl.col("attempt") <= _MOST_ATTEMPTS)
    base = chart_of(frame).encode(
        x=measure(alt.X, "attempt", "attempt at the skill", zero=True, grid=False, tickMinStep=1),
        y=rows_of("skill", frame, gap=0.35).axis(grid=True, tickBand="extent"),
        yOffset=alt.YOffset("belief:Q", scale=alt.Scale(domain=[1, 0])),
    )
    shapes = alt.Scale(domain=list(_SHAPES), range=list(_SHAPES.values()))
    truths = alt.Scale(domain=["not known", "truly known"], range=[RED, PALETTE[0]])
    lines = base.mark_line(color=GREY, strokeWidth=1).encode(detail="skill:N", order="attempt:Q")
    marks = base.mark_point(size=26, strokeWidth=1.4, opacity=1).encode(
        shape=alt.Shape("mark:N", title=None, scale=shapes),
        color=alt.Color("truth:N", title=None, scale=truths),
    )
    cut = f" At most {_MOST_SKILLS} skills and {_MOST_ATTEMPTS} attempts at each are shown."
    return Figure(
        panels(lines + marks, "tutor", frame, 42 * len(lanes)),
        f"Student {stories[0].student} of {stories[0].population}, {who} under {stories[0].tutor}. "
        "Each tutor meets the same student, with the same luck. Height within a skill's lane is "
        "the tutor's belief before the answer, and is level without a tracer. A red square is "
        f"false mastery.{cut if len(frame) < len(everything) else ''} The replay command has "
        "every step.",
    )


def _marks(story: Story) -> pl.DataFrame:
    """A mark for each answer and each declaration, which stands where the next answer would."""
    is_answer = pl.col("correct").is_not_null()
    declared = story.decisions.filter(pl.col("decision").is_in(["mastered", "skipped"]))
    events = pl.concat([declared, story.responses], how="diagonal").sort(
        "step", maintain_order=True
    )
    right, wrong, mastered = _SHAPES
    return events.select(
        "skill",
        pl.col("belief").fill_null(0.5),
        tutor=pl.lit(story.tutor),
        attempt=is_answer.cum_sum().over("skill") + ~is_answer,
        mark=pl.col("correct").replace_strict({1: right, 0: wrong}, default=mastered),
        truth=pl.col("known").replace_strict({1: "truly known", 0: "not known"}),
    )
