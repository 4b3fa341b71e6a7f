"""Files that could be read wrongly without a word."""

import warnings

import polars as pl
import pytest

import tutor_sim as ts

DAYS = [(1, "0010"), (2, "011"), (5, "1101")]


def answers(log):
    return "".join(map(str, log.correct * 1))


def dated(header):
    rows = [f"{who},k,{right},2024-03-0{day}" for day, run in DAYS for right in run for who in "ab"]
    return f"student,skill,correct,{header}", rows


@pytest.mark.parametrize("by_student", [False, True])
@pytest.mark.parametrize("header", ["date", "when", "Datum", "completed on"])
def test_a_log_that_runs_newest_first_is_read_from_the_bottom(header, by_student, read):
    header, rows = dated(header)
    rows = sorted(rows, key=lambda row: row[0] * by_student)[::-1]
    log = read("\n".join([header, *rows]))
    assert answers(log) == "00100111101" * 2
    assert any("newest first" in note for note in log.notes)


def test_skills_that_were_met_in_reverse_order_of_name_do_not_turn_a_log_round(read):
    days = [("x", 8), ("x", 8), ("x", 9), ("y", 1), ("y", 1), ("y", 2)]
    rows = [
        f"{who},{k},{at % 3 % 2},2024-03-0{day}" for who in "ab" for at, (k, day) in enumerate(days)
    ]
    assert answers(read("\n".join(["student,skill,correct,date", *rows]))) == "010010" * 2


@pytest.mark.parametrize(
    ("start", "step"), [(1709283600, 86_400), (1709283600e3, 864e5), (45352, 1)]
)
def test_numbers_that_can_only_be_dates_are_found_under_any_header(start, step, read):
    rows = [f"a,k,{right},{start + day * step:.0f}" for day, right in ((1, 1), (0, 0), (3, 1))]
    log = read("\n".join(["student,skill,correct,t", *rows]))
    assert (answers(log), list(log.time - log.time[0])) == ("011", [0, 86_400, 259_200])


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("born", ["2010-05-01"] * 3),
        ("due", ["2024-03-09", "2024-03-02", "2024-03-05"]),
        ("card_id", [1711684180217, 1611684180217, 1511684180217]),
        ("points", [30, 20, 10]),
    ],
)
def test_other_dates_and_numbers_are_not_the_time(header, cells, read):
    rows = [f"a,k,{right},{cell}" for right, cell in zip("110", cells, strict=True)]
    log = read("\n".join([f"student,skill,correct,{header}", *rows]))
    assert (answers(log), log.time) == ("110", None)
    assert f"Columns not used: {header}" in log.notes


def test_two_columns_of_dates_need_a_choice(read, refusal):
    text = (
        "student,skill,correct,set,marked\na,k,1,2024-03-05,2024-03-06\na,k,0,2024-03-01,2024-03-09"
    )
    assert (
        "set, marked may say when the answers were given. Choose with columns={'time': 'set'}"
        in (refusal(text))
    )
    assert answers(read(text, columns={"time": "set"})) == "01"
    assert answers(read(text, columns={"time": None})) == "10"


def test_a_problems_questions_are_items(read):
    text = "student,problem,question,correct\na,p,1,1\na,p,2,0\na,r,1,1\n"
    assert read(text).curriculum.items == ("p / 1", "p / 2", "r / 1")
    assert read(text, columns={"item": "problem"}).curriculum.items == ("p", "r")
    worded = read("student,problem,question,correct\na,p,Why?,1\nb,p,Why?,0\na,r,How?,1\n")
    assert worded.curriculum.items == ("p", "r")
    assert "Columns not used: question" in worded.notes


def test_a_skill_has_one_spelling(read, save):
    names = ["Add fractions", "add fractions", "Add  fractions", "Add fractions~~ADDFRACTIONS"]
    rows = [f"a,q{at},{name},1" for at, name in enumerate([*names, "1 2", "12"])]
    text = "\n".join(["student,item,skill,correct", *rows])
    assert read(text).curriculum.skills == ("1 2", "12", "Add fractions")
    items = save("item,skills\nq0,ADD FRACTIONS\nq1,add fractions\nq5,b\n", "items.csv")
    assert read(text, items=items).curriculum.skills == ("ADD FRACTIONS", "b", "1 2")
    before = save("skill,prerequisite\nB,Add Fractions\n", "before.csv")
    assert ts.read_curriculum(items, before).prerequisites == ((), (0,))


def test_a_model_knows_its_skills_in_another_spelling():
    rows = pl.DataFrame({"student": [1, 1, 2, 2], "skill": "Area", "correct": [0, 1, 0, 1]})
    other = rows.with_columns(student=pl.col("student") + 2, skill=pl.lit("area"))
    for scored in (ts.evaluate(other, ts.fit(rows)), ts.evaluate(rows, "bkt", test=other)):
        assert scored.unseen["skills"].item() == 0


def test_whole_numbers_are_the_same_with_a_decimal_point(read):
    log = read("student,item,skill,correct\n1,7.0,1.0,1\n1.0,7,1.1,0\n007,7,1.10,1\n")
    assert (log.roster.names, set(log.curriculum.items)) == (["1", "007"], {"7"})
    assert set(log.curriculum.skills) == {"1.0", "1.1", "1.10"}
    assert read("student,q1,q2\n1.0,1,0\n2.0,0,1\n").roster.names == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ("Ann,q,1\nann,q,0", "students .* 'Ann' and 'ann'"),
        ("a,Q 1,1\na,q1,0", "items .* 'Q 1' and"),
    ],
)
def test_ids_that_differ_in_case_or_spacing_are_named(rows, named, read):
    with pytest.warns(ts.InputWarning, match=named):
        read(f"student,item,correct\n{rows}")
    with warnings.catch_warnings(action="error"):
        read("student,item,correct\nAnn,q1,1\nAnna,q2,0\n007,q1,1\n7,q1,1")


def test_a_pass_mark_may_be_a_percentage(cli, save):
    save("student,skill,score\na,k,55%\na,k,60%\na,k,100%\n")
    assert cli("export", "log.csv", "--pass-mark", "60%", "-o", "out.csv").code == 0
    assert answers(ts.read_log("out.csv")) == "011"
    assert "such as 0.6 or 60%" in cli("fit", "log.csv", "--pass-mark", "most").err


def test_no_option_is_ignored(cli, save):
    save("student,skill,topic,tutor,correct\na,k,t,x,1\n")
    twice = cli("fit", "log.csv", "--column", "skill=skill", "--column", "Skill=topic")
    assert (twice.code, "--column skill is given twice" in twice.err) == (2, True)
    assert "--tutor applies only to a run database" in cli("fit", "log.csv", "--tutor", "x").err
    ts.run("thresholds", "runs.sqlite", students=2)
    with pytest.raises(TypeError, match="tuter"):
        ts.export("runs.sqlite", "out.csv", tuter="x")
    assert "applies only to a file" in cli("evaluate", "runs.sqlite", "--pass-mark", 1).err
    assert "applies only to a run database" in cli("run", "quickstart", "--run", 2).err
    either = ["--run", 1, "--pass-mark", 1, "--model", "bernoulli"]
    assert cli("evaluate", "runs.sqlite", "--test", "log.csv", *either).code == 0
