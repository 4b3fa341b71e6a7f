"""A scenario: who studies what, when, and with which tutors."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator

from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.base.parameters import Range, by_skill
from tutor_sim.base.settings import Reading, Settings, as_input_error, invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import TEST_PREFIX
from tutor_sim.engine.world import Classes, PostTest, Schedule, Test, World
from tutor_sim.scenario import sources
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.grounds import Grounds
from tutor_sim.scenario.refits import Calibrated, Refits, with_refits
from tutor_sim.scenario.sweep import Variants, expanded
from tutor_sim.students.population import Population
from tutor_sim.tracers.specs import with_safe_changes
from tutor_sim.tutors.tutor import BatchTutor

MOST_STUDENTS = 100_000_000


class Pilot(Settings):
    """A separate cohort, on whose answers tracers without parameters are fitted."""

    students: Annotated[int, Field(ge=1, le=1_000_000)] = 500
    attempts: Annotated[int, Field(ge=1, le=1000)] = 12
    """On each skill."""


class Scenario(Settings):
    """An experiment in which every population meets every tutor. The first tutor is the baseline.

    `load_scenario` makes one. Its attributes are the keys of a [scenario file](scenarios.md).

    Examples
    --------
    >>> scenario = ts.load_scenario("quickstart", {"students": 50})
    >>> scenario.students, list(scenario.populations)
    (50, ['bkt', 'irt'])
    """

    name: str = "scenario"
    """What runs and reports are headed with."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Another seed gives other students."""
    students: Annotated[int, Field(ge=1, le=MOST_STUDENTS)] = 1000
    """In each arm."""
    curriculum: Annotated[Curriculum, BeforeValidator(sources.curriculum)]
    """The skills and items."""
    assigned: Annotated[Any, Range(0, 1, optional=True)] = None
    """The chance that a student is set each skill, and tested on it. By default, all are."""
    schedule: Schedule | None = None
    """Without one, there is a single sitting that lasts until the tutor is done."""
    classes: Classes = Classes()
    """Their size, timetables and teachers."""
    post_test: PostTest = PostTest()
    """When `test_score` is measured, and how."""
    tests: dict[str, Test] = {}
    """Any other tests, by name."""
    pilot: Pilot = Pilot()
    """The cohort on which tracers without parameters are fitted."""
    populations: dict[
        str, Annotated[SerializeAsAny[Population], BeforeValidator(sources.population)]
    ] = Field(min_length=1)
    """The simulated students, by name."""
    tutors: dict[str, Annotated[BatchTutor, BeforeValidator(sources.tutor)]] = Field(min_length=1)
    """By name. Each has a `tracer`, a `mastery` rule and a `sequencer`."""
    verdict: Criteria = Criteria()
    """The outcome and the effort that decide, and their margins."""
    calibration: Annotated[Calibrated | None, BeforeValidator(with_refits)] = None
    """From `calibrate`: the populations' bootstrap fits, and how far the log reaches."""
    sweep: dict[str, Any] | None = None
    """Values to try, by dotted key. Reading turns them into more tutors and populations."""
    variants: Variants | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _expand_sweep(cls, data: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        if not (isinstance(data, Mapping) and data.get("sweep")):
            return handler(data)
        return handler(expanded(data, partial(cls.model_validate, context=info.context)))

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

    @model_validator(mode="after")
    def _check_outcome(self) -> Self:
        allowed = ["test_score", "known", *(TEST_PREFIX + name for name in self.tests)]
        if self.verdict.outcome not in allowed:
            raise invalid(
                [(("verdict", "outcome"), unknown("outcome", self.verdict.outcome, allowed))]
            )
        return self

    def of_arm(self, population: str, tutor: str) -> Self:
        """The scenario as one arm has it. A sweep may change the schedule, say, for some."""
        variants = self.variants or Variants()
        own = variants.populations.get(population), variants.tutors.get(tutor)
        changes = {key: value for each in own if each for key, value in each.changes.items()}
        if not changes:
            return self
        alone = {
            "populations": {population: self.populations[population]},
            "tutors": {tutor: self.tutors[tutor]},
            "variants": None,
            "calibration": None,
        }
        return self.model_copy(update=alone).changed(changes)

    def refits(self, population: str) -> Refits | None:
        """Those of a calibrated population, or of the one that it is a variant of."""
        variant = self.variants.populations.get(population) if self.variants else None
        fitted = self.calibration.populations if self.calibration else {}
        return fitted.get(variant.of if variant else population)

    @property
    def grounds(self) -> Grounds:
        settings = self.model_dump(
            mode="json",
            exclude={"curriculum": True, "tutors": True, "calibration": {"populations"}},
            exclude_none=True,
        )
        return Grounds.of(settings, self.name)

    def world(self, population: Population, tutor: BatchTutor) -> World:
        return World(
            self.curriculum,
            population,
            tutor,
            self.schedule,
            self.seed,
            self.classes,
            self.post_test,
            self.tests,
            None if self.assigned is None else by_skill(self.assigned, self.curriculum.skills),
        )

    @classmethod
    def read_new(
        cls, data: Any, source: object, reading: Reading, earlier: Iterable[BatchTutor] = ()
    ) -> Self:
        """Like `read`, but refuses tutors that cannot decide mastery. Stored ones still run."""
        scenario, kept = (
            cls.read(data, source, reading),
            [each.model_dump() for each in earlier if each.unfit_to_decide],
        )
        if problems := [
            (("tutors", name, "mastery"), tutor.unfit_to_decide)
            for name, tutor in scenario.tutors.items()
            if tutor.unfit_to_decide and tutor.model_dump() not in kept
        ]:
            raise as_input_error(invalid(problems), source)
        return scenario

    def with_baseline(self, tutor: str) -> Self:
        """A copy in which this tutor comes first."""
        if tutor not in self.tutors:
            raise InputError(f"{argument('baseline')}: {unknown('tutor', tutor, self.tutors)}")
        return self.model_copy(update={"tutors": {tutor: self.tutors[tutor]} | self.tutors})

    def changed(self, changes: Mapping[str, Any], reading: Reading | None = None) -> Self:
        """A copy with a new value at each dotted key, such as "tutors.bkt-95.mastery.at"."""
        if not changes:
            return self
        data = with_safe_changes(self.model_dump(), changes)
        return self.read_new(data, self.name, reading or Reading(Path()), self.tutors.values())

    def __repr__(self) -> str:
        return (
            f"<scenario {self.name}: {self.students:,} students, "
            f"populations {list(self.populations)}, tutors {list(self.tutors)}>"
        )

    __str__ = __repr__
