"""The record of an arm, which the runner fills, the store keeps, and results are made from."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import polars as pl

from tutor_sim.data.summary import Summary

ArmKey = tuple[str, str]
"""The names of a population and a tutor."""


class Repeat(StrEnum):
    """Why an arm is run a second time, with no events, to qualify its figures."""

    RESAMPLED = "resampled"
    FRESH = "fresh students"


@dataclass(eq=False, repr=False)
class Arm:
    """One population under one tutor, and what has become of its students so far."""

    population: str
    tutor: str
    students: int = 0
    """How many it is to have. A database does not say for a repeat, or for a live tutor."""
    recorded: int = 0
    """Events are kept only for the students numbered below this."""
    faults: dict[str, list[str]] = field(default_factory=dict)
    """The skills on which its mastery rule cannot work, by cause."""
    repeat: Repeat | None = None
    students_per_refit: int | None = None
    """In a resampled repeat, how many consecutive students each refit of the population has."""

    # These two are set only for an arm in a database.
    number: int = 0
    """Its key there."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The tutor as it ran, with fitted parameters. A repeat has none."""

    # These two grow as chunks of students finish, which they do in order.
    summary: Summary | None = None
    outcomes: list[pl.DataFrame] = field(default_factory=list)
    """Together, a row for each finished student."""

    @property
    def key(self) -> ArmKey:
        return self.population, self.tutor

    @property
    def name(self) -> str:
        return f"{self.population}/{self.tutor}"

    @property
    def finished(self) -> int:
        """How many students have finished, and so the number of the next."""
        return self.summary.students if self.summary else 0

    def add(self, summary: Summary, outcomes: pl.DataFrame | None = None) -> None:
        """Count the next students to finish. A dashboard has no need of their outcomes."""
        self.summary = self.summary + summary if self.summary else summary
        if outcomes is not None:
            self.outcomes.append(outcomes)

    def __repr__(self) -> str:
        return f"<arm {self.name}, {self.repeat}>" if self.repeat else f"<arm {self.name}>"
