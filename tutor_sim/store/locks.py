"""Telling a run that is still going from one that was interrupted.

Its writer holds a lock, which the system releases however the process ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import filelock

from tutor_sim.base.errors import InputError


def _lock_file(db: Path, run: int) -> Path:
    return Path(f"{db.resolve()}-run{run}.lock")


@contextmanager
def holding(db: Path, run: int, wait_seconds: float = 2) -> Iterator[None]:
    lock = filelock.FileLock(_lock_file(db, run), timeout=wait_seconds)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{db}: run {run} is still running in another process") from None
    try:
        yield
    finally:
        lock.release()


def forget(db: Path, run: int) -> None:
    _lock_file(db, run).unlink(missing_ok=True)


def is_running(db: Path, run: int) -> bool:
    if not _lock_file(db, run).exists():
        return False
    try:
        with holding(db, run, wait_seconds=0):
            return False
    except InputError:
        return True
    except OSError:  # A folder that cannot be written to has no writer.
        return False
