"""The server's rate beside its empty endpoint, a bulk import, and opening a large log.

Needs `wrk`. Name parts to run only those: rates, large, sqlite, postgres.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import WORKLOAD, Report

import tutor_sim as ts

sys.path.append(str(Path(__file__).parents[1]))
from tests.live.servers import TOKEN, Postgres, Server, command, sql

CLIENTS, STUDENTS, SECONDS, ROUNDS = 32, 20_000, 3, 5
# Each call is of another student, who has answered something else since their last.
SCRIPT = """
wrk.headers["Authorization"] = "Bearer {token}"
local count, round = 0, os.time()
request = function()
  count = count + 1
  local body = '{{"student": "s' .. math.random({students}) .. '"'
  if wrk.path == "/observe" then
    body = body .. ', "item": "skill-' .. math.random(10) .. '.' .. math.random(20) .. '"'
    body = body .. ', "correct": ' .. tostring(math.random() < 0.6)
    body = body .. ', "response_id": "' .. round .. '-' .. count .. '"'
  end
  return wrk.format("POST", nil, nil, body .. "}}")
end
"""


def rate(server: Server, path: str, script: Path | None) -> float:
    options = [f"--connections={CLIENTS}", "--threads=1", f"--duration={SECONDS}s", "--timeout=20s"]
    options += [f"--script={script}"] if script else []
    printed = subprocess.check_output(["wrk", *options, server.url + path], text=True)
    assert "Non-2xx" not in printed, printed
    assert "Socket errors" not in printed, printed
    return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1])


def rates(report: Report, name: str, tutor: Path, log: object) -> None:
    script = tutor.with_suffix(".lua")
    script.write_text(SCRIPT.format(token=TOKEN, students=STUDENTS))
    paths = {"/health": None, "/next": script, "/observe": script}
    with Server(tutor, "--log", log) as server:
        # The first round loads the kernels and enrols the students.
        _, *rounds = ([rate(server, *each) for each in paths.items()] for _ in range(ROUNDS + 1))
    table = np.array(rounds)
    report.add(f"{name}: the empty endpoint", np.median(table[:, 0]), "/s")
    for column, path in enumerate(list(paths)[1:], 1):
        report.add(f"{name}: {path}", np.median(table[:, column]), "/s")
        report.add(
            "    over the empty one", np.median(table[:, column] / table[:, 0]), "×", least=1 / 3
        )


def large(report: Report, name: str, tutor: Path, log: object, students: int) -> None:
    random, count = np.random.default_rng(0), 1_000_000
    skill, item = random.integers(1, 11, count), random.integers(1, 21, count)
    pl.DataFrame({"student": np.arange(count) % students, "skill": skill, "item": item}).select(
        student=pl.format("s{}", "student"),
        skill=pl.format("skill-{}", "skill"),
        item=pl.format("skill-{}.{}", "skill", "item"),
        correct=random.integers(2, size=count),
        time=1.7e9 + np.arange(count),
    ).write_csv(history := tutor.with_suffix(".csv"))
    for what in ("import", "the same import again"):
        started = time.perf_counter()
        arguments = "serve", tutor, "--log", log, "--history", history, "--prepare-only"
        subprocess.run(command(*arguments), check=True, stdout=subprocess.DEVNULL)
        label = f"{name}: {what}, {students:,} students"
        report.add(label, time.perf_counter() - started, "s", most=20)
        assert sql(log, "SELECT count(*) FROM responses") == [(count,)]
    ts.Tutor.load(tutor, log=tutor.with_suffix(".warm")).next("loads the kernels")
    started = time.perf_counter()
    with ts.Tutor.load(tutor, log=log) as opened:
        opened.next("s7")
        report.add("    opening, and a first call", time.perf_counter() - started, "s", most=1)
        started = time.perf_counter()
        opened.forget("s7")
        report.add("    forgetting a student", time.perf_counter() - started, "s")


def main(scratch: Path, asked: set[str]) -> None:
    parts = asked & {"rates", "large"} or {"rates", "large"}
    report, tutor = Report(), scratch / "tutor.json"
    ts.Tutor.from_scenario(WORKLOAD, "bkt-95").save(tutor)
    files = (scratch / f"{number}.sqlite" for number in range(3))
    with Postgres() as postgres:
        for name, new_log in (("SQLite", files.__next__), ("PostgreSQL", postgres.new_database)):
            if asked - parts and not any(map(name.lower().startswith, asked)):
                continue
            if "rates" in parts:
                rates(report, name, tutor, new_log())
            for students in (10_000, 1_000_000) if "large" in parts else ():
                large(report, name, tutor, new_log(), students)
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), set(sys.argv[1:]))
