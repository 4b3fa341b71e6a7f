"""Explanations as evidence: in tracers, in simulation and live."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.data.evidence import NOT_UNDERSTOOD, Explaining
from tutor_sim.data.roster import Roster
from tutor_sim.experiments.arms import fitted_worlds
from tutor_sim.tutors.sequencers.explain import information

BKT = {"kind": "bkt", "prior": 0.3, "learn": 0.2, "guess": 0.49, "slip": 0.1}
ASK_WHY = {"kind": "ask-why", "explanation_seconds": 20}
ASKS = {"tracer": BKT, "sequencer": [ASK_WHY, "blocked"], "explaining": {"error": 0}}
SMALL = {"students": 30, "curriculum": {"skills": 2}, "pilot": {"students": 60}}


@pytest.mark.parametrize("kind", ["bkt", "memory-bkt", "ability-bkt"])
def test_evidence_follows_bayes_rule(kind):
    scenario = ts.load_scenario(
        SMALL | {"populations": {"p": "bkt"}, "tutors": {"t": {"tracer": kind}}}
    )
    world, *_ = fitted_worlds(scenario).values()
    tracer = world.tutor.tracer.start(scenario.curriculum, Roster(list("abc")))
    who, zeros, later = np.arange(3), np.zeros(3, int), np.full(3, 86_400.0)
    tracer.observe(who, zeros, np.ones(3, bool), np.zeros(3))
    before, odds = tracer.belief(who, zeros, later), np.array([4, 1, 0.25])
    tracer.weigh(who, zeros, odds, later)
    assert tracer.belief(who, zeros, later) == pytest.approx(
        before * odds / (before * odds + 1 - before), abs=1e-6
    )


def test_a_tracer_that_cannot_weigh_evidence_is_refused_at_once():
    with pytest.raises(ts.InputError, match=r"elo cannot weigh.*bkt"):
        ts.load_scenario(
            SMALL | {"populations": {"p": "bkt"}, "tutors": {"t": ASKS | {"tracer": "elo"}}}
        )


def test_information_by_hand():
    half = np.array([0.5])
    assert information(half, [(1, 0), (0, 1)]) == pytest.approx(np.log(2))
    assert information(half, [(0.3, 0.3), (0.7, 0.7)]) == pytest.approx(0)
    assert information(half, [(0.9, 0.1), (0.1, 0.9)]) == pytest.approx(0.368, abs=1e-3)


@pytest.mark.parametrize(("guess", "asks"), [(0.49, True), (0.05, False)])
def test_it_asks_only_where_answers_say_little(play, guess, asks):
    model = BKT | {"guess": guess}
    assert ("explanations" in play(model, ASKS | {"tracer": model}, students=50).events) == asks


@pytest.mark.parametrize("prior", [0, 1])
def test_simulated_readings_have_the_likelihoods_that_the_tutor_uses(start, prior):
    population = start(ts.Population, {"kind": "bkt", "prior": prior}, 50_000)
    who = np.arange(50_000)
    reading, _ = population.explain(who, who * 0, who * 0, who * 0.0)
    verdicts = ("right", "wrong", "silent")
    expected = [0.9 * Explaining().likelihoods(each)[1 - prior] for each in verdicts]
    assert np.bincount(reading) / len(who) == pytest.approx([*expected, 0.1], abs=0.007)
    assert Explaining().odds()[NOT_UNDERSTOOD] == 1


def test_a_misconception_slows_learning_until_an_explanation_exposes_it(start):
    settings = {
        "prior": 0,
        "learn": 0.4,
        "misconception": 1,
        "correction": 0.5,
        "not_understood": 0,
    }
    population = start(
        ts.Population, {"kind": "bkt", "explaining": {"error": 0}, **settings}, 50_000
    )
    who = np.arange(50_000)
    population.explain(who, who * 0, who * 0, who * 0.0)
    population.respond(who, who * 0 + 2, who * 0.0)
    corrected = 0.6 * 0.5
    known = [population.known(who, who * 0 + skill, who * 0.0).mean() for skill in (0, 1)]
    assert known == pytest.approx([0.4 * corrected + 0.1 * (1 - corrected), 0.1], abs=0.006)


def test_beliefs_stay_calibrated_and_the_time_is_counted(play):
    chunk = play(BKT | {"explaining": {"error": 0}}, ASKS, students=30_000)
    decisions, events = (
        chunk.events["decisions"],
        pl.concat([chunk.events[each]["seconds"] for each in ("responses", "explanations")]),
    )
    assert decisions["known"].mean() == pytest.approx(decisions["belief"].mean(), abs=0.003)
    assert chunk.outcomes["minutes"].sum() == pytest.approx(events.sum() / 60)


def test_a_run_with_explanations_replays_exactly(cli, query):
    ts.run(SMALL | {"populations": {"p": BKT}, "tutors": {"t": ASKS}}, "runs.sqlite")
    logged = query("runs.sqlite", "SELECT p_correct FROM responses")
    assert np.array_equal(ts.evaluate("runs.sqlite").predictions["p_correct"], np.ravel(logged))
    assert "explained" in cli("replay", "runs.sqlite", "--student", 0).out


def test_the_live_tutor_reads_text(tmp_path, query):
    course = {"curriculum": {"skills": ["forces", "second-law"]}}
    ts.run(SMALL | course | {"populations": {"p": BKT}, "tutors": {"t": ASKS}}, tmp_path / "runs")
    asked = {"explainer": ts.load_explainer("pumpkin"), "problem": "pumpkin"}
    texts = {"right": "The only force on the pumpkin is gravity", "lost": "¿Qué?"}
    texts["wrong"] = "The force of my throw acts on the pumpkin"
    with ts.Tutor.from_run(tmp_path / "runs", "t", log=tmp_path / "live") as tutor:
        change = {}
        for student, text in texts.items():
            tutor.observe(student, tutor.next(student, 0).item, True, 10)
            assert tutor.next(student, 10).action == "explain"
            before = tutor.progress(student, 10)["belief"][0]
            evidence = tutor.explained(student, text, 50, **asked)
            change[student] = np.sign(round(tutor.progress(student, 50)["belief"][0] - before, 9))
            assert tutor.observe(student, tutor.next(student, 50).item, True, 60)
    assert change == {"right": 1, "lost": 0, "wrong": -1}
    assert evidence.misconceptions == ("impetus",)
    logged = query(tmp_path / "live", "SELECT p_correct FROM responses")
    assert np.array_equal(ts.evaluate(tmp_path / "live").predictions["p_correct"], np.ravel(logged))
