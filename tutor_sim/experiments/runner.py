"""Running every arm of a scenario, and storing what happens."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from tutor_sim.core.events import Chunk
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import Arm, arms
from tutor_sim.experiments.result import RunResult
from tutor_sim.experiments.scenario import Scenario
from tutor_sim.store.database import writing
from tutor_sim.store.writer import RunWriter

Watcher = Callable[[Arm, Chunk], None]


def run_scenario(
    scenario: Scenario, db: Path | None, record: int, watcher: Watcher | None = None
) -> RunResult:
    """Keep every student's outcomes, and the events of each arm's first `record` students."""
    # Fitting comes first, so that a scenario that cannot start leaves the database untouched.
    ready = list(arms(scenario))
    recorded = min(record, scenario.students) if db else 0
    outcomes = {}
    with ExitStack() as stack:
        writer = None
        if db:
            writer = RunWriter(
                stack.enter_context(writing(db)),
                scenario.curriculum,
                name=scenario.name,
                seed=scenario.seed,
                students=scenario.students,
                recorded=recorded,
                scenario=scenario.model_dump_json(exclude_none=True),
            )
        numbers = [_add_arm(writer, arm) if writer else 0 for arm in ready]
        for number, arm in zip(numbers, ready, strict=True):
            frames = []
            for students in arm.chunks(scenario.students, recorded):
                chunk = simulate(arm.world, students, record=recorded)
                frames.append(chunk.outcomes)
                if writer:
                    writer.add_chunk(number, chunk)
                if watcher:
                    watcher(arm, chunk)
            outcomes[arm.population, arm.tutor] = pl.concat(frames)
        if writer:
            writer.finish()
    faults = {(arm.population, arm.tutor): arm.faults for arm in ready}
    return RunResult(writer.run if writer else None, outcomes, faults)


def _add_arm(writer: RunWriter, arm: Arm) -> int:
    tutor = arm.world.tutor
    settings = tutor.model_dump_json(exclude_none=True)
    return writer.add_arm(
        tutor.sequencer.reasons, population=arm.population, tutor=arm.tutor, settings=settings,
        faults=json.dumps(arm.faults),
    )  # fmt: skip
