"""What PostgreSQL needs that SQLite does not. The schema and the statements are the same."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import polars as pl
from pydantic_core import to_json
lazy import sqlalchemy as sa
lazy from sqlalchemy.dialects.postgresql.base import PGTypeCompiler

from tutor_sim.base.errors import InputError
from tutor_sim.store.location import DatabaseUrl

_OWN_TABLES = {"alembic_version", "runs", "arms", "response_ids"}
_WHOLE_LOG, _ENROLMENT = (int.from_bytes(b"TSIM") << 32) + 0, (int.from_bytes(b"TSIM") << 32) + 1
"""Keys of advisory locks. A student's is a hash of their id."""
_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 15}
"""So that a server that has vanished gives an error, and not a call that never returns."""


def is_postgres(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql"


@contextmanager
def connect(url: DatabaseUrl, *settings: str) -> Iterator[sa.Connection]:
    """To a database that is empty or ours. Each of `settings` is as SET takes it."""

    class AsInSqlite(PGTypeCompiler):
        """SQLite's numbers all have 64 bits. PostgreSQL's REAL would round a time to minutes."""

        def visit_REAL(self, *_: Any, **__: Any) -> str:  # noqa: N802
            return "DOUBLE PRECISION"

        def visit_BLOB(self, *_: Any, **__: Any) -> str:  # noqa: N802
            return "BYTEA"

        def visit_integer(self, *_: Any, **context: Any) -> str:
            return "BIGINT" if isinstance(context.get("type_expression"), sa.Column) else "INTEGER"

    address = _parsed(url)
    timeouts = {name: value for name, value in _TIMEOUTS.items() if name not in address.query}
    # A prepared statement would keep the plan that suited its tables while they were empty.
    options = {**timeouts, "prepare_threshold": None}
    engine = sa.create_engine(address, poolclass=sa.NullPool, connect_args=options)
    engine.dialect.type_compiler_instance = AsInSqlite(engine.dialect)
    try:
        with engine.connect() as connection:
            with connection.begin():
                for setting in settings:
                    connection.exec_driver_sql(f"SET {setting}")
                tables = set(sa.inspect(connection).get_table_names())
            if tables and not tables >= _OWN_TABLES:
                raise InputError(
                    f"{url}: holds another program's tables, and was left as it is. "
                    "Give the log a database of its own"
                )
            yield connection
    except sa.exc.DBAPIError as error:
        raise InputError(f"{url}: {' '.join(str(error.orig).split())}") from error


def _parsed(url: DatabaseUrl) -> sa.URL:
    if not url.with_password.lower().startswith("postgres"):
        raise InputError(f"{url}: a database is the name of an SQLite file, or postgresql://...")
    if not find_spec("psycopg"):
        raise InputError(f'{url}: PostgreSQL needs an extra. In a clone: pip install ".[postgres]"')
    # The parser's own error would quote the password, or take a part of it for the host.
    fault = InputError(
        f"{url}: expected postgresql://USER:PASSWORD@HOST:PORT/NAME, with %40 for any other @"
    )
    try:
        address = sa.make_url(url.with_password)
    except sa.exc.ArgumentError, ValueError:
        raise fault from None
    if url.with_password.count("@") != (address.username is not None):
        raise fault
    return address.set(drivername="postgresql+psycopg")


# SQLite has one writer at a time, and so needs none of these. Each lasts until the commit.


def lock_log(connection: sa.Connection) -> None:
    if is_postgres(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WHOLE_LOG})")


def lock_students(connection: sa.Connection, names: Iterable[str]) -> None:
    """Locks are always taken in one order, so no two workers can wait for each other."""
    if is_postgres(connection):
        digests = (hashlib.blake2b(name.encode(), digest_size=7).digest() for name in names)
        keys = ",".join(map(str, sorted(map(int.from_bytes, digests))))
        connection.exec_driver_sql(
            f"SELECT pg_advisory_xact_lock_shared({_WHOLE_LOG}), "
            "(SELECT count(pg_advisory_xact_lock(key)) FROM unnest(%s::bigint[]) AS key)",
            (f"{{{keys}}}",),
        )


def lock_enrolment(connection: sa.Connection) -> None:
    if is_postgres(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ENROLMENT})")


def as_json(table: str, columns: str, rows: Sequence[Sequence[Any]]) -> tuple[str, Iterable[Any]]:
    """A query that gives the rows, and its one value. The driver is slow to bind many."""
    names = columns.split(", ")
    records = [
        {
            name: f"\\x{each.hex()}" if isinstance(each, bytes) else each
            for name, each in zip(names, row, strict=True)
        }
        for row in rows
    ]
    query = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, ?::json)"
    return query, [to_json(records, inf_nan_mode="null").decode()]


def copy_frame(connection: sa.Connection, table: str, frame: pl.DataFrame) -> None:
    names = ", ".join(f'"{name}"' for name in frame.columns)
    driver: Any = connection.connection.driver_connection
    with driver.cursor().copy(f"COPY {table} ({names}) FROM STDIN (FORMAT csv)") as copy:
        for rows in frame.cast({pl.Boolean: pl.Int8}).fill_nan(None).iter_slices(100_000):
            rows.write_csv(text := io.BytesIO(), include_header=False, quote_style="non_numeric")
            copy.write(text.getvalue())
