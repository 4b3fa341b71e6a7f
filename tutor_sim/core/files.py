"""Writing a file without losing the one that it replaces."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tutor_sim.core.errors import naming_file


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft path to write to, which becomes `path` only if writing succeeds."""
    draft = path.parent / f".{path.name}.{os.getpid()}.draft"
    with naming_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
