"""How a command that takes `LOG...` gets the reader's options.

Put `@reads_logs` under `@app.command`, and take `logs: Logs` and `reader: LogReader`.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from tutor_sim.base.errors import InputError
from tutor_sim.store.location import as_location
lazy from tutor_sim._utils.files import Output, as_path
lazy from tutor_sim.data.log import ResponseLog
lazy from tutor_sim.logs.export import protect_inputs
lazy from tutor_sim.logs.reader import read_log, usable_options
lazy from tutor_sim.reports.terminal import say

Logs = Annotated[
    list[Any],
    typer.Argument(
        parser=as_location,
        metavar="LOG...",
        help="Response logs or a run database. Several are joined by student id.",
    ),
]


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading the log")


@dataclass(frozen=True)
class LogReader:
    """The options of `read_log`, as they were given on the command line."""

    columns: Annotated[
        list[str] | None,
        _option(
            "--column",
            "ROLE=NAME",
            "The column for a role, such as student, item, skill, correct, time, seconds, group,"
            " phase or condition. With no NAME, none is used. May be repeated.",
        ),
    ] = None
    layout: Annotated[
        Path | None, _option("--layout", "FILE", "How to read an export that is not known.")
    ] = None
    items: Annotated[
        Path | None, _option("--items", "FILE", "Each item's skills, in place of the log's.")
    ] = None
    pass_mark: Annotated[
        str | None, _option("--pass-mark", "SCORE", "The lowest score that is right: 0.6 or 60%.")
    ] = None
    dates: Annotated[
        str | None, _option("--dates", "ORDER", "day-first or month-first, for 01/02/2024.")
    ] = None
    all_attempts: Annotated[
        bool, _option("--all-attempts", None, "Keep retries as well as first attempts.")
    ] = False
    encoding: Annotated[
        str, _option("--encoding", "NAME", "Of text files, such as cp1252 or utf-16.")
    ] = "utf-8"
    sheet: Annotated[
        str | None, _option("--sheet", "NAME", "A workbook's sheet, if several hold a log.")
    ] = None
    run: Annotated[int | None, _option("--run", "N", "A database's run, if not the latest.")] = None
    population: Annotated[
        str | None, _option("--population", "NAME", "Only this population of a run.")
    ] = None
    tutor: Annotated[str | None, _option("--tutor", "NAME", "Only this tutor of a run.")] = None

    @property
    def options(self) -> dict[str, Any]:
        """As keyword arguments for `read_log`."""
        columns: dict[str, str] = {}
        for assignment in self.columns or ():
            role, equals, name = assignment.partition("=")
            if not equals:
                raise InputError(f"--column expects ROLE=NAME, not {assignment!r}")
            role, name = role.strip().lower(), name.strip()
            if columns.setdefault(role, name) != name:
                raise InputError(
                    f"--column {role} is given twice, as {columns[role]!r} and {name!r}. Choose one"
                )
        return vars(self) | {"columns": columns}

    def read(self, logs: Path | Sequence[Path], beside: Any = None) -> ResponseLog:
        """Read one log, and say on stderr what was found. An option may be for one `beside` it."""
        for_other = usable_options(beside) - usable_options(logs) if beside else set()
        log = read_log(
            logs, **{key: each for key, each in self.options.items() if key not in for_other}
        )
        say("\n  ".join([f"Read {log}", *log.notes]))
        return log

    def protect(self, output: Path | None, kind: Output, *inputs: Path | None) -> None:
        """Before any work, refuse an output that is an input, or a file of another kind."""
        if output is not None:
            protect_inputs(as_path(output), [*inputs, self.items, self.layout])
            kind.check(as_path(output))


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of LogReader in place of the command's `reader` parameter."""

    @functools.wraps(command)
    def with_reader(**arguments: Any) -> None:
        reader = LogReader(**{each.name: arguments.pop(each.name) for each in fields(LogReader)})
        command(reader=reader, **arguments)

    parameters = {
        name: parameter.replace(kind=parameter.KEYWORD_ONLY)
        for owner in (command, LogReader)
        for name, parameter in inspect.signature(owner).parameters.items()
        if name != "reader"
    }
    with_reader.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    with_reader.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return with_reader
