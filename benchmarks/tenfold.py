"""How the time and memory of each command that takes a log grow with its students, skills or items.

`tenfold.py large` asks for advice on 5 million responses, and `tenfold.py cluster` on Dask.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir, suppress

import psutil
from harness import Report

import tutor_sim as ts

USUAL = {"students": 300, "skills": 8, "items_per_skill": 20}
PROGRAM = sys.executable, "-c", "from tutor_sim.cli import main; main()"
COMMANDS = {
    "audit": ["log.csv"],
    "backtest": ["log.csv", "--rule", "streak length=2", "--rule", "streak length=3"],
    "calibrate": ["log.csv", "-o", "study", "--workers", "1"],
    "run": ["study/scenario.toml", "--workers", "1"],
    "advise": ["log.csv", "-o", "advice", "--workers", "1"],
}
MOST_GROWTH = 12


def write_log(students, skills, items_per_skill, attempts=16, share_set=1.0):
    scenario = {
        "seed": 7,
        "students": students,
        "curriculum": {"skills": skills, "items_per_skill": items_per_skill},
        "assigned": [share_set] * skills,
        "populations": {"p": "ability-bkt"},
        "tutors": {"t": {"mastery": {"kind": "fixed", "attempts": attempts}}},
    }
    responses = ts.run(scenario, "log.sqlite", record="all").responses
    ts.read_log("log.sqlite").to_frame()["student", "item", "skill", "correct"].write_csv("log.csv")
    return responses


def cost(*arguments):
    """CPU seconds, and the peak in MiB of the command and its workers together."""
    before, peak = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    with psutil.Popen([*PROGRAM, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    assert process.returncode == 0, arguments
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 2**20


def costs(shape):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_log(**shape)
        return {name: cost(name, *arguments) for name, arguments in COMMANDS.items()}


def growth(report):
    costs(USUAL | {"students": 30, "skills": 2})  # Compiling is not timed.
    usual = costs(USUAL)
    for name, (seconds, peak) in usual.items():
        report.add(f"{name}, in {peak:,.0f} MiB", seconds, "CPU s")
    for larger in USUAL:
        for name, (seconds, peak) in costs(USUAL | {larger: 10 * USUAL[larger]}).items():
            what = f"Ten times the {larger.partition('_')[0]}: {name}"
            report.add(f"{what}, time", seconds / usual[name][0], "×", most=MOST_GROWTH)
            report.add("  memory", peak / usual[name][1], "×", most=MOST_GROWTH)


def large(report):
    responses = write_log(20_000, 1000, 30, attempts=10, share_set=0.025)
    started = time.perf_counter()
    _, peak = cost("advise", "log.csv", "-o", "advice")
    report.add(f"advise on {responses:,} responses", time.perf_counter() - started, "s")
    report.add("  memory, with its workers", peak, "MiB", most=4096)


def cluster(report):
    from distributed import LocalCluster

    write_log(**USUAL)
    advise = [*PROGRAM, "advise", "log.csv", "--json", "-o", "advice"]
    alone = json.loads(subprocess.check_output([*advise, "--workers", "1"]))
    with LocalCluster(
        n_workers=2, host="127.0.0.1", threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as local:
        spread = json.loads(
            subprocess.check_output([*advise, "--scheduler", local.scheduler_address])
        )
    report.add("Advice on Dask is that of one process", spread == alone, least=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures = Report()
    for part in (growth, large, cluster):
        if part.__name__ in (sys.argv[1:] or ["growth"]):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part(figures)
    figures.finish()
