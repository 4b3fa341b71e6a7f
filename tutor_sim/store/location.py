"""Where a database is: an SQLite file, or a PostgreSQL server."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tutor_sim._utils.files import DATABASE_URL, as_path


@dataclass(frozen=True, repr=False)
class DatabaseUrl:
    """The address of a PostgreSQL database. It prints without its password.

    Wherever a live log is named, text that starts with `postgresql://` is taken for one.

    Examples
    --------
    >>> ts.DatabaseUrl("postgresql://tutor:secret@localhost/school")
    postgresql://localhost/school
    """

    with_password: str

    def __repr__(self) -> str:
        scheme, _, rest = self.with_password.partition("://")
        without_options = re.sub(r"\?\w+=.*", "", rest, flags=re.S)
        # An @ that is cut off may end a password that looked like options.
        is_clear = rest.count("@") == without_options.count("@")
        return f"{scheme}://{without_options.rpartition('@')[2] if is_clear else '...'}"


Location = Path | DatabaseUrl


def as_location(name: str | os.PathLike[str] | DatabaseUrl) -> Location:
    if isinstance(name, DatabaseUrl):
        return name
    is_url = isinstance(name, str) and DATABASE_URL.match(name) and "://" in name
    return DatabaseUrl(str(name)) if is_url else as_path(name)
