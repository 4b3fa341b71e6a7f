"""Everything that a simulation needs, apart from the students' numbers."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.settings import Positive, Settings
from tutor_sim.students.population import Population
from tutor_sim.tutors.tutor import Tutor

MINUTE, DAY = 60.0, 86_400.0


class Schedule(Settings):
    """Sessions on a calendar. An item that is started before a session ends is finished."""

    sessions: Annotated[int, Field(ge=1, le=10_000)]
    minutes: Positive
    every_days: Positive = 1.0

    @model_validator(mode="after")
    def _check_overlap(self) -> Self:
        if self.minutes * MINUTE > self.every_days * DAY:
            raise ValueError("sessions overlap: minutes must fit within every_days")
        return self

    def times(self) -> list[tuple[float, float]]:
        """The start and end of each session, in seconds."""
        starts = (session * self.every_days * DAY for session in range(self.sessions))
        return [(start, start + self.minutes * MINUTE) for start in starts]


@dataclass(frozen=True)
class World:
    curriculum: Curriculum
    population: Population
    tutor: Tutor
    schedule: Schedule | None = None
    seed: int = 0
