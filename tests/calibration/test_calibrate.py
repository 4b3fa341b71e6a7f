import tomllib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.calibration import course, timing
from tutor_sim.calibration.check import try_out
from tutor_sim.calibration.rivals import student_models
from tutor_sim.engine.simulation import simulate
from tutor_sim.scenario.refits import resampled_world

pytestmark = pytest.mark.filterwarnings("ignore:.*pool is too small")
NAMES = ['say "x"', "b\\\n[tutors.y]", "c"]
TRUTH = {
    "students": 400,
    "curriculum": {"skills": NAMES, "items_per_skill": 8},
    "schedule": {"sessions": 3, "minutes": 2, "every_days": 2},
    "populations": {
        "truth": {
            "kind": "ability-bkt",
            "prior": 0.1,
            "learn": 0.4,
            "half_life_days": 3,
            "seconds": 15,
            "pace": {"lognormal": [1, 0.3]},
            "groups": {
                "behind": {"share": 0.5, "ability": {"normal": [-0.7, 0.7]}},
                "ahead": {"share": 0.5, "ability": {"normal": [0.7, 0.7]}},
            },
        }
    },
    "tutors": {
        "all": {"mastery": {"kind": "fixed", "attempts": 99}, "sequencer": {"kind": "interleaved"}}
    },
}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    ts.run(TRUTH, db := tmp_path_factory.mktemp("log") / "runs.sqlite")
    return ts.read_log(db)


@pytest.fixture(scope="module")
def calibration(log):
    return ts.calibrate(log, resamples=10)


@pytest.fixture(scope="module")
def scenario(calibration, tmp_path_factory):
    whole = ts.load_scenario(calibration.save(tmp_path_factory.mktemp("study")), {"students": 200})
    populations = {"ability-bkt": whole.populations["ability-bkt"]}
    tutors = {name: whole.tutors[name] for name in ("bkt-95", "three-in-a-row")}
    return whole.changed({"populations": populations, "tutors": tutors})


def test_the_truth_is_recovered_and_a_wrong_family_is_called_out(calibration):
    fitted = calibration.populations["ability-bkt"]
    assert fitted["half_life_days"] == pytest.approx(3, rel=0.35)
    assert fitted["seconds"] == pytest.approx([15] * 3, rel=0.1)
    assert fitted["pace"]["lognormal"][1] == pytest.approx(0.3, abs=0.05)
    behind, ahead = (fitted["groups"][name]["ability"]["choice"] for name in ("behind", "ahead"))
    assert np.mean(ahead) - np.mean(behind) == pytest.approx(1.4, abs=0.3)
    assert calibration.schedule == {"sessions": 3, "minutes": 3, "every_days": 2}
    assert "unlike" not in calibration.fidelity.filter(population="ability-bkt")["status"]
    assert "irt does not resemble the log" in calibration.findings[-1]
    assert not calibration.minutes_assumed


def test_real_figures_are_the_logs(log, calibration):
    answers = log.to_frame()
    sequences = answers.group_by("student", "skill").agg(
        first=pl.first("correct"),
        three=(pl.col("correct").rolling_sum(3) == 3).any(),
        attempts=pl.len(),
    )
    real = dict(calibration.fidelity["measure", "real"].rows())
    assert real["accuracy"] == pytest.approx(answers["correct"].mean())
    assert real["three in a row"] == pytest.approx(sequences["three"].mean())
    assert real["attempts per skill"] == pytest.approx(sequences["attempts"].mean())
    spread = sequences.group_by("student").agg(pl.mean("first"))["first"].std(ddof=0)
    assert real["student spread"] == pytest.approx(spread)


def test_simulated_students_owe_nothing_to_held_out_answers(log):
    few = course.course_log(log.select(np.arange(400) < 40), NAMES)
    held_out = np.arange(40) < 10
    flipped = replace(few, correct=few.correct ^ held_out[few.student], time=None)
    (real, one, _), (_, other, _) = (
        try_out(student_models(()), each.select(~held_out), each.select(held_out), 0)
        for each in (replace(few, time=None), flipped)
    )
    assert len(real.skill) == 30
    assert all(np.array_equal(one[kind].correct, other[kind].correct) for kind in one)


def test_the_fits_error_stays_however_many_students_are_simulated(scenario):
    def width(result):
        low, high = result.comparisons.filter(metric="minutes")["low", "high"].row(0)
        return high - low

    result = ts.run(scenario, students=20_000)
    refits = [
        each.group_by("resample").agg(pl.mean("minutes")).sort("resample")
        for each in result.resampled.values()
    ]
    spread = (refits[1]["minutes"] - refits[0]["minutes"]).std()
    assert (
        width(result)
        > 2 * 1.96 * spread
        > 2 * width(replace(result, every_arm=[*result.arms.values()]))
    )


def test_refits_in_shared_waves_are_the_refits_one_by_one(scenario):
    world = scenario.world(scenario.populations["ability-bkt"], scenario.tutors["bkt-95"])
    refits = scenario.refits("ability-bkt").of(world.population, "")
    together, block = resampled_world(world, refits)
    stacked = simulate(together, range(block + 7, 3 * block)).outcomes.tail(block).drop("student")
    # Stacked refits share one spread of answer times.
    same_clock = refits[2].model_copy(update={"seconds_spread": refits[0].seconds_spread})
    alone = simulate(replace(world, population=same_clock), range(block)).outcomes.drop("student")
    assert stacked.equals(alone)


def test_a_setting_that_the_user_changes_is_not_refitted(scenario):
    changed = scenario.changed({"populations.ability-bkt.learn": 0.5})
    refits = changed.refits("ability-bkt").of(changed.populations["ability-bkt"], "")
    assert {each.learn for each in refits} == {0.5}
    assert len({tuple(each.slip) for each in refits}) == 10


def test_a_stored_run_gives_the_same_verdict_and_can_be_repeated(scenario, tmp_path):
    result = ts.run(scenario, db := tmp_path / "runs.sqlite", record=3)
    assert ts.load_run(db).to_dict() == result.to_dict()
    assert ts.run(db).verdicts.equals(result.verdicts)
    assert {"behind", "ahead"} < set(result.harm["group"])
    assert len(ts.evaluate(db).scores) == 1


def test_names_stay_text_and_an_edited_scenario_is_never_replaced(calibration, tmp_path):
    path = calibration.save(tmp_path)
    assert "y" not in tomllib.loads(path.read_text())["tutors"]
    assert set(ts.load_scenario(calibration.save(tmp_path)).curriculum.skills) == set(NAMES)
    path.write_text(edited := path.read_text().replace("seed = 1", "seed = 2"))
    with pytest.raises(ts.InputError, match="would replace your"):
        calibration.save(tmp_path)
    assert path.read_text() == edited


def test_the_course_is_the_commonest_skills_in_the_order_met():
    rows = [(1, "late~~rare"), (2, "early"), (2, "late"), (3, "early~~late")]
    log = ts.read_log(
        pl.DataFrame(rows, ["student", "skill"], orient="row").with_columns(correct=1)
    )
    assert course.choose_skills(log, 2) == ["early", "late"]
    cut = course.course_log(log, ["early", "late"]).to_frame()
    assert cut["skill"].to_list() == ["late", "early", "late", "early", "late"]


def test_answers_are_timed_by_the_next_one_unless_there_are_only_dates(log):
    timed = timing.with_seconds(replace(log, seconds=None))
    known = ~np.isnan(timed.seconds)
    assert known.mean() > 0.8
    assert timed.seconds[known] == pytest.approx(log.seconds[known])
    dated = replace(log, seconds=None, time=log.time // 86_400 * 86_400)
    assert timing.with_seconds(dated).seconds is None


def test_the_command_marks_what_it_assumed_and_refuses_too_little(cli, log):
    answers = log.to_frame().select("student", "skill", "correct")
    answers.head(300).write_csv("few.csv")
    printed = cli("calibrate", "few.csv", "-o", "study", "--skills", 2, "--resamples", 10).out
    assert "the 2 of 3 skills with the most students" in printed
    assert "minutes is assumed" in printed
    answers.head(30).write_csv("fewer.csv")
    for arguments, message in {
        ("fewer.csv",): "needs 5 students",
        ("few.csv", "--skills", "see"): "unknown skill 'see'",
        ("few.csv", "--skills", "0"): "from 1 to 500",
    }.items():
        refused = cli("calibrate", *arguments, "-o", "other")
        assert (refused.code, message in refused.err) == (2, True)


def test_a_few_students_are_enough_to_learn_a_tutors_stopping_rule(tmp_path):
    streaks = {"students": 30, "curriculum": {"skills": 5}, "tutors": {"t": {"mastery": "streak"}}}
    ts.run(streaks | {"populations": {"p": "ability-bkt"}}, tmp_path / "runs.sqlite")
    log = ts.read_log(tmp_path / "runs.sqlite").to_frame()["student", "skill", "correct"]
    fidelity = ts.calibrate(log, resamples=10).fidelity
    row = fidelity.filter(population="ability-bkt", measure="three in a row")
    assert row["real", "status"].row(0) == (1, "close")
