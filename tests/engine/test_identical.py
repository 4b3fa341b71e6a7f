"""Nothing about how the work is batched may change what happens to a student."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tests.engine.plain_model import PlainSchool
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import fitted_worlds

BKT = {"kind": "bkt", "prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
SESSIONS = {"sessions": 5, "minutes": 9}
SCHOOL = {
    "students": 26,
    "curriculum": {"skills": 4, "prerequisites": {"skill-1": ["skill-3"], "skill-4": ["skill-1"]}},
    "classes": {
        "size": 6,
        "help_minutes": 1.5,
        "timetables": [SESSIONS, SESSIONS | {"start_day": 0.503, "enrolment_days": 1.5}],
    },
    "populations": {
        "p": BKT
        | {"half_life_days": 2, "absence": 0.2, "dropout": 0.01, "learn": {"beta": [2, 12]}}
    },
    "tutors": {
        "t": {
            "tracer": BKT,
            "sequencer": [{"kind": "ask-teacher", "after": 2}, "leitner", "prerequisites"],
            # Some of these refits fall in the middle of a session.
            "refit": {"every_days": 1.002, "tracer": "bkt"},
        }
    },
}


def world_of(settings, changes=None):
    world, *_ = fitted_worlds(ts.load_scenario(settings, changes)).values()
    return world


def assert_same(one, other):
    assert one.events.keys() == other.events.keys()
    for table, events in one.events.items():
        assert events.equals(other.events[table]), table
    assert one.outcomes.equals(other.outcomes)


@pytest.mark.parametrize("width", [1, 7])
def test_wave_width_changes_nothing_in_the_quickstart(width):
    scenario = ts.load_scenario("quickstart", {"pilot.students": 30, "curriculum": {"skills": 8}})
    for world in fitted_worlds(scenario).values():
        wide = simulate(world, range(9), record=9, wave_width=4096)
        assert_same(wide, simulate(world, range(9), record=9, wave_width=width))


@pytest.mark.parametrize("width", [1, 7])
def test_wave_width_changes_nothing_with_teachers_and_refits(width):
    world = world_of(SCHOOL, {"tests.middle": {"day": 1.003, "items": 6}})
    wide = simulate(world, range(26), record=26, wave_width=4096)
    assert len(wide.events["refits"]) == 4
    assert_same(wide, simulate(world, range(26), record=26, wave_width=width))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tutors.t.teachers": 2, "seed": 5},
        {"populations.p.seconds_spread": 0, "classes.help_spread": 0},
    ],
    ids=["one teacher", "two teachers", "tied arrivals"],
)
def test_waves_agree_with_one_process_per_student(changes):
    world = world_of(SCHOOL, changes)
    events, plain = simulate(world, range(26), record=26).events, PlainSchool(world, 26)
    responses = events["responses"]["student", "time", "item", "correct", "seconds", "p_correct"]
    assert responses.rows() == sorted(plain.responses)
    visits = events["visits"]["student", "time", "waited", "seconds"]
    assert visits.rows() == sorted(plain.visits)
    assert (visits["waited"] > 60).any()
    assert (visits["seconds"] == 0).any()


def test_other_classes_change_nothing():
    world = world_of(SCHOOL, {"tutors.t.refit": None})
    whole, part = (simulate(world, students, record=26) for students in (range(26), range(6, 12)))
    for table, events in part.events.items():
        assert events.equals(whole.events[table].filter(pl.col("student").is_between(6, 11)))


def test_another_student_or_tutor_changes_nobody_else(tmp_path):
    db, small = tmp_path / "runs.sqlite", {"students": 8, "pilot.students": 30}
    ts.run(ts.load_scenario("quickstart", small), db)
    larger = ts.load_scenario("quickstart", small | {"students": 9})
    ts.run(larger.changed({"tutors": {"new": {"mastery": "fixed"}} | larger.tutors}), db)
    for student in (0, 7):
        before = ts.replay(db, student, run=1)
        after = [story for story in ts.replay(db, student, run=2) if story.tutor != "new"]
        assert [story.to_dict() for story in before] == [story.to_dict() for story in after]


@pytest.mark.parametrize("settings", ["quickstart", SCHOOL], ids=["quickstart", "refits"])
def test_replay_gives_back_the_live_predictions(settings, tmp_path, query):
    db = tmp_path / "runs.sqlite"
    changes = {"students": 26, "pilot.students": 30}
    ts.run(
        ts.load_scenario(
            settings, changes | ({"tutors.t.refit.cohort": 12} if settings is SCHOOL else {})
        ),
        db,
    )
    logged = query(db, "SELECT p_correct FROM responses ORDER BY arm, student, step")
    assert np.array_equal(ts.evaluate(db).predictions["p_correct"], np.ravel(logged))
