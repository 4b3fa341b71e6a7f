"""What is said about a result, apart from how it is shown.

One function per result builds a `Document`, which `terminal.py` prints and `html.py` makes a page
of. No string in a document is markup, so users' names need no escaping here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

lazy from tutor_sim.reports.charts.figure import Figure

_CONTROL_CODES = (*range(10), *range(11, 32), *range(127, 160))
"""All but the line feed. A terminal would obey them."""
_ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROL_CODES}


class Tone(StrEnum):
    """What some words mean to the reader. Each renderer gives it a look."""

    PLAIN = "plain"
    STRONG = "strong"
    FAINT = "faint"
    GOOD = "good"
    BAD = "bad"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class Span:
    text: str
    tone: Tone = Tone.PLAIN


Phrase = str | Span | tuple[Span, ...]
"""A sentence, or a table's cell."""
Cell = Phrase | int | float | None


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """A row that is a subheading may have just one cell."""
    labels: int = 1
    """How many of the first columns name the row. The rest are figures, and align right."""
    remarks: bool = False
    """Whether the last column is text too."""

    def is_text(self, column: int) -> bool:
        return column < self.labels or (self.remarks and column == len(self.headers) - 1)


@dataclass(frozen=True)
class Chart:
    """Only a page has charts, so nothing is drawn, or imported to draw it, until one is made."""

    name: str
    draw: Callable[[], Figure | None]
    """Gives None if there is nothing to show."""
    otherwise: str = ""
    """What the page then says in its place."""


Block = Phrase | Table | Chart


@dataclass(frozen=True)
class Section:
    """It is left out if a renderer finds nothing in it to show."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A page opens with the summary. The terminal ends with it, so that it stays on the screen."""

    subject: str
    """What was measured, and on whom."""

    # These three are the summary.
    headline: str
    findings: Sequence[str] = ()
    cautions: Sequence[str] = ()

    sections: Sequence[Section] = ()
    """The evidence."""
    details: Sequence[Section] = ()
    """What few readers need. A page folds it away, and the terminal may leave it out."""
    summary_first: bool = False
    """On the terminal too. It suits a document that fits on one screen without its details."""


def printable(text: object) -> str:
    """With control codes spelt out."""
    return str(text).translate(_ESCAPES)


def at_most(count: int, sentences: Sequence[str]) -> list[str]:
    """The first few, and a count of the rest. One alone takes no more room than its count."""
    rest = len(sentences) - count
    return [*sentences[:count], f"There are {rest:,} more of these."] if rest > 1 else [*sentences]
