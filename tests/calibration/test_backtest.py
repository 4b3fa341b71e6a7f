from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import tutor_sim as ts
from tutor_sim.calibration.adaptivity import dependence_on_answers

QUICK = {"models": "growth", "resamples": 10}


def experiment(students, seed, stop_after_three=False):
    """Each student has 2 attempts at two skills and 6 at two others, and then a test of each."""
    random, rows = np.random.default_rng(seed), []
    for student in range(students):
        ability = random.normal(-1, 0.8)
        for skill, attempts in zip("abcd", random.permutation([2, 2, 6, 6]), strict=True):
            answers = (
                random.random(attempts + 1) < special.expit(ability + 0.3 * np.arange(attempts + 1))
            ).tolist()
            test = answers.pop()
            while stop_after_three and answers[-3:] != [True] * 3:
                answers.append(random.random() < 0.7)
            own = [(each, "practice") for each in answers] + [(test, "test")]
            rows += [
                (f"{seed}-{student}", skill, int(right), phase, attempts) for right, phase in own
            ]
    return pl.DataFrame(rows, ["student", "skill", "correct", "phase", "condition"], orient="row")


def test_it_predicts_an_experiments_effect_and_gives_the_real_one_a_paired_interval(cli):
    rows = experiment(300, 0)
    rows.write_csv("log.csv")
    arguments = "backtest", "log.csv", "--model", "growth", "--resamples", 10
    (found,) = cli(*arguments, "--json", "--report", "page.html").json["contrasts"]
    scores = rows.filter(phase="test").pivot(
        "condition", index="student", values="correct", aggregate_function="mean"
    )
    paired = stats.ttest_rel(scores["6"], scores["2"]).confidence_interval()
    assert (found["condition"], found["baseline"]) == ("6", "2")
    assert (found["real_low"], found["real_high"]) == pytest.approx(paired)
    ability = np.random.default_rng(0).normal(-1, 0.8, 100_000)
    truth = np.mean(special.expit(ability + 1.8) - special.expit(ability + 0.6))
    assert found["low"] < truth < found["high"] < found["low"] + 0.15
    assert "1 of 1 agree" in cli(*arguments).out


def test_the_scored_students_answers_never_reach_a_prediction():
    log, other = ts.read_log(experiment(40, 1)), experiment(60, 2)
    flipped = replace(log, correct=~log.correct)
    one, two = (ts.backtest(each, fit_on=other, **QUICK).contrasts for each in (log, flipped))
    assert one["predicted", "low", "high"].equals(two["predicted", "low", "high"])
    assert one["real"].item() == pytest.approx(-two["real"].item())


def test_a_log_to_fit_that_has_the_scored_students_is_used_in_halves():
    rows = experiment(40, 1)
    assert len(ts.backtest(rows, fit_on=rows.filter(phase="practice"), **QUICK).closest) == 2


def test_a_schedule_that_followed_the_answers_is_refused_and_a_fixed_one_never_is():
    with pytest.raises(ts.InputError, match=r"depended on the answers: practice of the skill ends"):
        ts.backtest(experiment(150, 3, stop_after_three=True), **QUICK)
    assert not any(dependence_on_answers(ts.read_log(experiment(60, seed))) for seed in range(20))


def test_rules_are_played_on_long_sequences_and_scored_on_the_next_answer(practised):
    log = practised(ts.BktStudents(), ts.Curriculum.uniform(["a"], 5), 200, 18)
    result = ts.backtest(
        log, rules=["streak length=3", "fixed attempts=4"], models="memory-bkt", resamples=10
    )
    answers = log.correct.reshape(200, 18)
    three = answers[:, :-2] & answers[:, 1:-1] & answers[:, 2:]
    stops = np.where(three.any(axis=1), three.argmax(axis=1) + 3, 99).clip(max=15)
    real = [stops.mean(), answers[np.arange(200), stops].mean(), 4, answers[:, 4].mean()]
    assert result.conditions["real"].to_list() == pytest.approx(real)
    attempts = result.contrasts.row(0, named=True)
    assert attempts["predicted"] == pytest.approx(attempts["real"], rel=0.15)


def test_it_says_what_is_missing(practised):
    log = practised(ts.BktStudents(), ts.Curriculum.uniform(["a"], 5), 20, 6)
    with pytest.raises(ts.InputError, match="no two conditions"):
        ts.backtest(log)
    with pytest.raises(ts.InputError, match="16 answers or more"):
        ts.backtest(log, rules=["streak", "fixed"])
