"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tutor_sim.store.location import as_location

DEFAULT_DB = Path("runs.sqlite")

Database = Annotated[
    Any,
    typer.Argument(metavar="DB", parser=as_location, help="A run database, or a live log."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
RunNumber = Annotated[
    int | None, typer.Option("--run", help="A database's run, if not the latest.", metavar="N")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Processes. By default, all cores for a long job."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
]
CurrentRule = Annotated[
    str | None,
    typer.Option(
        metavar="RULE",
        help='The rule in use today, such as "streak length=3". By default, the best match.',
    ),
]
StudentModels = Annotated[
    list[str] | None,
    typer.Option(metavar="KIND", help="A student model to fit, in place of the usual ones."),
]
