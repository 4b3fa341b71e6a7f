from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Json, Scheduler, StudentModels, WorkerCount
from tutor_sim.cli.report_option import ReportFile
lazy from tutor_sim.api import decisions, reports
lazy from tutor_sim.reports.backtest import backtest_document
lazy from tutor_sim.reports.terminal import progress_bar, say, show_document, show_json


@app.command(rich_help_panel=EXPERIMENTS)
@reads_logs
def backtest(
    logs: Logs,
    reader: LogReader,
    fit_on: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="Other students to fit. By default, each half in turn."),
    ] = None,
    rule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help='Compare mastery rules, such as "streak length=3". The first is the baseline.',
        ),
    ] = None,
    model: StudentModels = None,
    resamples: Annotated[int, typer.Option(help="Refits that measure the fit's error.")] = 20,
    seed: Annotated[int, typer.Option(help="For the halves and the resamples.")] = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """See whether simulated students predict what a change did to real ones."""
    log, other = reader.read(logs), reader.read([fit_on]) if fit_on else None
    with progress_bar("Back-testing"):
        result = decisions.backtest(
            log,
            fit_on=other,
            rules=rule or (),
            models=model or (),
            resamples=resamples,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
    if json:
        show_json(result.to_dict())
    else:
        show_document(backtest_document(result))
    if report:
        reports.report(result, report)
        say(f"Wrote {report}")
