from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.options import DEFAULT_DB, Assignments, Json, RunNumber, Scheduler, WorkerCount
lazy from tutor_sim.api import experiments
lazy from tutor_sim.base.settings import parse_assignments
lazy from tutor_sim.reports.dashboard.following import following
lazy from tutor_sim.reports.runs import run_document
lazy from tutor_sim.reports.terminal import show, show_document, show_json


@app.command(rich_help_panel=EXPERIMENTS)
def run(
    scenario: Annotated[
        str, typer.Argument(help="A file, a shipped scenario's name, or a run database to repeat.")
    ],
    db: Annotated[Path, typer.Option(help="The database to add the run to.")] = DEFAULT_DB,
    students: Annotated[int | None, typer.Option(help="Students in each arm.")] = None,
    seed: Annotated[int | None, typer.Option(help="Another seed gives other students.")] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="TUTOR", help="In place of the first.")
    ] = None,
    details: Annotated[bool, typer.Option("--details", help="Print every table too.")] = False,
    assignments: Assignments = None,
    record: Annotated[
        str,
        typer.Option(
            metavar="auto|all|none|N",
            help="Whose events to store, in each arm. auto keeps about 500,000 responses in all.",
        ),
    ] = "auto",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on an interrupted run.")] = False,
    run: RunNumber = None,
    json: Json = False,
) -> None:
    """Simulate every population with every tutor, and compare the tutors."""
    given = {
        key: value
        for key, value in {"students": students, "seed": seed}.items()
        if value is not None
    }
    loaded = experiments.load_scenario(
        scenario, parse_assignments(assignments or []) | given, run=run
    )
    loaded = loaded if baseline is None else loaded.with_baseline(baseline)
    with following(loaded, db if resume else None) as (watcher, progress):
        result = experiments.run(
            loaded,
            db,
            record=record,
            workers=workers,
            scheduler=scheduler,
            resume=resume,
            watcher=watcher,
            progress=progress,
        )
    if json:
        show_json(result.to_dict())
    else:
        show_document(run_document(result), details=details)
        more = "" if details else " --details prints every table."
        show(f"Run {result.run} is in {db}: {result.responses:,} responses.{more}")
        first = next(iter(result.arms.values()))
        if record == "auto" and 0 < first.recorded < first.students:
            show(
                f"It has everyone's outcomes, and the events of each arm's first "
                f"{first.recorded:,} students. --record all keeps them all."
            )
