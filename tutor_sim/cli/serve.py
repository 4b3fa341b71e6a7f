import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tutor_sim.cli.app import app
from tutor_sim.cli.options import Json
from tutor_sim.store.location import as_location
lazy from tutor_sim.api import live
lazy from tutor_sim.api.live import Serving
lazy from tutor_sim.reports.terminal import show, show_json


@app.command(rich_help_panel="Teach real students")
def serve(
    tutors: Annotated[
        list[Path],
        typer.Argument(
            metavar="TUTOR...",
            help="Saved tutors or model files. Several make an A/B test against the first.",
        ),
    ],
    log: Annotated[
        Any,
        typer.Option(
            metavar="FILE_OR_URL", parser=as_location, help="An SQLite file, or postgresql://..."
        ),
    ],
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="With 0, any that is free.")] = 8000,
    workers: Annotated[int, typer.Option(metavar="N", help="Processes.")] = 1,
    history: Annotated[
        list[Any] | None,
        typer.Option(metavar="LOG", parser=as_location, help="Import these earlier answers."),
    ] = None,
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="All the items to offer. Any others are retired."),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A refitted model, for the tutors that have its kind."),
    ] = None,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Move the log's students to a changed tutor.")
    ] = False,
    assign: Annotated[
        str | None,
        typer.Option(metavar="student|group", help="What a test assigns: by default, students."),
    ] = None,
    prepare_only: Annotated[
        bool, typer.Option("--prepare-only", help="Upgrade or import, and do not serve.")
    ] = False,
    json: Json = False,
) -> None:
    """Serve a tutor over HTTP, or run an A/B test of several. The token is TUTOR_SIM_TOKEN."""

    def announce(serving: Serving) -> None:
        if json:
            show_json(serving.to_dict())
        else:
            show(str(serving))
        sys.stdout.flush()

    live.serve(
        tutors,
        log,
        host=host,
        port=port,
        workers=workers,
        history=history or None,
        items=items,
        model=model or (),
        upgrade=upgrade,
        assign=assign,
        prepare_only=prepare_only,
        announce=announce,
    )
