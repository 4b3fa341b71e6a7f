"""However a log is saved, it is the same log."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import tutor_sim as ts
from tutor_sim.base.errors import InputError
from tutor_sim.logs.formats import delimited, table

CLEAN = """student,item,skill,time,seconds,correct
7,q1,Brüche,2024-03-13 09:00:00,2.5,0
007,q2,Area (circle),2024-03-14 10:00:30,40,1
007,q1,Brüche,2024-03-13 09:30:00,1250.5,0
"""
ROWS = [
    ("007", "q1", "Brüche", 0, 1710322200.0, 1250.5),
    ("007", "q2", "Area (circle)", 1, 1710410430.0, 40.0),
    ("7", "q1", "Brüche", 0, 1710320400.0, 2.5),
]
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "padding": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "quoted and padded": '"' + CLEAN.strip().replace(",", '" , "').replace("\n", '"\n"') + '"',
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "title": 'Spring term, "7B\nClass,7B\n\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "other names": "User ID,problemId,KC,TIMESTAMP,Duration (sec),Is_Correct\n" + BODY,
    "repeated header": CLEAN + HEADER,
    "totals": CLEAN + "Total,,,,1293,1",
    "decomposed accents": CLEAN.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "words": CLEAN.replace(",0\n", ",Wrong\n", 1)
    .replace(",0\n", ",HINT\n")
    .replace(",1\n", ",yes\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": "\n".join(map(json.dumps, csv.DictReader(io.StringIO(CLEAN)))),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_text_gives_the_same_log(read, way):
    assert read(SAVED[way]).to_frame().rows() == ROWS


@pytest.mark.parametrize("way", ["title", "quoted", "json lines", "decimal commas"])
def test_where_blocks_end_does_not_matter(read, monkeypatch, way):
    monkeypatch.setattr(delimited, "BLOCK", 5)
    assert read(SAVED[way]).to_frame().rows() == ROWS


def typed():
    return pl.read_csv(
        CLEAN.encode(), schema_overrides={"student": pl.String}, try_parse_dates=True
    )


def test_frames_and_parquet(tmp_path):
    path = tmp_path / "x[1].dat"
    typed().write_parquet(path)
    pandas = pd.DataFrame(typed().to_dict(as_series=False))
    zoned = pandas.assign(time=pandas.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    before = pandas.copy()
    for source in (path, typed(), typed().lazy(), pandas, zoned, pandas.set_index("student")):
        assert ts.read_log(source).to_frame().rows() == ROWS
    assert pandas.equals(before)


def test_a_frames_ids_stay_whole_when_one_is_missing():
    frame = pd.DataFrame(
        {"user": [7, None], "skill": [["b", "a"], ["a"]], "correct": [True, False]}
    )
    assert ts.read_log(frame).to_frame().rows() == [("7", "a~~b", "a~~b", 1)]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 2, 1, row)
    return path


def test_a_workbook_is_searched_for_its_log(tmp_path):
    log = [["Spring term"], [], typed().columns, *typed().rows()]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Exported", datetime(2024, 4, 1)]], Log=log)
    assert ts.read_log(path).to_frame().rows() == ROWS

    path = workbook(tmp_path / "b.xlsx", Spring=log, Autumn=log[:-1])
    with pytest.raises(InputError, match=r"Spring, Autumn.*sheet="):
        ts.read_log(path)
    assert len(ts.read_log(path, sheet="Autumn")) == 2


def test_a_workbooks_error_names_the_row_that_excel_shows(tmp_path):
    rows = [["student", "skill", "correct"], [1, "a", 1], [1, "a", 0.5]]
    with pytest.raises(InputError, match=r"row 5: '0\.5'"):
        ts.read_log(workbook(tmp_path / "a.xlsx", Log=rows))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_encoding_is_never_guessed(read, refusal, encoding, pack):
    content = pack(CLEAN.encode(encoding))
    assert "encoding='cp1252'" in refusal(content)
    assert read(content, encoding=encoding).to_frame().rows() == ROWS


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_mark_for_inches_swallows_no_rows(read, separator):
    text = 'student,skill,correct\na,5" nail,1\nb,plain,0\nc,6" nail,1\n'.replace(",", separator)
    assert read(text).to_frame()["skill"].to_list() == ['5" nail', "plain", '6" nail']


def test_stray_marks_between_tabs_are_text(read):
    log = read('student\tskill\tcorrect\na\t"open\t1\nb\t"a, b"\t0\nc\tshut"\t1\n')
    assert log.to_frame()["skill"].to_list() == ['"open', "a, b", 'shut"']


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        (HEADER, "has no responses"),
        ("student,correct,skill\na,1,x\nb,1,add, subtract\n", "row 3 has more cells"),
        ('student,skill,correct\na,x,1\nb,"y,1\nc,z,0\n', "row 3: a quotation mark"),
        ('{"student": "a", "skill": "x", "correct": 1}\n{"student": ', "line 2"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        ('{"student": [{"id": 1}], "skill": "x", "correct": 1}', "student holds objects"),
        (b"PAR1 and no more", "as Parquet"),
        (b"PK\x03\x04 and no more", "as an Excel workbook"),
        ("student,skill,correct\na," + "x" * 10_001 + ",1", "row 2 has a cell over the limit"),
    ],
    ids=range(10),
)
def test_a_damaged_file_is_refused_by_name(refusal, content, words):
    message = refusal(content)
    assert words in message
    assert "log.csv" in message


def test_limits(refusal, monkeypatch, tmp_path):
    wide = "student,skill,correct\n" + "".join(f"{n},{n},1\n" for n in range(32_000))
    assert "32,000 students × 32,000 skills is over the limit" in refusal(wide)
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1000000", 1)
    with pytest.raises(InputError, match="a workbook's limits"):
        ts.read_log(tmp_path / "far.xlsx")
    monkeypatch.setattr(delimited, "MOST_BYTES", 100)
    assert "over the limit" in refusal(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(table, "MOST_ROWS", 2)
    assert "limit of 2 rows" in refusal(CLEAN)


NAMES = st.text("ab07 ,;\"'=+-\nü", min_size=1, max_size=5).filter(
    lambda name: name == name.strip()
)


@given(st.lists(st.tuples(NAMES, NAMES, NAMES, st.integers(0, 1)), min_size=1, max_size=6))
def test_any_names_survive_an_export(tmp_path_factory, rows):
    log = ts.read_log(pl.DataFrame(rows, ["student", "item", "skill", "correct"], orient="row"))
    assert sorted(log.to_frame().rows()) == sorted(rows)
    path = tmp_path_factory.getbasetemp() / "names.csv"
    ts.export(log, path)
    assert ts.read_log(path).to_frame().equals(log.to_frame())
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(cell[0] in "=+-@" for row in csv.reader(file) for cell in row)
