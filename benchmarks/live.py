"""The live tutor's time per call on workload W, beside pyBKT's `Roster.update_state`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import WORKLOAD, Report

import tutor_sim as ts

PEER = """
import time, numpy as np, pandas as pd
from pyBKT.models import Model, Roster
random = np.random.default_rng(0)
rows = {"user_id": np.arange(2000) // 10, "correct": random.integers(2, size=2000)}
model = Model(seed=0, num_fits=1, parallel=False)
model.fit(data=pd.DataFrame(rows).assign(skill_name="a", order_id=range(2000)))
times = []
for _ in range(5):
    roster = Roster(students=list(range(200)), skills="a", model=model)
    started = time.process_time()
    for number, correct in enumerate(rows["correct"].tolist()):
        roster.update_state("a", number % 200, correct)
    times.append((time.process_time() - started) / 2000)
print(min(times) * 1e6)
"""


def microseconds(tutor: ts.Tutor, students: int, clock) -> tuple[float, float]:
    """Mean times of `next` and `observe`, over twenty answers from each of some new students."""
    answers = iter((np.random.default_rng(0).random(20 * students) < 0.6).tolist())
    names, choosing, observing = [f"student {each}" for each in range(students)], 0.0, 0.0
    for turn in range(20):
        started = clock()
        items = [tutor.next(name, 30.0 * turn).item for name in names]
        chosen = clock()
        for name, item in zip(names, items, strict=True):
            tutor.observe(name, item, next(answers), 30.0 * turn + 20)
        choosing, observing = choosing + chosen - started, observing + clock() - chosen
    return choosing / students / 20 * 1e6, observing / students / 20 * 1e6


def main(scratch: Path) -> None:
    db, report = scratch / "runs.sqlite", Report()
    ts.run(WORKLOAD, db, students=10)
    command = [os.environ["TUTOR_SIM_PEER_PYTHON"], "-c", PEER]
    tries = [
        (*microseconds(ts.Tutor.from_run(db, "bkt-95"), 200, time.process_time), peer)
        for peer in (float(subprocess.check_output(command)) for _ in range(3))
        for _ in range(5)
    ]
    choosing, observing, peer = np.min(tries, axis=0)
    report.add("pyBKT's update_state", peer, "µs")
    report.add("observe, in memory", observing, "µs")
    report.add("    over pyBKT", observing / peer, "×", most=1 / 3)
    report.add("next, in memory", choosing, "µs")
    with ts.Tutor.from_run(db, "bkt-95", log=scratch / "live.sqlite") as tutor:
        choosing, observing = microseconds(tutor, 50, time.perf_counter)
    report.add("observe, logged, in wall time", observing, "µs")
    report.add("next, logged, in wall time", choosing, "µs")
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
