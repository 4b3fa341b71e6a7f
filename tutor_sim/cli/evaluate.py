from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import MODELS, app
from tutor_sim.cli.options import Json, RunNumber


@app.command(rich_help_panel=MODELS)
def evaluate(
    log: Annotated[Path, typer.Argument(help="A response log or a run database.")],
    model: Annotated[
        list[str] | None, typer.Option(metavar="KIND_OR_FILE", help="May be repeated.")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="A log of other students to score on.")] = None,
    folds: Annotated[int, typer.Option(help="Folds of students, if there is no --test.")] = 5,
    run: RunNumber = None,
    json: Json = False,
) -> None:
    """Score models on held-out students, or replay a run to its own tracers."""
    from tutor_sim import api
    from tutor_sim.views.models import show_evaluation
    from tutor_sim.views.terminal import progress_bar, show_json

    with progress_bar("Evaluating"):
        evaluation = api.evaluate(log, model or (), test=test, folds=folds, run=run)
    if json:
        show_json(evaluation.to_dict())
    else:
        show_evaluation(evaluation)
