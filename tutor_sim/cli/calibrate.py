import shlex
from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import CurrentRule, Json, Scheduler, StudentModels, WorkerCount
from tutor_sim.cli.report_option import ReportFile
lazy from tutor_sim.api import decisions, reports
lazy from tutor_sim.calibration.folder import check_folder
lazy from tutor_sim.reports.calibration import calibration_document
lazy from tutor_sim.reports.terminal import progress_bar, say, show, show_document, show_json


@app.command(rich_help_panel=EXPERIMENTS)
@reads_logs
def calibrate(
    logs: Logs,
    reader: LogReader,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the scenario goes.")
    ],
    current: CurrentRule = None,
    model: StudentModels = None,
    skills: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N|NAME",
            help="Only the N skills with the most students, or repeated to name each.",
        ),
    ] = None,
    resamples: Annotated[int, typer.Option(help="Refits that measure the fit's error.")] = 30,
    seed: Annotated[int, typer.Option(help="For the folds and the resamples.")] = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    report: ReportFile = None,
    json: Json = False,
) -> None:
    """Turn a response log into a scenario, and check that its students resemble yours."""
    path = check_folder(output)
    course = int(skills[0]) if skills and len(skills) == 1 and skills[0].isdecimal() else skills
    log = reader.read(logs)
    with progress_bar("Calibrating", 1000) as advance:
        calibration = decisions.calibrate(
            log,
            output,
            models=model or (),
            skills=None if course == [] else course,
            current=current,
            resamples=resamples,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            progress=lambda share: advance(round(1000 * share)),
        )
    if json:
        show_json({"scenario": str(path)} | calibration.to_dict())
    else:
        show_document(calibration_document(calibration))
        show(f"\nWrote {path}. Next: tutor-sim run {shlex.quote(str(path))}")
    if report:
        reports.report(calibration, report)
        say(f"Wrote {report}")
