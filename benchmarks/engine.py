"""Simulation speed and memory on workload W, beside the plain SimPy yardstick."""

import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from harness import WORKLOAD, Report, cpu_seconds, peak_mebibytes, plain_simpy

import tutor_sim as ts

COMMAND = str(Path(sys.executable).with_name("tutor-sim"))
SCHEDULE = {"schedule": {"sessions": 20, "minutes": 20, "every_days": 2}}


def main(scratch: Path) -> None:
    databases = (str(scratch / f"{number}.sqlite") for number in count())

    def rate(changes: dict, record: str) -> float:
        scenario = ts.load_scenario(WORKLOAD, changes)
        ts.run(scenario, next(databases), students=10, record=record)  # Start-up is not timed.
        results = []
        seconds = cpu_seconds(
            lambda: results.append(ts.run(scenario, next(databases), record=record).to_dict())
        )
        return results[0]["responses"] / seconds

    report = Report()
    plain = max(plain_simpy() for _ in range(3))
    plain_logged = max(plain_simpy("--db", next(databases)) for _ in range(2))
    report.add("plain_simpy.py", plain, "/s")
    report.add("plain_simpy.py --db", plain_logged, "/s")
    for what, changes, record, peer, target in (
        ("W, --record none", {}, "none", plain, 40),
        ("W, --record none, 20 sessions", SCHEDULE, "none", plain, 20),
        ("W, every event stored", {}, "all", plain_logged, 5),
    ):
        ours = rate(changes, record)
        report.add(what, ours, "/s")
        report.add("    over the yardstick", ours / peer, "×", least=target)

    for students, record in ((100_000, "none"), (1_000_000, "none"), (1_000_000, "100000")):
        options = ("--students", str(students), "--record", record, "--db", next(databases))
        peak = peak_mebibytes(COMMAND, "run", str(WORKLOAD), *options)
        report.add(f"Memory, {students:,} students, --record {record}", peak, "MiB", most=1024)
    report.add("tutor-sim --help", min(wall(COMMAND, "--help") for _ in range(5)), "s", most=0.3)
    report.finish()


def wall(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
