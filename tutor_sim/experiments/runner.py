"""Running every arm of a scenario, and storing what happens."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from tutor_sim._utils.workers import Workers
from tutor_sim.analysis import robustness
from tutor_sim.analysis.result import ArmResult, RunResult
from tutor_sim.data.events import Chunk, Repeat
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import Arm, arms
from tutor_sim.experiments.capacity import check_capacity
from tutor_sim.experiments.resuming import run_to_resume, stored_arms
from tutor_sim.scenario.refits import resampled_world
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.reader import open_run
from tutor_sim.store.writer import NewArm, RunWriter, new_run, resumed_run

Watcher = Callable[[Arm, Chunk], None]


@dataclass
class _Job:
    """One arm's work."""

    arm: Arm
    students: int
    recorded: int = 0
    repeat: Repeat | None = None
    students_per_refit: int | None = None
    outcomes: list[pl.DataFrame] = field(default_factory=list)


def run_scenario(
    scenario: Scenario,
    db: Path | None,
    record: int,
    workers: Workers,
    resume: bool = False,
    watcher: Watcher | None = None,
) -> RunResult:
    """Keep every student's outcomes, and the events of each arm's first `record` students."""
    with ExitStack() as stack:
        writer, resumed = None, run_to_resume(db, scenario) if db and resume else None
        if db and resumed:
            with open_run(db, resumed, finished=False) as stored:
                jobs = _jobs(scenario, stored_arms(stored, scenario), stored.details["recorded"])
            writer = stack.enter_context(resumed_run(db, resumed))
        else:
            # Fitting comes first, so a scenario that cannot start leaves the database untouched.
            recorded = min(record, scenario.students) if db else 0
            jobs = _jobs(scenario, list(arms(scenario)), recorded)
            check_capacity([job for job in jobs if job.repeat is not Repeat.FRESH], db)
            if db:
                run = new_run(
                    db,
                    scenario.curriculum,
                    list(map(_as_stored, jobs)),
                    name=scenario.name,
                    seed=scenario.seed,
                    students=scenario.students,
                    recorded=recorded,
                    scenario=scenario.model_dump_json(exclude_none=True),
                )
                writer = stack.enter_context(run)

        def so_far() -> RunResult:
            if db and resumed:
                with open_run(db, resumed, finished=False) as stored:
                    return RunResult.load(stored)
            return _result(writer.run if writer else None, scenario, jobs)

        fresh = {at: job.arm.tutor for at, job in enumerate(jobs) if job.repeat is Repeat.FRESH}
        _simulate(jobs, set(range(len(jobs))) - set(fresh), workers, writer, watcher)
        if fresh:
            finalists = robustness.finalists(so_far().frontier, scenario.verdict)
            _simulate(
                jobs, (at for at in fresh if fresh[at] in finalists), workers, writer, watcher
            )
        return so_far()


def _jobs(scenario: Scenario, ready: list[Arm], recorded: int) -> list[_Job]:
    """The arms, and then their repeats. After a sweep, any tutor may be the one to confirm."""
    jobs, course = [], scenario.curriculum
    for arm in ready:
        own = scenario.of_arm(*arm.name)
        # Events are stored under the names of the run's skills and items, and suit no others.
        is_usual = (own.curriculum.skills, own.curriculum.items) == (course.skills, course.items)
        jobs.append(_Job(arm, own.students, recorded * is_usual))
    return [*jobs, *(repeat for job in jobs for repeat in _repeats(scenario, job))]


def _repeats(scenario: Scenario, job: _Job) -> Iterator[_Job]:
    arm, world = job.arm, job.arm.world
    if fitted := scenario.refits(arm.population):
        refits = fitted.of(world.population, arm.population)
        resampled, block = resampled_world(world, refits)
        yield _Job(replace(arm, world=resampled), block * len(refits), 0, Repeat.RESAMPLED, block)
    if scenario.variants and scenario.variants.tutors:
        others = replace(arm, world=replace(world, seed=world.seed + 2**63))
        yield _Job(others, job.students, repeat=Repeat.FRESH)


def _simulate(
    jobs: list[_Job],
    places: Iterable[int],
    workers: Workers,
    writer: RunWriter | None,
    watcher: Watcher | None,
) -> None:
    names, done = [job.arm.name for job in jobs], writer and writer.done()
    # Repeats go just before their arm, so that the arms' progress is that of the whole run.
    chunks = [
        (place, members)
        for place in sorted(places, key=lambda place: (names.index(names[place]), -place))
        for members in jobs[place].arm.chunks(jobs[place].students, jobs[place].recorded)
        if (place, members.start) not in (done or ())
    ]
    tasks = [
        partial(simulate, jobs[place].arm.world, members, record=jobs[place].recorded)
        for place, members in chunks
    ]
    for (place, _), chunk in zip(chunks, workers.map(tasks), strict=True):
        job = jobs[place]
        job.outcomes.append(chunk.outcomes)
        if writer:
            writer.add_chunk(place, chunk)
        if watcher and not job.repeat:
            watcher(job.arm, chunk)


def _result(run: int | None, scenario: Scenario, jobs: list[_Job]) -> RunResult:
    results = (
        ArmResult(
            job.arm.name,
            pl.concat(job.outcomes),
            job.arm.faults,
            job.repeat,
            job.students_per_refit,
        )
        for job in jobs
        if job.outcomes
    )
    caveats = scenario.calibration.caveats if scenario.calibration else ()
    return RunResult.of(run, results, scenario.verdict, caveats)


def _as_stored(job: _Job) -> NewArm:
    arm, tutor = job.arm, job.arm.world.tutor
    if job.repeat:
        return NewArm(*arm.name, "{}", "{}", (), job.repeat, job.students_per_refit)
    settings = tutor.model_dump_json(exclude_none=True)
    return NewArm(*arm.name, settings, json.dumps(arm.faults), tutor.sequencer.reasons)
