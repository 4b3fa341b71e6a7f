"""Reading a large log: its time beside pandas, how that grows, and its peak memory.

The log has every optional column but the group, and its students' rows are interleaved in time,
as a server writes them. It needs 2 GB in the temporary folder.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import Report, cpu_seconds, peak_mebibytes

import tutor_sim as ts

SMALL, LARGE = 3_000_000, 30_000_000
SKILLS, ITEMS, RESPONSES_EACH = 200, 20_000, 100


def write_log(path: Path, rows: int, batch: int = 1_000_000) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, batch):
            item = pl.Series(random.integers(ITEMS, size=batch))
            time = pl.Series((1_700_000_000 + np.arange(start, start + batch)) * 1000)
            columns = {
                "student": "student-"
                + pl.Series(random.integers(rows // RESPONSES_EACH, size=batch)).cast(pl.String),
                "item": "item-" + item.cast(pl.String),
                "skill": "skill-" + (item % SKILLS).cast(pl.String),
                "time": time.cast(pl.Datetime("ms")),
                "seconds": random.lognormal(3, 0.5, batch).round(1),
                "correct": (random.random(batch) < 0.7).astype(np.int8),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not start, datetime_format="%F %T")


def read_with_pandas(path: Path) -> None:
    """The least that a script must do for the same arrays, with no checks."""
    frame = pd.read_csv(path, parse_dates=["time"])
    for name in ("student", "item", "skill"):
        frame[name] = pd.factorize(frame[name])[0]
    frame.sort_values(["student", "time"], kind="stable")


def main() -> None:
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        write_log(path, SMALL)
        small = cpu_seconds(partial(ts.read_log, path))
        report.add("3 million rows: CPU time", small, "s")
        peer = cpu_seconds(partial(read_with_pandas, path))
        report.add("  pandas' time over ours", peer / small, "×", least=2.5)

        write_log(path, LARGE)
        large = cpu_seconds(partial(ts.read_log, path), repeats=1)
        report.add("30 million rows: CPU time", large, "s")
        report.add("  time per row, over that at 3 million", large / small / 10, "×", most=1.5)
        read = (sys.executable, "-c", f"import tutor_sim as ts; ts.read_log({str(path)!r})")
        report.add("  peak memory", peak_mebibytes(*read), "MiB", most=4096)
    report.finish()


if __name__ == "__main__":
    main()
