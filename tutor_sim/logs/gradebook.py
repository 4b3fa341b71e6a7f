"""A table with a row per student and a column per item, as one with a row for each response."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError, some_of
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import Coder, as_text, tidy
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.formats.table import InputTable, ReshapedTable, first_true
from tutor_sim.logs.marks import IDS, TOTAL, could_be_marks, is_average, mark_columns, name_columns

_POSSIBLE = r"pointspossible|possiblepoints|outof|maximum|max(imum)?(points|marks?|score)"
_CELLS_AT_ONCE = 1_000_000


def unpivoted(
    columns: Columns, listed: Collection[str] | None, label: str, has_pass_mark: bool, alone: bool
) -> tuple[Columns, list[str]]:
    """Items were answered from left to right. If some are `listed`, no other column is one.

    `label` starts the names that are only numbers within this file. Notes come back too.
    """
    table, layout, cells = columns.table, columns.layout, _cells(columns.table)
    kept = {"student", "group", "condition", *(layout.columns.keys() & {"time"})}
    roles = {
        role: found[:1] if role not in columns.alternatives else found
        for role, found in columns.roles.items()
        if role in kept
    }
    if "student" not in {*roles, *columns.chosen, *layout.columns}:
        roles |= _unnamed_students(columns, cells)
    whole, columns = columns, replace(columns, roles=roles)
    cells, possible, notes = _only_students(columns, cells)
    if layout.marks:
        items, possible = _by_header(columns, possible)
        if layout.numbered and not alone:
            items = {at: label + name for at, name in items.items()}
            notes.append("Its questions have only numbers, so they are named after the file")
    else:
        _check_one_row_each(columns, cells)
        if listed is None:
            found = mark_columns(
                replace(whole, roles=whole.roles | roles), cells, possible, has_pass_mark
            )
        else:
            found = [at for at, name in enumerate(tidy(pl.Series(table.header))) if name in listed]
        items = {at: table.header[at] for at in found if at not in columns.needed}
        layout = layout.model_copy(update={"name": "a gradebook"})
        if unused := [table.header[at] for at in columns.unused if at not in items]:
            notes.append(f"Not taken for items: {some_of(unused, 8)}")
    _check_names(table, list(items.values()))
    described = f"{columns}, items = {some_of([name[:60] for name in items.values()], 8)}"
    notes.insert(0, f"Columns ({layout.name}): {described.removeprefix(', ')}")
    if attempt := whole.roles.get("attempt"):
        cells = cells.sort(answers.scores(cells[str(attempt[0])]), maintain_order=True)
    return _long(replace(columns, layout=layout), cells, items, possible, label), notes


def _long(
    columns: Columns,
    cells: pl.DataFrame,
    items: dict[int, str],
    possible: dict[int, str],
    label: str,
) -> Columns:
    """The table keeps its own columns, and gains one for each role that it lacked."""
    table = columns.table
    added = ["item", "correct", "order", *["possible"] * bool(possible)]
    added += ["student"] * ("student" not in columns.roles)
    names, out_of = (Coder()(pl.Series(map(each.get, items))) for each in (items, possible))
    step = max(1, _CELLS_AT_ONCE // len(items))

    def read(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        for start in range(0, len(cells), step):
            some = cells[start : start + step]
            who, which = np.indices((len(some), len(items)), np.uint32).reshape(2, -1)
            marks = pl.concat([some[str(at)] for at in items], rechunk=True)
            new = {
                "item": names[which],
                "correct": marks[which * len(some) + who],
                "order": pl.Series(np.arange(len(who), dtype=float) + start * len(items)),
                "possible": out_of[which],
                "student": Coder()(label + (some["number"] + 1).cast(pl.String))[who],
            }
            own = some.select("row", *(Coder()(some[at]) for at in wanted if at in some))
            yield own[who].with_columns(new[role].alias(str(at)) for role, (at,) in places.items())

    places = {role: [at] for at, role in enumerate(added, len(table.header))}
    long = ReshapedTable.of(
        table, [*table.header, *("mark" if role == "correct" else role for role in added)], read
    )
    alternatives = {role: each for role, each in columns.alternatives.items() if role not in added}
    return replace(columns, table=long, roles=columns.roles | places, alternatives=alternatives)


def _cells(table: InputTable) -> pl.DataFrame:
    batches = [
        pl.DataFrame([batch["row"], *(as_text(each) for each in batch.drop("row"))])
        for batch in table.batches(range(len(table.header)))
    ]
    filled = pl.any_horizontal(pl.exclude("row").is_not_null())
    if not batches or (cells := pl.concat(batches).filter(filled)).is_empty():
        raise InputError(f"{table.name}: has no responses")
    return cells


def _unnamed_students(columns: Columns, cells: pl.DataFrame) -> dict[str, list[int]]:
    """They are under a header such as `name`, or in a first column that holds no marks."""
    table = columns.table
    first = next(column for column in cells.drop("row") if column.count()).drop_nulls()
    is_ids = first.n_unique() == len(first) > 2 or not could_be_marks(first)
    found = table.find(IDS)[:1] or table.find(["first_name"]) + table.find(["last_name", "surname"])
    if not found and is_ids and int(first.name) not in columns.needed:
        found = [int(first.name)]
    return {"student": found} if found else {}


def _only_students(
    columns: Columns, cells: pl.DataFrame
) -> tuple[pl.DataFrame, dict[int, str], list[str]]:
    """Without rows of totals or repeated headers, and with the points possible from their row."""
    header = columns.table.header
    first = next(column for column in cells.drop("row") if column.count())
    named = columns.cells(cells, "student") if "student" in columns.roles else first
    keys = named.fill_null(first).str.to_lowercase().str.replace_all(r"[\W_]", "")

    def headed(pattern: str) -> pl.Series:
        return keys.str.contains(f"^({pattern})$").fill_null(False)

    points = cells.filter(headed(_POSSIBLE)).drop("row").head(1)
    possible = {int(each.name): each[0] or "" for each in points if len(each)}
    is_header = pl.all_horizontal(
        pl.col(str(at)).fill_null("") == name for at, name in enumerate(header)
    )
    students = cells.filter(~headed(f"{_POSSIBLE}|{TOTAL.pattern}"), ~is_header)
    if len(key := cells.filter(headed("(answer)?key|answers"))):
        raise InputError(
            f"{columns.table.name}: row {key['row'][0]} is an answer key, so the cells are "
            "students' answers. Mark them, as 1 for right and 0 for wrong"
        )
    if len(students) and is_average(students):
        students = students[:-1]
    notes = [f"Rows that are not students, such as totals: {len(cells) - len(students):,}"]
    return students.with_row_index("number"), possible, notes[: len(students) < len(cells)]


def _by_header(columns: Columns, row: dict[int, str]) -> tuple[dict[int, str], dict[int, str]]:
    """The items that a layout's pattern finds, and their points possible, which `row` may give."""
    layout, header = columns.layout, columns.table.header
    items, possible = {}, {}
    for at, name in enumerate(header[: len(header) - layout.marks_follow], layout.marks_follow):
        if not (found := layout.mark_header(name)):
            continue
        points = (
            header[at] if layout.marks_follow else found.groupdict().get("possible", row.get(at))
        )
        # A frame's repeated headers gain a suffix.
        if number := re.match(r"\d+([.,]\d+)?", points or ""):
            possible[at] = number[0]
        elif points and points.startswith("("):  # As Canvas marks its totals: (read only).
            continue
        elif points:
            raise InputError(
                f"{columns.table.name}: the points possible for {name[:60]!r} are not a number: "
                f"{points[:60]!r}"
            )
        items[at] = found["item"] or name
    return items, possible


def _check_one_row_each(columns: Columns, cells: pl.DataFrame) -> None:
    if cells.is_empty():
        raise InputError(f"{columns.table.name}: has no responses")
    if "student" not in columns.roles:
        return
    students = columns.cells(cells, "student")
    if (index := first_true(~students.is_first_distinct() & students.is_not_null())) is not None:
        raise columns.table.lacks(
            "item or skill column, and it is not a gradebook with a row per student, because row "
            f"{cells['row'][index]} repeats {students[index]!r}",
            name_columns(),
        )


def _check_names(table: InputTable, items: list[str]) -> None:
    if not items:
        raise table.lacks("column of marks for any item", "Check the layout or the items file")
    if (index := first_true(pl.Series(items).is_duplicated())) is not None:
        raise InputError(
            f"{table.name}: several columns are headed {items[index]!r}. A gradebook needs a "
            "header row with a name for each item"
        )
