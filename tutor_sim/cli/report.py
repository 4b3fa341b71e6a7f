from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, Json, RunNumber
lazy from tutor_sim.api import experiments, live, reports
lazy from tutor_sim.reports.results import document_of
lazy from tutor_sim.reports.terminal import say, show_document, show_json
lazy from tutor_sim.store.reader import open_run


@app.command(rich_help_panel=RESULTS)
def report(
    db: Database = DEFAULT_DB,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")
    ] = Path("report.html"),
    run: RunNumber = None,
    test: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a live log: the test that decides.")
    ] = None,
    json: Json = False,
) -> None:
    """Write the verdict of a run or of a real test as one HTML file, which works offline."""
    with open_run(db, run) as stored:
        is_live = stored.status == "live" or test is not None
        result = (
            live.LiveResult.load(stored, test) if is_live else experiments.RunResult.load(stored)
        )
    if json:
        show_json(result.to_dict())
    elif is_live:  # A run's verdict was shown when it ended.
        show_document(document_of(result))
    reports.report(result, output)
    say(f"Wrote {output}")
