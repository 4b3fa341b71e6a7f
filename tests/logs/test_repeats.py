"""An answer counts once, and a real repeat is an answer."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tutor_sim as ts
from tutor_sim.logs.overlaps import _longest_overlap

STUDENTS, ANSWERS = 30, 40
MARCH = 1_709_283_600


def history(*stamps, seed=0):
    random = np.random.default_rng(seed)
    size, step = STUDENTS * ANSWERS, np.tile(np.arange(ANSWERS), STUDENTS)
    item = random.integers(6, size=size)
    columns = {
        "student": np.arange(STUDENTS).repeat(ANSWERS),
        "item": [f"q{each}" for each in item],
        "skill": [f"k{each % 2}" for each in item],
        "correct": (random.random(size) < 0.65) * 1,
    }
    optional = {
        "time": MARCH + step * 47 + step // 10 * 86_400,
        "date": [f"2024-03-{1 + each // 10:02}" for each in step],
        "response_id": np.arange(size),
    }
    return pl.DataFrame(columns | {name: optional[name] for name in stamps})


def between(frame, first, last):
    return frame.filter(pl.int_range(pl.len()).over("student").is_between(first, last - 1))


@pytest.mark.parametrize("stamps", [(), ("time",), ("date",), ("response_id",)])
@pytest.mark.parametrize("columns", ["item skill", "skill"])
@pytest.mark.parametrize(
    "spans",
    [
        [(0, 40), (0, 40)],
        [(0, 28), (12, 40)],
        [(0, 40), (5, 30)],
        [(0, 20), (0, 40), (20, 40)],
    ],
)
def test_overlapping_exports_give_the_log_once(stamps, columns, spans):
    whole = history(*stamps).select("student", *columns.split(), "correct", *stamps)
    log = ts.read_log([between(whole, *span) for span in spans])
    assert log.to_frame().equals(ts.read_log(whole).to_frame())
    counts = [note.rpartition(" ")[2] for note in log.notes if note.startswith("Rows ")]
    repeats = STUDENTS * (sum(last - first for first, last in spans) - ANSWERS)
    assert sum(int(count.replace(",", "")) for count in counts) == repeats


@pytest.mark.parametrize("stamps", [(), ("time",), ("date",)])
def test_the_later_export_may_come_first(stamps):
    whole = history(*stamps)
    log = ts.read_log([between(whole, 12, 40), between(whole, 0, 28)])
    assert log.to_frame().equals(ts.read_log(whole).to_frame())


def test_a_copy_is_dropped_whole_however_short_its_histories():
    short = between(history(), 0, 2)
    assert len(ts.read_log([short, short.clone()])) == len(short)


def test_a_copy_of_a_file_without_ids_has_the_same_students(save):
    text = "".join(f"6\n1,1,1,2,2,2\n{','.join(f'{n:06b}')}\n" for n in range(20, 40))
    assert repr(ts.read_log([save(text), save(text, "copy.csv")])).startswith("120 responses, 20 s")


@pytest.mark.parametrize("length", [1, 3, 10, 40])
@pytest.mark.parametrize("seed", range(5))
def test_a_retest_is_not_an_overlap(length, seed):
    """The same items in the same order, by students who mostly answer as they did."""
    random = np.random.default_rng(seed)
    logit = random.normal(1, 1.5, (200, 1)) + random.normal(0, 1.5, length)
    tests = [
        pl.DataFrame(
            {
                "student": np.arange(200).repeat(length),
                "item": np.tile(np.arange(length), 200),
                "correct": (random.logistic(size=logit.shape) < logit).ravel(),
            }
        )
        for _ in range(2)
    ]
    assert len(ts.read_log(tests)) == 400 * length


def test_consecutive_exports_of_one_skill_lose_nothing():
    whole = history().select("student", "correct", skill=pl.lit("k"))
    assert len(ts.read_log([between(whole, 0, 20), between(whole, 20, 40)])) == len(whole)


@pytest.mark.parametrize("columns", ["item skill", "skill"])
def test_an_export_pasted_twice_is_read_once(columns):
    whole = history("time").select("student", *columns.split(), "correct", "time")
    assert ts.read_log(pl.concat([whole, whole])).to_frame().equals(ts.read_log(whole).to_frame())


def test_rows_of_one_answer_bring_their_skills_together(read):
    text = (
        "student,item,skill,correct,time\na,q,x,1,{0}\na,q,y,1,{0}\na,r,x,0,2024-03-01 10:00:40\n"
    )
    assert read(text.format("2024-03-01 10:00:05")).to_frame()["skill"].to_list() == ["x~~y", "x"]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("item,correct", ["q,1", "q,1", "q,1"]),
        ("item,correct,date", ["q,1,2024-03-01", "q,1,2024-03-01", "q,1,2024-03-02"]),
        ("item,correct,time", [f"q,1,2024-03-0{day}T00:00:00+05:30" for day in (1, 1, 2)]),
        ("item,correct,time", ["q,1,3", "q,1,3", "q,1,3", "q,1,7", "q,1,7"]),
        ("item,correct,time", ["q,1,2024-03-01 10:00:05", "q,1,", "q,0,2024-03-01 10:00:45"]),
        ("item,correct,time,response_id", ["q,1,2024-03-01 10:01,1", "q,1,2024-03-01 10:01,2"]),
        ("skill,correct,time", [f"k,{right},2024-03-01 10:00:05" for right in (1, 1, 0, 1)]),
    ],
    ids=["no time", "dates", "zone", "day numbers", "empty", "one minute", "a quiz's stamp"],
)
def test_real_repeats_stay(header, rows, read):
    assert len(read("\n".join([f"student,{header}", *(f"a,{row}" for row in rows)]))) == len(rows)


def test_one_id_with_two_answers_in_two_files_is_refused():
    whole = history("response_id")
    with pytest.raises(ts.InputError, match="another answer"):
        ts.read_log([whole, whole.with_columns(correct=1 - pl.col("correct"))])


def test_statics_keeps_every_row(data):
    files = [data / "statics-2011" / name for name in ("train.csv", "test.csv")]
    assert len(ts.read_log(files)) == 189_297


def test_a_real_export_given_twice_is_read_once(data):
    rows = pl.read_csv(data / "assistments-2009/test.csv", separator="\t")
    assert ts.read_log([rows, rows.clone()]).to_frame().equals(ts.read_log(rows).to_frame())


@given(*[st.lists(st.integers(0, 1), min_size=1, max_size=12)] * 2)
def test_the_overlap_is_the_longest(text, pattern):
    start = next(
        at
        for at in range(len(text) + 1)
        if all(one == other for one, other in zip(text[at:], pattern, strict=False))
    )
    found = _longest_overlap(np.array(text, np.uint64), np.array(pattern, np.uint64))
    assert found == (start, min(len(text) - start, len(pattern)))
