"""Every part, reader and command, at two sizes, ranked by distance from a limit.

Inputs are simulated afresh from `--seed`, in shapes that no other benchmark or test uses. The
limit for a part is the quickest of its role; for a fit, one replay of the log; for a reader, polars
reading the file unchecked; for a command, its Python call plus importing NumPy, Numba and polars;
and for a call over HTTP, its Python call plus an empty request.
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import polars as pl
from harness import cpu_seconds

import tutor_sim as ts
from tutor_sim.tracers.replay import predictions

sys.path.append(str(Path(__file__).parents[1]))
from tests.live.servers import Server

SIZES, MOST_GROWTH = (300, 3000), 12
COURSE = {"skills": 17, "items_per_skill": 23, "prerequisites": {"skill-5": ["skill-2", "skill-9"]}}
SCHEDULE = {"sessions": 7, "minutes": 11, "every_days": 3}
BKT = {"kind": "bkt", "prior": 0.27, "learn": 0.17, "guess": 0.41, "slip": 0.08}
SETTINGS = {
    "modelled": {"model": {**BKT, "kind": "memory-bkt", "half_life_days": 9, "spacing": 1}},
    "traced": {"tracer": BKT},
    "any": {"rules": ["threshold", "wheel-spinning"]},
    "all": {"rules": ["threshold", "streak"]},
    "chain": {"of": ["leitner", "interleaved"]},
    "ask-why": {"explanation_seconds": 5},
}
NAMES = (f"scratch-{number}" for number in count())


class Timing(NamedTuple):
    group: str
    name: str
    seconds: float
    responses: int
    limit: float | None = None
    """In seconds. If None, the least time per response in its group."""


def scenario(seed: int, students: int, population: object = "bkt", **tutor: object) -> ts.Scenario:
    return ts.load_scenario(
        {
            "seed": seed,
            "students": students,
            "curriculum": COURSE,
            "schedule": SCHEDULE,
            "populations": {"p": population},
            "tutors": {"t": {"tracer": BKT, **tutor}},
        }
    )


def timed(work: Callable[[], object]) -> float:
    """Quick work is repeated, as its first try may have paid for compiling or importing."""
    first = cpu_seconds(work, 1)
    return min(first, cpu_seconds(work, 2 if first < 0.5 else 1)) if first < 5 else first


def simulation(seed: int, students: int) -> Iterator[Timing]:
    for role, key in (
        (ts.Population, "population"),
        (ts.MasteryRule, "mastery"),
        (ts.Sequencer, "sequencer"),
    ):
        for kind in role.kinds():
            part = {"kind": kind, **SETTINGS.get(kind, {})}
            # Some sequencers teach nothing by themselves.
            own = scenario(
                seed, students, **{key: [part, "blocked"] if role is ts.Sequencer else part}
            )
            yield Timing(role.role, kind, timed(partial(ts.run, own)), ts.run(own).responses)


def tracing(log: ts.ResponseLog) -> Iterator[Timing]:
    for kind, tracer in ts.Tracer.kinds().items():
        fits = []
        seconds = timed(lambda: fits.append(tracer().fit(log)))  # noqa: B023
        if tracer().needs_fit:
            limit = timed(partial(predictions, fits[0], log))
            yield Timing("fit, over its replay", kind, seconds, len(log), limit)
        yield Timing("replay", kind, timed(partial(predictions, fits[0], log)), len(log))


def reading(frame: pl.DataFrame) -> Iterator[Timing]:
    Path("log.csv.gz").write_bytes(gzip.compress(frame.write_csv().encode(), 1))
    frame.write_parquet("log.parquet")
    frame.write_ndjson("log.jsonl")
    frame.write_excel("log.xlsx")
    for file, plain in (
        ("log.csv", pl.read_csv),
        ("log.csv.gz", pl.read_csv),
        ("log.parquet", pl.read_parquet),
        ("log.jsonl", pl.read_ndjson),
        ("log.xlsx", pl.read_excel),
    ):
        yield Timing(
            "reader",
            file,
            timed(partial(ts.read_log, file)),
            len(frame),
            timed(partial(plain, file)),
        )


def command_seconds(*command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(responses: int, students: int) -> Iterator[Timing]:
    program, db = str(Path(sys.executable).with_name("tutor-sim")), "log.sqlite"
    start = min(
        command_seconds(sys.executable, "-c", "import numpy, numba, polars") for _ in range(3)
    )
    text = "it keeps its speed"
    calls = {
        f"run {db} --db cli.sqlite --workers 1": lambda: ts.run(db, next(NAMES)).to_dict(),
        "fit log.csv -o model.json": lambda: ts.fit("log.csv").save("model.json"),
        "evaluate log.csv --model bkt --workers 1": lambda: ts.evaluate("log.csv", "bkt").to_dict(),
        f"evaluate {db}": lambda: ts.evaluate(db).to_dict(),
        "calibrate log.csv -o {} --workers 1": lambda: ts.calibrate("log.csv", next(NAMES)),
        "advise log.csv -o {} --workers 1": lambda: ts.advise("log.csv", next(NAMES)),
        "audit log.csv": lambda: ts.audit("log.csv").to_dict(),
        "backtest log.csv --rule streak --rule fixed --workers 1": lambda: ts.backtest(
            "log.csv", rules=["streak", "fixed"]
        ),
        f"power quickstart --students {students} --workers 1": lambda: ts.power(
            "quickstart", students=students
        ),
        "replay-rule log.csv": lambda: ts.replay_rule("log.csv"),
        f"replay {db} --student 1": lambda: ts.replay(db, 1),
        f"report {db} -o report.html": lambda: ts.report(db, "report.html"),
        f"export {db} -o out.parquet": lambda: ts.export(db, "out.parquet"),
        f"runs {db}": lambda: ts.runs(db),
        f"watch {db}": lambda: ts.runs(db),
        "explain classify pumpkin --problem pumpkin": lambda: ts.load_explainer("pumpkin").classify(
            "pumpkin", text
        ),
        "list": ts.Tracer.kinds,
        "new {}": ts.Tracer.kinds,
    }
    for line, call in calls.items():
        words = [program, *line.format(next(NAMES)).split(), *[text] * line.startswith("explain")]
        python, name = timed(call), " ".join(line.split()[:2])
        yield Timing("command", name, command_seconds(*words), responses, start + python)
        yield Timing("Python", name, python, responses, python)


def serving(students: int) -> Iterator[Timing]:
    """By the clock, one call after another, with a log that holds all the students' answers."""
    names, item = [f"new {each}" for each in range(20)], "skill-1.1"
    bodies = {
        "enrol": {},
        "next": {},
        "observe": {"item": item, "correct": True},
        "plan": {"session_end": time.time() + 3600},
        "helped": {},
        "progress": {},
        "score": {"test": "post", "score": 0.5},
        "forget": {},
    }

    def seconds(call: Callable[..., object], **body: object) -> float:
        call(student="warms up", **body)
        started = time.perf_counter()
        for name in names:
            call(student=name, **body)
        return time.perf_counter() - started

    ts.Tutor.from_run("log.sqlite", "t").save("tutor.json")
    with (
        ts.Tutor.load("tutor.json", log="python.sqlite") as tutor,
        Server("tutor.json", "--log", "http.sqlite", "--history", "log.csv") as server,
    ):
        tutor.import_history("log.csv")
        client = server.client()
        empty = seconds(lambda student: client.send("/health", method="GET"))
        for name, body in bodies.items():
            python = seconds(getattr(tutor, name), **body)
            # A new client, since the server closes a connection that has been idle.
            over_http = seconds(partial(server.client(), f"/{name}"), **body)
            yield Timing("HTTP, 20 calls", name, over_http, students, python + empty)
            yield Timing("Python, 20 calls", name, python, students)


def measure(seed: int, students: int, parts: list[str]) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        ts.run(
            scenario(seed, students, "ability-bkt", sequencer="random"), "log.sqlite", record="all"
        )
        frame = ts.read_log("log.sqlite").to_frame()
        frame.write_csv("log.csv")
        sections = {
            "simulation": simulation(seed, students),
            "tracing": tracing(ts.read_log("log.csv")),
            "reading": reading(frame),
            "commands": commands(len(frame), students),
            "serving": serving(students),
        }
        timings = []
        for timing in chain.from_iterable(sections[part] for part in parts or sections):
            timings.append(timing)
            print(students, timing.group, timing.name, f"{timing.seconds:.3f}", file=sys.stderr)
    over_limit = pl.col("seconds") / pl.col("limit").cast(float)
    each = pl.col("seconds") / pl.col("responses")
    return pl.DataFrame(timings, infer_schema_length=None).select(
        "group",
        "name",
        "seconds",
        distance=pl.coalesce(over_limit, each / each.min().over("group")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="simulation, tracing, reading, commands or serving"
    )
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(3)))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ts.InputWarning)
    small, large = (measure(arguments.seed, students, arguments.parts) for students in SIZES)
    ranked = (
        large.join(small, on=["group", "name"], suffix=" (small)")
        .with_columns(growth=pl.col("seconds") / pl.col("seconds (small)"))
        .sort("distance", descending=True)
    )
    with pl.Config(tbl_rows=-1, tbl_width_chars=140, float_precision=3, tbl_formatting="NOTHING"):
        print(f"Seed {arguments.seed}; {SIZES[1]:,} students, and {SIZES[0]} for small\n{ranked}")
    # A few milliseconds are mostly noise.
    steep = ranked.filter(pl.col("growth") > MOST_GROWTH, pl.col("seconds") > 0.1)
    print(f"Grew more than {MOST_GROWTH}-fold: {steep['group', 'name'].rows() or 'nothing'}")
    sys.exit(len(steep) > 0)


if __name__ == "__main__":
    main()
