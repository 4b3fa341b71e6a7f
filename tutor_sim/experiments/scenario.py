"""A scenario: who studies what, when, and with which tutors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.settings import Reading, Settings, invalid, with_changes
from tutor_sim.engine.world import Classes, PostTest, Schedule, Test, World
from tutor_sim.experiments import sources
from tutor_sim.students.population import Population
from tutor_sim.tutors.tutor import Tutor

MOST_STUDENTS = 100_000_000


class Pilot(Settings):
    """A separate cohort, on whose answers tracers without parameters are fitted."""

    students: Annotated[int, Field(ge=1, le=1_000_000)] = 500
    attempts: Annotated[int, Field(ge=1, le=1000)] = 12
    """On each skill."""


class Scenario(Settings):
    """Every population meets every tutor. The first tutor is the baseline."""

    name: str = "scenario"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    students: Annotated[int, Field(ge=1, le=MOST_STUDENTS)] = 1000
    """In each arm."""
    curriculum: Annotated[Curriculum, BeforeValidator(sources.curriculum)]
    schedule: Schedule | None = None
    """Without one, there is a single sitting that lasts until the tutor is done."""
    classes: Classes = Classes()
    post_test: PostTest = PostTest()
    tests: dict[str, Test] = {}
    pilot: Pilot = Pilot()
    populations: dict[
        str, Annotated[SerializeAsAny[Population], BeforeValidator(sources.population)]
    ] = Field(min_length=1)
    tutors: dict[str, Annotated[Tutor, BeforeValidator(sources.tutor)]] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _default_curriculum(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "curriculum" not in data:
            for file in sources.model_files(data):
                return {**data, "curriculum": {"file": file}}
        return data

    @model_validator(mode="after")
    def _check_calendar(self) -> Self:
        if not (self.schedule or self.classes.timetables):
            refitted = [name for name, tutor in self.tutors.items() if tutor.refit]
            if refitted:
                raise invalid(
                    (("tutors", name, "refit"), "needs a [schedule]") for name in refitted
                )
        return self

    def world(self, population: Population, tutor: Tutor) -> World:
        return World(
            self.curriculum, population, tutor, self.schedule, self.seed, self.classes,
            self.post_test, self.tests,
        )  # fmt: skip

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with a new value at each dotted key, such as "tutors.bkt-95.mastery.at"."""
        if not changes:
            return self
        return self.read(with_changes(self.model_dump(), changes), self.name, Reading(Path()))

    def __repr__(self) -> str:
        return (
            f"<scenario {self.name}: {self.students:,} students, "
            f"populations {list(self.populations)}, tutors {list(self.tutors)}>"
        )

    __str__ = __repr__
