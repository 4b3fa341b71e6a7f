"""Tables that only look like marks are refused, and advice is given only where it is right."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Timestamp,Score,Odd?,Even?|t1,1 / 2,Yes,Yes|t2,2 / 2,Yes,No|t3,0 / 2,No,Yes",
            "no mark for",
        ),
        ("name,Q1,Q2,Q3|a,True,False,oak|b,False,False,elm", "need not mean right"),
        ("name,Q1,Q2,Q3|a,1,0,oak|b,0,0,elm", "'Q3' hold text"),
        ("name,Q1,Q2,signed|a,1,0,yes|b,0,0,no", "'signed' need not mean"),
        ("name,Q1,Q2,late|a,1,0,1|b,0,0,0", "'late' may not be items"),
        ("name,Total,What is 1-1,Half of 2|a,2,0,1|b,1,1,1|c,1,0,0", "do not add up to 'Total'"),
        ("name,Worth 1,Got 1,Worth 2,Got 2|a,1,0,1,1|b,1,1,1,0", "several columns"),
        ("name,Q1,Q2|Key,T,F|a,T,T|b,F,F", "row 2 is an answer key"),
        ("name,2024-03-01,2024-03-02|a,Y,N|b,Y,Y", "attendance"),
        ("sid,qn,ok|1,1,1|1,0,0|0,1,1", "no column names the students"),
        ("name,rating,took|a,1,25060|b,3,7241", "not on one scale"),
        ("name,Q1,Q2|a,2,5|b,0,0", "Points possible"),
        ("name,Q1,Q2|a,2,4|b,3,1", "options chosen"),
        ("name,Q1,Q2|a,9,1|b,0,9", "code for no answer"),
        ("name,passed|a,yes|b,no", "no gradebook's mark"),
        ("student,skill,correct|a,k,1|a,k,-1|a,k,0", "code for no answer"),
        ("student,skill,correct|a,k,1|a,k,2", "Which of 1 and 2 is right"),
        ("student,skill,result|a,k,25060|a,k,7241", "does not seem to hold marks"),
        ("student,skill,correct|a,k,7|a,j,3|b,k,0", "totals"),
        ("student,item,score|a,p,7.5|a,q,7.5|b,p,3|b,q,3", "totals"),
    ],
)
def test_the_real_obstacle_is_named(refusal, text, words):
    message = refusal(text.replace("|", "\n"))
    assert words in message
    assert "pass_mark" not in message


@pytest.mark.parametrize(
    "text",
    [
        "name,Q1,Q2|a,yes,no|b,yes,yes|c,no,no",
        "name,adding,halving|a,1,0|b,1,1|c,0,0",
        "name,Q1a,Q1b,comment|a,1,0,good|b,1,1,|c,0,0,ill",
        "name,Q1,Q2,late,Total|a,1,0,1,1|b,1,1,0,2|c,0,0,1,0",
        "name,Odd?,Even?,Percent|a,yes,no,50|b,yes,yes,100|c,no,no,0",
        "Name,F1,F2,Summe|a,1,0,1|b,1,1,2|c,0,0,0|Schnitt,0.67,0.33,1",
        "name,Q1,Q2,late|Out of,2,5,|a,2,1,1|b,2,5,0|c,0,0,0",
        "student,item,score,max_score|a,p,2,2|a,q,1,5|b,p,2,2|b,q,5,5|c,p,0,2|c,q,0,5",
        "student,item,correct,max_score|a,p,1,2|a,q,0,5|b,p,1,2|b,q,1,5|c,p,0,2|c,q,0,5",
    ],
)
def test_marks_are_taken(read, text):
    assert read(text.replace("|", "\n")).correct.tolist() == [1, 0, 1, 1, 0, 0]


def test_a_pass_mark_does_not_make_any_number_an_item(read, refusal):
    text = "name,Q1,Q2,Q3\na,80,55,70\nb,40,90,0\n"
    assert "`pass_mark`" in refusal(text)
    assert read(text, pass_mark=60).correct.tolist() == [1, 0, 1, 0, 1, 0]
    assert "not on one scale" in refusal(text.replace("70", "25060"), pass_mark=60)


def test_marks_that_are_mostly_partial_need_a_pass_mark(read, refusal):
    text = "name,Essay 1,Essay 2\nPoints possible,100,20\na,87,20\nb,55,11\n"
    assert "3 of 4 marks are neither 0 nor full" in refusal(text)
    assert read(text, pass_mark="60%").correct.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_an_honest_gradebook_is_never_doubted(seed):
    random = np.random.default_rng(seed)
    marks = random.integers(2, size=(random.integers(3, 30), random.integers(2, 9)))
    frame = pl.DataFrame(marks, [f"Q{at}" for at in range(marks.shape[1])], orient="row")
    weighted = marks @ random.integers(1, 4, marks.shape[1])
    frame = frame.with_columns(name=pl.int_range(len(marks)), Total=weighted)
    assert np.array_equal(ts.read_log(frame).correct, marks.ravel())


def test_one_stray_column_in_a_long_test_is_not_lost_in_the_rounding():
    marks = np.random.default_rng(0).integers(2, size=(20, 101))
    frame = pl.DataFrame(marks, ["late", *(f"Q{at}" for at in range(100))], orient="row")
    frame = frame.with_columns(name=pl.int_range(20), Total=marks[:, 1:].sum(axis=1))
    assert len(ts.read_log(frame).curriculum.items) == 100
