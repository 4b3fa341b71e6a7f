from typing import Annotated

import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, Json, RunNumber
lazy from tutor_sim.api import experiments
lazy from tutor_sim.reports.story import show_side_by_side, show_story
lazy from tutor_sim.reports.terminal import show_json


@app.command(rich_help_panel=RESULTS)
def replay(
    db: Database = DEFAULT_DB,
    student: Annotated[
        str, typer.Option(metavar="ID", help="A number from 0, or a live student's id.")
    ] = "0",
    population: Annotated[str | None, typer.Option(help="Only this population.")] = None,
    tutors: Annotated[
        list[str] | None,
        typer.Option("--tutor", help="Only this tutor. Name two to see them side by side."),
    ] = None,
    run: RunNumber = None,
    json: Json = False,
) -> None:
    """Show one student's answers, with the tutor's beliefs and reasons beside the truth."""
    by_tutor = [
        experiments.replay(db, student, run=run, population=population, tutor=tutor)
        for tutor in tutors or [None]  # type: ignore[list-item]
    ]
    if json:
        arms = [story.to_dict() for stories in by_tutor for story in stories]
        show_json({"student": student, "arms": arms})
    elif len(by_tutor) == 1:
        for story in by_tutor[0]:
            show_story(story)
    else:
        for stories in zip(*by_tutor, strict=True):
            show_side_by_side(stories)
