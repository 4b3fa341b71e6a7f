"""A real A/B test: who gets which tutor, and what its report says."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats

import tutor_sim as ts
from tests.live.servers import PASSWORD, sql
from tests.live.test_life import BKT, DAY, START, history, opened, practise
from tutor_sim.analysis import drift
from tutor_sim.stats.intervals import Variance
from tutor_sim.stats.sequences import anytime_interval, is_uneven


@pytest.fixture
def files(tmp_path):
    opened(name="a").save(tmp_path / "a.json")
    opened(name="b", sequencer="interleaved").save(tmp_path / "b.json")
    return [tmp_path / "a.json", tmp_path / "b.json"]


def arm(scores, minutes=30.0, classes=None):
    frame = pl.DataFrame({"test_score": scores}, nan_to_null=True)
    frame = frame.with_columns(minutes=minutes, attempts=10)
    return frame.with_columns(classroom=pl.Series(classes or [None] * len(frame), dtype=pl.String))


def test_students_keep_their_tutor_through_restarts_upgrades_and_the_end(files, log):
    with ts.Tutor.load(files, log=log) as test:
        assigned = {student: test.enrol(student) for student in range(60)}
        assert 12 < list(assigned.values()).count("a") < 48
        for student in range(8):
            reason = {"a": "first open skill", "b": "next skill in turn"}[assigned[student]]
            assert practise(test, student, "1")[0].reason == reason
    opened(name="b", tracer=BKT | {"learn": 0.3}, sequencer="interleaved").save(files[1])
    with ts.Tutor.load(files[::-1], log=log, upgrade=True) as test:
        assert {student: test.enrol(student) for student in assigned} == assigned
    with ts.Tutor.load(files[1], log=log) as winner:
        assert {student: winner.enrol(student) for student in assigned} == assigned
        assert {winner.enrol(f"late {number}") for number in range(20)} == {"b"}
    result = ts.load_live(log)
    assert result.arms["tutor"].to_list() == ["a", "b"]
    assert result.arms["students"].sum() == 60
    said = " ".join(result.cautions)
    assert "b was upgraded during the test, to version 2" in said
    assert "20 not assigned at random" in said


def test_a_class_is_assigned_whole(files, log):
    with ts.Tutor.load(files, log=log, assign="group") as test:
        with pytest.raises(ts.InputError, match="must first be enrolled"):
            test.next("ada")
        assert test.import_history(history(["0", "1"])).ungrouped == 6
        found = {(each % 20, test.enrol(each, f"class {each % 20}")) for each in range(60)}
        assert (len(found), {tutor for _, tutor in found}) == (20, {"a", "b"})
        assert test.import_history(history(["0", "1"])).added == 6
    with pytest.raises(ts.InputError, match="assigned by group"):
        ts.Tutor.load(files, log=log, assign="student")
    assert ts.load_live(log).arms["classes", "students"].sum().row(0) == (20, 60)


def test_every_command_takes_all_the_arms(files, log, cli):
    with ts.Tutor.load(files, log=log) as test:
        test.import_history(history(["s0", "never comes"]))
        for student in range(25):
            practise(test, f"s{student}", "101")
            test.score(f"s{student}", "pre", 0.0)
            test.score(f"s{student}", "post", 0.1)
            test.score(f"s{student}", "post", 0.5)
        with pytest.raises(ts.InputError, match="no student 'ada'"):
            test.score("ada", "post", 1)
    assert cli("export", log, "-o", "all.csv", "--json").json["rows"] == 81
    assert len(ts.read_log("all.csv").roster) == 26
    assert cli("export", log, "-o", "scores.csv", "--table", "tests", "--json").json["rows"] == 50
    assert (
        cli("fit", log, "--json").json["responses"]
        == cli("evaluate", log, "--json").json["responses"]
        == 81
    )
    assert ts.read_log(log).conditions == ("a", "b")
    assert sum(len(ts.read_log(log, tutor=name)) for name in "ab") == 81
    assert len(cli("replay", log, "--student", "s3", "--json").json["arms"]) == 1
    assert sum(run["responses"] for run in cli("runs", log, "--json").json["runs"]) == 81
    printed = cli("report", log)
    assert "25 real students" in printed.out
    assert PASSWORD not in printed.out + printed.err + Path("report.html").read_text()
    for test, score in ((None, 0.5), ("pre", 0)):
        # History is no part of the effort.
        arms = ts.load_live(log, test).arms
        assert arms["test_score", "minutes", "attempts"].rows() == [(score, 1, 3)] * 2
    assert PASSWORD not in str(
        [sql(log, f"SELECT * FROM {table}") for table in ("runs", "versions")]
    )


def test_an_app_that_assigns_students_itself_gets_a_verdict_and_a_caution(files, tmp_path):
    log = tmp_path / "live.sqlite"
    with ts.Tutor.load(files[0], log=log) as a, ts.Tutor.load(files[1], log=log) as b:
        for tutor, student in ((a, "ada"), (b, "bo"), (a, "both"), (b, "both")):
            practise(tutor, student, "1")
        assert ts.load_live(log).arms.is_empty()
        a.score("ada", "post", 1)
    result = ts.load_live(log)
    assert result.arms["tutor", "students"].rows() == [("a", 1), ("b", 1)]
    assert "holds only if it did so at random" in " ".join(result.cautions)


def test_effort_is_in_attempts_if_answers_have_no_duration(files, tmp_path):
    with ts.Tutor.load(files, log=tmp_path / "live.sqlite") as test:
        test.observe("ada", "add.1", True)
    assert ts.load_live(tmp_path / "live.sqlite").criteria.effort == "attempts"


def test_the_bound_is_where_the_mixture_of_likelihood_ratios_reaches_20():
    error = 0.1
    _, _, bound = anytime_interval(0, Variance(error**2, 1e9), sd=1)

    def ratio(effect):
        prior = (stats.norm.pdf(effect, 0, 0.08) + stats.norm.pdf(effect, 0, 0.45)) / 2
        return prior * stats.norm.pdf(bound, effect, error) / stats.norm.pdf(bound, 0, error)

    assert integrate.quad(ratio, -3, 3, points=[0, bound])[0] == pytest.approx(20, rel=1e-5)


def test_daily_looks_mislead_a_t_test_and_not_the_report():
    random, misled, fooled = np.random.default_rng(0), 0, 0
    for a, b in random.normal(size=(60, 2, 600)):
        looks = range(20, 601, 20)
        gaps = [
            (a[:n].mean() - b[:n].mean(), (a[:n].var(ddof=1) + b[:n].var(ddof=1)) / n, n)
            for n in looks
        ]
        misled += any(abs(gap) > 1.96 * variance**0.5 for gap, variance, _ in gaps)
        fooled += any(
            anytime_interval(gap, Variance(variance, 2 * n - 2), 1).excludes_zero
            for gap, variance, n in gaps
        )
    assert fooled <= 4 < 10 <= misled


def test_classes_count_once():
    random = np.random.default_rng(1)
    means = random.normal([[0.5], [0.53]], 0.1, (2, 12))
    classes = [str(each) for each in np.arange(12).repeat(25)]

    def width(assign, classes):
        arms = {
            name: arm(own.repeat(25), classes=classes)
            for name, own in zip("ab", means, strict=True)
        }
        row = ts.LiveResult(arms, assign=assign).comparisons.row(0, named=True)
        return row["high"] - row["low"]

    error = np.sqrt((means.var(axis=1, ddof=1) / 12).sum())
    assert 3 < width("group", classes) / 2 / error < 5.5
    assert width("student", None) / 2 / error < 1


def test_missing_scores_and_an_uneven_split_are_pointed_out_and_chance_is_not():
    def said(a, b):
        return " ".join(ts.LiveResult({"a": arm(a), "b": arm(b)}).cautions)

    scores = np.linspace(0, 1, 500)
    some, many = (np.where(np.arange(500) % every, scores, np.nan) for every in (10, 3))
    assert said(scores, scores[:470]) == ""
    assert "missing for 50 of 500 under a and 50 of 500 under b. If those" in said(some, some)
    assert "clearly differ" in said(some, many)
    assert "500 under a and 350 under b" in said(scores, scores[:350])
    walks = np.random.default_rng(0).integers(2, size=(100, 1000)).cumsum(axis=1)
    assert (
        sum(
            any(is_uneven([walk[n - 1], n - walk[n - 1]], 0.01) for n in range(20, 1000, 40))
            for walk in walks
        )
        <= 2
    )


def answers(shift):
    """Six weeks, in the last two of which `shift` is added to each skill's chance."""
    random, count = np.random.default_rng(0), 24_000
    student, skill = random.integers(300, size=count), random.integers(4, size=count)
    day, predicted = np.sort(random.uniform(0, 42, count)), random.uniform(0.3, 0.7, count)
    ability = random.normal(0, 0.05, 300)[student]
    true = predicted + ability + np.take(shift, skill) * (day > 28)
    columns = {"student": student, "time": 4 * DAY + day * DAY, "p_correct": predicted}
    columns |= {"skill": skill.astype(str), "correct": 1 * (random.random(count) < true)}
    return pl.DataFrame(columns).with_columns(tutor=pl.lit("t"), version=1)


def test_drift_is_found_where_it_is_and_not_in_noise():
    assert drift.refit_reasons(answers([0, 0, 0, 0])) == []
    assert drift.refit_reasons(answers([-0.08] * 4))[0] == "8 points worse overall"
    assert [
        each.split(" points ")[1] for each in drift.refit_reasons(answers([0.15, -0.15, 0, 0]))
    ] in map(list, itertools.permutations(["better on skill 0", "worse on skill 1"]))
    shifted = answers([-0.1] * 4)
    weeks, last = drift.by_week(shifted), shifted.filter(pl.col("time") >= 39 * DAY)
    assert (weeks["high"] < -0.05).to_list() == [False] * 4 + [True] * 2
    right, wrong = (last.filter(correct=each)["p_correct"] for each in (1, 0))
    assert weeks["auc"][-1] == pytest.approx(
        stats.mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    )
    assert weeks["accuracy"][-1] == pytest.approx(
        ((last["p_correct"] >= 0.5) == last["correct"]).mean()
    )


def test_the_report_asks_for_a_refit_until_there_has_been_one(tmp_path):
    log, optimistic = tmp_path / "live.sqlite", BKT | {"prior": 0.9}
    with opened(log, tracer=optimistic) as tutor:
        for student in range(25):
            practise(tutor, student, "0010", START + student)
    assert ts.load_live(log).headline == "Refit the model of t."
    ts.fit(log, "bkt").save(tmp_path / "refit.json")
    ts.Tutor.load(tmp_path / "refit.json", log=log, upgrade=True).close()
    assert ts.load_live(log).refits == {}
