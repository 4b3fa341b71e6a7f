import io
import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import polars as pl
import pytest
from rich.cells import cell_len
from rich.console import Console
from sklearn.metrics import roc_auc_score

import tutor_sim as ts
from tutor_sim.data.arm import Arm
from tutor_sim.data.summary import Summary
from tutor_sim.reports.dashboard import following
from tutor_sim.reports.dashboard import screen as dashboard
from tutor_sim.reports.dashboard.board import Board
from tutor_sim.store.reader import open_run

BKT = {"kind": "bkt", "prior": 0.2, "learn": [0.05, 0.2, 0.4], "guess": 0.2, "slip": 0.1}
SCENARIO = {
    "students": 120,
    "curriculum": {"skills": 3},
    "schedule": {"sessions": 3, "minutes": 4},
    "populations": {"all": BKT},
    "tutors": {"bkt": {"tracer": BKT, "sequencer": "random"}, "streak": {"mastery": "streak"}},
}


def summaries(db):
    with open_run(db) as run:
        return [run.summary(arm) for arm in run.arms()]


def test_a_summary_agrees_with_the_events_and_needs_none(tmp_path):
    ts.run(SCENARIO, tmp_path / "none.sqlite", record="none")
    result = ts.run(SCENARIO, tmp_path / "all.sqlite")
    summary, untraced = summaries(tmp_path / "none.sqlite")
    assert summary.to_json() == summaries(tmp_path / "all.sqlite")[0].to_json()
    with open_run(tmp_path / "all.sqlite") as run:
        answers, decisions = run.table("responses", arm=1), run.table("decisions", arm=1)

    exact = roc_auc_score(answers["correct"], answers["p_correct"])
    assert summary.auc == pytest.approx(exact, abs=0.03)
    counts, bins = summary.forecasts.ravel(), np.arange(summary.forecasts.shape[1])
    sampled = roc_auc_score(np.repeat([0, 1], len(bins)), np.tile(bins, 2), sample_weight=counts)
    assert summary.auc == pytest.approx(sampled)
    assert untraced.auc is None
    attempt = pl.int_range(pl.len()).over("student", "skill").alias("attempt")
    curve = answers.group_by(attempt).agg(pl.mean("correct")).sort("attempt")["correct"]
    assert len(summary.learning_curve) > 5
    assert summary.learning_curve == pytest.approx(curve[: len(summary.learning_curve)])
    assert list(summary.mastered) == list(np.bincount(decisions["skill"]))
    false_mastery = result.metrics.filter(tutor="bkt", metric="false_mastery")["mean"].item()
    assert summary.false_mastery == pytest.approx(false_mastery)
    stopped = answers.group_by("student").agg((pl.col("time") + pl.col("seconds")).max())["time"]
    assert summary.day == 1 + stopped.mean() // 86_400


def drawn(board, width, height, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    options = {"force_terminal": True, "color_system": None, "_environ": {}}
    Console(file=file, width=width, height=height, **options).print(dashboard.Dashboard(board))
    file.seek(0)
    return file.read().splitlines()


@pytest.mark.parametrize(("width", "height"), [(80, 24), (160, 50), (60, 10)])
def test_fifty_arms_and_a_thousand_skills_fit(width, height):
    arms = list(product(["[red]学生\x1b[2J\n" * 5], [f"at={n / 100}" for n in range(50)]))
    board = Board("big", [Arm(*key, students=100) for key in arms])
    curve, forecasts = np.full((2, 20), 50), np.array([[30, 10], [10, 30]])
    for arm in arms[:30]:
        board.add(arm, Summary(100, 9, 50, 5, 0.0, np.arange(1000) // 10, curve, forecasts))
    lines = drawn(board, width, height)
    assert len(lines) < height
    assert max(map(cell_len, lines)) <= width
    assert "60% done" in lines[1]
    assert "\x1b" not in "".join(lines)
    (latest,) = (line for line in lines if "at=0.29" in line)
    assert latest.endswith("█  10.0% 0.75")
    assert any("at=0.3 " in line for line in lines)
    assert f"{50 - len(lines) + 5} more arms" in lines[-1]


def test_a_terminal_without_unicode_gets_ascii(tmp_path):
    ts.run(SCENARIO, tmp_path / "runs.sqlite")
    with open_run(tmp_path / "runs.sqlite") as run:
        assert "100%" in drawn(Board.of_run(run), 80, 24, "ascii")[4]


def test_speed_and_time_left_count_only_new_work(monkeypatch):
    def add(at):
        monkeypatch.setattr("time.monotonic", lambda: at)
        board.add(("a", "b"), Summary(20, 1000, 0, 0, 0.0, *np.zeros((3, 1))))

    board = Board("resumed", [Arm("a", "b", students=100)])
    add(at=0)
    board.start_clock()
    add(at=10)
    assert dashboard.headline(board) == "40% done, 2,000 responses, 100 a second, 0:00:30 left"


def test_a_piped_run_prints_plain_lines(cli, monkeypatch):
    monkeypatch.setattr(following, "_FIRST_LINE_SECONDS", 0)
    printed = cli("run", "quickstart", "--students", 20, "--set", "pilot.students=30", "--json")
    assert printed.json["run"] == 1
    (line,) = (each for each in printed.err.splitlines() if not each.startswith("Warning"))
    assert line.startswith("quickstart: 16% done, ")


def test_watch_follows_a_writer_and_leaves_no_trace(cli, tmp_path):
    db, boards = tmp_path / "runs.sqlite", []

    def look(arm, chunk):
        with open_run(db, finished=False) as run:
            boards.append(boards[0] if boards else Board.of_run(run))
            boards[0].catch_up(run)
        assert (boards[0].status, boards[0].share) == ("running", len(boards) / 2)

    result = ts.run(SCENARIO, db, record="none", watcher=look)
    before = db.read_bytes()
    printed = cli("watch", db)
    assert printed.code == 0
    assert f"100% done, {result.responses:,} responses, complete" in printed.out
    assert boards[0].responses == result.responses
    assert db.read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["runs.sqlite"]

    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE runs SET finished_at = NULL")
    stopped = cli("watch", db)
    assert (stopped.code, "interrupted" in stopped.out) == (1, True)


def test_a_sweep_is_watched_by_its_own_arms_and_their_own_sizes(cli):
    sweep = {"students": [120, 30], "tutors.streak.max_attempts": [200, 4]}
    result = ts.run(SCENARIO | {"sweep": sweep}, "runs.sqlite", record="none")
    lines = cli("watch").out.splitlines()
    assert lines[1].startswith("100% done")
    assert sum(" 100% " in line for line in lines[4:]) == len(lines) - 5 == len(result.by_arm) == 6
