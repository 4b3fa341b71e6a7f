import sqlite3
from contextlib import closing

import polars as pl
import pytest

import tutor_sim as ts

LOG = """student,item,skill,correct,time,seconds,group
-1,'=a,=1+1,1,2024-01-01 10:00:00.25,,@home
007,q1,</script>~~C++,0,2024-01-02,3.5,
"""
SCENARIO = """students = 12
curriculum.skills = 2
tests.before.items = 4
populations.all = { kind = "bkt", prior = 0.2, learn = 0.2, guess = 0.2, slip = 0.1 }
tutors.two.mastery = { kind = "streak", length = 2 }
tutors.three.mastery = { kind = "streak", length = 3 }
"""


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_reads_back_as_the_same_log(cli, save, name):
    path = save(LOG)
    assert cli("export", path, "-o", name, "--json").json["rows"] == 2
    log, again = ts.read_log(path), ts.read_log(name)
    assert again.to_frame().equals(log.to_frame())
    assert (again.curriculum, again.roster) == (log.curriculum, log.roster)


def test_formulas_stay_text(cli, save):
    cli("export", save(LOG), "-o", "out.csv")
    cli("export", save(LOG), "-o", "out.parquet")
    names = ["student", "item", "skill", "group"]
    assert pl.read_csv("out.csv")[names].row(0) == ("'-1", "'=a", "'=1+1", "'@home")
    assert pl.read_parquet("out.parquet")[names].row(0) == ("-1", "=a", "=1+1", "@home")


@pytest.fixture
def run(cli, save):
    return cli("run", save(SCENARIO, "scenario.toml"), "--json").json


def test_a_runs_responses_read_back_with_its_arms_apart(cli, run):
    cli("export", "runs.sqlite", "-o", "out.csv")
    stored, again = ts.read_log("runs.sqlite"), ts.read_log("out.csv")
    assert (len(again), len(again.roster)) == (run["responses"], 24)
    frames = [log.to_frame().sort("student", maintain_order=True) for log in (stored, again)]
    assert frames[0].equals(frames[1])
    assert pl.read_csv("out.csv")["known"].to_list() == stored.known.tolist()
    assert len(ts.read_log("runs.sqlite", tutor="two").roster) == 12


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("decisions", "attempts"),
        ("outcomes", "attempts"),
        ("tests", "score"),
        ("sessions", "seconds"),
    ],
)
def test_a_runs_other_tables(cli, run, table, column):
    cli("export", "runs.sqlite", "--table", table, "--tutor", "three", "-o", "out.parquet")
    query = f"SELECT student, {column} FROM named_{table} WHERE tutor = 'three'"
    with closing(sqlite3.connect("runs.sqlite")) as connection:
        expected = sorted((str(who), count) for who, count in connection.execute(query))
    assert len(expected) >= 12
    assert sorted(pl.read_parquet("out.parquet")["student", column].rows()) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "out.xlsx"], ".csv or .parquet"),
        (["-o", "out.csv", "--table", "outcomes"], "only from one run database"),
        (["-o", "out.csv", "--table", "outcome"], "Did you mean 'outcomes'"),
    ],
)
def test_refusals(cli, save, options, words):
    printed = cli("export", save(LOG), *options)
    assert printed.code == 2
    assert words in printed.err
