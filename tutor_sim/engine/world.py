"""Everything that a simulation needs, apart from the students' numbers."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field, model_validator

from tutor_sim.base.settings import Positive, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.units import DAY, MINUTE
from tutor_sim.students.population import Population
from tutor_sim.tutors.tutor import BatchTutor

_MOST_DAYS = 36_500
Days = Annotated[float, Field(ge=0, le=_MOST_DAYS)]


class Schedule(Settings):
    """Sessions on a calendar. An item that is started before a session ends is finished."""

    sessions: Annotated[int, Field(ge=1, le=10_000)]
    minutes: Positive
    every_days: Positive = 1.0
    start_day: Days = 0.0
    enrolment_days: Days = 0.0
    """Each student joins at a random time within this many days of the start."""

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if self.sessions > 1 and self.minutes * MINUTE > self.every_days * DAY:
            raise ValueError("sessions overlap: minutes must fit within every_days")
        if self.end > _MOST_DAYS * DAY:
            raise ValueError(f"must end within {_MOST_DAYS:,} days")
        return self

    def start(self, session: int) -> float:
        return (self.start_day + session * self.every_days) * DAY

    @property
    def end(self) -> float:
        return self.start(self.sessions - 1) + self.minutes * MINUTE


class Classes(Settings):
    """Students fill classes in the order of their numbers."""

    size: Annotated[int, Field(ge=1, le=1000)] = 25
    help_minutes: Annotated[float, Field(ge=0.01, le=1440)] = 2.0
    """The median length of a teacher's help."""
    help_spread: Annotated[float, Field(ge=0, le=3)] = 0.5
    """The standard deviation of its logarithm."""
    timetables: list[Schedule] = Field(default=[], max_length=1000)
    """Classes take these in turn. Without any, all follow the scenario's schedule."""


class _Paper(Settings):
    items: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """A test of this many items is marked. Otherwise the score is the exact expected one."""


class PostTest(_Paper):
    days_after: Days = 0.0
    """After the class's last session, or with no schedule, after the student finishes."""


class Test(_Paper):
    day: Days = 0.0
    """It comes before any session that starts at the same time, so day 0 is a pre-test."""


@dataclass(frozen=True)
class World:
    curriculum: Curriculum
    population: Population
    tutor: BatchTutor
    schedule: Schedule | None = None
    seed: int = 0
    classes: Classes = field(default_factory=Classes)
    post_test: PostTest = field(default_factory=PostTest)
    tests: dict[str, Test] = field(default_factory=dict)
    assigned: list[float] | None = None
    """For each skill, the chance that a student is set it. If None, all are set every one."""

    @property
    def timetables(self) -> list[Schedule]:
        return self.classes.timetables or ([self.schedule] if self.schedule else [])

    @property
    def cohort(self) -> int:
        """How many consecutive students share state, and so must be simulated together."""
        sharing = self.classes.size if self.tutor.sequencer.needs_teacher else 1
        refit = self.tutor.refit
        return math.ceil(refit.cohort / sharing) * sharing if refit else sharing
