"""Right and wrong, as logs write them."""

import polars as pl

from tutor_sim.base.errors import argument
from tutor_sim.logs.cells.names import MISSING, without
from tutor_sim.logs.cells.quantities import COMMA, NUMBERS, POINT

_WORDS = dict.fromkeys(("true", "t", "yes", "y", "correct", "right", "✓", "✔"), True)
_WORDS |= dict.fromkeys(("false", "f", "no", "n", "incorrect", "wrong", "hint", "✗", "✘"), False)
_NO_ANSWER = (*MISSING, "unknown")


def is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(_NO_ANSWER).fill_null(True)


def scores(cells: pl.Series) -> pl.Series:
    """A percentage is a share of 1, as it is in a spreadsheet. Null for what is not a number."""
    digits = cells.str.strip_suffix("%").str.strip_chars()
    numbers = NUMBERS[COMMA](digits).zip_with(digits.str.contains(","), NUMBERS[POINT](digits))
    return (numbers / (1 + 99 * cells.str.ends_with("%").cast(pl.Int32))).fill_nan(None)


def verdicts(cells: pl.Series, pass_mark: float | None) -> pl.Series:
    """Null for a cell that is neither right nor wrong."""
    words = cells.str.to_lowercase().replace_strict(_WORDS, default=None, return_dtype=pl.Boolean)
    score = scores(cells)
    if pass_mark is None:
        return words.fill_null(without(score == 1, ~score.is_in([0.0, 1.0])))
    return words.fill_null(score >= pass_mark)


def why_not(cell: str) -> str:
    if scores(pl.Series([cell]))[0] is not None:
        return (
            f"{cell!r} is neither 0 nor 1. Give the lowest score that counts as right, "
            f"with {argument('pass_mark')}"
        )
    return (
        f"{cell[:60]!r} is neither right nor wrong. Use 1/0, true/false, yes/no, "
        "correct/incorrect or right/wrong, or name another column with "
        f"{argument('columns', {'correct': 'NAME'})}"
    )
