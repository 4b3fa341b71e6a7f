"""The command line. Commands import what they need when they run, so that help is quick."""

import sys
import warnings
from typing import Annotated

import typer

from tutor_sim.cli import catalogue, evaluate, fit, new, replay, run, runs
from tutor_sim.core.errors import InputError, InputWarning
from tutor_sim.core.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(fit.fit)
app.command()(evaluate.evaluate)
app.command()(replay.replay)
app.command()(runs.runs)
app.command("list")(catalogue.catalogue)
app.command()(new.new)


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


def _complain(label: str, message: object, style: str) -> None:
    from tutor_sim.views.terminal import say

    say(f"{label}: {message}", style)


def main(arguments: list[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: _complain("Warning", message, "yellow")
        try:
            app(arguments, prog_name="tutor-sim")
        except InputError as error:
            _complain("Error", error, "red")
            sys.exit(2)
