"""Mastery is never declared on grounds that cannot bear it."""

import pytest

import tutor_sim as ts

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
EAGER = {"kind": "bkt", "prior": 0.5, "learn": 0.9, "guess": 0.45, "slip": 0.45}
NEVER_RIGHT = {"kind": "bkt", "prior": 0, "learn": 0, "guess": 0}
IRT = {
    "students": 20,
    "pilot": {"students": 30},
    "curriculum": {"skills": 2},
    "populations": {"p": "bkt"},
    "tutors": {"t": {"tracer": "irt"}},
}


@pytest.mark.parametrize("mastery", ["threshold", "predictive-similarity"])
@pytest.mark.parametrize(
    "sequencer", ["blocked", "interleaved", [{"kind": "placement", "items": 6}, "blocked"]]
)
def test_a_belief_that_rises_on_wrong_answers_declares_nothing(mastery, sequencer, play):
    tutor = {"tracer": EAGER, "mastery": mastery, "sequencer": sequencer, "max_attempts": 20}
    chunk = play(NEVER_RIGHT, tutor, curriculum={"skills": 3})
    assert chunk.events["responses"]["belief"].max() > 0.99
    assert chunk.outcomes["declared"].item() == 0


def test_mastery_waits_for_a_right_answer(tmp_path):
    tutors = {"t": {"tracer": EAGER, "mastery": {"at": 0.99}}}
    ts.run(IRT | {"tutors": tutors}, tmp_path / "runs.sqlite")
    tutor, statuses = ts.Tutor.from_run(tmp_path / "runs.sqlite", "t"), []
    for correct in (True, False, False, False, True):
        tutor.observe("ada", tutor.next("ada").item, correct)
        statuses.append(tutor.progress("ada")["status"][0])
    assert statuses == ["open"] * 4 + ["mastered"]


def test_no_real_skill_is_mastered_by_wrong_answers(data, tmp_path, play):
    ts.fit(data / "statics-2011/train.csv", "ability-bkt").save(file := tmp_path / "model.json")
    tutor = {"tracer": {"file": str(file)}, "mastery": {"at": 0.8}, "max_attempts": 40}
    chunk = play(NEVER_RIGHT, tutor, curriculum={"file": str(file)})
    assert chunk.events["responses"]["belief"].max() > 0.8
    assert chunk.outcomes["declared"].item() == 0


def test_irt_may_not_decide_mastery_in_a_new_scenario():
    with pytest.raises(ts.InputError, match=r"tutors\.t\.mastery: the tracer irt allows for no"):
        ts.load_scenario(IRT)
    allowed = ts.load_scenario(IRT, {"tutors.t.mastery": "streak"})
    with pytest.raises(ts.InputError, match="allows for no learning"):
        allowed.changed({"tutors.t.mastery": {"kind": "any", "rules": ["streak", "threshold"]}})


def test_a_stored_run_in_which_irt_decided_can_be_repeated(tmp_path):
    stored = ts.run(ts.Scenario.read(IRT, "as a release did"), tmp_path / "runs.sqlite")
    with pytest.warns(ts.InputWarning, match="allows for no learning"):
        again = ts.run(tmp_path / "runs.sqlite", students=10)
    assert again.outcomes.equals(stored.outcomes.head(10))


def test_an_irt_model_file_gets_a_streak(tmp_path):
    ts.run(ts.load_scenario(IRT, {"tutors.t.mastery": "fixed"}), tmp_path / "runs.sqlite")
    ts.fit(tmp_path / "runs.sqlite", "irt").save(tmp_path / "irt.json")
    tutor = ts.Tutor.load(tmp_path / "irt.json")
    for correct in [False] * 10 + [True] * 3:
        tutor.observe("ada", tutor.next("ada").item, correct)
    assert tutor.progress("ada")["status"].to_list() == ["mastered", "open"]
