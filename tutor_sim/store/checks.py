"""Finding what has been damaged or edited in a stored run, before any of it reaches a kernel."""

import math
from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING

import polars as pl

from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import Status

if TYPE_CHECKING:
    from tutor_sim.store.reader import StoredArm, StoredRun

Bounds = tuple[float, float]

_AMOUNT, _SHARE, _NUMBER = (0, 1e15), (0, 1), (-1e300, 1e300)
_BOUNDS: dict[str, Bounds] = {
    "time": _NUMBER,
    "status": (0, max(Status)),
    "odds": (1e-300, 1e300),
    **dict.fromkeys(("student", "step", "attempts", "minutes", "seconds", "waited"), _AMOUNT),
    **dict.fromkeys(("declared", "falsely_declared", "over_practice", "waiting"), _AMOUNT),
    **dict.fromkeys(("correct", "known", "skipped", "unfinished", "dropped_out"), _SHARE),
    **dict.fromkeys(("test_score", "score", "start_score", "belief", "p_correct"), (0, 1 + 1e-9)),
}
_MAY_BE_EMPTY = {
    "runs": ("finished_at", "students", "recorded", "live"),
    "arms": ("repeat", "students_per_refit"),
    "outcomes": ("learning_rate", "subgroup", "classroom"),
    "students": ("subgroup",),
}
_EMPTY_IN_EVENTS = ("p_correct", "belief", "reason", "probability")
_EMPTY_IF_LIVE = ("seconds", "known", "true_p_correct", "waited")
_COUNTS = """SELECT count(*), coalesce(min(student), 0), coalesce(max(student), -1),
    (SELECT coalesce(sum(students), 0) FROM chunks WHERE arm = :arm),
    (SELECT count(*) FROM tests WHERE arm = :arm)
FROM outcomes WHERE arm = :arm"""


def check_whole(run: "StoredRun") -> None:
    """Events may have been deleted to save room. Nothing else may."""
    names = [(arm.population, arm.tutor) for arm in run.every_arm if not arm.repeat]
    expected = list(product(run.scenario.get("populations", ()), run.scenario.get("tutors", ())))
    if run.details["live"]:
        expected = [("live", run.details["name"])]
    elif None in (run.details["students"], run.details["recorded"]):
        raise run.damaged("it does not say how many students it has")
    if names != expected or any((arm.population, arm.tutor) not in names for arm in run.every_arm):
        raise run.damaged("its arms are not those of its scenario")
    for table, listed in (("skills", run.curriculum.skills), ("items", run.curriculum.items)):
        if run.table(table, run=run.run).drop("run").rows() != list(enumerate(listed)):
            raise run.damaged(f"its {table} are not those of its scenario")
    if run.status == "complete":
        for arm in run.every_arm:
            _check_students(run, arm)


def _check_students(run: "StoredRun", arm: "StoredArm") -> None:
    count, first, last, chunked, scores = run.first_row(_COUNTS, arm=arm.arm)
    students = count if arm.repeat else run.setting(arm, "students")
    if (count, first, last, chunked) != (students, 0, students - 1, students):
        raise run.damaged(f"{arm.name} has outcomes or chunks missing, or out of place")
    if scores < count * len(run.setting(arm, "tests")):
        raise run.damaged(f"{arm.name} has scores missing from its tests")


def fault_in(frame: pl.DataFrame, table: str, curriculum: Curriculum | None, live: bool) -> str:
    """The first value that tutor-sim cannot have written, or "" if there is none."""
    bounds: Mapping[str, Bounds] = _BOUNDS
    if curriculum:
        sizes = {"skill": len(curriculum.skills), "item": len(curriculum.items)}
        bounds = _BOUNDS | {name: (0, size - 1) for name, size in sizes.items()}
    optional = _MAY_BE_EMPTY.get(table, _EMPTY_IN_EVENTS + _EMPTY_IF_LIVE * live)
    for column in frame:
        if column.has_nulls() and column.name not in optional:
            return f"a row of {table} has no {column.name}"
        if column.dtype.is_numeric():
            low, high = bounds.get(column.name, (-math.inf, math.inf))
            for value in column.filter(~column.is_between(low, high)).head(1):
                return f"a row of {table} has {column.name} = {value}, which is out of range"
    return ""
