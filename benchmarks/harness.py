"""What the benchmarks share: finding their inputs, timing, and reporting against targets."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

WORKLOAD = Path(__file__).with_name("workload-w.toml")


def data() -> Path:
    if "TUTOR_SIM_DATA" not in os.environ:
        sys.exit("Set TUTOR_SIM_DATA to the folder that holds the public data sets.")
    return Path(os.environ["TUTOR_SIM_DATA"])


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time, over all threads, of several tries."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def plain_simpy(*options: str) -> float:
    """The yardstick's responses per CPU-second."""
    command = [sys.executable, str(Path(__file__).with_name("plain_simpy.py")), *options]
    return float(json.loads(subprocess.check_output(command))["per_cpu_second"])


def peak_mebibytes(*command: str) -> float:
    """A child starts with its parent's peak, so a small go-between launches the command."""
    go_between = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", go_between, *command])) / 1024


class Report:
    """Prints each figure as it is measured, and exits with 1 if any missed its target."""

    def __init__(self) -> None:
        self.missed = False

    def add(
        self,
        what: str,
        value: float,
        unit: str = "",
        *,
        least: float | None = None,
        most: float | None = None,
    ) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bounds = [f"{sign} {x:,g}" for sign, x in (("≥", least), ("≤", most)) if x is not None]
        target = f"target {', '.join(bounds)}: {'met' if met else 'MISSED'}" if bounds else ""
        shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        print(f"{what:<62}{shown:>12} {unit:<6} {target}".rstrip(), flush=True)
        self.missed |= not met

    def finish(self) -> None:
        sys.exit(self.missed)
