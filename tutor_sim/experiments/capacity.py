"""Refusing a run that cannot fit, before any time is spent on it."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import psutil
from rich.filesize import decimal

from tutor_sim.base.errors import InputError
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.arms import Arm

_MEMORY_PER_STUDENT, _DISK_PER_STUDENT, _DISK_PER_RESPONSE = 200, 100, 95
_SAMPLE = 32


class Load(Protocol):
    arm: Arm
    students: int
    recorded: int


def check_capacity(loads: Sequence[Load], db: Path | None) -> None:
    students = sum(load.students for load in loads)
    needed, free = students * _MEMORY_PER_STUDENT, psutil.virtual_memory().available
    if needed > free:
        most = loads[0].students * free // needed
        raise InputError(
            f"this run needs about {decimal(needed)} of memory, and {decimal(free)} "
            f"are free. Use fewer arms, or --students {most} or fewer"
        )
    if db is None:
        return
    free = shutil.disk_usage(next(each for each in db.resolve().parents if each.exists())).free

    def disk(attempts: Callable[[World], float]) -> float:
        responses = sum(load.recorded * attempts(load.arm.world) for load in loads if load.recorded)
        return students * _DISK_PER_STUDENT + responses * _DISK_PER_RESPONSE

    if disk(_most_attempts) > free and (likely := disk(_likely_attempts)) > free:
        raise InputError(
            f"this run needs about {decimal(round(likely))} for {db}, and {decimal(free)} are "
            "free. Store fewer events with --record 1000 or --record none, or use fewer students"
        )


def _most_attempts(world: World) -> float:
    return len(world.curriculum.skills) * world.tutor.max_attempts


def _likely_attempts(world: World) -> float:
    return simulate(world, range(_SAMPLE)).summary.responses / _SAMPLE
