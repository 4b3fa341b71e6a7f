import sqlite3
from contextlib import closing

import pytest

import tutor_sim as ts

SCENARIO = {
    "students": 200,
    "curriculum": {"skills": 2, "items_per_skill": 20},
    "schedule": {"sessions": 2, "minutes": 5},
    "populations": {"plain": {"kind": "bkt"}},
    "tutors": {"streak": {"mastery": {"kind": "streak", "length": 1}}},
}
LENGTHS = {"sweep": {"tutors.streak.mastery.length": [1, 2, 4]}}


@pytest.mark.parametrize(
    ("key", "value", "arm"),
    [
        ("tutors.streak.mastery.length", 3, ("plain", "streak (length=3)")),
        ("schedule.minutes", 0.5, ("plain", "streak (minutes=0.5)")),
        ("populations.plain.learn", 0.4, ("plain (learn=0.4)", "streak")),
        ("post_test.items", 4, ("plain (items=4)", "streak")),
        ("curriculum.skills", 3, ("plain (skills=3)", "streak")),
        ("students", 50, ("plain (students=50)", "streak")),
    ],
)
def test_a_variant_is_the_scenario_run_with_that_value(key, value, arm, tmp_path):
    swept = ts.run(SCENARIO | {"sweep": {key: [value]}}, tmp_path / "runs.sqlite", record=3)
    (alone,) = ts.run(ts.load_scenario(SCENARIO, {key: value})).by_arm.values()
    assert list(swept.by_arm) == [("plain", "streak"), arm]
    assert swept.by_arm[arm].equals(alone)
    assert ts.run(tmp_path / "runs.sqlite").by_arm[arm].equals(alone)


def test_keys_combine_quoted_or_not_and_the_written_values_are_not_repeated():
    sweep = {"tutors": {"streak": {"mastery": {"length": [1, 2]}}}, "schedule.sessions": [2, 3]}
    assert list(ts.load_scenario(SCENARIO | {"sweep": sweep}).tutors) == [
        "streak",
        "streak (length=1, sessions=3)",
        "streak (length=2, sessions=2)",
        "streak (length=2, sessions=3)",
    ]


def test_the_winner_meets_other_students_and_the_stored_run_agrees(tmp_path):
    result = ts.run(SCENARIO | LENGTHS, tmp_path / "runs.sqlite", record=2)
    arm = "plain", "streak (length=4)"
    assert (result.winner, result.confirmed) == (arm[1], True)
    assert list(result.fresh) == [("plain", "streak"), arm]
    assert not set(result.fresh[arm]["minutes"]) & set(result.by_arm[arm]["minutes"])
    assert ts.load_run(tmp_path / "runs.sqlite").to_dict() == result.to_dict()
    assert len(ts.replay(tmp_path / "runs.sqlite", 0)) == 3
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM named_outcomes").fetchone() == (3 * 200,)


def test_an_interrupted_sweep_resumes_to_the_same_result(tmp_path):
    def interrupt(arm, chunk):
        if arm.tutor.endswith("2)"):
            raise KeyboardInterrupt

    db = tmp_path / "runs.sqlite"
    with pytest.raises(KeyboardInterrupt):
        ts.run(SCENARIO | LENGTHS, db, record=0, watcher=interrupt)
    resumed = ts.run(SCENARIO | LENGTHS, db, resume=True)
    assert resumed.to_dict() == ts.run(SCENARIO | LENGTHS).to_dict() | {"run": 1}


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"students": 5}, "sweep.students: must be a list"),
        ({"tutors.streek.max_attempts": [5]}, "must go on with one of streak"),
        ({"tutors.streak.mastery.lenght": [2]}, "Did you mean 'length'"),
        ({"schedule.sessions": [0]}, r"must be at least 1.*with sessions=0"),
        ({"verdict.outcome_margin": [2]}, "changes nothing that is simulated"),
        ({"seed": list(range(20)), "students": list(range(1, 20))}, "379 variants"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, message):
    with pytest.raises(ts.InputError, match=message):
        ts.load_scenario(SCENARIO | {"sweep": sweep})
