from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Json
lazy from tutor_sim.api import logs as logs_api
lazy from tutor_sim.logs.export import EXPORT, check_export
lazy from tutor_sim.logs.reader import lone_database
lazy from tutor_sim.reports.terminal import say, show_json


@app.command(rich_help_panel=RESULTS)
@reads_logs
def export(
    logs: Logs,
    reader: LogReader,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet file.")
    ],
    table: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="Of a run: responses, decisions, outcomes, tests, sessions, visits or "
            "explanations.",
        ),
    ] = "responses",
    json: Json = False,
) -> None:
    """Write a log in its clean form, or a table of a run, as CSV or Parquet."""
    check_export(table, output)
    reader.protect(output, EXPORT, *logs)
    if lone_database(logs) or table != "responses":
        rows = logs_api.export(logs, output, table, **reader.options)
    else:
        rows = logs_api.export(reader.read(logs), output)
    say(f"Wrote {rows:,} rows to {output}")
    if json:
        show_json({"file": str(output), "table": table, "rows": rows})
