"""Writing files without losing the ones that they replace."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tutor_sim._utils.sqlite import application_id
from tutor_sim.base.errors import InputError, naming_file

DATABASE_URL = re.compile(r"(postgres(ql)?|mysql|mariadb|mssql|oracle|sqlite)(\+\w+)?:/", re.I)
"""How one begins, even once a `Path` has dropped its second slash."""
_OPENING_BYTES = 2**16


def as_path(path: str | os.PathLike[str]) -> Path:
    """A shell leaves `~` alone inside quotes and after `=`, and Python always does."""
    if DATABASE_URL.match(os.fspath(path)):
        # As a name, it would put its password in messages, and in the name of a folder.
        raise InputError("a file was expected. Only a live log can be named by a database's URL")
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path's raises on a name such as ~draft.


def opens_with(pattern: str) -> Callable[[Path], bool]:
    """A test of whether the first part of a file has a match for `pattern`."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.search(pattern.encode(), file.read(_OPENING_BYTES)))

    return test


@dataclass(frozen=True)
class Output:
    """A kind of file that the product writes. It only ever replaces another of its kind."""

    name: str
    recognises: Callable[[Path], bool]

    def check(self, path: Path) -> None:
        with naming_file(path):
            if not path.exists() or (path.is_file() and not path.stat().st_size):
                return
            if not path.is_file() or application_id(path) is not None or not self.recognises(path):
                raise InputError(
                    f"{path}: is not {self.name}, so it was left as it is. Name another file"
                )

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Give a draft path to write to, which becomes `path` only if writing succeeds."""
        self.check(path)
        with _draft_of(path) as draft:
            yield draft
            _settle(draft, path)
            draft.replace(path.resolve())


def replace_together(contents: Mapping[Path, str | None]) -> None:
    """Write some files and delete those given as None: all of them, or none.

    The last is taken away first and put back last. If it names the others, then even a killed
    process leaves no mixture of old and new that can be used.
    """
    with ExitStack() as cleanup:
        drafts = {}
        for path, text in contents.items():
            if text is not None:
                drafts[path] = cleanup.enter_context(_draft_of(path))
                drafts[path].write_text(text, "utf-8")
                _settle(drafts[path], path)
        old = {path: _beside(path, "old") for path in reversed(list(contents)) if path.exists()}
        with ExitStack() as undo:
            for path, aside in old.items():
                path.replace(aside)
                undo.callback(aside.replace, path)
            for path, draft in drafts.items():
                draft.replace(path)
                undo.callback(path.unlink)
            undo.pop_all()
        for aside in old.values():
            aside.unlink()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    with naming_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = _beside(path.resolve(), "draft")
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.{suffix}")


def _settle(draft: Path, path: Path) -> None:
    """A draft must be on the disk before it takes a file's place, and be as private as that was."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, draft)
