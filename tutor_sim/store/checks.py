"""Finding what has been deleted from a stored run, or does not belong with its scenario."""

from itertools import product

from tutor_sim.data.arm import Arm
lazy from tutor_sim.store.reader import StoredRun

_COUNTS = """SELECT count(*), coalesce(min(student), 0), coalesce(max(student), -1),
    (SELECT coalesce(sum(students), 0) FROM chunks WHERE arm = :arm),
    (SELECT count(*) FROM tests WHERE arm = :arm)
FROM outcomes WHERE arm = :arm"""


def check_whole(run: StoredRun) -> None:
    """Events may have been deleted to save room. Nothing else may."""
    keys = [arm.key for arm in run.arms()]
    expected = list(product(run.scenario.get("populations", ()), run.scenario.get("tutors", ())))
    if run.details["live"]:
        expected = [("live", run.details["name"])]
    elif None in (run.details["students"], run.details["recorded"]):
        raise run.damaged("it does not say how many students it has")
    if keys != expected or any(arm.key not in keys for arm in run.every_arm):
        raise run.damaged("its arms are not those of its scenario")
    for table, listed in (("skills", run.curriculum.skills), ("items", run.curriculum.items)):
        if run.table(table, run=run.run).drop("run").rows() != list(enumerate(listed)):
            raise run.damaged(f"its {table} are not those of its scenario")
    if run.status == "complete":
        for arm in run.every_arm:
            _check_students(run, arm)


def _check_students(run: StoredRun, arm: Arm) -> None:
    count, first, last, chunked, scores = run.first_row(_COUNTS, arm=arm.number)
    students = count if arm.repeat else arm.students
    if (count, first, last, chunked) != (students, 0, students - 1, students):
        raise run.damaged(f"{arm.name} has outcomes or chunks missing, or out of place")
    if scores < count * len(run.setting(arm, "tests")):
        raise run.damaged(f"{arm.name} has scores missing from its tests")
