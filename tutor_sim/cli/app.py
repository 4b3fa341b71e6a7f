"""The application that each command's module adds itself to."""

from typing import Annotated

import typer

from tutor_sim.base.version import __version__

MODELS, EXPERIMENTS, RESULTS = "Model your students", "Compare tutors", "Look at stored runs"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tutor-sim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Adaptive tutoring experiments: fit student models, simulate tutors, and compare them.

    Start with: tutor-sim run quickstart
    """
