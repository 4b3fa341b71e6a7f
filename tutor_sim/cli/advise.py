from pathlib import Path
from typing import Annotated, Any, cast

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import CurrentRule, Json, Scheduler, StudentModels, WorkerCount
lazy from tutor_sim.advice.result import FILES, REPORT_FILE
lazy from tutor_sim.api import advice as advice_api
lazy from tutor_sim.calibration.folder import check_folder
lazy from tutor_sim.reports.advice import advice_document
lazy from tutor_sim.reports.terminal import progress_bar, show, show_document, show_json


@app.command(rich_help_panel=EXPERIMENTS)
@reads_logs
def advise(
    logs: Logs,
    reader: LogReader,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="For the report and the tutors."),
    ],
    current: CurrentRule = None,
    goal: Annotated[
        str,
        typer.Option(
            metavar="effort|score",
            help="The least time that keeps the score, or the best score in the same time.",
        ),
    ] = "effort",
    margin: Annotated[float, typer.Option(help="The points that may be lost on the test.")] = 1.0,
    model: StudentModels = None,
    seed: Annotated[int, typer.Option(help="For the resamples and the simulated students.")] = 0,
    details: Annotated[bool, typer.Option("--details", help="Print every table too.")] = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find the best tutor for a log's students, and say whether to switch to it."""
    check_folder(output, FILES)
    log, sought = reader.read(logs), cast(Any, goal)
    with progress_bar("Advising", 1000) as advance:
        advice = advice_api.advise(
            log,
            output,
            current=current,
            goal=sought,
            margin=margin,
            models=model or (),
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            progress=lambda share: advance(round(1000 * share)),
        )
    if json:
        show_json({"folder": str(output)} | advice.to_dict())
    else:
        show_document(advice_document(advice, output), details=details)
        show(f"To forward: {output / REPORT_FILE}")
