"""Reading a response log from a delimited file, a frame or a run database."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, naming_file
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.roster import Roster
from tutor_sim.logs.runs import run_log
from tutor_sim.store.database import is_database
from tutor_sim.store.reader import open_run

_USUAL_NAMES = {
    "student": ("student", "user_id"),
    "item": ("item", "item_id"),
    "skill": ("skill", "skill_id"),
    "correct": ("correct",),
}


def read_log(
    source: Any,
    *,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
    **_: Any,
) -> ResponseLog:
    """Read a log file, a polars frame, or the latest run of a database. Rows are in time order."""
    if isinstance(source, list):
        (source,) = source
    if isinstance(source, ResponseLog):
        return source
    if isinstance(source, pl.DataFrame):
        return _from_table(source.cast(pl.String), "the frame")
    path = Path(source)
    if is_database(path):
        with open_run(path, run) as stored:
            return run_log(stored, stored.arms(population, tutor))
    with naming_file(path):
        text = path.read_text("utf-8-sig")
    separator = max(",\t;", key=text.partition("\n")[0].count)
    return _from_table(pl.read_csv(text.encode(), separator=separator, infer_schema=False), path)


def _from_table(table: pl.DataFrame, source: object) -> ResponseLog:
    columns = {}
    for role, names in _USUAL_NAMES.items():
        found = [column for column in table.columns if column.lower() in names]
        if not found:
            raise InputError(f"{source}: no {role} column. Expected one of: {', '.join(names)}")
        columns[role] = found[0]
    rows = table.select(**columns).drop_nulls().sort("student", maintain_order=True)
    if not rows["correct"].is_in(["0", "1"]).all():
        raise InputError(f"{source}: {columns['correct']} must be 0 or 1")
    items = rows.select("item", "skill").unique(maintain_order=True).with_row_index("code")
    skills = {name: index for index, name in enumerate(items["skill"].unique(maintain_order=True))}
    codes = rows.join(items, on=["item", "skill"], maintain_order="left")["code"]
    return ResponseLog(
        curriculum=Curriculum(
            skills=tuple(skills),
            items=tuple(items["item"]),
            item_skills=tuple((skills[name],) for name in items["skill"]),
        ),
        roster=Roster(rows["student"].unique(maintain_order=True).to_list()),
        student=rows["student"].rle_id().to_numpy().astype(np.int32),
        item=codes.to_numpy().astype(np.int32),
        correct=(rows["correct"] == "1").to_numpy(),
    )
