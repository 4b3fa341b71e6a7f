"""Logs that hold an experiment, or one learner's answers."""

import numpy as np
import pytest

import tutor_sim as ts

TRIAL = """student,item,skill,correct,time,phase,condition
ada,q1,a,,100,study,8 times
ada,q1,a,0,130,,8 times
ada,q2,b,1,170,Practice,10 times
ada,q1,a,1,9000,test,8 times
bo,q2,b,1,100,practice,
bo,q2,b,1,150,STUDY,none
"""


def test_study_rows_are_kept_apart_from_answers(read):
    log = read(TRIAL)
    assert log.correct.tolist() == [False, True, True, True]
    assert log.is_test.tolist() == [False, False, True, False]
    assert log.conditions == ("8 times", "10 times", "none")
    assert log.condition.tolist() == [0, 1, 0, -1]
    assert log.studies.before.tolist() == [0, 4]
    assert log.roster.groups is None
    assert ts.fit(log).predict(log)["correct"].to_list() == [0, 1, 1, 1]


@pytest.mark.parametrize("name", ["clean.csv", "clean.parquet"])
def test_a_round_trip_loses_nothing(read, tmp_path, name):
    log = read(TRIAL)
    frame = log.to_frame()
    assert frame["correct"].to_list() == [None, 0, 1, 1, 1, None]
    for _ in range(2):  # The second replaces the first.
        ts.export(log, tmp_path / name)
    halves = [log.select(np.arange(2) == student) for student in (1, 0)]
    for source in (tmp_path / name, frame, halves, [log, frame]):
        assert ts.read_log(source).to_frame().equals(frame)


def test_a_plain_log_joins_an_experiment(read, save):
    log = ts.read_log(
        [read(TRIAL), save("student,item,skill,correct,time\ncy,q1,a,1,7\ncy,q2,b,0,70\n")]
    )
    assert log.to_frame()["phase", "condition"].rows()[-2:] == [("practice", None)] * 2


def test_the_roles_may_be_named(read):
    renamed = TRIAL.replace("phase,condition", "stage,arm")
    log = read(renamed, columns={"phase": "stage", "condition": "arm"})
    assert log.to_frame().equals(read(TRIAL).to_frame())


def test_other_phases_are_left_unused(read, refusal):
    text = TRIAL.replace("test", "exam")
    log = read(text)
    assert (log.is_test, log.studies, len(log)) == (None, None, 5)
    assert any(note.startswith("phase is not used: it holds exam") for note in log.notes)
    assert "exam" in refusal(text, columns={"phase": "phase"})


def test_a_condition_that_nobody_changes_is_the_group(read):
    text = "student,skill,correct,condition,room\na,s,1,x,r\na,s,0,,r\nb,s,1,y,r\n"
    assert list(read(text).roster.groups) == ["x", "y"]
    assert list(read(text.replace("room", "class")).roster.groups) == ["r", "r"]
    assert read(text, columns={"group": None}).roster.groups is None
    assert read(text, columns={"group": "condition"}).conditions == ("x", "y")


def test_study_alone_is_no_log(refusal):
    assert "has no responses" in refusal("student,skill,correct\na,s,study\n")


def test_one_learner_needs_no_student_column(read, refusal):
    text = "item,correct,deck\nq1,1,x\nq2,0,y\n\nq1,0,x\n"
    assert read(text).to_frame()["student", "correct"].rows() == [("learner", c) for c in (1, 0, 0)]
    several = "item,correct,who\nq1,1,x\nq2,0,x\nq1,0,y\n"
    assert "If who holds the students" in refusal(several)
    assert len(read(several, columns={"student": None}).roster) == 1
