"""The paper's whole study, as a user runs it."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from harness import Report, data

script = Path(__file__).parents[1] / "scenarios" / "paper_study.py"
started = time.perf_counter()
subprocess.run([sys.executable, script, "--data", data()], check=True)
usage, report = resource.getrusage(resource.RUSAGE_CHILDREN), Report()
print()
report.add("The whole study", usage.ru_utime + usage.ru_stime, "CPU s", most=120)
report.add("  by the clock", time.perf_counter() - started, "s", most=120)
report.finish()
