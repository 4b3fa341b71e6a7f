"""How long `advise` takes on each public log, from the command line.

`advice_time.py workers` sets two workers beside one, and `advice_time.py compiling` a first run
beside a second.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from unittest import mock

from harness import Report, data

LOGS = (
    "assistments-2009/train.csv",
    "cloze/responses.csv",
    "algebra-2005/responses.csv",
    "exports/assistments-skill-builder.csv",
)


def command(*arguments: str, folder: str) -> dict:
    line = [sys.executable, "-c", "from tutor_sim.cli import main; main()", *arguments, "--json"]
    return json.loads(subprocess.check_output(line, cwd=folder, stderr=subprocess.DEVNULL))


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(name: str, *options: str) -> tuple[float, dict]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        advice = command("advise", str(data() / name), "-o", "advice", *options, folder=folder)
    return time.perf_counter() - started, advice


def waits(report: Report, name: str) -> None:
    cpu = children_cpu()
    seconds, advice = timed(name)
    report.add(f"{name} to advice", seconds, "s", most=120)
    report.add("  CPU time, over all processes", children_cpu() - cpu, "s")
    print(f"  {advice['advice']}: {advice['tutors']['advised']['in_words']}")


def workers(report: Report, name: str) -> None:
    (one, alone), (two, spread) = (timed(name, "--workers", count) for count in "12")
    report.add(f"{name}, with one worker", one, "s")
    report.add("  two workers against one", one / two, "×", least=1.7)
    report.add("  the advice is the same", spread == alone, least=1)


def compiling(report: Report, name: str) -> None:
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first, second = (timed(name)[0] for _ in range(2))
    report.add(f"{name}: compiling adds", first - second, "s", most=10)


if __name__ == "__main__":
    figures = Report()
    parts = [part for part in (workers, compiling) if part.__name__ in sys.argv]
    for part in parts or [waits]:
        for log in [each for each in sys.argv[1:] if "/" in each] or LOGS:
            part(figures, log)
    figures.finish()
