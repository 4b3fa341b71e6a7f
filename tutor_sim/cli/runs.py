from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, Json
lazy from tutor_sim.reports.document import Table
lazy from tutor_sim.reports.terminal import show, show_json
lazy from tutor_sim.store.listing import list_runs


@app.command(rich_help_panel=RESULTS)
def runs(db: Database = DEFAULT_DB, json: Json = False) -> None:
    """List the runs in a database."""
    stored = list_runs(db)
    if json:
        show_json({"runs": stored.to_dicts()})
    else:
        show(Table(stored.columns, stored.rows(), labels=4))
