import re

import pytest

import tutor_sim as ts

BKT = {"kind": "bkt", "prior": [0.2, 0.99], "learn": 0.15, "guess": 0.2, "slip": 0.1}
SCENARIO = {
    "students": 2,
    "curriculum": {"skills": ["[bold]add", "count"]},
    "populations": {"lucky": BKT | {"prior": 0, "learn": 0, "guess": 1}},
    "tutors": {"bkt": {"tracer": BKT}, "streak": {"mastery": {"kind": "streak", "length": 4}}},
}


@pytest.fixture
def db(tmp_path):
    ts.run(SCENARIO, tmp_path / "runs.sqlite")
    return tmp_path / "runs.sqlite"


def words(printed):
    return [re.sub(r"\s+", " ", line).strip() for line in printed.out.splitlines()]


def test_a_story_gives_beliefs_truth_and_reasons(cli, db):
    text = "\n".join(words(cli("replay", db, "--student", 1, "--tutor", "bkt")))
    assert re.search(r"1 0:00 \[bold\]add\.\d+ right 0.340 0.200 unknown first open skill", text)
    assert "add mastered 0.977 unknown rule threshold met after 3 attempts" in text
    assert "count skipped 0.990 unknown judged known before any practice" in text
    assert text.endswith("declared mastered: 2, falsely: 2")


def test_two_tutors_stand_side_by_side_step_for_step(cli, db):
    lines = words(cli("replay", db, "--tutor", "bkt", "--tutor", "streak"))
    steps = [line.split() for line in lines if re.match(r"\d", line)]
    assert [step[0] for step in steps] == list("12345678")
    assert [len(step) for step in steps] == [9] * 3 + [5] * 5
    assert all(step[1] == step[5] for step in steps[:3])


def test_visits_to_the_teacher_are_in_the_story(cli, tmp_path):
    changes = {
        "populations.lucky.guess": 0,
        "tutors": {"asks": {"tracer": BKT, "sequencer": ["ask-teacher", "blocked"]}},
        "tutors.asks.max_attempts": 5,
    }
    ts.run(ts.load_scenario(SCENARIO, changes), tmp_path / "runs.sqlite")
    text = "\n".join(words(cli("replay")))
    assert re.search(r"\n4 .*\n.*add helped sent to the teacher.*\n5 .*\n.*cap of 5 attempts", text)


def test_a_live_student_is_found_by_id(cli, db):
    with ts.Tutor.from_run(db, "bkt", log="live.sqlite") as tutor:
        tutor.observe("007", "count.1", True, 1_800_000_000)
    assert "1 2027-01-15 08:00 count.1 right 0.893 0.990 – chosen by the app" in words(
        cli("replay", "live.sqlite", "--student", "007")
    )
    assert "has no student '7'" in cli("replay", "live.sqlite", "--student", 7).err
