from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import EXPERIMENTS, app
from tutor_sim.cli.options import Json
lazy from tutor_sim._utils.files import as_path
lazy from tutor_sim.base.errors import naming_file
lazy from tutor_sim.reports.terminal import show, show_json
lazy from tutor_sim.scenario.library import find


@app.command(rich_help_panel=EXPERIMENTS)
def new(
    file: Annotated[Path, typer.Argument(help="The file to create.")] = Path("scenario.toml"),
    template: Annotated[
        str, typer.Option("--from", metavar="NAME", help="The shipped scenario to start from.")
    ] = "quickstart",
    json: Json = False,
) -> None:
    """Write a commented scenario file to edit."""
    with naming_file(source := find(template)):
        text = source.read_bytes()
    file = as_path(file)
    file = file / "scenario.toml" if file.is_dir() else file
    file = file if file.suffix else file.parent / f"{file.name}.toml"
    with naming_file(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as created:
            created.write(text)
    if json:
        show_json({"file": str(file)})
    else:
        show(f"Wrote {file}. Edit it, then: tutor-sim run {file}")
