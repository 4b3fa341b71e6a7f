"""Opening a run database, without ever changing a file that is not one."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy import sqlalchemy as sa
lazy from alembic import command, config

from tutor_sim._utils.sqlite import application_id, sqlite_uri
from tutor_sim.base.errors import InputError, argument, naming_file
from tutor_sim.store import postgres
from tutor_sim.store.location import DatabaseUrl, Location

APPLICATION_ID = int.from_bytes(b"TSIM")
SCHEMA_VERSION = "0002"
MIGRATIONS = Path(__file__).with_name("migrations")
WAIT_SECONDS = 120
"""For another run's commit, which is long if its chunk is large and the disk slow."""
_CLOSING_TRIES, _CLOSING_PAUSE_SECONDS = 20, 0.01
"""Together, long enough for `watch` to finish a look."""
_PRIMARY_CODE = 0xFF
"""The bits of SQLite's extended result code that give the kind of error."""
_ONE_SNAPSHOT = (
    "default_transaction_isolation = 'repeatable read'",
    "default_transaction_read_only = on",
)
_RESUME = ". Finished chunks are safe: make room on the disk, then run again with {resume}"
_ADVICE = {
    sqlite3.SQLITE_BUSY: ". Another program is holding it: wait for that, or use another {db}",
    sqlite3.SQLITE_FULL: _RESUME,
    sqlite3.SQLITE_IOERR: _RESUME,
}


def is_database(path: Path) -> bool:
    return not _is_empty(path) and application_id(path) is not None


def is_blank(path: Path) -> bool:
    """Whether there is nothing there yet. A file that holds anything else must be ours."""
    if not path.exists() or _is_empty(path):
        return True
    if application_id(path) != APPLICATION_ID:
        raise InputError(f"{path}: not a tutor-sim database. It was left as it is")
    # A writer was killed, and only a writer can roll back.
    if Path(f"{path}-journal").exists() and _is_writable(path):
        with _connect(path, "rw", "BEGIN") as connection:
            _version(connection, path)
    return _is_empty(path)


@contextmanager
def reading(path: Location) -> Iterator[sa.Connection]:
    """A database in today's schema. The file is never changed, and so may be read-only."""
    if isinstance(path, DatabaseUrl):
        with postgres.connect(path, *_ONE_SNAPSHOT) as connection:
            if _version(connection, path) != SCHEMA_VERSION:
                raise InputError(f"{path}: holds no live log of this version of tutor-sim")
            yield connection
        return
    if _is_empty(path) or is_blank(path):
        raise InputError(f"{path}: holds no runs")
    with ExitStack() as stack:
        if not _is_writable(path) and _needs_write_access(path):
            folder = stack.enter_context(TemporaryDirectory())
            connection = stack.enter_context(
                _connect(_copy(path, Path(folder)), "rw", "BEGIN", path)
            )
        else:
            connection = stack.enter_context(_connect(path, "ro", "BEGIN"))
        if (version := _version(connection, path)) is None:
            raise InputError(f"{path}: holds no runs")
        if version != SCHEMA_VERSION:
            connection = stack.enter_context(_upgraded_copy(connection, path))
        yield connection


def _needs_write_access(path: Path) -> bool:
    """Even to be read, an unfinished database must be rolled back or have its WAL indexed."""
    with suppress(InputError), _connect(path, "ro", "BEGIN") as connection:
        connection.exec_driver_sql("PRAGMA schema_version")
        return False
    return True


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def _copy(path: Path, folder: Path) -> Path:
    with naming_file(path):
        for suffix in ("", "-wal", "-journal"):
            if (file := Path(f"{path.resolve()}{suffix}")).exists():
                shutil.copyfile(file, folder / f"copy{suffix}")
    return folder / "copy"


@contextmanager
def _upgraded_copy(older: sa.Connection, path: Path) -> Iterator[sa.Connection]:
    source: Any = older.connection.driver_connection
    with (
        TemporaryDirectory() as folder,
        _connect(Path(folder, "copy"), "rwc", "BEGIN", path) as connection,
    ):
        source.backup(connection.connection.driver_connection)
        with connection.begin():
            _migrate(connection)
        yield connection


@contextmanager
def writing(
    path: Location, durable: bool = False, wait_seconds: float = WAIT_SECONDS
) -> Iterator[sa.Connection]:
    """Create the database, or bring it up to date. The caller begins its own transactions.

    Any commit outlives a crash. A `durable` one waits for the disk, and so outlives a power cut.
    """
    if isinstance(path, DatabaseUrl):
        settings = (
            "default_transaction_isolation = 'read committed'",
            f"lock_timeout = '{wait_seconds}s'",
            f"idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'",
        )
        with postgres.connect(path, *settings) as connection:
            _bring_up_to_date(connection, path)
            yield connection
        return
    if is_blank(path):
        with naming_file(path):
            path.parent.mkdir(parents=True, exist_ok=True)
    with _connect(path, "rwc", "BEGIN IMMEDIATE") as connection:
        _bring_up_to_date(connection, path)
        _try_pragmas(connection, f"busy_timeout = {round(1000 * wait_seconds)}")
        # On macOS, a plain fsync leaves the commit in the drive's cache.
        _try_pragmas(
            connection, "fullfsync = ON", f"synchronous = {'FULL' if durable else 'NORMAL'}"
        )
        _try_pragmas(connection, "journal_mode = WAL")
        yield connection
        # Unless someone else has it open, leave one plain file that can be copied or mailed.
        for _ in range(_CLOSING_TRIES):
            if _try_pragmas(connection, "busy_timeout = 0", "journal_mode = DELETE"):
                break
            time.sleep(_CLOSING_PAUSE_SECONDS)


def _bring_up_to_date(connection: sa.Connection, path: Location) -> None:
    with connection.begin():
        postgres.lock_log(connection)
        if _version(connection, path) != SCHEMA_VERSION:
            _migrate(connection)


def outside_transaction(connection: sa.Connection, statement: str) -> Sequence[Any]:
    """SQLAlchemy would begin one."""
    with closing(connection.connection.cursor()) as cursor:
        cursor.execute(statement)
        return cursor.fetchall()


def _try_pragmas(connection: sa.Connection, *pragmas: str) -> bool:
    """Writing is safe without any of them."""
    with suppress(sqlite3.OperationalError):
        for pragma in pragmas:
            outside_transaction(connection, f"PRAGMA {pragma}")
        return True
    return False


def schema_sql() -> str:
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        _migrate(connection)
        statements = connection.scalars(sa.text("SELECT sql FROM sqlite_master WHERE sql NOT NULL"))
        text = "".join(f"\n{statement.strip()};\n" for statement in statements)
    return "-- Generated by `make schema`.\n" + text.replace(" \n", "\n").replace("\t", "    ")


def _is_empty(path: Path) -> bool:
    with naming_file(path):
        return path.stat().st_size == 0


@contextmanager
def _connect(
    path: Path, mode: str, begin: str, name: Path | None = None
) -> Iterator[sa.Connection]:
    """Errors give `name`, if the file is only a copy of that."""

    def create() -> sqlite3.Connection:
        uri = sqlite_uri(path.resolve(), f"mode={mode}")
        return sqlite3.connect(
            uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )

    engine = sa.create_engine("sqlite://", creator=create, poolclass=sa.NullPool)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    try:
        with engine.connect() as connection:
            yield connection
    except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        advice = _ADVICE.get(getattr(cause, "sqlite_errorcode", 0) & _PRIMARY_CODE, "")
        advice = advice.format(resume=argument("resume", True), db=argument("db"))
        raise InputError(f"{name or path}: {cause}{advice}") from error


def _version(connection: sa.Connection, path: Location) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    version = str(connection.scalar(sa.text("SELECT version_num FROM alembic_version")))
    if version > SCHEMA_VERSION:
        raise InputError(f"{path}: written by a newer tutor-sim (schema {version}). Upgrade first")
    if not any(file.name.startswith(f"{version}_") for file in (MIGRATIONS / "versions").iterdir()):
        raise InputError(f"{path}: has been damaged or edited: there is no schema {version}")
    return version


def _migrate(connection: sa.Connection) -> None:
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    if not postgres.is_postgres(connection):
        connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
    command.upgrade(settings, "head")
