"""Turning the text of answers into right and wrong."""

import polars as pl

from tutor_sim.base.errors import InputError, argument, warn
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import Coder, folded, joined_text, map_names
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.formats.table import first_true
from tutor_sim.logs.layouts import Layout
from tutor_sim.logs.rows import Rows


def translate(rows: Rows, layout: Layout) -> None:
    """Replace the values that mean something else in this layout."""
    for role, meanings in layout.values.items():
        if role in rows:
            rows[role] = _translated(rows[role], meanings)


def _translated(cells: pl.Series, meanings: dict[str, str]) -> pl.Series:
    old = folded(pl.Series(meanings.keys(), dtype=pl.String))
    table = dict(zip(old, meanings.values(), strict=True))

    def meant(names: pl.Series) -> pl.Series:
        new = folded(names).replace_strict(table, default=None, return_dtype=pl.String)
        return Coder()(new.fill_null(names))

    return map_names(cells, meant)


def mark(rows: Rows, columns: Columns, pass_mark: float | None) -> None:
    full_marks = columns.layout.full_marks
    if "possible" in rows:
        parts = [rows["correct"], rows.columns.pop("possible")]
        rows["correct"] = Coder()(joined_text(parts, " / ").set(parts[0].is_null(), None))
    elif full_marks is not None:
        rows["correct"] = map_names(rows["correct"], lambda x: Coder()(x + f" / {full_marks:g}"))
    blank = map_names(rows["correct"], answers.is_blank).fill_null(True)
    rows.leave_out(blank & ~rows["studied"] if "studied" in rows else blank, "with no answer")
    cells = rows["correct"]
    if "studied" in rows:
        cells = cells.set(rows["studied"], None)
    correct = map_names(cells, lambda each: answers.verdicts(each, pass_mark))
    if (index := first_true(correct.is_null() & cells.is_not_null())) is not None:
        item = f", item {rows['item'][index]}" if "item" in rows else ""
        problem = answers.why_not(cells[index], cells, _holds_totals(rows, columns))
        raise InputError(f"{rows.source}: row {rows['row'][index]}{item}: {problem}")
    has_share = map_names(cells, lambda each: answers.shares(each).is_not_null())
    shares = map_names(cells.filter(has_share), answers.shares)
    if pass_mark is None:
        _note_partial_credit(rows, shares)
    else:
        least = (
            f"{pass_mark:.0%} of the points" if len(shares) and pass_mark <= 1 else f"{pass_mark:g}"
        )
        rows.notes.append(f"A score of {least} or more is right")
        if len(verdict := correct.drop_nulls().unique()) == 1:
            word = "right" if verdict[0] else "wrong"
            warn(f"{rows.source}: a pass mark of {pass_mark:g} makes every answer {word}")
    rows["correct"] = correct.fill_null(False)


def _holds_totals(rows: Rows, columns: Columns) -> bool:
    """Whether the answers count what was right, or are the same in all of a student's rows."""
    pairs = pl.DataFrame({role: rows[role] for role in ("student", "correct")})
    whole = not (map_names(rows["correct"], answers.scores) % 1).sum()
    counts = whole and "correct" in columns.name("correct").casefold()
    return counts or len(pairs) / 2 >= pairs["student"].n_unique() == pairs.n_unique()


def _note_partial_credit(rows: Rows, shares: pl.Series) -> None:
    """Full marks is right, where most marks are all or nothing. Elsewhere that would say little."""
    between, full = ((shares > 0) & (shares != 1)).sum(), (shares == 1).sum()
    if not between:
        return
    advice = f"{argument('pass_mark', '60%')} sets the share of the points that is right"
    if 2 * between > len(rows) or not full:
        raise InputError(
            f"{rows.source}: {between:,} of {len(rows):,} marks are neither 0 nor full. {advice}"
        )
    rows.notes.append(
        f"Full marks is right. Marks that are neither 0 nor full: {between:,}. {advice}"
    )
