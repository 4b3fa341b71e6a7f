"""Turning a scenario into arms that are ready to simulate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from tutor_sim.core.errors import warn
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.parts import MOST_CELLS
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.scenario import Pilot, Scenario
from tutor_sim.logs.runs import simulated_log
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import Fixed
from tutor_sim.tutors.probe import mastery_faults
from tutor_sim.tutors.sequencers import Interleaved
from tutor_sim.tutors.tutor import Tutor

_MOST_RECORDED_CELLS = 2**16


@dataclass(frozen=True)
class Arm:
    population: str
    tutor: str
    world: World

    def chunks(self, students: int, recorded: int) -> Iterator[range]:
        """The units of work. They are smaller where events are kept, to bound memory."""
        skills = len(self.world.curriculum.skills)
        for first, last, cells in (
            (0, recorded, _MOST_RECORDED_CELLS),
            (recorded, students, MOST_CELLS),
        ):
            size = max(1, min(16_384, cells // skills))
            yield from (range(start, min(start + size, last)) for start in range(first, last, size))


def arms(scenario: Scenario) -> Iterator[Arm]:
    """Each population with each tutor, whose tracer is fitted on a pilot if it needs to be."""
    for population_name, population in scenario.populations.items():
        pilot: ResponseLog | None = None
        fits: dict[str, Tracer] = {}
        for tutor_name, tutor in scenario.tutors.items():
            world = World(scenario.curriculum, population, tutor, scenario.schedule, scenario.seed)
            if tutor.tracer is not None and tutor.tracer.needs_fit:
                settings = tutor.tracer.model_dump_json()
                if settings not in fits:
                    pilot = pilot or _pilot_log(world, scenario.pilot)
                    fits[settings] = tutor.tracer.fit(pilot)
                world = replace(world, tutor=tutor.model_copy(update={"tracer": fits[settings]}))
            for fault in mastery_faults(world.tutor, world.curriculum):
                warn(f"{population_name}/{tutor_name}: {fault}")
            yield Arm(population_name, tutor_name, world)


def _pilot_log(world: World, pilot: Pilot) -> ResponseLog:
    """Everyone gets the same practice, so that no stopping rule biases the fit."""
    tutor = Tutor(
        mastery=Fixed(attempts=pilot.attempts), sequencer=Interleaved(), max_attempts=1_000_000
    )
    arm = Arm("", "", replace(world, tutor=tutor))
    chunks = (
        simulate(arm.world, students, record=pilot.students, prefix="pilot-")
        for students in arm.chunks(pilot.students, pilot.students)
    )
    responses = pl.concat(chunk.events["responses"] for chunk in chunks)
    # A tracer is fitted on what a school would see.
    log = simulated_log(world.curriculum, {"pilot": responses})
    return replace(log, skill=None, known=None)
