"""Reading and writing response logs and curricula."""

from pathlib import Path
from typing import Any

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog, categorical
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.logs.export import EXPORT, check_export, protect_inputs, run_frame, write_frame
from tutor_sim.logs.oatutor import read_oatutor
from tutor_sim.logs.reader import check_options, lone_database, read_log
from tutor_sim.store.reader import open_run

__all__ = ["ResponseLog", "export", "read_curriculum", "read_log", "read_oatutor"]


def export(source: Any, output: str | Path, table: str = "responses", **options: Any) -> int:
    """Write a clean log to a .csv or .parquet file, and return the number of rows.

    From a run database, `table` is "responses" (with predictions and truth), "decisions",
    "outcomes", "tests", "sessions", "visits" or "explanations". `source` and `options` are those
    of `read_log`.
    """
    output = as_path(output)
    check_export(table, output)
    check_options(source, options)
    sources = source if isinstance(source, list | tuple) else [source]
    protect_inputs(output, [*sources, options.get("items")])
    EXPORT.check(output)
    if (database := lone_database(source)) and options.get("items") is None:
        with open_run(database, options.get("run")) as run:
            frame = run_frame(run, run.arms(options.get("population"), options.get("tutor")), table)
    elif table == "responses":
        frame = read_log(source, **options).to_frame(categorical())
    else:
        raise InputError(f"{table} can be exported only from one run database, without --items")
    write_frame(frame, output, EXPORT)
    return len(frame)
