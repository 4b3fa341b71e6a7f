"""Turning a scenario into arms that are ready to simulate."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from tutor_sim.base.errors import InputError, some_of, warn
from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.data.log import ResponseLog
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.logs.runs import simulated_log
from tutor_sim.scenario.scenario import Pilot, Scenario
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.faults import mastery_faults
from tutor_sim.tutors.mastery import Fixed
from tutor_sim.tutors.sequencers.sequencer import Interleaved
from tutor_sim.tutors.tutor import BatchTutor

_MOST_RECORDED_CELLS = 2**16


@dataclass(frozen=True)
class Arm:
    population: str
    tutor: str
    world: World
    faults: dict[str, list[str]] = field(default_factory=dict)
    """The skills on which the mastery rule cannot work, by cause."""

    @property
    def name(self) -> tuple[str, str]:
        return self.population, self.tutor

    def chunks(self, students: int, recorded: int) -> Iterator[range]:
        """The units of work. They are smaller where events are kept, to bound memory."""
        curriculum, cohort = self.world.curriculum, self.world.cohort
        # Some parts keep a byte for each item.
        width = max(len(curriculum.skills), len(curriculum.items) // 64)
        first = 0
        while first < students:
            cells = _MOST_RECORDED_CELLS if first < recorded else MOST_CELLS
            cohorts = 1 if self.world.tutor.refit else max(1, min(16_384, cells // width) // cohort)
            yield range(first, min(first + cohorts * cohort, students))
            first += cohorts * cohort


def arms(scenario: Scenario) -> Iterator[Arm]:
    """Each population with each tutor, whose tracer is fitted on a pilot if it needs to be."""
    for population_name in scenario.populations:
        pilots: dict[str, ResponseLog] = {}
        fits: dict[tuple[str, str], Tracer] = {}
        for tutor_name in scenario.tutors:
            own = scenario.of_arm(population_name, tutor_name)
            tutor = own.tutors[tutor_name]
            world = own.world(own.populations[population_name], tutor)
            if tutor.tracer is not None and tutor.tracer.needs_fit:
                pilot = own.model_dump_json(include={"pilot", "schedule", "classes"})
                if pilot not in pilots:
                    pilots[pilot] = _pilot_log(world, own.pilot)
                if (fit := (pilot, tutor.tracer.model_dump_json())) not in fits:
                    fits[fit] = tutor.tracer.fit(pilots[pilot])
                world = replace(world, tutor=tutor.model_copy(update={"tracer": fits[fit]}))
            if tutor.unfit_to_decide:
                warn(f"{tutor_name}: {tutor.unfit_to_decide}")
            faults = mastery_faults(world.tutor, world.curriculum)
            for fault, skills in faults.items():
                # Without a pilot the message is the same for every population, and is shown once.
                name = tutor_name if world.tutor is tutor else f"{population_name}/{tutor_name}"
                warn(f"{name}: {fault}. Skills: {some_of(skills, 30)}")
            yield Arm(population_name, tutor_name, world, faults)


def _pilot_log(world: World, pilot: Pilot) -> ResponseLog:
    """Everyone gets the same practice, so that no stopping rule biases the fit."""
    tutor = BatchTutor(
        mastery=Fixed(attempts=pilot.attempts), sequencer=Interleaved(), max_attempts=1_000_000
    )
    arm = Arm("", "", replace(world, tutor=tutor, tests={}))
    chunks = (
        simulate(arm.world, students, record=pilot.students, prefix="pilot-")
        for students in arm.chunks(pilot.students, pilot.students)
    )
    frames = [
        chunk.events["responses"].join(
            chunk.outcomes["student", "subgroup"], on="student", maintain_order="left"
        )
        for chunk in chunks
        if "responses" in chunk.events
    ]
    if not frames:
        raise InputError("the pilot's students gave no answers, so no tracer can be fitted")
    responses = pl.concat(frames)
    # A tracer is fitted on what a school would see.
    log = simulated_log(world.curriculum, {"pilot": responses})
    return replace(log, skill=None, known=None)
