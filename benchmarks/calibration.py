"""From each public log to a verdict in two commands, and fidelity on held-out students."""

import json
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
from harness import Report, data

import tutor_sim as ts
from tutor_sim.calibration import course, fidelity, populations

LOGS = (
    "assistments-2009/train.csv",
    "cloze/responses.csv",
    "algebra-2005/responses.csv",
    "exports/assistments-skill-builder.csv",
)
TARGETS = {"accuracy": 1.5, "three in a row": 3, "attempts per skill": 10, "student spread": 10}


def command(*arguments: str, folder: str) -> dict:
    line = [sys.executable, "-c", "from tutor_sim.cli import main; main()", *arguments, "--json"]
    return json.loads(subprocess.check_output(line, cwd=folder, stderr=subprocess.DEVNULL))


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def add_gaps(report: Report, students: str, rows: list[dict]) -> None:
    for row in rows:
        if row["population"] == rows[0]["population"] and row["measure"] in TARGETS:
            relative = fidelity.MEASURES[row["measure"]].relative
            gap = 100 * abs(row["simulated"] - row["real"]) / (row["real"] if relative else 1)
            what = f"{students}, {row['population']}: {row['measure']}"
            figures = f"{row['simulated']:.3f} for {row['real']:.3f}"
            unit = "%" if relative else "points"
            report.add(f"{what}, {figures}", gap, unit, most=TARGETS[row["measure"]])


def on_the_test_file() -> list[dict]:
    """Fitted on all of train.csv, and checked on students that nothing else here has seen."""
    train, test = (data() / f"assistments-2009/{part}.csv" for part in ("train", "test"))
    skills = course.choose_skills(ts.read_log(train), 20)
    log = course.course_log(ts.read_log([train, test]), skills)
    held_out = np.isin(log.roster.names, ts.read_log(test).roster.names)
    real, simulated = populations.try_out(log, held_out, seed=0)
    folds = {kind: [practice] for kind, practice in simulated.items()}
    return fidelity.compare([real], folds, len(skills)).to_dicts()


if __name__ == "__main__":
    report = Report()
    for name in sys.argv[1:] or LOGS:
        with tempfile.TemporaryDirectory() as folder:
            started, cpu = time.perf_counter(), children_cpu()
            checked = command("calibrate", str(data() / name), "-o", "study", folder=folder)
            verdict = command("run", "study/scenario.toml", folder=folder)["verdict"]
        report.add(f"{name} to a verdict", time.perf_counter() - started, "s", most=180)
        report.add("  CPU time, over all processes", children_cpu() - cpu, "s")
        print(f"  {verdict['headline']}")
        if name == LOGS[0]:
            add_gaps(report, "five folds", checked["fidelity"])
            add_gaps(report, "test.csv", on_the_test_file())
    report.finish()
