"""A student's story, read from a stored run or simulated again if their events were not kept."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import sqlalchemy as sa

from tutor_sim.analysis.story import Story
from tutor_sim.base.errors import InputError
from tutor_sim.data.arm import Arm
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.resuming import same_outcomes, stored_world
from tutor_sim.scenario.library import stored_scenario
from tutor_sim.store.database import writing
from tutor_sim.store.reader import StoredRun
from tutor_sim.store.writer import RunWriter, add_run


def stories(run: StoredRun, arms: list[Arm], student: str) -> list[Story]:
    if run.status == "live":
        return [Story.load(run, arm, student) for arm in arms]
    fewest = min(arm.students for arm in arms)
    if not (student.isdecimal() and int(student) < fewest):
        raise InputError(f"{run} has no student {student}. Its students are 0 to {fewest - 1}")
    number = int(student)
    missing = [arm for arm in arms if number >= arm.recorded or not run.has_responses(arm)]
    again = _simulated_again(run, missing, number) if missing else {}
    return [again.get(arm) or Story.load(run, arm, student) for arm in arms]


def _simulated_again(run: StoredRun, arms: list[Arm], student: int) -> dict[Arm, Story]:
    try:
        scenario = stored_scenario(run, {})
        worlds = {arm: stored_world(run, scenario, arm) for arm in arms}
    except InputError as error:
        raise InputError(
            f"{run} kept no events of student {student}, who cannot be simulated again: {error}"
        ) from None
    # The events pass through a database, whose views give them their names and types.
    with TemporaryDirectory() as folder, writing(Path(folder, "again.sqlite")) as scratch:
        return {arm: _story(run, arm, world, student, scratch) for arm, world in worlds.items()}


def _story(run: StoredRun, arm: Arm, world: World, student: int, scratch: sa.Connection) -> Story:
    first = student - student % world.cohort
    cohort = range(first, min(first + world.cohort, arm.students))
    chunk = simulate(world, cohort, record=student + 1)
    then = run.table("outcomes", arm=arm.number, student=student)
    if not same_outcomes(then, chunk.outcomes.filter(student=student)):
        raise InputError(
            f"{run} kept no events of student {student}, and simulating them again in {arm.name} "
            f"gives other outcomes. It was made by tutor-sim {run.details['version']}"
        )
    copy, course = replace(arm), world.curriculum
    details = {key: run.details[key] for key in ("name", "seed", "students", "recorded")}
    details["scenario"] = f'{{"curriculum": {course.model_dump_json(exclude_none=True)}}}'
    with scratch.begin():
        number = add_run(scratch, details, course, [copy], {copy: world.tutor.sequencer.reasons})
    writer = RunWriter(scratch, number)
    writer.add_chunk(copy, chunk)
    writer.finish()
    with scratch.begin():
        return Story.load(StoredRun(scratch, run.path, number), copy, student)
