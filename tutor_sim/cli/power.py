from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.options import Assignments, Json, RunNumber, Scheduler, WorkerCount
lazy from tutor_sim.api import decisions, experiments
lazy from tutor_sim.base.settings import parse_assignments
lazy from tutor_sim.reports.power import power_document
lazy from tutor_sim.reports.terminal import progress_bar, show_document, show_json


@app.command(rich_help_panel=EXPERIMENTS)
def power(
    scenario: Annotated[
        str, typer.Argument(help="A file, a shipped scenario's name, or a run database.")
    ],
    power: Annotated[float, typer.Option(help="The chance of finding the difference.")] = 0.8,
    alpha: Annotated[float, typer.Option(help="The two-sided significance level.")] = 0.05,
    items: Annotated[
        int | None, typer.Option(help="On the post-test. By default the scenario's, or 20.")
    ] = None,
    class_size: Annotated[int | None, typer.Option(help="By default the scenario's.")] = None,
    icc: Annotated[float, typer.Option(help="The share of variance between classes.")] = 0.15,
    students: Annotated[int, typer.Option(help="To simulate, in each arm.")] = 10_000,
    assignments: Assignments = None,
    run: RunNumber = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Work out how many students a real A/B test of each tutor would need."""
    loaded = experiments.load_scenario(scenario, parse_assignments(assignments or []), run=run)
    with progress_bar("Simulating"):
        sizes = decisions.power(
            loaded,
            students=students,
            workers=workers,
            scheduler=scheduler,
            power=power,
            alpha=alpha,
            items=items,
            class_size=class_size,
            icc=icc,
        )
    if json:
        show_json(sizes.to_dict())
    else:
        show_document(power_document(sizes))
