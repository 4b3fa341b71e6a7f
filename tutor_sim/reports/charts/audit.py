"""The figures of an audit."""

import altair as alt
import polars as pl

from tutor_sim.auditing.items import LEAST_STUDENTS, MIS_KEYED, TOO_EASY, TOO_HARD, UNINFORMATIVE
from tutor_sim.auditing.result import Audit
from tutor_sim.reports.charts.encodings import chart_of, measure
from tutor_sim.reports.charts.figure import GREY, INK, PALETTE, RED, WIDTH, Figure

_SOUND = "no flag"
_COLOURS = {
    MIS_KEYED: RED,
    TOO_HARD: PALETTE[1],
    UNINFORMATIVE: PALETTE[6],
    TOO_EASY: PALETTE[4],
    _SOUND: GREY,
}
_MOST_DOTS, _MOST_NAMED = 2000, 40
_ABREAST = 4


def items(audit: Audit) -> Figure | None:
    judged = audit.items.drop_nulls(["key_evidence", "discrimination"])
    if judged.is_empty():
        return None
    flag = pl.col("flags").list.first().fill_null(_SOUND)
    frame = (
        judged.sort(flag == MIS_KEYED, "students", maintain_order=True)
        .tail(_MOST_DOTS)
        .select("item", "discrimination", flag=flag, accuracy=100 * pl.col("accuracy"))
        .sort(pl.col("flag") != _SOUND, maintain_order=True)
    )
    is_few = len(frame) <= _MOST_NAMED
    if is_few:  # In a small class, items often share a spot.
        spot = pl.col("accuracy").round(0), pl.col("discrimination").round(2)
        frame = frame.with_columns(pl.col("item").str.join(", ").over(spot))
    base = chart_of(frame).encode(
        x=alt.X("accuracy:Q", title="right answers, %", scale=alt.Scale(domain=[0, 100])),
        y=measure(alt.Y, "discrimination", "discrimination", zero=True),
    )
    shown = {flag: shade for flag, shade in _COLOURS.items() if flag in frame["flag"]}
    scale = alt.Scale(domain=list(shown), range=list(shown.values()))
    shade = alt.Color("flag:N", title=None, scale=scale).legend(columns=len(shown))
    layers = [
        chart_of(pl.DataFrame({"zero": [0]})).mark_rule(color=GREY).encode(y="zero:Q"),
        base.mark_circle(size=70 if is_few else 18, opacity=0.85).encode(color=shade),
    ]
    if is_few:
        layers.append(
            base.mark_text(align="left", dx=7, limit=110, color=INK).encode(text="item:N")
        )
    left_out = f" Of {len(judged):,}, the mis-keyed and the most answered are drawn."
    return Figure(
        alt.layer(*layers).properties(width=WIDTH - 60, height=300),
        "Each dot is an item. Below the line, weak students do better than strong ones."
        + left_out * (len(judged) > len(frame)),
    )


def curves(audit: Audit, skills: list[str]) -> Figure | None:
    """Of those skills that have one, in their order."""
    frame = audit.curves.drop_nulls("fitted").filter(
        pl.col("skill").is_in(skills), pl.col("students") >= LEAST_STUDENTS // 2
    )
    if frame.is_empty():
        return None
    places = {skill: place for place, skill in enumerate(skills)}
    frame = frame.with_columns(
        (pl.col("observed", "fitted", "low", "high") * 100).round(1),
        left=(pl.col("students") / pl.col("students").max().over("skill")).round(2),
        place=pl.col("skill").replace_strict(places),
    )
    base = chart_of(frame).encode(
        x=measure(alt.X, "attempt", "attempt", tickMinStep=1, tickCount=3)
    )
    y = alt.Y("fitted:Q", title="right, %", scale=alt.Scale(domain=[0, 100])).axis(tickCount=2)
    size = alt.Size("left:Q", legend=None, scale=alt.Scale(domain=[0, 1], range=[4, 40]))
    chart = alt.layer(
        base.mark_area(color=PALETTE[0], opacity=0.2).encode(y="low:Q", y2="high:Q"),
        base.mark_line(color=PALETTE[0]).encode(y=y),
        base.mark_circle(color=INK, opacity=0.6).encode(y="observed:Q", size=size),
    ).properties(width=(width := WIDTH // _ABREAST - 25), height=100)
    names = alt.Facet("skill:N", title=None, sort=alt.EncodingSortField("place", "min")).header(
        labelLimit=width
    )
    return Figure(
        chart.facet(names, columns=_ABREAST),
        "Dots are the students who were still practising, and shrink as they leave. The line, with "
        "its 90% band, is the share right had everyone gone on, on items of the skill's usual "
        "difficulty. Dots fall below it where the strong leave first.",
    )
