"""Other programs' exports, in invented rows. In most, ada answers 1, 0, 1 and bo 0, 1."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.logs.layouts import built_in, layout_of

STEPS = (
    "Sample|Anon Student Id|Problem Hierarchy|Problem Name|Step Name|Step Start Time|"
    "First Transaction Time|Step Duration (sec)|Correct Step Duration (sec)|First Attempt|KC (M)\n"
    "All|ada|U1|P|x|2021-05-17 10:00:00|2021-05-17 10:00:07|7|7|correct|k\n"
    "All|ada|U1|P|y|2021-05-17 10:00:07|2021-05-17 10:00:20|50|.|incorrect|k\n"
    "All|ada|U2|P|x|.|2021-05-17 10:30:00|.|.|correct|k\n"
    "All|bo|U1|P|x|2021-05-17 10:00:00|2021-05-17 10:00:04|30|.|hint|k\n"
    "All|bo|U1|P|y|2021-05-17 10:00:30|2021-05-17 10:00:35|5|5|correct|k\n"
    "Some|bo|U1|P|y|2021-05-17 10:00:30|2021-05-17 10:00:35|5|5|correct|k\n"
).replace("|", "\t")
TRANSACTIONS = (
    "Anon Student Id|Time|Time Zone|Level (Unit)|Problem Name|Step Name|Attempt At Step|Outcome|"
    "Condition Name|KC (M)\n"
    "ada|2021-10-31 02:10:00|CET|U1|P|z|1|CORRECT|worked|k\n"
    "ada|2021-10-31 02:40:00|CEST|U1|P|x|1|CORRECT|worked|k\n"
    "ada|2021-10-31 02:50:00|CEST|U1|P|y|1|HINT|worked|k\n"
    "bo|2021-03-28 01:59:00|Europe/Oslo|U1|P|x|1|INCORRECT|plain|k\n"
    "bo|2021-03-28 03:01:00|Europe/Oslo|U1|P|y|1|CORRECT|plain|k\n"
).replace("|", "\t")
MOODLE = """Last name,First name,Email address,Status,Started,Grade/3.00,\
Q. 1 /0.50,Q. 2 /2.00,Q. 3 /0.50
B,bo,bo@x,Finished,18 May 2021  1:00 PM,2.50,0.50,2.00,-
Marks,ada,ada@x,Finished,17 May 2021  1:00 PM,2.00,0.50,1.00,0.50
B,bo,bo@x,Finished,17 May 2021  1:05 PM,2.00,0.00,2.00,Requires grading
Overall average,,,,,2.17,0.33,1.67,0.17
"""


def statement(who, verb, item, minute, **more):
    actor = {"mbox": "mailto:ada@x"} if who == "ada" else {"openid": "urn:bo"}
    stamp = f"2021-05-17T10:0{minute}:00{'.250+00:00' if minute % 2 else 'Z'}"
    fields = {"actor": actor, "verb": {"id": f"urn:verbs/{verb}"}, "object": {"id": item}}
    return {"id": f"{who}{minute}", **fields, "timestamp": stamp, "context": {}, **more}


STATEMENTS = [
    statement("bo", "answered", "q2", 2, result={"score": {"scaled": 1}}),
    statement("bo", "answered", "q1", 1, result={"score": {"scaled": 0}}),
    statement("ada", "passed", "quiz", 6, result={"success": True}),
    statement("ada", "voided", "ada4", 5),
    statement("ada", "answered", "q9", 4, result={"success": False}),
    statement("ada", "answered", "q3", 3, result={"success": True, "duration": "PT1M0.5S"}),
    statement("ada", "answered", "q2", 2, result={"success": False}),
    statement("ada", "answered", "q1", 1, result={"success": True}),
]
EXPORTS = {
    "ASSISTments": """problem_log_id,user_id,problem_id,original,correct,skill_id,problemlogid
13,1,7,1,1,4_5,13
10,1,5,1,1,4,10
11,1,6,1,0.5,4,11
12,1,61,0,1,4,12
20,2,5,1,0,4,20
21,2,6,1,1,4,21
""",
    "ASSISTments 2015": "user_id,log_id,sequence_id,correct\n"
    "1,9,3,0.25\n1,8,3,1\n2,12,3,1\n1,10,4,1\n2,11,3,0\n",
    "ASSISTments 2017": """ITEST_id,skill,problemId,startTime,correct,original,scaffold,attemptCount
1,k,5,1200000000,1,1,0,1
1,k,6,1200000020,0,1,0,1
1,k,6,1200000030,1,1,0,2
1,k,61,1200000040,0,0,1,1
1,k,7,1200000050,1,1,0,1
2,noskill,8,1200000000,1,1,0,1
2,k,5,1200000010,0,1,0,1
2,k,6,1200000030,1,1,0,1
""",
    "DataShop steps": STEPS,
    "KDD Cup": STEPS.replace("\tFirst Attempt", "\tCorrect First Attempt"),
    "DataShop transactions": TRANSACTIONS,
    "Junyi 2015": """user_id,exercise,time_done,time_taken,time_taken_attempts,correct
1,e,1450000030000000,25,9&16,false
1,e,1450000000000000,4,4,true
2,e,1450000090000000,6,6,true
1,f,1450000070000000,5,5,true
2,e,1450000010000000,8,,false
""",
    "Junyi 2018": """timestamp_TW,uuid,ucid,upid,problem_number,is_correct
2019-05-17 10:15:00 UTC,a,e,p,3,True
2019-05-17 10:15:00 UTC,a,e,p,1,True
2019-05-17 10:15:00 UTC,a,e,q,2,False
2019-05-17 10:00:00 UTC,b,e,q,1,False
2019-05-17 10:30:00 UTC,b,e,p,2,True
""",
    "Riiid": "timestamp,user_id,content_id,content_type_id,answered_correctly\n"
    "0,1,5,0,1\n9000,1,5,1,-1\n25500,1,6,0,0\n25500,1,7,0,1\n0,2,5,0,0\n40000,2,6,0,1\n",
    "pyKT": """fold,uid,questions,concepts,responses,selectmasks,is_repeat
0,1,"5,6,6","1,1,2","1,0,0","1,1,1","0,0,1"
0,1,"6,6,7","1,2,3_4","0,0,1","-1,-1,1","0,1,0"
1,2,"5,5,-1","1,1,-1","0,1,-1","1,1,-1","0,0,-1"
""",
    "pyBKT": "order_id,user_id,skill_name,correct\n"
    "1,a,k,1\n2,a,k,-1\n3,a,k,0\n4,a,k,1\n5,b,k,0\n6,b,k,1\n",
    "Anki": "user_id,card_id,review_time,review_rating,review_duration\n"
    + "".join(
        f"{1 + at // 4},c,16212456{at}0000,{ease},2500\n" for at, ease in enumerate("201413")
    ),
    "Anki's revlog table": "user_id,id,cid,ease,lastIvl,time\n"
    + "".join(
        f"{1 + at // 4},16212456{at}0000,c,{ease},3,2500\n" for at, ease in enumerate("201413")
    ),
    "xAPI": "\n".join(map(json.dumps, STATEMENTS)),
    "Moodle quiz grades": MOODLE,
    "Canvas student analysis": """name,id,section,section_id,submitted,attempt,\
71: Read this,0.0,72: 1+1?,2.0,"73: Two
lines",2.0,74: 0+1?,1.0,n correct,n incorrect,score
Bo,2,S,9,2021-05-17 10:30:00 UTC,2,,0.0,2,2.0,a,2.0,,,2,0,4.0
Bo,2,S,9,2021-05-17 10:10:00 UTC,1,,0.0,1,0.0,a,2.0,,,1,1,2.0
Ada,1,S,9,2021-05-17 10:00:00 UTC,1,,0.0,2,2.0,b,0.0,1,1.0,2,1,3.0
""",
    "Canvas gradebook": """Student,ID,SIS Login ID,Section,A (31),B (32),C (33),Current Score (2021)
,,,,Manual Posting,,,
    Points Possible,,,,5.00,1.00,10.00,(read only)
"Lee, Sam",1,a,S,5.00,0.00,10.00,93.75
"Lee, Sam",2,b,S,0.00,EX,10.00,66.67
"Student, Test",3,t,S,5.00,1.00,10.00,100
""",
    "Google Forms": """Timestamp,Total score,Topic,Topic [Score],Is 1 odd?,Is 1 odd? [Score],\
Is 2 odd?,Is 2 odd? [Score],Why?,Why? [Score]
2021/05/17 1:00:05 PM GMT+5:30,3.00 / 4,x,-- / 0,Yes,2.00 / 2,Yes,0.00 / 1,So,1.00 / 1
2021/05/17 1:02:05 PM EDT,1.00 / 4,y,-- / 0,No,0.00 / 2,No,1.00 / 1,As,-- / 1
""",
}


def answers(log):
    return ["".join(map(str, each * 1)) for each in np.split(log.correct, log.starts[1:-1])]


@pytest.mark.parametrize("name", built_in())
def test_each_is_read_with_no_options(read, name):
    log = read(EXPORTS[name])
    assert answers(log) == ["101", "01"]
    assert log.notes[0].startswith(f"Columns ({name})")


@pytest.mark.parametrize(
    "name", ["ASSISTments", "Riiid", "pyKT", "Canvas student analysis", "Anki"]
)
def test_as_a_frame(name):
    assert answers(ts.read_log(pd.read_csv(io.StringIO(EXPORTS[name])))) == ["101", "01"]


def test_statements_however_they_are_packed(read):
    packed = STATEMENTS, {"statements": STATEMENTS, "more": ""}
    for text in (json.dumps(each, indent=indent) for each in packed for indent in (None, 2)):
        assert read(text).to_frame().equals(read(EXPORTS["xAPI"]).to_frame())
    assert answers(ts.read_log(pl.read_ndjson(EXPORTS["xAPI"].encode()))) == ["101", "01"]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("DataShop steps", [7, 13, None, 4, 5]),
        ("Junyi 2015", [4, 9, 5, None, 6]),
        ("Anki", [2.5] * 5),
        ("xAPI", [None, None, 60.5, None, None]),
    ],
)
def test_seconds_run_to_the_first_attempt(read, name, seconds):
    assert read(EXPORTS[name]).to_frame()["seconds"].to_list() == seconds


def test_stamps_in_whole_minutes_time_no_wrong_step(read):
    rounded = pl.Series([STEPS]).str.replace_all(r"(\d\d:\d\d):\d\d", "$1")[0]
    assert read(rounded).to_frame()["seconds"].to_list() == [7, None, None, None, 5]


def test_clocks(read, refusal):
    assert np.diff(read(TRANSACTIONS).time)[[0, 1, 3]].tolist() == [600, 1200, 120]
    assert "row 3: the time zone 'XYZ'" in refusal(TRANSACTIONS.replace("CEST", "XYZ"))
    assert read(EXPORTS["Riiid"]).time.tolist() == [0, 25.5, 25.5, 0, 40]
    assert np.ptp(read(EXPORTS["Google Forms"]).time) == 9.5 * 3600 + 120


def test_a_unit_is_named_only_where_items_collide(read, save):
    assert read(STEPS).curriculum.items == ("P / y", "U1 / P / x", "U2 / P / x")
    head, *lines = STEPS.splitlines(keepends=True)
    files = [save(head + "".join(x for x in lines if unit in x), unit) for unit in ("U1", "U2")]
    assert ts.read_log(files).to_frame().equals(read(STEPS).to_frame())
    items = save("item,skill\nP / x,a\nP / y,b\n", "items.csv")
    assert read(STEPS, items=items).curriculum.items == ("P / x", "P / y")


def test_several_skills_of_one_response(read):
    assert read(EXPORTS["pyKT"]).to_frame()["skill"].to_list() == ["1", "1~~2", "3~~4", "1", "1"]


def test_uneven_lists_are_refused(refusal):
    text = 'uid,concepts,responses\n1,"1,2","1,0"\n2,"1,2,3","1,0"\n'
    assert "row 3 lists 3 concepts, 2 responses" in refusal(text)


def test_marks_and_retakes(read):
    assert any("neither 0 nor full: 1" in note for note in read(MOODLE).notes)
    assert answers(read(MOODLE, pass_mark="50%")) == ["111", "01"]
    assert answers(read(MOODLE, all_attempts=True)) == ["101", "0111"]


def test_two_quizzes_do_not_share_their_numbered_questions(save):
    quizzes = [save(MOODLE, "sums.csv"), save(MOODLE.replace("May", "June"), "areas.csv")]
    log = ts.read_log(quizzes)
    assert log.to_frame()["item"].to_list()[2:4] == ["sums-Q. 3", "areas-Q. 1"]


def test_a_plain_table_is_no_export():
    assert layout_of(["first name", "last name", "timestamp", "total score", "Q1"]).is_plain


OWN = "A title\npupil code,kind,card,got it,clock\na,drill,x,ja,2\na,video,v,,3\na,drill,y,nein,1\n"
OWN_LAYOUT = """
columns = { student = "pupil code", item = "card", correct = "got it", time = "clock" }
units.time = "minutes"
values.correct = { ja = 1, nein = 0 }
leave_out = [{ column = "kind", unless = "drill", reason = "videos" }]
"""


def test_a_users_layout(cli, save):
    save(OWN), save(OWN_LAYOUT, "app.toml")
    assert "1 videos" in cli("export", "log.csv", "--layout", "app.toml", "-o", "out.csv").err
    assert pl.read_csv("out.csv")["item", "correct", "time"].rows() == [("y", 0, 60), ("x", 1, 120)]


def test_a_layout_may_be_like_another(read):
    log = read(EXPORTS["ASSISTments"], layout={"like": "ASSISTments", "leave_out": []})
    assert answers(log) == ["1011", "01"]
    wide = "name,a (2 pts),b (1 pts),late\nada,2,0,1\nbo,0,1,0\n"
    layout = {"marks": r"(?P<item>.+) \((?P<possible>.+) pts\)"}
    assert answers(read(wide, layout=layout)) == ["10", "01"]


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ({"colums": {}}, "Did you mean 'columns'"),
        ({"columns": {"studnet": "x"}}, "Did you mean 'student'"),
        ({"columns": {"student": "pupil kode"}}, "no column 'pupil kode'"),
        ({"leave_out": [{"column": "sort", "values": 1}]}, "no column 'sort'"),
        ({"leave_out": [{"column": "kind"}]}, "values or unless"),
        ({"like": "Anky"}, "Did you mean 'Anki'"),
        ({"marks": "("}, "not a regular expression"),
        ({"marks": "(?P<item>Q.+)"}, "no column of marks"),
    ],
)
def test_a_fault_in_a_layout_is_named(refusal, layout, words):
    assert words in refusal(OWN, layout=layout)


@pytest.mark.parametrize(
    ("name", "clean", "typed"),
    [
        ("Anki", ",2500", ",2.500"),
        ("Anki", ",2500", ',"2,500"'),
        ("Anki", ",1,", ",\uff11,"),
        ("Canvas gradebook", "(31)", "\uff0831\uff09"),
        ("Moodle quiz grades", "0.50", '"0,50"'),
    ],
)
def test_as_people_type_them(read, name, clean, typed):
    text = EXPORTS[name].replace(clean, typed).replace('/"0,50"', "/0.5")
    assert read(text).to_frame().equals(read(EXPORTS[name]).to_frame())


def test_points_possible_that_cannot_be_read_are_named(refusal):
    assert "for 'A (31)'" in refusal(EXPORTS["Canvas gradebook"].replace(",,5.00", ",,five"))
