from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Json
lazy from tutor_sim.api import decisions
lazy from tutor_sim.reports.rule_replay import rule_replay_document
lazy from tutor_sim.reports.terminal import progress_bar, show_document, show_json


@app.command("replay-rule", rich_help_panel=EXPERIMENTS)
@reads_logs
def replay_rule(
    logs: Logs,
    reader: LogReader,
    rule: Annotated[
        str, typer.Option(metavar="KIND", help='With any settings, such as "streak length=4".')
    ] = "threshold at=0.95",
    model: Annotated[
        str, typer.Option(metavar="KIND_OR_FILE", help="The tracer, for a rule that needs one.")
    ] = "bkt",
    json: Json = False,
) -> None:
    """Show when a mastery rule would have stopped real students, as far as their log can say."""
    log = reader.read(logs)
    with progress_bar("Replaying"):
        replayed = decisions.replay_rule(log, rule, model)
    if json:
        show_json(replayed.to_dict())
    else:
        show_document(rule_replay_document(replayed))
