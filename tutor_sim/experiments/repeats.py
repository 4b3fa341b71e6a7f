"""Arms that repeat another, to qualify its figures. They are stored beside it, with no events."""

from typing import NamedTuple

from tutor_sim.store.reader import StoredArm

RESAMPLED, FRESH = "resampled", "fresh students"


class Repeat(NamedTuple):
    """What such an arm stores in place of a tutor's settings."""

    repeats: str
    """RESAMPLED or FRESH."""
    population: str
    tutor: str
    students_per_refit: int | None = None


def repeat_of(arm: StoredArm) -> Repeat | None:
    return Repeat(**arm.settings) if "repeats" in arm.settings else None
