"""Speed is quoted against benchmarks/plain_simpy.py, which must do the work of workload W."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import tutor_sim as ts

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
STUDENTS, EXACT_ATTEMPTS = 1000, 84.542


def test_the_yardstick_and_the_engine_do_the_same_work(tmp_path):
    yardstick = runpy.run_path(str(BENCHMARKS / "plain_simpy.py"))
    log = yardstick["simulate"](STUDENTS)
    attempts = np.bincount([row[0] for row in log])
    expected = pytest.approx(EXACT_ATTEMPTS, abs=4 * attempts.std() / STUDENTS**0.5)
    assert attempts.mean() == expected
    engine = ts.run(BENCHMARKS / "workload-w.toml", students=STUDENTS, record="none")
    assert engine.responses / STUDENTS == expected

    yardstick["store"](log[:12_000], str(tmp_path / "log.sqlite"))
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as db:
        assert db.execute("SELECT * FROM responses").fetchall() == log[:12_000]
