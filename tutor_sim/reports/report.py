"""A report as one HTML file, or as a notebook's output. It has no script and loads nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import jinja2
import polars as pl

from tutor_sim.base.version import __version__
from tutor_sim.reports.charts.figure import Figure, with_own_ids
from tutor_sim.reports.terminal import figure, plain

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: plain(value).plain if type(value) is str else value,
)
_TEMPLATES.filters |= {"figure": figure, "with_own_ids": with_own_ids}


@dataclass(frozen=True)
class Table:
    title: str
    frame: pl.DataFrame
    labels: int = 1
    """How many of the first columns are text. The rest are figures."""
    folded: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    notes: Sequence[str] = ()
    figures: Mapping[str, Figure | None] = field(default_factory=dict)
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Report:
    subject: str
    headline: str
    findings: Sequence[str]
    cautions: Sequence[str]
    sections: Sequence[Section]

    @property
    def figures(self) -> dict[str, Figure]:
        return {
            name: each
            for section in self.sections
            for name, each in section.figures.items()
            if each
        }

    def page(self) -> str:
        return self._render("page.html", prefix="f")

    def for_notebook(self) -> str:
        return self._render("report.html", prefix=f"f{uuid4().hex}")

    def _render(self, template: str, **values: Any) -> str:
        return _TEMPLATES.get_template(template).render(report=self, version=__version__, **values)
