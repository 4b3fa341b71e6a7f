"""What the dashboard and `watch` cost a run, on workload W with no events stored.

Two whole runs differ by more than these costs, so each part is timed where it is spent.
"""

import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import WORKLOAD, Report, cpu_seconds
from rich.console import Console

import tutor_sim as ts
from tutor_sim.engine.sample import Sample
from tutor_sim.reports.dashboard import screen as dashboard
from tutor_sim.reports.dashboard.board import Board
from tutor_sim.reports.dashboard.following import REDRAW_SECONDS
from tutor_sim.store.reader import open_run
from tutor_sim.store.writer import RunWriter

COMMAND = str(Path(sys.executable).with_name("tutor-sim"))
TRACER = {"kind": "bkt", "prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
CROWDED = {
    "students": 1000,
    "curriculum": {"skills": 1000, "items_per_skill": 20},
    "schedule": {"sessions": 5, "minutes": 20},
    "tutors": {f"tutor-{number}": {"tracer": TRACER} for number in range(50)},
}


def timed(owner: type, *methods: str, clock) -> list[float]:
    """From now on, the time of each call is added to the list."""
    times: list[float] = []

    def wrapped(method):
        def call(*arguments):
            started = clock()
            result = method(*arguments)
            times.append(clock() - started)
            return result

        return call

    for name in methods:
        setattr(owner, name, wrapped(getattr(owner, name)))
    return times


def drawing_share(db: Path, width: int, height: int) -> float:
    with open_run(db) as run:
        drawing = dashboard.Dashboard(Board.of_run(run))
    console = Console(file=io.StringIO(), force_terminal=True, width=width, height=height)
    return cpu_seconds(lambda: console.print(drawing), 10) / REDRAW_SECONDS


def main(scratch: Path) -> None:
    report, summing = Report(), timed(Sample, "add", "summary", clock=time.thread_time)
    ts.run(WORKLOAD, scratch / "first.sqlite", students=10)
    for what, changes in (("W", {"students": 500_000}), ("50 arms, 1,000 skills", CROWDED)):
        scenario, db = ts.load_scenario(WORKLOAD, changes), scratch / "runs.sqlite"
        summing.clear()
        started = time.process_time()
        ts.run(scenario, db, record="none")
        share = sum(summing) / (time.process_time() - started)
        report.add(f"{what}: summing up chunks", 100 * share, "%")
        for size in ((80, 24), (160, 50)):
            total = share + drawing_share(db, *size)
            report.add("    with drawing at {}×{}".format(*size), 100 * total, "%", most=5)

    commits = timed(RunWriter, "add_chunk", clock=time.perf_counter)
    for watchers in (0, 1):
        db, watching = scratch / f"watched-{watchers}.sqlite", []

        def start_watching(*_, db=db, watching=watching, watchers=watchers) -> None:
            if len(watching) < watchers:
                watching.append(subprocess.Popen([COMMAND, "watch", db], stdout=subprocess.DEVNULL))

        commits.clear()
        ts.run(WORKLOAD, db, students=1_500_000, record="none", watcher=start_watching)
        label = "watched" if watchers else "alone"
        report.add(f"Median commit, {label}", 1000 * sorted(commits)[len(commits) // 2], "ms")
        report.add(f"Slowest commit, {label}", 1000 * max(commits), "ms")
        failures = sum(each.wait() for each in watching) + len([*scratch.glob(f"{db.name}-*")])
        report.add("    failed watchers and files left over", failures, most=0)
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
