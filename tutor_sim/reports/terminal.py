"""The terminal, on which users' text is never read as markup or as control codes."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}
_UNLIMITED_WIDTH = 10_000


def plain(text: object, style: str = "") -> Text:
    return Text(str(text).translate(_CONTROLS), style)


def show(*things: Any) -> None:
    console = Console()
    for thing in things:
        if isinstance(thing, Table) and not console.is_terminal:
            # A pipe or a file has no width, so nothing need be folded.
            Console(width=_UNLIMITED_WIDTH).print(thing)
        else:
            console.print(plain(thing) if isinstance(thing, str) else thing, soft_wrap=True)


def say(message: object, style: str = "") -> None:
    """For anything that is not the result: it goes to stderr."""
    Console(stderr=True).print(plain(message, style), soft_wrap=True)


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> Table:
    """The first `labels` columns are text, and the rest are figures."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        grid.add_column(
            plain(header), justify="left" if index < labels else "right", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain(figure(cell)) for cell in row))
    return grid


def heading(text: str) -> Text:
    return plain(f"\n{text}", "bold")


def figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else str(value)


@contextmanager
def progress_bar(task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances the bar. Shown only on a terminal."""
    console = Console(stderr=True)
    columns = (task, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        bar = progress.add_task(task, total=total)
        yield lambda amount: progress.advance(bar, amount)
