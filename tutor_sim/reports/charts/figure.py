"""Figures: Altair charts, drawn as SVG so that they need no script and no network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from tutor_sim.reports.charts.drawing import drawn

GREY, INK, RED = "#b4b9c0", "#1d2430", "#c0392b"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4c9a", "#8c6d31")
"""The first six are Okabe and Ito's, which colour-blind readers can tell apart."""
WIDTH = 720
"""In pixels. With its labels, a figure this wide fills the page."""

_NOT_XML = r"[\x00-\x1f\x7f-\x9f\x{fffe}\x{ffff}]"
_IN_EVERY_OBJECT = (
    "^(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    "|__[a-zA-Z]+__)$"
)
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 240, "titleFontWeight": "normal"}
_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": _TEXT | {"gridColor": "#eceef1", "domainColor": GREY, "tickColor": GREY},
    "axisQuantitative": {"tickCount": 5},
    "legend": _TEXT | {"orient": "bottom", "columns": 4, "symbolOpacity": 1},
    "header": {"labelFontSize": 13, "labelFontWeight": "bold", "labelLimit": 300},
    "title": {"fontSize": 13, "limit": WIDTH},
}


@dataclass(frozen=True, repr=False)
class Figure:
    """One figure of a report, as `charts` gives it. It displays in a notebook.

    Parameters
    ----------
    chart
        The Altair chart, for further work.
    caption
        How to read it.

    Examples
    --------
    >>> figure = ts.charts(ts.evaluate(log, "bkt", folds=2))["roc"]
    >>> figure.svg.startswith("<svg")
    True
    """

    chart: Any
    caption: str

    @cached_property
    def svg(self) -> str:
        """The drawing. Empty if it cannot be drawn on this machine."""
        with alt.data_transformers.enable("default", max_rows=None):
            spec = self.chart.to_dict()
        return drawn(spec | {"config": _STYLE})

    def _repr_svg_(self) -> str | None:
        return self.svg or None

    def __repr__(self) -> str:
        return f"<figure: {self.caption}>"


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


def with_own_ids(svg: str, prefix: str) -> str:
    """Figures on one page must not share the ids of their gradients and clips."""
    return re.sub(r'(<\w+ id="|="url\(#)', rf"\1{prefix}", svg)
