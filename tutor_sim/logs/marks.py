"""Which columns of an unknown gradebook are marks. Where that is in doubt, it is refused.

Numbers and yes or no are also how a table gives totals, facts about students, and their answers.
"""

import re
from itertools import groupby, product

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import Coder, map_names, without
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.formats.table import header_key

TOTAL = re.compile(
    r"(class|group|grand|final|overall|raw|max)?(totals?|sum|average|avg|mean|median|maximum|score|"
    r"grade|marks|percent|percentage|points|pointspossible|outof)(score|points|marks?|correct)?"
)
IDS = ("id", "name", "fullname", "email", "emailaddress")
# Mark and Max head a column of totals, but in a row they are students.
_NOT_ITEMS = re.compile(
    rf"{'|'.join(IDS)}|index|no|number|age|sex|gender|mark|max|(first|last|sur)name|comments?|notes?"
    r"|(fe)?male|ell|iep|(free|reduced)lunch|treatment|consent|absent|present"
)
_YES_OR_NO = ("yes", "no", "y", "n", "true", "false", "t", "f")
_KINDS = _NUMBER, _CHOICE, _VERDICT, _TEXT = "numbers", "yes or no", "right or wrong", "text"
_NO_MARKS = (
    "If they are students' answers, the file has no mark for each question. Export those, as "
    'Google Forms\' "Download responses" and Moodle\'s "Grades" report do'
)
_AGREEING_ROWS, _ROUNDING = 0.9, 0.02
"""A total agrees with some marks if in this share of rows it is within this share of its range."""


def could_be_marks(cells: pl.Series) -> bool:
    return _contents(cells.to_frame("0"))[0][0] not in (_TEXT, None)


def mark_columns(
    columns: Columns, cells: pl.DataFrame, possible: dict[int, str], has_pass_mark: bool
) -> list[int]:
    """`possible` is the table's row of points possible, if it has one."""
    table, header = columns.table, columns.table.header
    kinds, numbers = _contents(cells.drop(map(str, columns.roles.get("student", ()))))
    kinds = {at: kinds[at] for at in columns.unused if _could_be_item(header[at])}
    values = {
        at: numbers[at]
        for at, kind in kinds.items()
        if kind not in (_TEXT, None) and possible.get(at, "1")[:1].isdigit()
    }
    totals = _totals(columns, numbers, values)
    marks = [at for at in values if at not in totals]
    if len(marks) < 2:
        lacking = "item or skill column" if "correct" in columns.roles else "correct column"
        raise table.lacks(f"{lacking}, and no gradebook's mark for each question", name_columns())

    numbered = [at for at in marks if re.search(r"\d", header[at])]
    subsets = marks, [at for at in marks if kinds[at] != _CHOICE], numbered
    fits = [
        (_misfit([values[at] for at in subset], total), -len(subset), subset)
        for subset, total in product(subsets, totals.values())
        if len(subset) > 1
    ]
    doubt = None
    if fits and min(fits)[0] <= _ROUNDING:
        marks = min(fits)[2]
    elif not possible:
        doubt = _doubt(columns, kinds, marks, numbered, list(totals))
    if not (doubt or possible) and (odd := _off_scale(values, marks, has_pass_mark)):
        at, index = odd
        doubt = (
            f"row {cells['row'][index]}, item {header[at]}: {cells[str(at)][index]!r} is neither 0 "
            "nor 1, and the columns are not on one scale"
        )
        if values[at][index] <= answers.HIGHEST_SCORE:
            doubt += '. If all are marks, give their maximums in a row headed "Points possible"'
    if doubt:
        raise InputError(
            f"{table.name}: has no item or skill column, and cannot be read as a gradebook: "
            f"{doubt}. If only some columns are marks, list those in {argument('items', 'FILE')}"
        )
    return marks


def name_columns() -> str:
    example = argument("columns", {"correct": "NAME", "skill": "NAME"})
    return f"If each row is a response, name the columns, as in {example}"


def _doubt(
    columns: Columns,
    kinds: dict[int, str | None],
    marks: list[int],
    numbered: list[int],
    totals: list[int],
) -> str | None:
    """Why some columns, which no total confirms, may not be marks."""
    header = columns.table.header

    def listing(positions: list[int]) -> str:
        return some_of([repr(header[at][:60]) for at in positions], 3)

    choices = [at for at in marks if kinds[at] == _CHOICE]
    texts = [at for at, kind in kinds.items() if kind == _TEXT]
    is_form = "time" in columns.roles or any("?" in header[at] for at in choices + texts)
    if choices and (is_form or totals or choices != marks or max(texts, default=0) > marks[0]):
        return f"yes or no under {listing(choices)} need not mean right or wrong. {_NO_MARKS}"
    stems = [_stem(header[at]) for at in numbered]
    if alike := [at for at in texts if _stem(header[at]) in stems]:
        return f"the questions {listing(alike)} hold text. {_NO_MARKS}"
    if len(list(groupby(stems))) > len(set(stems)):
        return f"each question seems to have several columns, such as {listing(numbered)}"
    if dated := [at for at in choices if re.fullmatch(r"[-/.]+", _stem(header[at]))]:
        return f"yes or no under the dates {listing(dated)} may be attendance"
    others = [at for at in marks if at not in numbered]
    if not numbered and "student" not in columns.roles:
        return f"no column names the students, and no header numbers an item. {name_columns()}"
    if totals and (others or len(set(stems)) > 1):
        return f"{listing(marks)} do not add up to {listing(totals)}. {_NO_MARKS}"
    if 0 < len(others) < len(numbered):
        return f"{listing(others)} may not be items, as {listing(numbered)} seem to be"
    return None


def _stem(name: str) -> str:
    """What `Q1`, `Q2a` and `Q2b` share."""
    return re.sub(r"\d+([a-z]\b)?", "", name.casefold())


def is_average(cells: pl.DataFrame) -> bool:
    """Whether the last row is the mean of those above, whatever language heads it."""
    last = answers.scores(pl.Series(cells.drop("row").row(-1), dtype=pl.String))
    fractions = (last % 1 != 0).arg_true()
    if len(cells) < 3 or len(fractions) < 2:
        return False
    return all(
        np.isfinite(each[:-1]).any()
        and each[-1] not in each[:-1]
        and abs(np.nanmean(each[:-1]) - each[-1]) < _ROUNDING / 2
        for each in _contents(cells.select(map(str, fractions)))[1].values()
    )


def _could_be_item(name: str) -> bool:
    key, an_id = header_key(name), re.search(r"[\W_](?i:id)$|[a-z]I[dD]$", name)
    return bool(key and not (an_id or _NOT_ITEMS.fullmatch(key) or TOTAL.fullmatch(key)))


def _contents(cells: pl.DataFrame) -> tuple[dict[int, str | None], dict[int, Floats]]:
    """For each column: what most of its cells hold, and their values, or NaN if they have none."""

    def kind(text: pl.Series) -> pl.Series:
        is_verdict = answers.verdicts(text, None).is_not_null() & answers.possible(text).is_null()
        tests = (
            answers.scores(text).is_not_null(),
            text.str.to_lowercase().is_in(_YES_OR_NO),
            is_verdict,
        )
        codes = np.select([each.fill_null(False) for each in tests], range(3), 3)
        return without(pl.Series(codes), answers.is_blank(text))

    def value(text: pl.Series) -> pl.Series:
        mark = answers.earned(text)
        number = answers.scores(mark).fill_null(answers.verdicts(mark, None).cast(pl.Float64))
        return without(number, number.is_infinite())

    columns = cells.drop("row", "number", strict=False)
    stacked = Coder()(pl.concat(columns, rechunk=True))
    codes, values = (
        map_names(stacked, each).to_numpy().reshape(columns.width, -1) for each in (kind, value)
    )
    counts = np.array([(codes == code).sum(axis=1) for code in range(len(_KINDS))]).T
    kinds = [_KINDS[each.argmax()] if each.any() else None for each in counts]
    places = list(map(int, columns.columns))
    return dict(zip(places, kinds, strict=True)), dict(zip(places, values, strict=True))


def _misfit(marks: list[Floats], total: Floats) -> float:
    """How far most rows' total is from their marks' sum, mean or percentage, as a share."""
    known = ~np.isnan(total)
    summed, total = np.nansum(marks, axis=0)[known], total[known]
    answered = np.isfinite(marks).sum(axis=0)[known].clip(1)
    errors = [
        np.quantile(
            abs(total - each * total.sum() / each.sum()), _AGREEING_ROWS, method="inverted_cdf"
        )
        for each in (summed, summed / answered)
        if each.sum() > 0
    ]
    return round(float(min(errors, default=np.inf) / total.max()), 6)


def _totals(
    columns: Columns, numbers: dict[int, Floats], values: dict[int, Floats]
) -> dict[int, Floats]:
    """The columns that are headed as totals, and any that is exactly the sum of the others."""
    totals = {
        at: each
        for at, each in numbers.items()
        if TOTAL.fullmatch(header_key(columns.table.header[at]))
        or at in columns.roles.get("correct", ())
    }
    everything = np.nansum(list(values.values()), axis=0)
    for at, each in values.items():
        if len(values) > 2 and (each > 1).any() and np.allclose(2 * each, everything):
            totals[at] = each
    return {at: total for at, total in totals.items() if len(np.unique(total[total >= 0])) > 1}


def _off_scale(
    values: dict[int, Floats], marks: list[int], has_pass_mark: bool
) -> tuple[int, int] | None:
    """A column, and a row of it, that one pass mark could not divide as it does the others."""
    tops = {at: np.nanmax(values[at], initial=1) for at in marks}
    highest = max(tops, key=tops.__getitem__)
    # Whoever gives a pass mark knows the scale, and may have items that nobody got far with.
    usual = np.median(list(tops.values())) if has_pass_mark else min(tops.values())
    if tops[highest] >= 2 * usual:
        return highest, int(np.nanargmax(values[highest]))
    return None
