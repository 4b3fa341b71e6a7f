"""An experiment's design, as a log holds it: each row's phase and condition."""

import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.data.log import PHASES
from tutor_sim.logs.cells.names import MISSING, map_names
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.rows import Rows

NO_CONDITION = [case(word) for word in MISSING if word != "none" for case in (str, str.upper)]
"""A control condition may well be called `none`."""


def read_phases(rows: Rows, columns: Columns) -> None:
    """Mark the rows that are `studied`, and those for which `is_test`, if there are any."""

    def says(cells: pl.Series, word: str) -> pl.Series:
        return map_names(cells, lambda names: names.str.to_lowercase() == word).fill_null(False)

    studied = says(rows["correct"], "study")  # As DataShop marks a study trial.
    if (phase := rows.columns.pop("phase", None)) is not None:
        found = phase.unique().drop_nulls().cast(pl.String).sort()
        if others := found.filter(~found.str.to_lowercase().is_in(PHASES + MISSING)).to_list():
            fault = f"it holds {some_of(others)}, and a phase is practice, study or test"
            if "phase" in columns.chosen:
                given = argument("columns", {"phase": columns.name("phase")})
                raise InputError(f"{rows.source}: {given} cannot be used: {fault}")
            rows.notes.append(f"{columns.name('phase')} is not used: {fault}")
        else:
            studied |= says(phase, "study")
            if (is_test := says(phase, "test") & ~studied).any():
                rows["is_test"] = is_test
    if studied.any():
        rows["studied"] = studied


def group_by_condition(rows: Rows, columns: Columns) -> None:
    """A condition that no student changes is their group too, unless they have another."""
    if "condition" not in rows or ("group" in columns.chosen and "group" not in rows):
        return
    is_another = (
        columns.roles.get("group") != columns.roles["condition"] or "group" in columns.chosen
    )
    if "group" in rows and rows["group"].count() and is_another:
        return
    rows.columns.pop("group", None)
    pairs = pl.DataFrame({role: rows[role] for role in ("student", "condition")}).drop_nulls()
    if pairs.unique()["student"].is_unique().all():
        rows["group"] = rows["condition"]
