"""The command line. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import io
import sys
import warnings

from tutor_sim._utils.discovery import import_modules
from tutor_sim.base.errors import InputError, InputWarning, called_from
from tutor_sim.base.plugins import naming_plug_ins
from tutor_sim.cli.app import app
lazy from tutor_sim.reports.terminal import say

import_modules(__name__)


def _complain(label: str, message: object, style: str) -> None:
    say(f"{label}: {message}", style)


def _is_interruption(error: BaseException | None) -> bool:
    """Numba reports a Ctrl-C that lands in a kernel as a SystemError that it caused."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__
    return error is not None


def main(arguments: list[str] | None = None) -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, finds none.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Redirected output has the system's encoding, which may lack a letter of a name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: _complain("Warning", message, "yellow")
        try:
            with called_from(command_line=True), naming_plug_ins():
                app(arguments, prog_name="tutor-sim")
        except InputError as error:
            _complain("Error", error, "red")
            sys.exit(2)
        except SystemError as error:
            if not _is_interruption(error):
                raise
            sys.exit(130)
