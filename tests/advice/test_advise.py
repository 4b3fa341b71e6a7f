import json

import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.advice.rehearsal import rehearse
from tutor_sim.advice.search import _lower_bound
from tutor_sim.models.gradual import online
from tutor_sim.models.multiscale import look_ahead
from tutor_sim.reports.advice import advice_document
from tutor_sim.tutors.sequencers import gittins

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")

WORLD = {
    "curriculum": {"skills": 3, "items_per_skill": 10},
    "populations": {"p": {"kind": "ability-bkt", "prior": [0.7, 0.5, 0.2], "learn": 0.35}},
    "tutors": {"t": {"mastery": {"kind": "fixed", "attempts": 10}}},
}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    ts.run(WORLD, db := tmp_path_factory.mktemp("log") / "log.sqlite", students=500)
    return ts.read_log(db)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("advice")


@pytest.fixture(scope="module")
def advice(log, folder):
    return ts.advise(log, folder, models="ability-bkt")


def test_the_advised_tutor_saves_what_was_said_on_the_hidden_students(advice):
    assert advice.advice == "switch"
    truth = ts.run(WORLD | {"tutors": advice.scenario.tutors}, students=20_000, seed=9)
    said, real = advice.verdicts("advised").row(0, named=True), truth.verdicts.row(1, named=True)
    assert said["effort_low"] < real["effort"] < said["effort_high"] < -0.25
    assert max(said["outcome_low"], -0.01) < real["outcome"] < said["outcome_high"]
    assert real["effort"] <= truth.verdicts["effort"][0] < -0.2
    assert "tracer" not in advice.tutors["simple"]


def test_its_folder_gives_the_same_figures_and_tutors_that_are_ready_to_serve(advice, folder, log):
    assert ts.run(folder / "scenario.toml").verdicts.equals(advice.result.verdicts)
    for name in ("current", "simple", "advised"):
        tutor = ts.Tutor.load(folder / f"{name}.json")
        assert (tutor.name, set(tutor.curriculum.items)) == (name, set(log.curriculum.items))
        tutor.observe("ada", tutor.next("ada").item, True)
    assert json.loads((folder / "advised.json").read_text())["prediction"]["baseline"] == "current"
    assert "Switch to" in (folder / "report.html").read_text()


def test_no_figure_comes_from_a_refit_that_the_search_saw(advice):
    (refits,) = advice.calibration.refits.values()
    assert len(refits) == 20


def test_it_is_one_screen_with_the_size_and_the_command_of_the_real_test(advice, folder):
    document = advice_document(advice, folder)
    lines = [
        block for section in document.sections for block in section.blocks if isinstance(block, str)
    ]
    assert len(lines) + len(document.findings) < 25
    assert f"It needs {advice.test_size:,} students in each arm" in " ".join(lines)
    assert any(line.startswith(f"tutor-sim serve {folder}") for line in lines)


def test_the_best_score_in_the_same_time_takes_no_longer(log):
    advice = ts.advise(log, current="fixed attempts=4", goal="score", models="ability-bkt")
    found = advice.verdicts("advised").row(0, named=True)
    assert found["effort_low"] < 0.01
    assert found["outcome_low"] > 0.02


def test_a_thin_log_still_gets_its_folder_and_a_users_file_is_never_replaced(cli, log):
    log.to_frame().unique(["student", "skill"], maintain_order=True).write_csv("thin.csv")
    arguments = "advise", "thin.csv", "-o", "out", "--model", "growth"
    assert cli(*arguments, "--json").json["advice"] == "the log cannot say"
    assert list(ts.load_scenario("out/scenario.toml").tutors) == ["current", "simple", "advised"]
    with open("out/report.html", "a") as page:  # noqa: PTH123
        page.write("my notes")
    refused = cli(*arguments)
    assert (refused.code, "would replace your" in refused.err) == (2, True)


def test_the_searchs_bound_allows_for_the_fit_but_does_not_take_luck_for_it():
    random = np.random.default_rng(0)
    luck, everyone = random.normal(0, 0.1, (200, 400)), np.ones((200, 400), bool)
    assert _lower_bound(luck, everyone, 2) == pytest.approx(0, abs=0.004)
    fit = random.normal(0, 0.02, (200, 1))
    assert _lower_bound(luck + fit, everyone, 2) == pytest.approx(-0.04, abs=0.006)


def test_the_rehearsal_compiles_the_planner_and_every_usual_model():
    """A worker's errors in it would go unseen."""
    rehearse()
    kernels = gittins.priorities, look_ahead.look_ahead, online.look_ahead
    assert all(each.signatures for each in kernels)
