"""Two workers against one, and runs that are killed at random moments and resumed."""

import hashlib
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import WORKLOAD, Report

import tutor_sim as ts

COMMAND = [str(Path(sys.executable).with_name("tutor-sim")), "run", str(WORKLOAD), "--json"]
TABLES = ("outcomes", "responses", "decisions", "sessions")
KILLS = 20


def wall(*options: str) -> float:
    started = time.perf_counter()
    subprocess.run([*COMMAND, *options], check=True, capture_output=True)
    return time.perf_counter() - started


def fingerprint(db: Path) -> str:
    digest = hashlib.sha256()
    with closing(sqlite3.connect(db)) as connection:
        for table in TABLES:
            cursor = connection.execute(f"SELECT * FROM {table}")
            while rows := cursor.fetchmany(10_000):
                digest.update(repr(rows).encode())
    return digest.hexdigest()


def speed_up(report: Report, scratch: Path) -> None:
    """Whole commands, so starting the workers counts against them."""
    for students, least in ((100_000, None), (5_000_000, 1.7)):
        options = ("--students", str(students), "--record", "none")
        one, two = (
            wall(*options, "--workers", count, "--db", str(scratch / f"{students}-{count}"))
            for count in "12"
        )
        report.add(f"Two workers over one, {students:,} students", one / two, "×", least=least)


def kills(report: Report, scratch: Path) -> None:
    options = ("--students", "20000", "--resume", "--db")
    whole = wall(*options, str(scratch / "whole"))
    expected, moments = fingerprint(scratch / "whole"), random.Random(0)
    identical = interrupted = 0
    for kill in range(KILLS):
        db = scratch / f"killed-{kill}"
        command = [*COMMAND, *options, str(db), "--workers", str(1 + kill % 2)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(moments.uniform(0.1, 0.95) * whole)
            run.kill()
        if db.exists() and db.stat().st_size:
            interrupted += "interrupted" in ts.runs(db)["status"]
        wall(*options, str(db))
        identical += fingerprint(db) == expected
        db.unlink()
    report.add("Kills that left an interrupted run", interrupted)
    report.add("Resumed runs identical to the whole one", identical, least=KILLS)


if __name__ == "__main__":
    figures = Report()
    with tempfile.TemporaryDirectory() as folder:
        for part in (speed_up, kills):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(figures, Path(folder))
    figures.finish()
