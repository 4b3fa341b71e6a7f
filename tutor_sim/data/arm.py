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
    LIMIT_HALVED = "limit halved"
    LIMIT_DOUBLED = "limit doubled"
    WITHIN_ATTEMPTS = "within the log's attempts"
    WITHIN_GAPS = "within the log's gaps"


@dataclass(eq=False, repr=False)
class Arm:
    """One population under one tutor, and what has become of its students so far.

    Parameters
    ----------
    population, tutor
        Their names in the scenario.
    students
        How many it is to have. A database does not say for a repeat, or for a live tutor.
    recorded
        Events are kept only for the students numbered below this.
    faults
        The skills on which its mastery rule cannot work, by cause.
    repeat
        Why it is a second run of another arm, if it is one.
    students_per_refit
        In a resampled repeat, how many consecutive students each refit of the population has.
    number, settings
        Its key in a database, and the tutor as stored there, with fitted parameters. They are
        set only for an arm in a database, and a repeat has no settings.
    summary, outcomes
        These grow as chunks of students finish, which they do in order. Together, the frames of
        `outcomes` have a row for each finished student.

    Examples
    --------
    >>> arm = ts.run("quickstart", students=10).arms["bkt", "ten-each"]
    >>> arm.name, arm.finished
    ('bkt/ten-each', 10)
    """

    population: str
    tutor: str
    students: int = 0
    recorded: int = 0
    faults: dict[str, list[str]] = field(default_factory=dict)
    repeat: Repeat | None = None
    students_per_refit: int | None = None
    number: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    summary: Summary | None = None
    outcomes: list[pl.DataFrame] = field(default_factory=list)

    @property
    def key(self) -> ArmKey:
        """The names of the population and the tutor."""
        return self.population, self.tutor

    @property
    def name(self) -> str:
        """Such as "bkt/ten-each"."""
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
