"""`tutor-sim fit` on CSV files of 3 and 30 million rows: memory, and how time grows."""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, peak_mebibytes

SKILLS, SKILLS_EACH, ATTEMPTS, STUDENTS_AT_ONCE = 200, 6, 25, 2000


def write_log(path: Path, rows: int) -> None:
    """BKT students, who each practise a few skills."""
    random = np.random.default_rng(0)
    shape = STUDENTS_AT_ONCE * SKILLS_EACH, ATTEMPTS
    learn = random.uniform(0.03, 0.3, SKILLS)
    with path.open("wb") as file:
        for batch in range(rows // (shape[0] * shape[1])):
            student, turn = np.divmod(np.arange(shape[0]), SKILLS_EACH)
            student += batch * STUDENTS_AT_ONCE
            skill = (student * 7 + turn) % SKILLS
            learnt_at = random.geometric(learn[skill]) * (random.random(shape[0]) > 0.3)
            p_correct = np.where(np.arange(ATTEMPTS) >= learnt_at[:, None], 0.85, 0.25)
            columns = {
                "student": student.repeat(ATTEMPTS),
                "item": (skill[:, None] * 50 + random.integers(0, 50, shape)).ravel(),
                "skill": skill.repeat(ATTEMPTS),
                "correct": (random.random(shape) < p_correct).ravel().astype(np.int8),
            }
            pl.DataFrame(columns).write_csv(file, include_header=batch == 0)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    report, seconds, peak = Report(), {}, {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        command = [sys.executable, "-c", "from tutor_sim.cli import main; main()", "fit", str(path)]
        for rows in (300_000, 3_000_000, 30_000_000):  # The first compiles whatever needs it.
            write_log(path, rows)
            before = children_seconds()
            peak[rows] = peak_mebibytes(*command)
            seconds[rows] = children_seconds() - before
    report.add("Read and fit 3 million rows", seconds[3_000_000], "CPU s")
    report.add("Read and fit 30 million rows", seconds[30_000_000], "CPU s")
    report.add(
        "  time for ten times the rows", seconds[30_000_000] / seconds[3_000_000], "×", most=12
    )
    report.add("  peak memory", peak[30_000_000], "MiB", most=4096)
    report.finish()


if __name__ == "__main__":
    main()
