import csv

import pandas as pd
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError

ORIGINAL = {"skill": "KC (Original)"}


@pytest.mark.parametrize(
    ("name", "columns", "counts", "note"),
    [
        ("assistments-skill-builder.csv", {}, (1137, 15, 74), "of 1,548: 405 scaffolds"),
        ("kdd-cup-steps.txt", {}, (14701, 11, 184), "of 18,220: 3,519 with no skill"),
        ("datashop-steps.txt", ORIGINAL, (230, 4, 15), "DataShop steps"),
        ("datashop-transactions.txt", ORIGINAL, (351, 7, 15), "of 492: 141 retries"),
    ],
)
def test_raw_exports(data, name, columns, counts, note):
    log = ts.read_log(data / "exports" / name, columns=columns)
    assert (len(log), len(log.roster), len(log.curriculum.skills)) == counts
    assert note in "\n".join(log.notes)


def test_kdd_steps(data):
    path = data / "exports/kdd-cup-steps.txt"
    assert ts.read_log(path).to_frame()["skill"].str.contains("~~").sum() == 293
    every = ts.read_log(path, columns={"skill": None})
    assert (len(every), every.correct.sum(), len(every.curriculum.items)) == (18220, 13602, 12643)
    assert len(ts.read_log(path, columns={"skill": None, "unit": None}).curriculum.items) == 12559


def test_assistments_agrees_with_a_plain_reading(data):
    path = data / "exports/assistments-skill-builder.csv"
    expected = {}
    with path.open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["skill_id"] and row["original"] == "1":
                key = int(row["user_id"]), int(row["order_id"])
                response = (row["user_id"], row["problem_id"], set(), int(row["correct"]))
                expected.setdefault(key, response)[2].add(row["skill_id"])
    rows = ts.read_log(path).to_frame()["student", "item", "skill", "correct"].rows()
    found = [(who, item, set(skills.split("~~")), right) for who, item, skills, right in rows]
    assert found == [expected[key] for key in sorted(expected)]


def test_datashop_steps_need_a_skill_model(data):
    path = data / "exports/datashop-steps.txt"
    with pytest.raises(InputError, match=r"columns={'skill': .*KC \(Original\)"):
        ts.read_log(path)
    assert ts.read_log(path, columns=ORIGINAL).correct.sum() == 142


def test_transactions(read):
    lines = [
        "Anon Student Id|Time|Problem Name|Step Name|Attempt At Step|Outcome|KC (M)|KC (M)",
        's|2020-01-01 10:00:00|P|"x"|1|HINT|a|b',
        's|2020-01-01 10:00:09|P|"x"|2|CORRECT|a|b',
        's|2020-01-01 10:00:20|P|5"|1|CORRECT|b|',
        "s|2020-01-01 10:00:30|P|read|1|STUDY|b|",
    ]
    log = read("\n".join(lines).replace("|", "\t"))
    assert log.to_frame()["item", "skill", "correct"].rows() == [
        ('P / "x"', "a~~b", 0),
        ('P / 5"', "b", 1),
        ("P / read", "b", None),
    ]


def test_three_lines(read, refusal, save):
    text = "3\n10,2,2,\n1,0,1,\n\n1\n2\n0\n"
    assert read(text).to_frame()["student", "skill", "correct"].rows() == [
        ("log-1", "10", 1),
        ("log-1", "2", 0),
        ("log-1", "2", 1),
        ("log-2", "2", 0),
    ]
    assert len(ts.read_log([save(text), save(text, "log.txt")]).roster) == 4
    assert "line 5 gives a count of 1, but 2 skills" in refusal(text.replace("\n2\n", "\n2,3\n"))
    assert "ends within the student at line 5" in refusal(text[:-2])


MARKS = [("Ann", "Q2", 1), ("Ann", "Q10", 0), ("Ann", "Q1", 1), ("Bo", "Q2", 0), ("Bo", "Q1", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "student,Q2,Q10,Q1\nAnn,1,0,1\nBo,0,,1\n",
        ",Q2,Q10,Q1\nAnn,1,0,1\nBo,0,-,1\n",
        "Quiz\n\nName;Email;Q2;Q10;Q1;Total\nAnn;a@x;1;0;1;2\nBo;b@x;0;;1;1\nAverage;;0,5;0;1;1\n",
        "Pupil,Q2,Q10,Q1,Score\nBo,wrong,,right,1\nAnn,right,wrong,right,2\n",
    ],
)
def test_gradebooks(read, text):
    log = read(text)
    assert log.to_frame()["student", "item", "correct"].rows() == MARKS
    assert log.curriculum.skills == ("all",)
    assert "items=" in "\n".join(log.notes)


def test_max_and_mark_are_students(read):
    log = read(",,Q1,Q2\n,Max,1,0\n,Mark,0,0\n,Max points,1,1\n")
    assert log.roster.names == ["Mark", "Max"]


def test_a_gradebook_as_a_frame():
    frame = pd.DataFrame({"Q2": [1, 0], "Q10": [0, None], "Q1": [1, 1]}, index=["Ann", "Bo"])
    assert ts.read_log(frame).to_frame()["student", "item", "correct"].rows() == MARKS


def test_a_gradebook_with_scores_groups_and_an_items_file(read, refusal, save):
    text = "id,class,Q1,Q2,absences\n1,7A,1,0,0\n2,7B,0,3,1\n"
    assert "'absences' may not be items" in refusal(text)
    log = read(text, pass_mark=1, items=save("item,skill\nQ1,add\nQ2,halve\n", "items.csv"))
    assert log.to_frame()["skill", "correct", "group"].rows() == [
        ("add", 1, "7A"),
        ("halve", 0, "7A"),
        ("add", 0, "7B"),
        ("halve", 1, "7B"),
    ]


def test_lsat(data):
    log = ts.read_log(data / "lsat/lsat6.csv")
    assert log.correct.reshape(1000, 5).sum(axis=0).tolist() == [924, 709, 553, 763, 870]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("student,unit,correct\na,1,1\na,2,0\n", "no item or skill column"),
        ("student,unit,ok\na,1,1\na,0,0\n", "row 3 repeats 'a'"),
        ("0,1,1\n1,1,0\n", "several columns are headed '1'"),
        ("sid,unit,ok\n17,1,1\n17,2,0\n18,1,1\n", "read as a gradebook"),
        ("who,skill,correct\na,x,1\nb,x,1\n", "columns={'student': 'NAME'}"),
        ("student,skill,ok\na,x,1\n", "columns={'correct': 'NAME'}"),
        ("student,skill,correct,Correct\na,x,1,0\n", "2 columns are named"),
    ],
)
def test_columns_that_cannot_be_told(refusal, text, words):
    assert words in refusal(text)
