"""Databases that are old, read-only, edited, or on another system."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import tutor_sim as ts
from tests.released.test_released import unpacked
from tutor_sim._utils.sqlite import sqlite_uri
from tutor_sim.store import database

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
NEXT_MIGRATION = """from alembic import op
revision, down_revision = "9000", {latest!r}
def upgrade():
    op.execute("UPDATE runs SET name = 'migrated' WHERE live IS NULL")
"""


@pytest.fixture
def folder(tmp_path):
    return unpacked("0.1.0", tmp_path / "files")


def change(db, statement):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(statement)


def test_an_older_schema_is_read_as_todays_and_left_as_it_is(folder, tmp_path, monkeypatch, query):
    migrations = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
    text = NEXT_MIGRATION.format(latest=database.SCHEMA_VERSION)
    (migrations / "versions/9000_next.py").write_text(text)
    monkeypatch.setattr(database, "MIGRATIONS", migrations)
    monkeypatch.setattr(database, "SCHEMA_VERSION", "9000")
    before = (db := folder / "runs.sqlite").read_bytes()
    assert set(ts.runs(db)["name"]) == {"migrated"}
    assert ts.load_run(db, 1).responses == 942
    assert ts.runs(folder / "interrupted.sqlite")["name", "responses"].row(0) == ("migrated", 905)
    assert db.read_bytes() == before
    ts.run("thresholds", db, students=1)
    assert query(db, "SELECT version_num FROM alembic_version") == [("9000",)]


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's permissions")
def test_files_in_a_read_only_folder_can_be_read(folder):
    as_user = []
    if os.geteuid() == 0:  # Root writes anywhere, unless it gives that up.
        if not shutil.which("setpriv"):
            pytest.skip("root needs setpriv to be bound by permissions")
        as_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    (folder / "interrupted.sqlite-shm").unlink()
    change(folder / "live.sqlite", "PRAGMA journal_mode = WAL")
    for path in [*folder.glob("*.sqlite*"), folder]:
        path.chmod(0o555)
    code = """import os, tutor_sim as ts
assert not os.access(".", os.W_OK)
print(*(ts.runs(f"{name}.sqlite")["responses"][0] for name in ("runs", "interrupted", "live")))"""
    printed = subprocess.check_output([*as_user, sys.executable, "-c", code], cwd=folder, text=True)
    folder.chmod(0o755)
    assert printed.split() == ["942", "905", "16"]


@pytest.mark.parametrize(
    ("statement", "command", "named"),
    [
        ("UPDATE responses SET item = 2000000000", "evaluate", "item = 2000000000"),
        ("UPDATE responses SET skill = -1", "replay", "skill = -1"),
        ("UPDATE responses SET item = 99 WHERE step = 3", "export -o out.csv", "item = 99"),
        ("UPDATE responses SET correct = NULL WHERE step = 3", "fit", "has no correct"),
        ("UPDATE responses SET time = 'noon'", "fit", "wrong type"),
        ("UPDATE explanations SET skill = 7", "evaluate", "skill = 7"),
        ("UPDATE outcomes SET test_score = 80", "report", "test_score = 80"),
        ("UPDATE arms SET settings = 'x'", "evaluate", "settings of arm"),
        ("DELETE FROM arms WHERE arm = 2", "report", "its arms"),
        ("DELETE FROM outcomes WHERE arm = 2 AND student = 5", "report", "outcomes"),
        ("DELETE FROM tests WHERE student = 5", "report", "tests"),
        ("DELETE FROM items", "export -o out.csv", "its items"),
        ("DROP TABLE decisions", "replay", "decisions"),
    ],
)
def test_an_edited_run_is_refused_with_the_fault(statement, command, named, folder, cli):
    change(folder / "runs.sqlite", statement)
    printed = cli(*command.split(), folder / "runs.sqlite", "--run", 1)
    assert printed.code == 2
    assert "runs.sqlite: run 1 has been damaged or edited" in printed.err
    assert named in printed.err


def test_deleting_answers_does_not_merge_students(folder):
    change(folder / "runs.sqlite", "DELETE FROM responses WHERE step = 0")
    assert set(ts.read_log(folder / "runs.sqlite", run=1, tutor="asking").student) == {*range(12)}


def test_another_version_resumes_only_a_run_that_it_would_simulate_alike(folder):
    change(db := folder / "interrupted.sqlite", "UPDATE outcomes SET attempts = attempts + 1")
    with pytest.raises(ts.InputError, match=r"needs tutor-sim 0\.1\.0 to resume"):
        ts.run(db.with_suffix(".toml"), db, resume=True)


def test_windows_paths_become_uris_that_sqlite_takes():
    share, drive = PureWindowsPath(r"\\server\a b\runs.sqlite"), PureWindowsPath(r"C:\x?.sqlite")
    assert sqlite_uri(drive, "mode=ro") == "file:///C:/x%3F.sqlite?mode=ro"
    assert sqlite_uri(share, "mode=ro") == "file:////server/a%20b/runs.sqlite?mode=ro"
    with pytest.raises(
        sqlite3.OperationalError, match="unable to open"
    ):  # Not "invalid authority".
        sqlite3.connect(sqlite_uri(share, "mode=ro"), uri=True)


def test_commits_reach_the_disk_on_macos_too(tmp_path):
    with database.writing(Path(tmp_path, "live.sqlite"), durable=True) as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        connection.rollback()
