"""Which runs a database has, and how each stands."""

from pathlib import Path
from typing import Any

import polars as pl
lazy import sqlalchemy as sa

from tutor_sim.base.errors import InputError
from tutor_sim.store.database import is_blank, reading
from tutor_sim.store.location import DatabaseUrl, Location, as_location
from tutor_sim.store.locks import is_running
from tutor_sim.store.tables import fetch

_RUNS = """SELECT run, name, started_at, finished_at,
    (SELECT count(*) FROM arms WHERE arms.run = runs.run AND repeat IS NULL),
    coalesce(runs.students, (SELECT count(*) FROM students JOIN arms USING (arm)
        WHERE arms.run = runs.run)),
    CASE WHEN live = 1 THEN (SELECT count(*) FROM responses JOIN arms USING (arm)
        WHERE arms.run = runs.run)
    ELSE (SELECT CAST(coalesce(sum(responses), 0) AS BIGINT) FROM chunks JOIN arms USING (arm)
        WHERE arms.run = runs.run AND repeat IS NULL) END,
    seed, live
FROM runs ORDER BY run"""


def list_runs(path: str | Path | DatabaseUrl) -> pl.DataFrame:
    """A row for each run in a database, oldest first.

    Parameters
    ----------
    path
        A run database, or a live log.

    Examples
    --------
    >>> result = ts.run("quickstart", "runs.sqlite", students=20)
    >>> ts.runs("runs.sqlite")["run", "name"].rows()
    [(1, 'quickstart')]
    """
    path = as_location(path)
    schema = {"run": int, "name": str, "started_at": str, "finished_at": str}
    schema |= dict.fromkeys(("arms", "students", "responses", "seed", "live"), int)
    with reading(path) as connection:
        try:
            runs = fetch(connection, sa.text(_RUNS), schema)
        except pl.exceptions.PolarsError:
            raise InputError(f"{path}: a row of runs has a value of the wrong type") from None
    statuses = pl.Series("status", [status_of(path, run) for run in runs.to_dicts()], pl.String)
    return runs.replace_column(runs.get_column_index("finished_at"), statuses).drop("live")


def run_details(path: Location) -> list[dict[str, Any]]:
    """Every simulation. There are none if the file was never fully created."""
    if isinstance(path := as_location(path), Path) and is_blank(path):
        return []
    with reading(path) as connection:
        runs = connection.execute(sa.text("SELECT * FROM runs")).mappings()
        return [dict(run) for run in runs if not run["live"]]


def status_of(path: Location, details: dict[str, Any]) -> str:
    """Of the run that has this row of `runs`."""
    if details["live"] or isinstance(path, DatabaseUrl):
        return "live"
    if details["finished_at"] is not None:
        return "complete"
    return "running" if is_running(path, details["run"]) else "interrupted"
