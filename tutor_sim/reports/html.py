"""A document as one HTML file, or as a notebook's output. It has no script and loads nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import jinja2

from tutor_sim.base.version import __version__
from tutor_sim.reports.charts.figure import Figure, with_own_ids
from tutor_sim.reports.document import Chart, Document, Phrase, Section, Table, printable
from tutor_sim.reports.formatting import spans


class _Drawn(NamedTuple):
    name: str
    figure: Figure


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_TEMPLATES.filters |= {"spans": spans, "with_own_ids": with_own_ids}
_TEMPLATES.tests |= {
    "table": lambda block: isinstance(block, Table),
    "drawn": lambda block: isinstance(block, _Drawn),
}


def page(document: Document) -> str:
    return _render("page.html", document, id_prefix="f")


def for_notebook(document: Document) -> str:
    """A notebook may show several, whose figures must not share ids."""
    return _render("report.html", document, id_prefix=f"f{uuid4().hex}")


def figures(document: Document) -> dict[str, Figure]:
    """The charts that have something to show, by name."""
    sections = _drawn([*document.sections, *document.details])
    return dict(block for _, blocks in sections for block in blocks if isinstance(block, _Drawn))


def _render(template: str, document: Document, id_prefix: str) -> str:
    return _TEMPLATES.get_template(template).render(
        document=document,
        sections=_drawn(document.sections),
        details=_drawn(document.details),
        id_prefix=id_prefix,
        version=__version__,
    )


def _drawn(sections: Sequence[Section]) -> Iterator[tuple[str, list[Phrase | Table | _Drawn]]]:
    """The title and blocks of each section that has any, once its charts are drawn."""
    for section in sections:
        blocks: list[Phrase | Table | _Drawn] = []
        for block in section.blocks:
            if not isinstance(block, Chart):
                blocks.append(block)
            elif figure := block.draw():
                blocks.append(_Drawn(block.name, figure))
            elif block.otherwise:
                blocks.append(block.otherwise)
        if blocks:
            yield section.title, blocks
