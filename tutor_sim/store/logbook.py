"""The connection to a live log, and the transactions in which it changes."""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any

lazy import sqlalchemy as sa

from tutor_sim.base.errors import InputError, UnavailableError
from tutor_sim.store import postgres
from tutor_sim.store.database import WAIT_SECONDS, outside_transaction, writing
from tutor_sim.store.location import Location

Row = Sequence[Any]


class Logbook:
    """Use it from one thread at a time. A connection that is lost is made again."""

    def __init__(self, location: Location, wait_seconds: float = WAIT_SECONDS) -> None:
        self.location, self._wait_seconds = location, wait_seconds
        self._open, self._is_closed = ExitStack(), False
        self._connect()
        with self.transaction():
            if not self.rows("SELECT 1 FROM logbook"):
                self.insert("logbook", "revision, secret", [(1, secrets.token_hex(16))])
            ((secret,),) = self.rows("SELECT secret FROM logbook")
        self._key = secret.encode()

    def close(self) -> None:
        self._is_closed = True
        self._open.close()

    @contextmanager
    def transaction(self, students: Sequence[str] | None = None) -> Iterator[None]:
        """No other worker can touch these students meanwhile, or by default anything."""
        if self._is_closed:
            raise InputError(f"{self.location}: this tutor has been closed")
        with self._reporting_failure(), self._begin(students):
            yield

    def digest(self, name: str, purpose: bytes) -> bytes:
        """A keyed hash, which is the same in every worker and differs between logs."""
        return hashlib.blake2b(
            name.encode(), digest_size=16, key=self._key, person=purpose
        ).digest()

    def run(self, statement: str, *values: Any) -> sa.CursorResult[Any]:
        """Each ? stands for one of `values`."""
        if self.is_postgres:
            statement = statement.replace("?", "%s")
        return self.connection.exec_driver_sql(statement, values)

    def rows(self, query: str, *values: Any) -> list[Row]:
        return list(self.run(query, *values).cursor.fetchall())

    def insert(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        if rows:
            source, values = (postgres.as_json if self.is_postgres else _as_values)(
                table, columns, rows
            )
            self.run(f"INSERT INTO {table} ({columns}) {source} {on_conflict}", *values)

    def scrub(self) -> None:
        """Leave nothing of deleted rows in an SQLite file or its WAL.

        `secure_delete` is not enough: it misses the copies that are left when a page is split.
        """
        if self.is_postgres:
            return
        with self._reporting_failure():
            outside_transaction(self.connection, "VACUUM")
            ((is_busy, _, _),) = outside_transaction(
                self.connection, "PRAGMA wal_checkpoint(TRUNCATE)"
            )
        if is_busy:
            raise UnavailableError(
                f"{self.location}: the student is deleted, but another program is reading the "
                "file, so traces remain. Forget them again when it has finished"
            )

    def _connect(self) -> None:
        self._open.close()
        self.connection = self._open.enter_context(
            writing(self.location, durable=True, wait_seconds=self._wait_seconds)
        )
        self.is_postgres = postgres.is_postgres(self.connection)
        if not self.is_postgres:
            # Students' pages change again and again, and a checkpoint writes each only once.
            for pragma in ("wal_autocheckpoint = 8000", "cache_size = 8000"):
                outside_transaction(self.connection, f"PRAGMA {pragma}")

    def _begin(self, students: Sequence[str] | None) -> ExitStack:
        """A server that has restarted shows it only when the old connection is next used."""
        try:
            if not (self.connection.closed or self.connection.invalidated):
                return self._locked(students)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        try:
            self._connect()
        except InputError as error:
            raise UnavailableError(f"{error}. The call changed nothing") from error
        return self._locked(students)

    def _locked(self, students: Sequence[str] | None) -> ExitStack:
        with ExitStack() as transaction:
            transaction.enter_context(self.connection.begin())
            if students is None:
                postgres.lock_log(self.connection)
            else:
                postgres.lock_students(self.connection, students)
            return transaction.pop_all()

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, self.connection.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            # A server may have made the commit whose reply was lost.
            is_sure = isinstance(cause, sqlite3.Error)
            advice = "The call changed nothing" if is_sure else "It is safe to make the call again"
            first_line = str(cause).partition("\n")[0]
            raise UnavailableError(f"{self.location}: {first_line}. {advice}") from error


@lru_cache(maxsize=1024)
def placeholders(rows: int, columns: int) -> str:
    return ", ".join([f"({', '.join('?' * columns)})"] * rows)


def _as_values(table: str, columns: str, rows: Sequence[Row]) -> tuple[str, Iterable[Any]]:
    return f"VALUES {placeholders(len(rows), len(rows[0]))}", chain(*rows)
