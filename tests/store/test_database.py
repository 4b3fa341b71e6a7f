import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tutor_sim as ts
from tutor_sim.store.database import SCHEMA_VERSION, schema_sql

DB_FOLDER = Path(__file__).parents[2] / "db"
HOSTILE = "x'); DROP TABLE runs; --"


@pytest.fixture
def db(tmp_path):
    changes = {"students": 40, "pilot.students": 30, "tests.pre": {"day": 0}}
    changes |= {"curriculum.skills": [HOSTILE, *"bcdefgh"]}
    result = ts.run(ts.load_scenario("quickstart", changes), tmp_path / "a b?#%.sqlite", record=30)
    assert ts.load_run(tmp_path / "a b?#%.sqlite").to_dict() == result.to_dict()
    return tmp_path / "a b?#%.sqlite"


def change(db, statement, *parameters):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(statement, parameters)


def test_the_schema_file_is_current():
    assert (DB_FOLDER / "schema.sql").read_text() == schema_sql()


def test_the_version_is_the_latest_migration(db, query):
    assert query(db, "SELECT version_num FROM alembic_version") == [(SCHEMA_VERSION,)]


def test_the_example_queries_agree_with_the_outcomes(db, query):
    def example(name):
        return query(db, (DB_FOLDER / "queries" / f"{name}.sql").read_text())

    assert len(list((DB_FOLDER / "queries").iterdir())) == 3
    outcomes = ts.load_run(db).by_arm["irt", "ten-each"]
    arm = ("irt", "ten-each")
    (summary,) = (row[2:] for row in example("arms") if row[:2] == arm)
    assert summary == pytest.approx(
        (40, 80, outcomes["minutes"].mean(), outcomes["test_score"].mean())
    )
    curve = [row[2:4] for row in example("learning_curves") if row[:2] == arm]
    assert curve == [(attempt, 30 * 8) for attempt in range(1, 11)]
    by_skill = {row[2]: row[3] * row[4] for row in example("false_mastery") if row[:2] == arm}
    assert HOSTILE in by_skill
    assert sum(by_skill.values()) == pytest.approx(outcomes["falsely_declared"][:30].sum())


def test_a_new_run_leaves_the_old_one_as_it_was(db):
    before = ts.load_run(db).to_dict()
    assert ts.run("thresholds", db, students=3, record="none").run == 2
    assert ts.load_run(db, 1).to_dict() == before
    with pytest.raises(ts.InputError, match="holds no responses"):
        ts.read_log(db)
    assert [path.name for path in db.parent.iterdir()] == [db.name]


@pytest.mark.parametrize("damage", ["text", "foreign", "newer", "cut short"])
def test_another_file_is_refused_and_left_untouched(db, damage):
    if damage == "text":
        db.write_text("student,correct\n")
    elif damage == "cut short":
        db.write_bytes(db.read_bytes()[:10_000])
    elif damage == "foreign":
        change(db, "PRAGMA application_id = 0")
    else:
        change(db, "UPDATE alembic_version SET version_num = '9999'")
    before = db.read_bytes()
    for use in (ts.runs, ts.load_run, lambda path: ts.run("thresholds", path, students=2)):
        with pytest.raises(ts.InputError, match=r"not a tutor-sim|newer|malformed"):
            use(db)
    assert db.read_bytes() == before


def test_opening_a_database_never_imports_code(db, query, monkeypatch):
    (db.parent / "planted.py").write_text("class Tracer: ...")
    monkeypatch.chdir(db.parent)
    monkeypatch.syspath_prepend(db.parent)
    scenario = json.loads(query(db, "SELECT scenario FROM runs")[0][0])
    scenario["tutors"]["bkt-95"]["tracer"] = {"kind": "planted:Tracer"}
    change(db, "UPDATE runs SET scenario = ?", json.dumps(scenario))
    change(db, "UPDATE arms SET settings = ?", json.dumps(scenario["tutors"]["bkt-95"]))
    for use in (ts.load_scenario, ts.evaluate):
        with pytest.raises(ts.InputError, match="never imports code"):
            use(db)
    assert "planted" not in sys.modules
