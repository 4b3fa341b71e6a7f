from typing import Annotated

import typer

from tutor_sim.cli.app import RESULTS, app
from tutor_sim.cli.options import DEFAULT_DB, Database, Json, RunNumber


@app.command(rich_help_panel=RESULTS)
def replay(
    db: Database = DEFAULT_DB,
    student: Annotated[str, typer.Option(metavar="ID", help="Numbered from 0.")] = "0",
    population: Annotated[str | None, typer.Option(help="Only this population.")] = None,
    tutor: Annotated[str | None, typer.Option(help="Only this tutor.")] = None,
    run: RunNumber = None,
    json: Json = False,
) -> None:
    """Show one student's answers, with the tutor's beliefs beside the truth."""
    from tutor_sim import api
    from tutor_sim.views.story import show_story
    from tutor_sim.views.terminal import show_json

    stories = api.replay(db, student, run=run, population=population, tutor=tutor)
    if json:
        show_json({"student": student, "arms": [story.to_dict() for story in stories]})
    else:
        for story in stories:
            show_story(story)
