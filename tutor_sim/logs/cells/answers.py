"""Right and wrong, as logs write them: a word, 0 or 1, a score, or a mark such as `2 / 3`."""

import polars as pl

from tutor_sim.base.errors import argument
from tutor_sim.logs.cells.names import MISSING, without
from tutor_sim.logs.cells.quantities import COMMA, NUMBERS, POINT

_WORDS = dict.fromkeys(("true", "t", "yes", "y", "correct", "right", "✓", "✔"), True)
_WORDS |= dict.fromkeys(("false", "f", "no", "n", "incorrect", "wrong", "hint", "✗", "✘"), False)
_NO_ANSWER = (*MISSING, "--", "unknown")
_POSSIBLE = r"\s*/\s*(\d[\d.,]*)$"
HIGHEST_SCORE = 100
_LOWEST_CODE = 7
"""Beside only 0 and 1, a number such as 9 or 99 is a code for a missing answer."""


def earned(cells: pl.Series) -> pl.Series:
    """The cells without their points possible."""
    return cells.str.replace(_POSSIBLE, "")


def possible(cells: pl.Series) -> pl.Series:
    return without(scores(cells.str.extract(_POSSIBLE)), cells.str.contains("%"))


def is_blank(cells: pl.Series) -> pl.Series:
    """A question that is worth nothing has no right answer."""
    is_empty = earned(cells).str.to_lowercase().is_in(_NO_ANSWER).fill_null(True)
    return is_empty | (possible(cells) == 0).fill_null(False)


def scores(cells: pl.Series) -> pl.Series:
    """A percentage is a share of 1, as it is in a spreadsheet. Null for what is not a number."""
    digits = cells.str.strip_suffix("%").str.strip_chars()
    numbers = NUMBERS[COMMA](digits).zip_with(digits.str.contains(","), NUMBERS[POINT](digits))
    return (numbers / (1 + 99 * cells.str.ends_with("%").cast(pl.Int32))).fill_nan(None)


def shares(cells: pl.Series) -> pl.Series:
    """Of the points possible. Null where the cell does not give them."""
    return (scores(earned(cells)) / possible(cells)).round(9)


def verdicts(cells: pl.Series, pass_mark: float | None) -> pl.Series:
    """Null for a cell that is neither right nor wrong."""
    mark = earned(cells)
    words = mark.str.to_lowercase().replace_strict(_WORDS, default=None, return_dtype=pl.Boolean)
    score, share = scores(mark), shares(cells)
    if pass_mark is None:
        return words.fill_null(share >= 1).fill_null(without(score == 1, ~score.is_in([0.0, 1.0])))
    return words.fill_null((score if pass_mark > 1 else share.fill_null(score)) >= pass_mark)


def why_not(cell: str, column: pl.Series, is_total: bool) -> str:
    """Why a cell is no answer. A pass mark is advised only if the whole column holds scores."""
    other = f"name another column with {argument('columns', {'correct': 'NAME'})}"
    if scores(pl.Series([cell]))[0] is None:
        return (
            f"{cell[:60]!r} is neither right nor wrong. Use 1/0, true/false, yes/no, "
            f"correct/incorrect or right/wrong, or {other}"
        )
    values = scores(column.unique().drop_nulls().cast(pl.String))
    found = set(values.drop_nulls())
    meaning = f"Say what each value means, under values.correct in a {argument('layout')} file"
    if found <= {1, 2}:
        advice = f"Which of 1 and 2 is right? Tools differ. {meaning}"
    elif min(found) < 0 or values.has_nulls() or _has_a_code(found):
        advice = f"It may be a code for no answer. {meaning}, or empty those cells"
    elif max(found) > HIGHEST_SCORE:
        advice = f"The column runs to {max(found):g}, so it does not seem to hold marks: {other}"
    elif is_total:
        advice = f"The column seems to hold totals, and each row must be one answer: {other}"
    elif min(found) >= 1 and max(found) < _LOWEST_CODE and not any(each % 1 for each in found):
        advice = f"The column may hold ratings or the options chosen. {meaning}, or {other}"
    else:
        advice = (
            "If all items have the same maximum, give the lowest score that counts as right, "
            f"with {argument('pass_mark')}"
        )
    return f"{cell!r} is neither 0 nor 1. {advice}"


def _has_a_code(scores: set[float]) -> bool:
    others = scores - {0, 1}
    return 1 in scores and len(others) <= 2 and min(others, default=0) >= _LOWEST_CODE
