"""Turning a scenario into arms, each with the world in which it is to be simulated."""

from collections.abc import Iterator
from dataclasses import replace

from tutor_sim.base.errors import some_of, warn
from tutor_sim.data.arm import Arm, Repeat
from tutor_sim.data.log import ResponseLog
from tutor_sim.engine.world import World
from tutor_sim.experiments.pilot import pilot_log
from tutor_sim.experiments.sensitivity import sensitivity_worlds
from tutor_sim.scenario.refits import resampled_world
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.faults import SMALL_POOL, mastery_faults

_FRESH_SEED_OFFSET = 2**63
"""A scenario's seed is below this, so fresh students are those of no scenario."""
_MOST_SKILLS_NAMED = 30


def fitted_worlds(scenario: Scenario) -> dict[Arm, World]:
    """Each population with each tutor, whose tracer is fitted on a pilot if it needs to be."""
    worlds, faults = {}, dict[str, None]()
    for population_name in scenario.populations:
        pilots: dict[str, ResponseLog] = {}
        fits: dict[tuple[str, str], Tracer] = {}
        for tutor_name in scenario.tutors:
            own = scenario.of_arm(population_name, tutor_name)
            arm, tutor = Arm(population_name, tutor_name, own.students), own.tutors[tutor_name]
            world = own.world(own.populations[population_name], tutor)
            if tutor.tracer is not None and tutor.tracer.needs_fit:
                pilot = own.model_dump_json(include={"pilot", "schedule", "classes"})
                if pilot not in pilots:
                    pilots[pilot] = pilot_log(world, own.pilot)
                if (fit := (pilot, tutor.tracer.model_dump_json())) not in fits:
                    fits[fit] = tutor.tracer.fit(pilots[pilot])
                world = replace(world, tutor=tutor.model_copy(update={"tracer": fits[fit]}))
            if tutor.unfit_to_decide:
                warn(f"{tutor_name}: {tutor.unfit_to_decide}")
            arm.faults = mastery_faults(world.tutor, world.curriculum, world.assigned)
            if scenario.calibration and scenario.calibration.attempts:
                arm.faults.pop(SMALL_POOL, None)  # The items are the log's, where they repeat too.
            for fault, skills in arm.faults.items():
                # Without a pilot the message is the same for every population, and is shown once.
                name = tutor_name if world.tutor is tutor else arm.name
                faults[f"{name}: {fault}. Skills: {some_of(skills, _MOST_SKILLS_NAMED)}"] = None
            worlds[arm] = world
    for message in faults:
        warn(message)
    return worlds


def planned(scenario: Scenario, worlds: dict[Arm, World], recorded: int) -> dict[Arm, World]:
    """All the work of a run: the arms, told whose events to keep, and then their repeats."""
    plan, names = dict(worlds), (scenario.curriculum.skills, scenario.curriculum.items)
    grounds = scenario.grounds
    for arm, world in worlds.items():
        # Events are stored under the names of the run's skills and items, and suit no others.
        arm.recorded = recorded if (world.curriculum.skills, world.curriculum.items) == names else 0
        plan.update(_repeats(scenario, arm, world))
        if len(scenario.tutors) > 1:
            plan |= {
                Arm(*arm.key, arm.students, repeat=repeat): other
                for repeat, other in sensitivity_worlds(arm.population, world, grounds)
            }
    return plan


def _repeats(scenario: Scenario, arm: Arm, world: World) -> Iterator[tuple[Arm, World]]:
    if fitted := scenario.refits(arm.population):
        refits = fitted.of(world.population, arm.population)
        resampled, each = resampled_world(world, refits)
        students = each * len(refits)
        yield Arm(*arm.key, students, repeat=Repeat.RESAMPLED, students_per_refit=each), resampled
    # After a sweep, any tutor may be the one to confirm.
    if scenario.variants and scenario.variants.tutors:
        fresh = replace(world, seed=world.seed + _FRESH_SEED_OFFSET)
        yield Arm(*arm.key, arm.students, repeat=Repeat.FRESH), fresh
