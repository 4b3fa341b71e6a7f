"""A gradebook: a row per student and a column per item."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from tutor_sim.core.errors import InputError, some_of
from tutor_sim.logs import answers
from tutor_sim.logs.layouts import Columns
from tutor_sim.logs.names import as_text, check_lengths, enumerated, tidy
from tutor_sim.logs.responses import mark
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.table import Table, header_key

_SUMMARY = re.compile(
    r"(class|grand|final|overall|raw)?(totals?|sum|average|avg|mean|median|max|maximum|score|"
    r"grade|marks?|percent|percentage|points|pointspossible|outof)(score|points|marks?|correct)?"
)
_ABOUT_STUDENTS = ("id", "name", "fullname", "email", "index", "no", "number", "age", "year")
_ADVICE = "Name each with --column, as in --column correct=NAME --column skill=NAME"


def read_gradebook(
    columns: Columns, pass_mark: float | None, listed: Collection[str] | None, label: str
) -> Rows:
    """Items were answered from left to right. If some are `listed`, no other column is one."""
    table = columns.table
    cells = _cells(table)
    student = columns.roles.get("student") or _student_column(table, cells)
    roles = {"student": student, "group": columns.roles.get("group", [])}
    found = {role: cells[str(at[0])] for role, at in roles.items() if at}
    if "student" not in found:
        found["student"] = label + pl.int_range(1, len(cells) + 1, eager=True).cast(pl.String)
    rows = Rows(table.name)
    unnamed = found["student"].is_null()
    summary = found["student"].str.to_lowercase().str.replace_all(r"[\W_]", "")
    summary = summary.str.contains(f"^{_SUMMARY.pattern}$").fill_null(False)
    rows.left_out.update(
        {"with no student": int(unnamed.sum()), "rows of totals": int(summary.sum())}
    )
    cells = cells.with_columns(**found).filter(~unnamed & ~summary)

    taken = {at for each in (*columns.roles.values(), student) for at in each}
    others = [at for at in range(len(table.header)) if at not in taken and table.header[at]]
    items = [at for at in others if _is_item(table.header[at], cells[str(at)], listed)]
    if not items or (len(items) == 1 and cells["student"].is_duplicated().any()):
        missing = "item or skill" if "correct" in columns.roles else "correct"
        raise table.lacks(f"{missing} column", _ADVICE)
    for row, name in cells.filter(~pl.col("student").is_first_distinct())["row", "student"].rows():
        raise table.lacks(
            "item or skill column, and it is not a gradebook with a row per student, because row "
            f"{row} repeats {name!r}",
            _ADVICE,
        )

    names = pl.Series([table.header[at] for at in items])
    who, which = np.divmod(np.arange(len(cells) * len(items)), len(items))
    for role in found:
        check_lengths(cells[role], cells["row"], table.name)
        rows[role] = enumerated(cells[role].cast(pl.Categorical)).gather(who)
    rows["row"] = cells["row"].gather(who)
    rows["item"] = enumerated(names.cast(pl.Categorical)).gather(which)
    by_item = pl.concat([cells[str(at)].cast(pl.Categorical) for at in items], rechunk=True)
    rows["correct"] = by_item.gather(which * len(cells) + who)
    students = f"student = {table.header[student[0]] or 'the first'}, " if student else ""
    rows.notes.append(f"Columns (a gradebook): {students}items = {some_of(names.to_list(), 8)}")
    if unused := [table.header[at] for at in sorted(set(others) - set(items))]:
        rows.notes.append(f"Not taken for items: {some_of(unused, 8)}")
    mark(rows, pass_mark)
    del rows.columns["row"]
    rows.require_some()
    rows.sort()
    return rows


def _cells(table: Table) -> pl.DataFrame:
    batches = [
        pl.DataFrame([batch["row"], *(as_text(each) for each in batch.drop("row"))])
        for batch in table.batches(range(len(table.header)))
    ]
    filled = pl.any_horizontal(pl.exclude("row").is_not_null())
    if not batches or (cells := pl.concat(batches).filter(filled)).is_empty():
        raise InputError(f"{table.name}: has no responses")
    return cells


def _student_column(table: Table, cells: pl.DataFrame) -> list[int]:
    """A column of ids or names, or else the first, if it does not hold answers."""
    if found := table.find(_ABOUT_STUDENTS[:4]):
        return found
    first = cells["0"].drop_nulls()
    distinct = first.n_unique() == len(first) > 2
    return [0] if len(first) and (distinct or not _holds_answers(first)) else []


def _holds_answers(cells: pl.Series) -> bool:
    """Most cells are answers or scores. The rest are then faults, which name their rows."""
    counts = cells.alias("cell").value_counts()
    counts = counts.filter(~answers.is_blank(counts["cell"]))
    readable = answers.verdicts(counts["cell"], 0).is_not_null()
    return 2 * int(counts["count"].filter(readable).sum()) > counts["count"].sum()


def _is_item(name: str, cells: pl.Series, listed: Collection[str] | None) -> bool:
    if listed is not None:
        return tidy(pl.Series([name]))[0] in listed
    key = header_key(name)
    about = key in _ABOUT_STUDENTS or re.search(r"[\W_](?i:id)$|[a-z]I[dD]$", name)
    return bool(key and not about and not _SUMMARY.fullmatch(key) and _holds_answers(cells))
