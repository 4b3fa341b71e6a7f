import sqlite3
from contextlib import closing

import pytest

import tutor_sim as ts
from tutor_sim.experiments import capacity

PART = r"only the first \d+ of each arm's 120 students"
REFITTING = {"tutors.bkt-95.refit": {"every_days": 1, "cohort": 16}}
DAYS = {"schedule": {"sessions": 3, "minutes": 10}}


@pytest.fixture
def partial(monkeypatch, tmp_path):
    monkeypatch.setattr(capacity, "_RESPONSES_KEPT", 20_000)
    return ts.run("quickstart", tmp_path / "part.sqlite", students=120)


def stored_responses(db):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute("SELECT count(*) FROM responses").fetchone()[0]


def test_a_large_run_keeps_its_budget_of_events_and_every_outcome(partial, tmp_path):
    whole = ts.run("quickstart", tmp_path / "all.sqlite", students=120, record="all")
    assert stored_responses(whole.db) == whole.responses > 50_000
    assert stored_responses(partial.db) == pytest.approx(20_000, rel=0.15)
    assert ts.load_run(partial.db).to_dict() == whole.to_dict()


@pytest.mark.filterwarnings("error")
def test_a_small_run_keeps_everything_and_is_read_quietly(tmp_path):
    result = ts.run("quickstart", tmp_path / "runs.sqlite", students=120)
    assert len(ts.read_log(result.db)) == result.responses


def test_all_is_everyone_when_a_sweep_adds_students(tmp_path):
    swept = ts.load_scenario("quickstart", {"students": 5, "sweep": {"students": [5, 9]}})
    result = ts.run(swept, tmp_path / "runs.sqlite", record="all")
    assert stored_responses(result.db) == result.responses


def test_whatever_reads_a_part_of_the_events_says_so(partial, tmp_path):
    with pytest.warns(ts.InputWarning, match=PART):
        assert "only the first" in ts.read_log(partial.db).notes[0]
    with pytest.warns(ts.InputWarning, match=PART):
        assert "only the first" in ts.evaluate(partial.db).method
    with pytest.warns(ts.InputWarning, match=PART):
        ts.export(partial.db, tmp_path / "decisions.csv", "decisions")
    assert ts.export(partial.db, tmp_path / "outcomes.csv", "outcomes") == 6 * 120


@pytest.mark.parametrize(
    ("name", "changes"),
    [("quickstart", {}), ("teachers", {}), ("asking-why", {}), ("quickstart", REFITTING | DAYS)],
)
def test_a_student_who_is_simulated_again_has_the_story_that_was_not_kept(name, changes, tmp_path):
    scenario = ts.load_scenario(name, changes | {"students": 40})
    whole, none = (ts.run(scenario, tmp_path / kept, record=kept).db for kept in ("all", "none"))
    for kept, again in zip(ts.replay(whole, 37), ts.replay(none, 37), strict=True):
        assert len(kept.responses)
        assert again.to_dict() == kept.to_dict()
        assert again.responses.schema == kept.responses.schema


def test_a_story_that_would_differ_from_the_stored_outcomes_is_refused(partial):
    with closing(sqlite3.connect(partial.db)) as connection, connection:
        connection.execute("UPDATE outcomes SET attempts = attempts + 1 WHERE student = 100")
    with pytest.raises(ts.InputError, match=r"no events of student 100.*other outcomes"):
        ts.replay(partial.db, 100)
    with pytest.raises(ts.InputError, match=r"no student 120\. Its students are 0 to 119"):
        ts.replay(partial.db, 120)
