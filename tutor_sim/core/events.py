"""What tutors decide, and what a simulation hands to the store."""

from dataclasses import dataclass
from enum import IntEnum

import polars as pl


class Action(IntEnum):
    DONE = 0
    PRACTISE = 1


class Status(IntEnum):
    """A skill's standing with the tutor. False and True stand for the first two."""

    OPEN = 0
    MASTERED = 1
    SET_ASIDE = 2
    CAPPED = 3


@dataclass(frozen=True)
class Chunk:
    """All that happened to some consecutive students of one arm."""

    students: range
    outcomes: pl.DataFrame
    events: dict[str, pl.DataFrame]
    """By table name, each ordered by student and then by time."""
