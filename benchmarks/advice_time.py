"""How long `advise` takes on each public log, from the command line."""

import json
import resource
import subprocess
import sys
import tempfile
import time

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


if __name__ == "__main__":
    report = Report()
    for name in sys.argv[1:] or LOGS:
        with tempfile.TemporaryDirectory() as folder:
            started, cpu = time.perf_counter(), children_cpu()
            advice = command("advise", str(data() / name), "-o", "advice", folder=folder)
        report.add(f"{name} to advice", time.perf_counter() - started, "s", most=120)
        report.add("  CPU time, over all processes", children_cpu() - cpu, "s")
        print(f"  {advice['advice']}: {advice['tutors']['advised']['in_words']}")
    report.finish()
