"""The pieces of Altair charts that several figures share."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from tutor_sim.reports.charts.figure import PALETTE, WIDTH

_NOT_XML = r"[\x00-\x1f\x7f-\x9f\x{fffe}\x{ffff}]"
_IN_EVERY_OBJECT = (
    "^(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    "|__[a-zA-Z]+__)$"
)


def chart_of(frame: pl.DataFrame) -> alt.Chart:
    return alt.Chart(frame.with_columns(_safe(cs.string())))


def _safe(names: pl.Expr) -> pl.Expr:
    """Vega takes a name that JavaScript's objects all have for one of its own, so add a space."""
    return names.str.replace_all(_NOT_XML, "\ufffd").str.replace(_IN_EVERY_OBJECT, "$1 ")


def drawable(names: Sequence[str]) -> list[str]:
    """Names as `chart_of` has them, each once."""
    clean = pl.select(_safe(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()
    return clean.unique(maintain_order=True).to_list()


def rows_of(field: str, frame: pl.DataFrame, gap: float = 0) -> alt.Y:
    """An axis of names, in the frame's order."""
    scale = alt.Scale(
        type="band", domain=drawable(list(frame[field])), paddingInner=gap, paddingOuter=gap / 2
    )
    return alt.Y(f"{field}:N", title=None, scale=scale)


def colour(field: str, names: Sequence[str]) -> alt.Color:
    """A colour for each of the first few names, and grey for any others."""
    shown = drawable(names)[: len(PALETTE)]
    scale = alt.Scale(domain=shown, range=list(PALETTE[: len(shown)]))
    return alt.Color(f"{field}:N", title=None, scale=scale)


def measure(channel: Any, field: str, title: str, zero: bool = False, **axis: Any) -> Any:
    return channel(f"{field}:Q", title=title, scale=alt.Scale(zero=zero), axis=alt.Axis(**axis))


def intervals(base: alt.Chart, x: alt.X, low: str, high: str) -> alt.LayerChart:
    """A dot for each estimate, on a line between its bounds."""
    bounds = base.mark_rule(strokeWidth=2).encode(x=f"{low}:Q", x2=f"{high}:Q")
    return alt.LayerChart(layer=[base.mark_circle(size=55, opacity=1).encode(x=x), bounds])


def panels(chart: Any, field: str, frame: pl.DataFrame, height: Any = 220) -> Any:
    """The chart once for each value of a field, up to three abreast."""
    names = drawable(list(frame[field]))
    columns = 2 if len(names) == 4 else min(len(names), 3)
    sized = chart.properties(width=min(WIDTH // columns - 30, 520), height=height)
    return sized.facet(alt.Facet(f"{field}:N", title=None, sort=names), columns=columns)
