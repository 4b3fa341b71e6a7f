"""The terminal, on which users' text is never read as markup or as control codes."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text
lazy from numba.core import event

from tutor_sim.reports.document import (
    Cell,
    Chart,
    Document,
    Phrase,
    Section,
    Span,
    Table,
    Tone,
    printable,
)
from tutor_sim.reports.formatting import spans

_STYLES = {
    Tone.PLAIN: "",
    Tone.STRONG: "bold",
    Tone.FAINT: "dim",
    Tone.GOOD: "green",
    Tone.BAD: "bold red",
    Tone.DOUBTFUL: "yellow",
}
_UNLIMITED_WIDTH = 10_000
_COLUMN_GAP = 2


def show_document(document: Document, *, details: bool = False) -> None:
    """In a long one, what matters most comes last, so that it is what stays on the screen."""
    summary: list[Phrase] = [
        Span(document.headline, Tone.STRONG),
        *(f"- {finding}" for finding in document.findings),
        *(Span(f"! {caution}", Tone.DOUBTFUL) for caution in document.cautions),
    ]
    subject, extras = document.subject, document.details if details else ()
    if document.summary_first:
        show(*summary, *document.sections, *extras, "", Span(subject, Tone.FAINT))
    else:
        show(Span(subject, Tone.STRONG), *extras, *document.sections, Section("Summary", summary))


def show(*parts: Section | Table | Phrase) -> None:
    console = Console()
    for part in parts:
        if isinstance(part, Section):
            if blocks := [block for block in part.blocks if not isinstance(block, Chart)]:
                show("", Span(part.title, Tone.STRONG), *blocks)
        elif isinstance(part, Table):
            # A pipe or a file has no width, so nothing need be folded.
            _show_table(part, console if console.is_terminal else Console(width=_UNLIMITED_WIDTH))
        else:
            console.print(_text(part), soft_wrap=True)


def say(message: object, style: str = "") -> None:
    """For anything that is not the result: it goes to stderr."""
    Console(stderr=True).print(plain(message, style), soft_wrap=True)


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def plain(text: object, style: str = "") -> Text:
    return Text(printable(text), style)


@contextmanager
def progress_bar(task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances the bar. Shown only on a terminal."""
    console = Console(stderr=True)
    columns = (task, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with progress, noting_compilation():
        bar = progress.add_task(task, total=total)
        yield lambda amount: progress.advance(bar, amount)


@contextmanager
def noting_compilation() -> Iterator[None]:
    """Says, once, why a first run is slow. Numba reports no kernel that it finds in its cache."""

    class Notice(event.Listener):  # type: ignore[misc]
        is_given = False

        def on_start(self, compilation: event.Event) -> None:
            if not self.is_given:
                self.is_given = True
                say("Compiling for this machine. Later runs will start sooner.", "dim")

        def on_end(self, compilation: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


def _text(cell: Cell) -> Text:
    return Text.assemble(*((printable(span.text), _STYLES[span.tone]) for span in spans(cell)))


def _show_table(table: Table, console: Console) -> None:
    lines = [list(map(_text, row)) for row in (table.headers, *table.rows)]
    for index, columns in enumerate(_pages(table, lines, console.width)):
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
        )
        headers, *rows = ([line[at] for at in columns if at < len(line)] for line in lines)
        for at, header in zip(columns, headers, strict=True):
            justify: Any = "left" if table.is_text(at) else "right"
            grid.add_column(header, justify=justify, overflow="fold")
        for row in rows:
            grid.add_row(*row)
        console.print(*([""] if index else []), grid)


def _pages(table: Table, lines: list[list[Text]], width: int) -> list[list[int]]:
    """The columns of each part of a table that is too wide. Every part repeats the labels."""

    def room(column: int) -> int:
        cells = (line[column].plain for line in lines if column < len(line))
        return max(cell_len(part) for cell in cells for part in cell.split("\n")) + _COLUMN_GAP

    columns = range(len(table.headers))
    # Text can fold into half the width, and a figure should not fold at all.
    for_text = min(sum(map(room, filter(table.is_text, columns))), width // 2)
    free = for_figures = width + _COLUMN_GAP - for_text
    labels = columns[: table.labels]
    pages = [[*labels]]
    for column in columns[table.labels :]:
        needed = 0 if table.is_text(column) else room(column)
        if needed > max(free, 0) and free < for_figures:
            pages.append([*labels])
            free = for_figures
        pages[-1].append(column)
        free -= needed
    return pages
