"""Figures: Altair charts, drawn as SVG so that they need no script and no network."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

lazy import altair as alt

from tutor_sim.reports.charts.drawing import drawn

GREY, INK, RED = "#b4b9c0", "#1d2430", "#c0392b"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4c9a", "#8c6d31")
"""The first six are Okabe and Ito's, which colour-blind readers can tell apart."""
WIDTH = 720
"""In pixels. With its labels, a figure this wide fills the page."""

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


def with_own_ids(svg: str, prefix: str) -> str:
    """Figures on one page must not share the ids of their gradients and clips."""
    return re.sub(r'(<\w+ id="|="url\(#)', rf"\1{prefix}", svg)
