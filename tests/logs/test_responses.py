"""What the rows of a log mean."""

import random

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError, InputWarning


def answers(log):
    return "".join(map(str, log.correct.astype(int)))


def busy_log():
    draw = random.Random(1)
    rows = [
        (f"s{draw.randrange(12)}", f"q{item}", f"skill {item % 11}", 60 * step, draw.randrange(2))
        for step in range(600)
        for item in [draw.randrange(30)]
    ]
    return pl.DataFrame(rows, ["student", "item", "skill", "time", "correct"], orient="row")


def test_skills_are_fitted_and_shown_under_exactly_their_names(cli, save):
    names = ["Area (circle)", "C++", "1) add", "Brüche", "[bold]x", "=1+1", "</script>", "NA"]
    rows = "".join(f"{who},{name},{who % 2}\n" for name in names for who in range(4))
    path = save("student,skill,correct\n" + rows)
    assert set(cli("fit", path, "--json").json["parameters"]) == set(names)
    shown = cli("fit", path).out
    assert all(name in shown for name in names)


def test_shuffled_rows_give_the_same_log():
    frame = busy_log()
    log, shuffled = ts.read_log(frame), ts.read_log(frame.sample(fraction=1, shuffle=True, seed=2))
    assert shuffled.curriculum == log.curriculum
    assert shuffled.to_frame().equals(log.to_frame())
    assert log.curriculum.skills == tuple(f"skill {number}" for number in range(11))
    by_hand = sorted(frame.rows(), key=lambda row: (int(row[0][1:]), row[3]))
    assert log.to_frame().select(frame.columns).rows() == by_hand


def test_ties_keep_file_order_unless_an_order_column_breaks_them(read):
    rows = "a,x,500,3,1\nb,x,9,9,0\na,x,500,2,0\na,x,100,7,1\n"
    assert answers(read("student,skill,time,note,correct\n" + rows)) == "1100"
    assert answers(read("student,skill,time,order,correct\n" + rows)) == "1010"
    chosen = read("student,skill,time,n,correct\n" + rows, columns={"order": "n"})
    assert (answers(chosen), chosen.time) == ("0110", None)


def test_empty_cells_are_left_out_and_counted(read):
    log = read("student,item,skill,correct\na,q,x,1\n,q,x,1\na,q,x,\nb,q,x,NA\nb,q,,0\nc,q,x,0\n")
    assert log.to_frame().rows() == [("a", "q", "x", 1), ("c", "q", "x", 0)]
    assert log.notes[-1] == "Left out, of 6: 1 with no student, 2 with no answer, 1 with no skill"


@pytest.mark.parametrize(("low", "high", "mark"), [(0, 0.9, 0.8), (0, 2.5, 2), (0, "90%", 0.8)])
def test_scores_need_a_pass_mark(read, refusal, low, high, mark):
    text = f"student,skill,correct\na,x,{low}\na,x,{high}\n"
    assert "row 3" in refusal(text)
    assert "`pass_mark`" in refusal(text)
    assert answers(read(text, pass_mark=mark)) == "01"
    with pytest.warns(InputWarning, match="every answer wrong"):
        read(text, pass_mark=50)


@pytest.mark.parametrize(
    "text",
    [
        "student,item,skill,correct\ns,q1,B~~A,1\ns,q2,A,0\n",
        "student,item,skills,correct\ns,q1,A; B,1\ns,q2,A,0\n",
        "student,item,skill,skill,correct\ns,q1,A,B,1\ns,q2,,A,0\n",
        "student,item,Skill 1,Skill 2,correct\ns,q1,A,B,1\ns,q2,A,,0\n",
        "response_id,student,item,skill,correct\n8,s,q1,A,1\n9,s,q2,A,0\n8,s,q1,B,1\n8,s,q1,B,1\n",
    ],
)
def test_an_answer_with_two_skills_is_one_response(read, text):
    log = read(text)
    assert log.to_frame().rows() == [("s", "q1", "A~~B", 1), ("s", "q2", "A", 0)]
    assert log.curriculum.item_skills == ((0, 1), (0,))


def test_a_response_id_with_two_answers_is_refused(read, refusal):
    text = "response_id,student,skill,correct\n8,s,A,1\n8,s,B,0\n"
    assert "row 3" in refusal(text)
    assert len(read(text, columns={"response": None})) == 2


def test_first_attempts_only(read):
    text = "student,item,skill,attempt,correct\ns,q1,x,1,0\ns,q1,x,2,1\ns,q2,x,1,1\n"
    assert answers(read(text)) == "01"
    assert answers(read(text.replace("x,1", "x,0").replace("x,2", "x,1"))) == "01"
    assert answers(read(text, all_attempts=True)) == "011"


def test_a_running_count_named_attempt_drops_nothing(read):
    log = read("student,item,skill,attempt,correct\ns,q1,x,1,0\ns,q2,x,2,1\ns,q3,x,3,1\n")
    assert len(log) == 3
    assert "columns={'attempt': " in log.notes[-1]


def test_every_item_has_a_skill(read):
    assert read("student,skill,correct\ns,b,1\ns,a~~b,0\n").curriculum.items == ("a~~b", "b")
    assert read("student,item,correct\ns,q1,1\ns,q2,0\n").curriculum.skills == ("all",)
    course = read("student,item,skill,correct\ns,q,a,1\ns,q,b,0\ns,,b,0\n").curriculum
    assert (course.items, course.item_skills) == (("b", "q", "q"), ((1,), (0,), (1,)))


def test_ids_that_a_spreadsheet_rounded(read):
    with pytest.warns(InputWarning, match="may merge students"):
        read("student,skill,correct\n1.23457E+11,x,1\n")


def test_groups(read):
    log = read("student,skill,class,correct\nb,x,,1\nb,x,7B,1\na,x,7A,1\na,x,7B,1\nc,x,,0\n")
    assert log.roster.groups == ["7A", "7B", "(none)"]
    assert "several groups" in log.notes[-1]


def test_one_student_with_200_000_answers(read):
    log = read("200000\n" + ",".join("1" * 200_000) + "\n" + ",".join("10" * 100_000))
    assert (len(log), len(log.roster), log.correct.sum()) == (200_000, 1, 100_000)


def test_an_items_file_overrides_the_logs_skills(read, refusal, save):
    items = save("item,skills,difficulty\nq2,zeta,1\nq1,zeta;alpha,-1\n", "items.csv")
    text = "student,item,skill,correct\ns,q1,old,1\ns,q2,,0\n"
    course = read(text, items=items).curriculum
    assert (course.skills, course.item_skills) == (("zeta", "alpha"), ((0, 1), (0,)))
    assert course.difficulty == (-1, 1)
    assert read(text + "s,q3,old,1\n", items=items).curriculum.skills == ("zeta", "alpha", "old")
    assert "none of its items" in refusal(text.replace("q", "p"), items=items)


def test_logs_are_joined_by_student(save):
    frame = busy_log()
    whole = ts.read_log(frame)
    late, early = save(frame[300:].write_csv()), ts.read_log(frame[:300])
    assert ts.read_log([late, early]).to_frame().equals(whole.to_frame())
    untimed = ts.read_log([frame[:300], frame[300:].drop("time").with_columns(group=pl.lit("g"))])
    assert untimed.time is None
    assert np.array_equal(untimed.item, whole.item)
    with pytest.raises(InputError, match="given twice"):
        ts.read_log([late, late])


def test_the_command_line_takes_the_options_and_says_what_it_found(cli, save):
    path = save("who;what;mark\nann;ü;0,9\nann;ü;0,2\n;ü;1\n".encode("cp1252"))
    options = ["--encoding", "cp1252", "--pass-mark", 0.5, "--column", "student=who"]
    options += ["--column", "skill=what", "--column", "correct=mark"]
    printed = cli("fit", path, *options, "--json")
    assert printed.json["responses"] == 2
    assert "2 responses, 1 student, 1 skill" in printed.err
    assert "skill = what" in printed.err
    assert "1 with no student" in printed.err
    assert "Did you mean 'skill'" in cli("fit", path, "--column", "skil=what").err


@pytest.mark.parametrize("command", ["fit", "export"])
def test_an_input_is_never_overwritten(cli, save, command):
    text = "student,skill,correct\na,x,1\n"
    path = save(text)
    assert cli(command, path, "-o", "log.csv").code == 2
    assert path.read_text() == text


def test_an_id_typed_in_full_width_digits_is_the_same_student():
    rows = pl.DataFrame({"student": ["12", "\uff11\uff12"], "skill": "a", "correct": [0, 1]})
    assert ts.read_log(rows).roster.names == ["12"]
