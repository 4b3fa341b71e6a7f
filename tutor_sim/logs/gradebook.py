"""A gradebook: a row per student and a column per item."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import as_ids, as_text, check_lengths, enumerated, map_names, tidy
from tutor_sim.logs.formats.table import InputTable, first_true, header_key
from tutor_sim.logs.layouts import Columns
from tutor_sim.logs.responses import mark
from tutor_sim.logs.rows import Rows

_SUMMARY = re.compile(
    r"(class|grand|final|overall|raw|max)?(totals?|sum|average|avg|mean|median|maximum|score|"
    r"grade|marks|percent|percentage|points|pointspossible|outof)(score|points|marks?|correct)?"
)
_NAMES = ("id", "name", "fullname", "email")
# Mark and Max head a column of totals, but in a row they are students.
_NOT_ITEMS = (*_NAMES, "index", "no", "number", "age", "sex", "gender", "mark", "max")


def read_gradebook(
    columns: Columns, pass_mark: float | None, listed: Collection[str] | None, label: str
) -> Rows:
    """Items were answered from left to right. If some are `listed`, no other column is one."""
    table = columns.table
    cells = _cells(table)
    student = columns.roles.get("student") or table.find(_NAMES) or _first_column(cells)
    rows = Rows(table.name)
    numbered = label + pl.int_range(1, len(cells) + 1, eager=True).cast(pl.String)
    cells = cells.with_columns(student=str(student[0]) if student else numbered)
    group = columns.roles.get("group", [])
    cells = _only_students(cells.with_columns(group=str(group[0])) if group else cells, rows)

    others = [at for at, name in enumerate(table.header) if name and at not in student + group]
    named = {at for positions in columns.roles.values() for at in positions}
    items = _items(table, cells, [at for at in others if at not in named], listed)
    _check_shape(columns, cells, items)
    names = pl.Series([table.header[at] for at in items])
    students = f"student = {table.header[student[0]] or 'the first'}, " if student else ""
    rows.notes.append(f"Columns (a gradebook): {students}items = {some_of(names.to_list(), 8)}")
    if unused := [table.header[at] for at in sorted(set(others) - set(items))]:
        rows.notes.append(f"Not taken for items: {some_of(unused, 8)}")

    who, which = np.divmod(np.arange(len(cells) * len(items), dtype=np.uint32), len(items))
    for role in ("student", "group") if group else ("student",):
        check_lengths(cells[role], cells["row"], table.name)
        rows[role] = enumerated(cells[role].cast(pl.Categorical), as_ids).gather(who)
    rows["row"] = cells["row"].gather(who)
    rows["item"] = enumerated(names.cast(pl.Categorical)).gather(which)
    rows["correct"] = _stacked(cells, items).gather(which * len(cells) + who)
    try:
        mark(rows, pass_mark)
    except InputError as error:
        raise InputError(
            f"{error}. The file was read as a gradebook, because it has no item or skill column "
            f"({argument('columns')} names one). {argument('items', 'FILE')} says which of a "
            "gradebook's columns are items"
        ) from None
    del rows.columns["row"]
    rows.require_some()
    rows.sort()
    return rows


def _cells(table: InputTable) -> pl.DataFrame:
    batches = [
        pl.DataFrame([batch["row"], *(as_text(each) for each in batch.drop("row"))])
        for batch in table.batches(range(len(table.header)))
    ]
    filled = pl.any_horizontal(pl.exclude("row").is_not_null())
    if not batches or (cells := pl.concat(batches).filter(filled)).is_empty():
        raise InputError(f"{table.name}: has no responses")
    return cells


def _first_column(cells: pl.DataFrame) -> list[int]:
    """It holds the students, unless it holds answers."""
    first = next(column for column in cells.drop("row") if column.count())
    ids = first.drop_nulls()
    position = [int(first.name)]
    return position if ids.n_unique() == len(ids) > 2 or not _answered(cells, position) else []


def _only_students(cells: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    key = cells["student"].str.to_lowercase().str.replace_all(r"[\W_]", "")
    summary = key.str.contains(f"^{_SUMMARY.pattern}$")
    rows.left_out["with no student"] = summary.null_count()
    rows.left_out["rows of totals"] = int(summary.sum())
    return cells.filter(~summary)


def _stacked(cells: pl.DataFrame, positions: list[int]) -> pl.Series:
    return pl.concat([cells[str(at)] for at in positions]).cast(pl.Categorical).rechunk()


def _answered(cells: pl.DataFrame, positions: list[int]) -> list[int]:
    """The columns where most cells are answers or scores. The rest are then faults to report."""

    def votes(text: pl.Series) -> pl.Series:
        readable = answers.verdicts(text, 0).is_not_null().cast(pl.Int8)
        return (2 * readable - 1) * (~answers.is_blank(text)).cast(pl.Int8)

    if not positions:
        return []
    totals = map_names(_stacked(cells, positions), votes).fill_null(0).to_numpy()
    totals = totals.reshape(len(positions), -1).sum(axis=1)
    return [at for at, total in zip(positions, totals, strict=True) if total > 0]


def _items(
    table: InputTable, cells: pl.DataFrame, positions: list[int], listed: Collection[str] | None
) -> list[int]:
    if listed is not None:
        names = tidy(pl.Series(table.header))
        return [at for at in positions if names[at] in listed]
    return _answered(cells, [at for at in positions if _could_be_item(table.header[at])])


def _could_be_item(name: str) -> bool:
    key, an_id = header_key(name), re.search(r"[\W_](?i:id)$|[a-z]I[dD]$", name)
    return bool(key and key not in _NOT_ITEMS and not an_id and not _SUMMARY.fullmatch(key))


def _check_shape(columns: Columns, cells: pl.DataFrame, items: list[int]) -> None:
    table = columns.table
    if not items:
        lacking = "item or skill column" if "correct" in columns.roles else "correct column"
        raise table.lacks(f"{lacking}, and no gradebook's columns of answers", _advice())
    if (index := first_true(~cells["student"].is_first_distinct())) is not None:
        row, name = cells["row", "student"].row(index)
        raise table.lacks(
            "item or skill column, and it is not a gradebook with a row per student, because row "
            f"{row} repeats {name!r}",
            _advice(),
        )
    names = pl.Series([table.header[at] for at in items])
    if (index := first_true(names.is_duplicated())) is not None:
        raise InputError(
            f"{table.name}: several columns are headed {names[index]!r}. A gradebook needs a "
            "header row with a name for each item"
        )


def _advice() -> str:
    return f"Name each, as in {argument('columns', {'correct': 'NAME', 'skill': 'NAME'})}"
