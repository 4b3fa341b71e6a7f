from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, RunNumber


@app.command(rich_help_panel=RESULTS)
def report(
    db: Database = DEFAULT_DB,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")
    ] = Path("report.html"),
    run: RunNumber = None,
) -> None:
    """Write a run's verdict and figures as one HTML file, which works offline."""
    from tutor_sim import api
    from tutor_sim.reports.terminal import say

    api.report(db, output, run=run)
    say(f"Wrote {output}")
