from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import MODELS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Assignments, Json
lazy from tutor_sim.api import models
lazy from tutor_sim.base.settings import parse_assignments
lazy from tutor_sim.reports.models import model_document
lazy from tutor_sim.reports.terminal import progress_bar, say, show_document, show_json
lazy from tutor_sim.tracers.model_file import FORMAT


@app.command(rich_help_panel=MODELS)
@reads_logs
def fit(
    logs: Logs,
    reader: LogReader,
    model: Annotated[str, typer.Option(metavar="KIND", help="See `tutor-sim list`.")] = "bkt",
    assignments: Assignments = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The model file.")] = None,
    json: Json = False,
) -> None:
    """Fit a student model to a response log."""
    reader.protect(output, FORMAT.output, *logs)
    settings = parse_assignments(assignments or [])
    log = reader.read(logs)
    with progress_bar("Fitting"):
        fitted = models.fit(log, model, **settings)
    if output:
        fitted.save(output)
        say(f"Wrote {output}")
    if json:
        show_json(fitted.to_dict())
    else:
        show_document(model_document(fitted))
