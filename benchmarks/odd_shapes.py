"""Odd shapes of input, each beside an ordinary one of the same size, in CPU time.

    python benchmarks/odd_shapes.py [long] [wide] [live]

long: `evaluate` on one student of 100,000 answers, beside 1,000 students of 100.
wide: `fit` on 30,000 answers that each have their own student and skill, beside 300 students on
      20 skills. It has 1,500 times the skills to fit, so it cannot be as quick, and the target is
      a hundred times the time. This takes three minutes.
live: saving and loading 100,000 students, beside giving each their first item.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, cpu_seconds

import tutor_sim as ts

SKILLS, ITEMS_EACH = 20, 5
LONG, WIDE, LIVE = 100_000, 30_000, 100_000
LEAST_SECONDS = 0.02
"""A quicker fit counts as this, since one collection of garbage takes longer."""
once = partial(cpu_seconds, repeats=1)


def random_log(rows: int, students: int, own_skills: bool = False) -> ts.ResponseLog:
    random, row = np.random.default_rng(0), np.arange(rows)
    skill = row if own_skills else random.integers(SKILLS, size=rows)
    columns = {
        "student": row * students // rows,
        "skill": skill,
        "item": skill * ITEMS_EACH + random.integers(ITEMS_EACH, size=rows),
        "correct": random.random(rows) < 0.7,
        "time": 1.7e9 + 30.0 * row,
    }
    return ts.read_log(pl.DataFrame(columns))


def long(report: Report) -> None:
    evaluate = partial(ts.evaluate, future=0.2)
    evaluate(random_log(400, 20))  # Compiling is not timed.
    ordinary, odd = (once(partial(evaluate, random_log(LONG, count))) for count in (1000, 1))
    report.add("evaluate, one student of 100,000 answers", odd, "s")
    report.add("  over 1,000 students of 100", odd / ordinary, "×", most=3)


def wide(report: Report) -> None:
    logs = random_log(WIDE, 300), random_log(WIDE, WIDE, own_skills=True)
    for kind, tracer in ts.Tracer.kinds().items():
        if tracer().needs_fit:
            ts.fit(random_log(400, 20), kind)
            ordinary, odd = (once(partial(ts.fit, log, kind)) for log in logs)
            report.add(f"fit {kind}, 30,000 students and skills", odd, "s")
            ratio = odd / max(ordinary, LEAST_SECONDS)
            report.add("  over 300 students on 20 skills", ratio, "×", most=100)


def live(report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, saved = Path(folder, "model.json"), Path(folder, "tutor.json")
        ts.fit(random_log(2000, 20), "bkt").save(model)
        tutor = ts.Tutor.load(model)
        tutor.next("first")
        serving = once(lambda: [tutor.next(student) for student in range(LIVE)])
        for what, work in (("save", tutor.save), ("load", ts.Tutor.load)):
            seconds = once(partial(work, saved))
            report.add(f"{what} 100,000 live students", seconds, "s")
            report.add("  over giving each a first item", seconds / serving, "×", most=0.5)


def main() -> None:
    warnings.simplefilter("ignore", ts.InputWarning)
    report = Report()
    for shape in (long, wide, live):
        if shape.__name__ in sys.argv[1:] or not sys.argv[1:]:
            shape(report)
    report.finish()


if __name__ == "__main__":
    main()
