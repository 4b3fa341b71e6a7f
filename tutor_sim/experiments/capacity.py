"""Refusing a run that cannot fit, before any time is spent on it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import psutil

from tutor_sim.core.errors import InputError
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import Arm

_MEMORY_PER_STUDENT, _DISK_PER_STUDENT, _DISK_PER_RESPONSE = 400, 100, 95
_SAMPLE = 32
_GIB = 2**30


def check_capacity(arms: Sequence[Arm], students: int, recorded: int, db: Path | None) -> None:
    memory, available = (
        len(arms) * students * _MEMORY_PER_STUDENT,
        psutil.virtual_memory().available,
    )
    if memory > available:
        raise InputError(
            f"this run needs about {memory / _GIB:,.1f} GiB of memory, and {available / _GIB:,.1f} "
            f"are free. Use fewer arms, or --students {students * available // memory} or fewer"
        )
    if db is None:
        return
    free = shutil.disk_usage(next(each for each in db.resolve().parents if each.exists())).free
    outcomes = len(arms) * students * _DISK_PER_STUDENT

    def disk(responses_per_student: float) -> float:
        return outcomes + recorded * responses_per_student * _DISK_PER_RESPONSE

    at_most = sum(len(arm.world.curriculum.skills) * arm.world.tutor.max_attempts for arm in arms)
    if disk(at_most) > free:
        sample = range(min(students, _SAMPLE))
        likely = sum(simulate(arm.world, sample).outcomes["attempts"].sum() for arm in arms)
        if (needed := disk(float(likely) / len(sample))) > free:
            raise InputError(
                f"this run needs about {needed / _GIB:,.1f} GiB for {db}, and {free / _GIB:,.1f} "
                "are free. Store fewer events with --record 1000 or --record none, or use fewer "
                "students"
            )
