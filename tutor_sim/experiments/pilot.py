"""The separate cohort on whose answers a tracer without parameters is fitted."""

from dataclasses import replace

import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.chunks import chunks
from tutor_sim.logs.runs import simulated_log
from tutor_sim.scenario.scenario import Pilot
from tutor_sim.tutors.mastery import Fixed
from tutor_sim.tutors.sequencers.sequencer import Interleaved
from tutor_sim.tutors.tutor import BatchTutor

_NO_CAP = 1_000_000


def pilot_log(world: World, pilot: Pilot) -> ResponseLog:
    """Everyone gets the same practice, so that no stopping rule biases the fit."""
    rule = Fixed(attempts=pilot.attempts)
    tutor = BatchTutor(mastery=rule, sequencer=Interleaved(), max_attempts=_NO_CAP)
    world = replace(world, tutor=tutor, tests={})
    frames = []
    for students in chunks(world, range(pilot.students), recorded=pilot.students):
        chunk = simulate(world, students, record=pilot.students, prefix="pilot-")
        if "responses" in chunk.events:
            responses, subgroups = chunk.events["responses"], chunk.outcomes["student", "subgroup"]
            frames.append(responses.join(subgroups, on="student", maintain_order="left"))
    if not frames:
        raise InputError("the pilot's students gave no answers, so no tracer can be fitted")
    log = simulated_log(world.curriculum, {"pilot": pl.concat(frames)})
    # A tracer is fitted on what a school would see.
    return replace(log, skill=None, known=None)
