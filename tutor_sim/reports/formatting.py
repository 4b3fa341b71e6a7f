"""How numbers and intervals are written, on the terminal and on a page alike."""

from tutor_sim.reports.document import Cell, Span, Tone
from tutor_sim.stats.intervals import Interval

PERCENT = 100
"""Turns a share into a percentage, or a difference of shares into points."""
SCORE_DIGITS = 4
"""Good models differ in the third decimal place of AUC."""
_UNDEFINED = "–"


def number(value: float | None, digits: int = 1, *, signed: bool = False) -> str:
    return _UNDEFINED if value is None else f"{value:{'+' if signed else ''}z,.{digits}f}"


def estimate(interval: Interval, digits: int = 1, *, signed: bool = False) -> tuple[Span, ...]:
    """Such as `+1.1 [0.6, 1.7]`. A difference is `signed`, and stands out if clearly not 0."""
    tone = Tone.STRONG if signed and interval.excludes_zero else Tone.PLAIN
    mean = Span(number(interval.mean, digits, signed=signed), tone)
    if None in interval:
        return (mean,)
    bounds = f" [{number(interval.low, digits)}, {number(interval.high, digits)}]"
    return mean, Span(bounds, Tone.FAINT)


def spans(cell: Cell) -> tuple[Span, ...]:
    """Any sentence or cell, in the one form that a renderer needs to know."""
    match cell:
        case tuple():
            return cell
        case Span():
            return (cell,)
        case str() | bool():
            return (Span(str(cell)),)
        case int():
            return (Span(f"{cell:,}"),)
        case _:
            return (Span(number(cell, SCORE_DIGITS)),)


def points(count: float) -> str:
    return f"{count:g} point{'s' * (count != 1)}"
