"""Running every arm of a scenario, and storing what happens."""

import json
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from tutor_sim.core.events import Chunk
from tutor_sim.core.workers import Workers
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import Arm, arms
from tutor_sim.experiments.capacity import check_capacity
from tutor_sim.experiments.result import RunResult
from tutor_sim.experiments.resuming import run_to_resume, stored_arms
from tutor_sim.experiments.scenario import Scenario
from tutor_sim.store.reader import open_run
from tutor_sim.store.writer import NewArm, RunWriter, new_run, resumed_run

Watcher = Callable[[Arm, Chunk], None]


def run_scenario(
    scenario: Scenario,
    db: Path | None,
    record: int,
    workers: Workers,
    resume: bool = False,
    watcher: Watcher | None = None,
) -> RunResult:
    """Keep every student's outcomes, and the events of each arm's first `record` students."""
    if db and resume and (run := run_to_resume(db, scenario)):
        return _resume(scenario, db, run, workers, watcher)
    # Fitting comes first, so that a scenario that cannot start leaves the database untouched.
    ready, recorded = list(arms(scenario)), min(record, scenario.students) if db else 0
    check_capacity(ready, scenario.students, recorded, db)
    chunks = _simulate(ready, scenario.students, recorded, workers, watcher)
    if db is None:
        return _result(None, ready, chunks)
    with new_run(
        db, scenario.curriculum, list(map(_as_stored, ready)), name=scenario.name,
        seed=scenario.seed, students=scenario.students, recorded=recorded,
        scenario=scenario.model_dump_json(exclude_none=True),
    ) as writer:  # fmt: skip
        return _result(writer.run, ready, _written(chunks, writer))


def _resume(
    scenario: Scenario, db: Path, run: int, workers: Workers, watcher: Watcher | None
) -> RunResult:
    with open_run(db, run, finished=False) as stored:
        ready, recorded = stored_arms(stored, scenario), stored.details["recorded"]
    with resumed_run(db, run) as writer:
        for index, chunk in _simulate(
            ready, scenario.students, recorded, workers, watcher, writer.done()
        ):
            writer.add_chunk(index, chunk)
    with open_run(db, run) as stored:
        return RunResult.load(stored)


def _simulate(
    ready: Sequence[Arm],
    students: int,
    recorded: int,
    workers: Workers,
    watcher: Watcher | None,
    done: Container[tuple[int, int]] = (),
) -> Iterator[tuple[int, Chunk]]:
    """Each chunk, with its arm's place in `ready`. `done` has such places and first students."""
    jobs = [
        (index, members)
        for index, arm in enumerate(ready)
        for members in arm.chunks(students, recorded)
        if (index, members.start) not in done
    ]
    tasks = [
        partial(simulate, ready[index].world, members, record=recorded) for index, members in jobs
    ]
    for (index, _), chunk in zip(jobs, workers.map(tasks), strict=True):
        yield index, chunk
        if watcher:
            watcher(ready[index], chunk)


def _written(chunks: Iterator[tuple[int, Chunk]], writer: RunWriter) -> Iterator[tuple[int, Chunk]]:
    for index, chunk in chunks:
        writer.add_chunk(index, chunk)
        yield index, chunk


def _result(
    run: int | None, ready: Sequence[Arm], chunks: Iterator[tuple[int, Chunk]]
) -> RunResult:
    frames: list[list[pl.DataFrame]] = [[] for _ in ready]
    for index, chunk in chunks:
        frames[index].append(chunk.outcomes)
    names = [(arm.population, arm.tutor) for arm in ready]
    outcomes = dict(zip(names, map(pl.concat, frames), strict=True))
    return RunResult(run, outcomes, {(arm.population, arm.tutor): arm.faults for arm in ready})


def _as_stored(arm: Arm) -> NewArm:
    tutor = arm.world.tutor
    settings = tutor.model_dump_json(exclude_none=True)
    return NewArm(
        arm.population, arm.tutor, settings, json.dumps(arm.faults), tutor.sequencer.reasons
    )
