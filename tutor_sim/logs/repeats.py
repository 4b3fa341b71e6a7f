"""Rows that are one answer: they share a response id, or an answer and a time of day."""

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.log import JOINER
from tutor_sim.data.units import MINUTE
from tutor_sim.logs.cells.names import Coder, as_text, enumerated, without
from tutor_sim.logs.formats.table import first_true
from tutor_sim.logs.rows import Rows

_EQUAL_PER_DIFFERENT = 10
"""How far equal answers at one moment must outnumber different ones, to be taken for repeats."""


def response_ids(cells: pl.Series) -> pl.Series:
    """As hashes, which take less room."""
    return without(cells.str.strip_suffix(".0").hash(), cells.is_null())


def merge_samples(rows: Rows) -> None:
    """An export of several samples has a row in each one that it belongs to."""
    sample = rows.columns.pop("sample")
    if sample.n_unique() > 1:
        key = rows.key("student", "unit", "item", "view", "attempt", "time", "correct", "studied")
        keys = pl.DataFrame({"key": key, "sample": sample})
        key = keys.select("key", pl.int_range(pl.len()).over("key", "sample")).hash_rows()
        rows.leave_out(~key.is_first_distinct(), "that another sample has too")


def merge_same_id(rows: Rows, column: str) -> None:
    """Rows that share a student, an item and a response id."""
    if "response" not in rows:
        return
    key = rows.key("student", "item", "response", "studied")
    ordered = key.sort()
    shared = ordered.filter(ordered == ordered.shift())
    del ordered
    index = (key.is_in(shared.implode()) & rows["response"].is_not_null()).arg_true()
    repeats = pl.DataFrame({"key": key.gather(index), "correct": rows["correct"].gather(index)})
    differs = repeats.select(pl.col("correct") != pl.col("correct").first().over("key"))
    if (repeat := first_true(differs.to_series())) is not None:
        at = index[repeat]
        place = f"row {rows['row'][at]}" if "row" in rows else f"a row of {rows['student'][at]!r}"
        raise InputError(
            f"{rows.source}: {place} has the {column} of an earlier row, but another answer. "
            "If that column does not identify responses, "
            f"give {argument('columns', {'response': None})}"
        )
    _merge(rows, index, repeats["key"], column)


def merge_same_moment(rows: Rows) -> None:
    """Rows that share a student, an item, an answer and a time of day. They must be in order."""
    if "timed" not in rows:
        return
    tied = np.pad(rows.same_student() & (np.diff(rows["time"].to_numpy()) == 0), 1)
    index = (pl.Series(tied[:-1] | tied[1:]) & rows["timed"]).arg_true()
    if index.is_empty():
        return
    ties = Rows(rows.source, {role: column.gather(index) for role, column in rows.columns.items()})
    apart = ["attempt", "view", "studied", "is_test"]
    if "unit" in ties and not ties["unit"].has_nulls():  # An export has none of its own.
        apart.append("unit")
    if "source" not in ties and not (ties["time"].to_numpy() % MINUTE).any():
        apart += ["response", "order"]  # An item can well be answered twice in a minute.
    key = ties.key("student", "item" if "item" in ties else "skill", "correct", "time", *apart)
    if "source" in ties:
        # What one file has kept apart stays apart: its second such row meets another's second.
        keys = pl.DataFrame({"key": key, "source": ties["source"]})
        key = keys.select("key", pl.int_range(pl.len()).over("key", "source")).hash_rows()
    elif "item" in ties:
        index, key = (each.filter(ties["item"].is_not_null()) for each in (index, key))
    elif not _stamps_tell_answers_apart(ties, key):
        return
    _merge(rows, index, key, "student, item, answer and time")


def _stamps_tell_answers_apart(ties: Rows, key: pl.Series) -> bool:
    """With no items, only the time can. It does not if it is coarse, or is that of a whole quiz.

    Then different answers share a moment about as often as equal ones do.
    """
    equal = len(key) - key.n_unique()
    different = ties.key("student", "time", "skill", "correct", "response").n_unique()
    different -= ties.key("student", "time").n_unique()
    return _EQUAL_PER_DIFFERENT * different <= equal


def _merge(rows: Rows, index: pl.Series, key: pl.Series, shared: str) -> None:
    """Of the rows at `index`, keep the first with each key, and give it the skills of them all."""
    later = index.filter(~key.is_first_distinct())
    if later.is_empty():
        return
    if "skill" in rows:
        repeats = pl.DataFrame({"index": index, "key": key, "skill": rows["skill"].gather(index)})
        skills = pl.col("skill").drop_nulls().unique().cast(pl.String).sort().str.join(JOINER)
        merged = repeats.group_by("key").agg(pl.col("index").first(), skills).sort("index")
        skill = Coder()(rows["skill"])
        rows["skill"] = enumerated(skill.scatter(merged["index"], as_text(merged["skill"])))
    rows.keep(pl.repeat(True, len(rows), eager=True).scatter(later, False))
    rows.notes.append(f"Rows merged into one with the same {shared}: {len(later):,}")
