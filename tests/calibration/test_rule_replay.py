import polars as pl
import pytest

import tutor_sim as ts


def log_of(**answers):
    rows = [(name, "a", int(each)) for name, own in answers.items() for each in own]
    return pl.DataFrame(rows, ["student", "skill", "correct"], orient="row")


def test_a_streak_by_hand():
    log = log_of(early="11101", exact="0111", nearly="011", far="110")
    replayed = ts.replay_rule(log, "streak length=3")
    columns = "student", "answered", "attempts_low", "attempts_high", "next_correct"
    assert replayed.sequences.select(columns).sort("student").rows() == [
        ("early", True, 3, 3, 0),
        ("exact", True, 4, 4, None),
        ("far", False, 6, 200, None),
        ("nearly", False, 4, 200, None),
    ]
    assert (replayed.summary["answered"], replayed.summary["attempts_saved"]) == (0.5, 2)
    assert replayed.stopped_within.filter(attempts=5).row(0) == (5, 0.5, 0.75)


def test_a_rule_that_gives_up_is_bounded_by_wrong_answers_and_one_that_skips_needs_none():
    giving_up = ts.replay_rule(log_of(only="00"), "wheel-spinning after=5")
    assert giving_up.sequences["attempts_low"].to_list() == [5]
    sure = {"kind": "bkt", "prior": 0.99, "learn": 0.1, "guess": 0.2, "slip": 0.1}
    skipping = ts.replay_rule(log_of(only="00"), "threshold", sure)
    assert skipping.sequences.select("answered", "attempts_high").rows() == [(True, 0)]


def test_the_bounds_hold_what_a_stricter_rule_really_does(cli):
    scenario = {
        "students": 300,
        "curriculum": {"skills": 2},
        "populations": {"plain": {"kind": "bkt"}},
        "tutors": {
            str(length): {"mastery": {"kind": "streak", "length": length}} for length in (2, 4)
        },
    }
    ts.run(scenario, "runs.sqlite")
    lenient, strict = (ts.read_log("runs.sqlite", tutor=name) for name in ("2", "4"))
    truth = ts.replay_rule(strict, "streak length=4").sequences
    bounded = ts.replay_rule(lenient, "streak length=4").sequences
    assert truth["answered"].all()
    assert (truth["attempts_low"] == truth["logged"]).all()
    assert (bounded["attempts_low"] == bounded["logged"] + 2).all()
    assert (bounded["attempts_low"] <= truth["logged"]).all()
    printed = cli("replay-rule", "runs.sqlite", "--tutor", 2, "--rule", "streak length=4")
    assert "can answer for 0.0% of its 600 sequences" in printed.out


def test_an_unknown_rule_is_refused():
    with pytest.raises(ts.InputError, match="Did you mean 'streak'"):
        ts.replay_rule(log_of(only="1"), "streek")
