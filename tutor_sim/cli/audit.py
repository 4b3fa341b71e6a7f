from typing import Annotated

import typer

from tutor_sim.cli.app import MODELS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Json
from tutor_sim.cli.report_option import ReportFile
lazy from tutor_sim.api import reports
lazy from tutor_sim.auditing import result as auditing
lazy from tutor_sim.auditing.taggings import read_tagged
lazy from tutor_sim.reports.audit import audit_document
lazy from tutor_sim.reports.terminal import progress_bar, say, show_document, show_json


@app.command(rich_help_panel=MODELS)
@reads_logs
def audit(
    logs: Logs,
    reader: LogReader,
    tagging: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN_OR_FILE", help="Rival skills for the items. May be repeated."),
    ] = None,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Find wrong keys, weak items, and skills that practice does not teach."""
    tagged = read_tagged(logs, tagging or [], reader.options)
    log = next(iter(tagged.values()))
    say("\n  ".join([f"Read {log}", *log.notes]))
    with progress_bar("Auditing"):
        result = auditing.audit(tagged)
    if json:
        show_json(result.to_dict())
    else:
        show_document(audit_document(result))
    if report:
        reports.report(result, report)
        say(f"Wrote {report}")
