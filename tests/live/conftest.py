import pytest

from tests.live.servers import Postgres, postgres_programs


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed: its initdb was not found")
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def log(request, tmp_path):
    """Where a new live log can go, on each database."""
    if request.param == "sqlite":
        return tmp_path / "live.sqlite"
    return request.getfixturevalue("postgres").new_database()
