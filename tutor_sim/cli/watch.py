import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, RunNumber
lazy from tutor_sim.reports.dashboard import following


@app.command(rich_help_panel=RESULTS)
def watch(db: Database = DEFAULT_DB, run: RunNumber = None) -> None:
    """Follow a run from another terminal. Exits with 1 if the run was interrupted."""
    if following.watch(db, run).status == "interrupted":
        raise typer.Exit(1)
