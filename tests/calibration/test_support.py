"""A calibrated scenario is the user's own course, and its verdict stays within the log."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.calibration import timing
from tutor_sim.calibration.check import Check, try_out
from tutor_sim.calibration.current import infer_rule
from tutor_sim.calibration.rivals import rejected, student_models
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY
from tutor_sim.models.estimates import Estimates

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
CANNOT_SAY = "the log cannot say"
ASSIGNED = [1, 0.5, 0.2]
TRUTH = {
    "students": 300,
    "curriculum": {"skills": 3, "items_per_skill": 60},
    "assigned": ASSIGNED,
    "populations": {"p": {"kind": "ability-bkt", "learn": 0.25}},
}
AMOUNTS = {str(count): {"mastery": {"kind": "fixed", "attempts": count}} for count in (2, 8)}


def log_under(tutor, folder, **changes):
    ts.run(TRUTH | {"tutors": {"t": tutor}} | changes, db := folder / "log.sqlite")
    return ts.read_log(db)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return log_under({"mastery": {"kind": "streak", "length": 4}}, tmp_path_factory.mktemp("log"))


@pytest.fixture(scope="module")
def study(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    ts.calibrate(log, folder, models=["ability-bkt", "growth"], resamples=10)
    return folder / "scenario.toml"


def test_students_are_set_some_skills_and_tested_on_those_alone():
    knowing_first = {"kind": "bkt", "prior": [1, 0, 0], "learn": 0, "guess": 0, "slip": 0}
    scenario = TRUTH | {"populations": {"p": knowing_first}, "tutors": {"t": AMOUNTS["2"]}}
    for post_test in ({}, {"items": 6}):
        outcomes = ts.run(scenario | {"post_test": post_test}, students=2000).outcomes
        assert outcomes["attempts"].mean() == pytest.approx(2 * sum(ASSIGNED), rel=0.03)
        assert outcomes["test_score"].to_numpy() == pytest.approx(
            2 / outcomes["attempts"].to_numpy()
        )
        assert outcomes["known"].to_numpy() == pytest.approx(outcomes["test_score"].to_numpy())


def test_the_course_limit_and_baseline_are_the_logs(log, study):
    scenario, lengths = ts.load_scenario(study), Sequences.of(log).lengths
    assert set(scenario.curriculum.items) == set(log.to_frame()["item"])
    assert scenario.assigned == pytest.approx(ASSIGNED, abs=0.06)
    assert list(scenario.tutors) == ["current", "bkt-95", "three-in-a-row", "ability-95", "planner"]
    assert scenario.tutors["current"].mastery.length == 4
    (limit,) = {tutor.max_attempts for tutor in scenario.tutors.values()}
    assert np.mean(lengths > limit) <= 0.025 < np.mean(lengths >= limit)


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ({"kind": "fixed", "attempts": 7}, "fixed attempts=7"),
        ({"kind": "streak", "length": 2}, "length=2"),
    ],
)
def test_todays_rule_is_found_from_where_practice_stops(rule, found, tmp_path):
    log = log_under({"mastery": rule}, tmp_path)
    assert found in infer_rule(Sequences.of(log), ts.Bkt().fit(log), 30)[1]


def test_the_finding_comes_first_on_one_screen_and_a_stress_test_decides_nothing(cli, study):
    arguments = "run", study, "--students", 200, "--record", "none", "--baseline", "bkt-95"
    lines = cli(*arguments).out.splitlines()
    result = ts.load_run("runs.sqlite")
    assert lines[0] == result.headline
    assert "bkt-95" in lines[0]
    assert len(lines) <= 40
    rows = result.to_dict()["verdict"]["by_population"]
    assert {row["population"]: row["decides"] for row in rows} == {
        "ability-bkt": True,
        "growth": False,
    }
    assert result.conclusions["verdict"].equals(result.verdicts.filter("decides")["verdict"])


def test_a_test_long_after_a_log_of_one_sitting_cannot_be_judged(study):
    scenario = ts.load_scenario(study, {"students": 200}).changed({"tutors": AMOUNTS})
    assert ts.run(scenario).conclusions["verdict"].item() == "trade-off"
    later = ts.run(scenario.changed({"post_test.days_after": 7}))
    assert later.conclusions["verdict"].item() == CANNOT_SAY
    assert "Test 200 students 7 days after" in later.conclusions["sentence"].item()
    assert (later.verdicts["outcome_high"] - later.verdicts["outcome_low"]).min() > 0.05


def test_a_gain_that_comes_only_after_the_logs_attempts_cannot_be_judged(study):
    changes = {"students": 200, "calibration.attempts": 2}
    result = ts.run(ts.load_scenario(study, changes).changed({"tutors": AMOUNTS}))
    assert "hinges on attempts past 2" in result.conclusions["sentence"].item()


def test_a_verdict_that_reverses_with_the_limit_cannot_be_given():
    """Students who never learn grind on under a streak, for as long as the limit lets them."""
    stuck = {"kind": "bkt", "prior": 0.7, "learn": 0, "guess": 0, "slip": 0}
    tutors = {"eight": AMOUNTS["8"], "streak": {"mastery": "streak", "max_attempts": 14}}
    scenario = TRUTH | {"populations": {"p": stuck}, "tutors": tutors, "students": 2000}
    assert ts.run(scenario).conclusions["verdict"].item() == "better"
    checked = ts.run(scenario | {"calibration": {"attempts": 14}})
    assert checked.conclusions["verdict"].item() == CANNOT_SAY


@pytest.mark.parametrize(("attempts", "learn"), [(1, 0.25), (8, 0)], ids=["one answer", "flat"])
def test_a_log_that_shows_no_learning_supports_no_verdict(attempts, learn, tmp_path):
    students = {"populations": {"p": {"kind": "ability-bkt", "learn": learn}}}
    log = log_under({"mastery": {"kind": "fixed", "attempts": attempts}}, tmp_path, **students)
    ts.calibrate(log, tmp_path / "study", models="ability-bkt", resamples=10)
    result = ts.run(
        ts.load_scenario(tmp_path / "study/scenario.toml").changed({"tutors": AMOUNTS}), students=50
    )
    assert result.conclusions["verdict"].item() == CANNOT_SAY
    assert "no learning" in result.conclusions["sentence"].item()


def test_a_value_is_at_its_bound_only_when_it_has_gone_nearly_all_the_way():
    prior = ts.Prior(0.1, low=0, high=0.5)
    assert [prior.is_at_bound(each) for each in (1e-5, 0.01, 0.49, 0.4999)] == [
        True,
        False,
        False,
        True,
    ]


def test_rivals_that_predict_alike_are_hardly_ever_rejected():
    random = np.random.default_rng(0)

    def is_rejected(gap):
        losses = {"a": random.normal(25, 1, 100), "b": random.normal(25 + gap, 1, 100)}
        return bool(rejected(losses, answers=5000))

    assert np.mean([is_rejected(0) for _ in range(400)]) < 0.015
    assert all(is_rejected(1) for _ in range(20))


def test_a_handful_who_came_back_do_not_set_the_calendar(tabled):
    course, time = ts.Curriculum.uniform(["a"], 2), np.tile(np.arange(10) * 30.0, (100, 1))
    for returning, sessions in ((6, None), (60, 2)):
        later = time + 15 * DAY * np.outer(np.arange(100) < returning, np.arange(10) >= 5)
        found = timing.schedule(tabled(course, 0, np.ones((100, 10)), later), skills=1)
        assert (found and found["sessions"]) == sessions


def test_the_check_sees_a_spacing_effect_that_a_population_misses(tabled):
    """Half of the students answer every 30 seconds, and half every 20 minutes."""
    course, who = ts.Curriculum.uniform(["a"], 4), np.arange(600)
    pooled = {name: prior.usual for name, prior in ts.Multiscale.priors.items()}
    pooled |= {"base": -2.5, "prior": 0.05, "learn": 0.02, "for_5_minutes": 2.0}
    truth = ts.MultiscaleStudents(fitted=Estimates.of([], {}, pooled, {}))
    students, time = (
        truth.start(course, ts.Roster.numbered(range(600))),
        np.outer(np.where(who % 2, 30, 1200), np.arange(8)),
    )
    correct = np.array([students.respond(who, step % 4, time[:, step])[0] for step in range(8)]).T
    log, models = (
        tabled(course, np.arange(8) % 4, correct, time),
        student_models(["multiscale", "growth leave_out=['forgetting']"]),
    )
    halves = log.select(who < 300), log.select(who >= 300)
    check = Check.of([try_out(models, *halves, 0), try_out(models, *halves[::-1], 1)])
    by_gap = check.fidelity.filter(pl.col("measure").str.ends_with(" later"))
    assert by_gap["status"].to_list() == ["close", "close", "unlike", "unlike"]
