"""Reading and writing response logs and curricula."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog, Studies, categorical
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.logs.export import EXPORT, check_export, protect_inputs, run_frame, write_frame
from tutor_sim.logs.oatutor import read_oatutor
from tutor_sim.logs.reader import LogSource, check_options, lone_database, read_log
from tutor_sim.store.reader import open_run

__all__ = [
    "LogSource",
    "ResponseLog",
    "Studies",
    "export",
    "read_curriculum",
    "read_log",
    "read_oatutor",
]


def export(
    source: LogSource,
    output: str | Path,
    table: str = "responses",
    *,
    columns: Mapping[str, str | None] | None = None,
    layout: str | Path | Mapping[str, Any] | None = None,
    items: str | Path | Curriculum | None = None,
    pass_mark: float | str | None = None,
    dates: str | None = None,
    all_attempts: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
) -> int:
    """Write a log in its clean form, or a table of a run, as CSV or Parquet.

    Parameters
    ----------
    source
        The log, or a run database.
    output
        A .csv or .parquet file. Only an earlier export is ever replaced.
    table
        Of a run: "responses" (with predictions and truth), "decisions", "outcomes", "tests",
        "sessions", "visits" or "explanations".
    columns, layout, items, pass_mark, dates, all_attempts, encoding, sheet, run, population, tutor
        As for `read_log`.

    Returns
    -------
    int
        The number of rows written.

    Examples
    --------
    >>> ts.export(log, "clean.csv")
    3000
    """
    options: dict[str, Any] = {
        "columns": columns,
        "layout": layout,
        "items": items,
        "pass_mark": pass_mark,
        "dates": dates,
        "all_attempts": all_attempts,
        "encoding": encoding,
        "sheet": sheet,
        "run": run,
        "population": population,
        "tutor": tutor,
    }
    output = as_path(output)
    check_export(table, output)
    check_options(source, options)
    sources = source if isinstance(source, list | tuple) else [source]
    protect_inputs(output, [*sources, items, layout])
    EXPORT.check(output)
    if (database := lone_database(source)) and items is None:
        with open_run(database, run) as stored:
            frame = run_frame(stored, stored.arms(population, tutor), table)
    elif table == "responses":
        frame = read_log(source, **options).to_frame(categorical())
    else:
        raise InputError(
            f"{table} can be exported only from one run database, without {argument('items')}"
        )
    write_frame(frame, output, EXPORT)
    return len(frame)
