"""Sizing a run before any time is spent on it: whose events to keep, and whether it can fit."""

import shutil
from collections.abc import Callable
from pathlib import Path

from rich.filesize import decimal
lazy import psutil

from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.arm import Arm, Repeat
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World

_MEMORY_PER_STUDENT = 200
"""In bytes: their outcomes, and the copies that are made in working out who is harmed."""
_DISK_PER_STUDENT = 100
_DISK_PER_RESPONSE = 95
"""Its row takes about 80 bytes, and brings a share of the decisions and sessions."""
_STUDENTS_TRIED = 32
"""Enough for a rough count of each one's attempts."""
_RESPONSES_KEPT = 500_000
"""By default, among all arms: about 45 MB."""
_FEWEST_RECORDED = 20
"""A report shows the student who needed more practice than 19 in 20."""


def students_to_record(worlds: dict[Arm, World]) -> int:
    """As many of each arm as the default budget of responses allows."""
    students = max(arm.students for arm in worlds)
    if students * sum(map(_most_attempts, worlds.values())) <= _RESPONSES_KEPT:
        return students
    responses_each = max(sum(map(_likely_attempts, worlds.values())), 1)
    return max(int(_RESPONSES_KEPT / responses_each), _FEWEST_RECORDED)


def check_capacity(plan: dict[Arm, World], db: Path | None) -> None:
    # Only two tutors will meet fresh students.
    arms = [arm for arm in plan if arm.repeat is not Repeat.FRESH]
    students = sum(arm.students for arm in arms)
    needed, free = students * _MEMORY_PER_STUDENT, psutil.virtual_memory().available
    if needed > free:
        most = arms[0].students * free // needed
        raise InputError(
            f"this run needs about {decimal(needed)} of memory, and {decimal(free)} "
            f"are free. Use fewer arms, or {argument('students', most)} or fewer"
        )
    if db is None:
        return
    free = shutil.disk_usage(next(each for each in db.resolve().parents if each.exists())).free

    def disk(attempts: Callable[[World], float]) -> float:
        responses = sum(arm.recorded * attempts(plan[arm]) for arm in arms if arm.recorded)
        return students * _DISK_PER_STUDENT + responses * _DISK_PER_RESPONSE

    if disk(_most_attempts) > free and (likely := disk(_likely_attempts)) > free:
        raise InputError(
            f"this run needs about {decimal(round(likely))} for {db}, and {decimal(free)} are "
            f"free. Store fewer events with {argument('record', 1000)} or "
            f"{argument('record', 'none')}, or use fewer students"
        )


def _most_attempts(world: World) -> float:
    return len(world.curriculum.skills) * world.tutor.max_attempts


def _likely_attempts(world: World) -> float:
    return simulate(world, range(_STUDENTS_TRIED)).summary.responses / _STUDENTS_TRIED
