"""Hand-worked days at school. Every answer takes exactly a minute."""

import json

import numpy as np
import polars as pl
import pytest

DAY = 86_400
CLOCKWORK = {"kind": "bkt", "seconds": 60, "seconds_spread": 0}
HOPELESS = CLOCKWORK | {"prior": 0, "learn": 0, "guess": 0}
ENDLESS = {"mastery": {"kind": "fixed", "attempts": 50}}


def test_sessions_end_on_time_and_finish_the_item_in_hand(play):
    schedule = {"sessions": 2, "minutes": 2.5, "every_days": 3, "start_day": 1}
    chunk = play(CLOCKWORK, ENDLESS, schedule=schedule)
    starts = [day * DAY + minute * 60 for day in (1, 4) for minute in range(3)]
    assert chunk.events["responses"]["time"].to_list() == starts
    assert chunk.events["sessions"]["time", "seconds"].rows() == [(DAY, 180), (4 * DAY, 180)]
    assert chunk.outcomes["minutes", "unfinished"].row(0) == (6, 1)


def test_finishing_on_the_last_answer_counts_as_finishing(play):
    tutor = {"mastery": {"kind": "fixed", "attempts": 3}}
    chunk = play(CLOCKWORK, tutor, schedule={"sessions": 1, "minutes": 3})
    assert chunk.outcomes["attempts", "unfinished"].row(0) == (3, 0)


def test_classes_take_the_timetables_in_turn(play):
    timetables = [{"sessions": 1, "minutes": 1, "start_day": day} for day in (0, 7)]
    chunk = play(CLOCKWORK, ENDLESS, students=6, classes={"size": 2, "timetables": timetables})
    assert (chunk.events["responses"]["time"] / DAY).to_list() == [0, 0, 7, 7, 0, 0]


def test_attendance_is_enrolment_times_presence(play):
    schedule = {"sessions": 6, "minutes": 1, "enrolment_days": 4}
    chunk = play(CLOCKWORK | {"absence": 0.2}, ENDLESS, students=10_000, schedule=schedule)
    present = np.bincount(chunk.events["sessions"]["session"]) / 10_000
    assert present == pytest.approx(0.8 * np.array([0, 0.25, 0.5, 0.75, 1, 1]), abs=0.015)


def test_dropping_out_after_failure_is_geometric(play):
    outcomes = play(HOPELESS | {"dropout": 0.25}, ENDLESS, students=10_000).outcomes
    assert outcomes["attempts"].min() == 3
    assert outcomes["attempts"].mean() == pytest.approx(2 + 1 / 0.25, abs=0.1)
    assert outcomes["dropped_out"].mean() == outcomes["unfinished"].mean() == 1


@pytest.mark.parametrize(("teachers", "waits"), [(1, [0, 120, 240]), (2, [0, 0, 120])])
def test_students_queue_in_seat_order_for_their_own_teachers(play, teachers, waits):
    tutor = {"mastery": "fixed", "sequencer": ["ask-teacher", "blocked"], "teachers": teachers}
    chunk = play(HOPELESS, tutor, students=6, classes={"size": 3, "help_spread": 0})
    first = chunk.events["visits"].filter(pl.col("number") == 0)
    assert first["time"].unique().to_list() == [240]
    assert first["waited"].to_list() == pytest.approx(waits * 2, abs=0.001)
    assert chunk.outcomes["classroom"].to_list() == [0, 0, 0, 1, 1, 1]


def test_help_teaches_and_those_still_queuing_go_home(play):
    students = HOPELESS | {"learn": 1e-9, "help_worth": 1e9}
    tutor = ENDLESS | {"sequencer": ["ask-teacher", "blocked"]}
    world = {"classes": {"help_spread": 0}, "schedule": {"sessions": 1, "minutes": 7}}
    outcomes = play(students, tutor, students=3, **world).outcomes
    assert outcomes["known"].to_list() == [1, 1, 0]
    assert outcomes["waiting"].to_list() == pytest.approx([0, 2, 3], abs=0.001)
    assert outcomes["minutes"].to_list() == pytest.approx([7, 8, 7], abs=0.001)


def test_tests_measure_the_moment_and_teach_nothing(play):
    students = CLOCKWORK | {"prior": 0, "learn": 1, "half_life_days": 10, "spacing": 0}
    world = {"students": 20_000, "schedule": {"sessions": 1, "minutes": 1, "start_day": 1}}
    tests = {"pre": {"day": 1}, "marked": {"day": 11, "items": 4}}
    tested = play(students, ENDLESS, tests=tests, post_test={"days_after": 20}, **world)
    means = tested.outcomes["test:pre", "test:marked", "test_score", "known"].mean().row(0)
    assert means == pytest.approx((0.2, 0.2 + 0.7 / 2, 0.2 + 0.7 / 4, 1), abs=0.008)
    assert set(tested.outcomes["test:marked"]) == {0, 0.25, 0.5, 0.75, 1}
    assert tested.events["responses"].equals(play(students, ENDLESS, **world).events["responses"])


def test_a_refit_uses_only_finished_answers_and_mends_a_bad_guess(play):
    truth = CLOCKWORK | {"prior": 0.1, "learn": 0.3, "guess": 0.3, "slip": 0.05}
    guess = {"kind": "bkt", "prior": 0.5, "learn": 0.05, "guess": 0.1, "slip": 0.2}
    tutor = ENDLESS | {"tracer": guess, "refit": {"every_days": 20.5 / 1440}}
    chunk = play(truth, tutor, students=2000, schedule={"sessions": 1, "minutes": 30})
    (refit,) = chunk.events["refits"].to_dicts()
    assert refit["responses"] == 2000 * 20
    fitted = json.loads(refit["tracer"])["fitted"]["skills"]["skill-1"]
    for name in ("prior", "learn", "guess", "slip"):
        assert fitted[name] == pytest.approx(truth[name], abs=0.05)
