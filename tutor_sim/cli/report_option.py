"""The --report option of the commands that can draw their result."""

from pathlib import Path
from typing import Annotated

import typer

lazy from tutor_sim._utils.files import as_path
lazy from tutor_sim.api.reports import check_output


def _checked(output: Path | None) -> Path | None:
    """A bad name is refused before the work, and not after it."""
    if output is not None:
        check_output(as_path(output))
    return output


ReportFile = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", help="Write figures too.", callback=_checked),
]
