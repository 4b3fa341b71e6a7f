"""Telling an SQLite file from any other, without disturbing it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path, PurePath
from urllib.parse import quote


def sqlite_uri(absolute: PurePath, options: str) -> str:
    """`as_uri` would make a network share's server the URI's host, which SQLite refuses."""
    path = absolute.as_posix()
    path = path if path.startswith("/") else f"/{path}"
    return f"file://{quote(path, safe='/:', errors='surrogateescape')}?{options}"


def application_id(path: Path) -> int | None:
    """Read as immutable, which writes nothing. None if the file is not SQLite's.

    A plain `open` will not do: closing it would drop every lock that this process has on the file.
    """
    uri = sqlite_uri(path.resolve(), "mode=ro&immutable=1")
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.execute("PRAGMA writable_schema = ON")  # Tolerates a file that is growing.
        return int(connection.execute("PRAGMA application_id").fetchone()[0])
    return None
