from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.options import Json
lazy from tutor_sim.reports.catalogue import describe, show_catalogue
lazy from tutor_sim.reports.terminal import show_json


@app.command("list", rich_help_panel=EXPERIMENTS)
def catalogue(
    kind: Annotated[str | None, typer.Argument(help="Show the settings of this kind.")] = None,
    json: Json = False,
) -> None:
    """List the shipped scenarios, populations, tracers, mastery rules and sequencers."""
    sections = describe(kind)
    if json:
        show_json(sections)
    else:
        show_catalogue(sections, with_settings=kind is not None)
