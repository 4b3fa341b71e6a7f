"""Running every arm of a scenario, and storing what happens."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path

from tutor_sim._utils.workers import Workers
from tutor_sim.analysis import robustness
from tutor_sim.analysis.result import RunResult
from tutor_sim.data.arm import Arm, Repeat
from tutor_sim.data.events import Chunk
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.arms import fitted_worlds, planned
from tutor_sim.experiments.capacity import check_capacity, students_to_record
from tutor_sim.experiments.chunks import chunks
from tutor_sim.experiments.resuming import resuming, run_to_resume
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.writer import RunWriter, new_run

Watcher = Callable[[Arm, Chunk], None]
"""Called during a run with each chunk of students as it finishes, and the arm that it is of.

Examples
--------
>>> seen = []
>>> result = ts.run("quickstart", students=20, watcher=lambda arm, chunk: seen.append(chunk))
>>> seen[0].students
range(0, 20)
"""


def run_scenario(
    scenario: Scenario,
    db: Path | None,
    record: int | None,
    workers: Workers,
    resume: bool = False,
    watcher: Watcher | None = None,
    progress: Callable[[float], None] | None = None,
) -> RunResult:
    """Keep every student's outcomes, and the events of each arm's first `record` students.

    If `record` is None, they are as many as a modest file holds.
    """
    grounds = scenario.grounds
    with ExitStack() as stack:
        writer: RunWriter | None = None
        if db and resume and (run := run_to_resume(db, scenario)):
            plan, writer = stack.enter_context(resuming(db, run, scenario))
        else:
            # Fitting comes first, so a scenario that cannot start leaves the database untouched.
            worlds, recorded = fitted_worlds(scenario), 0
            if db:
                wanted = students_to_record(worlds) if record is None else record
                recorded = min(wanted, max(arm.students for arm in worlds))
            plan = planned(scenario, worlds, recorded)
            check_capacity(plan, db)
            if db:
                writer = stack.enter_context(_new_run(db, scenario, plan, recorded))

        fresh = [arm for arm in plan if arm.repeat is Repeat.FRESH]
        others = [arm for arm in plan if arm.repeat is not Repeat.FRESH]
        _simulate(others, plan, workers, writer, watcher, progress)
        if fresh:
            frontier = RunResult(others, scenario.verdict, grounds).deciding_frontier
            finalists = robustness.finalists(frontier, scenario.verdict)
            confirming = [arm for arm in fresh if arm.tutor in finalists]
            _simulate(confirming, plan, workers, writer, watcher, None)
    return RunResult(
        list(plan),
        scenario.verdict,
        grounds,
        name=scenario.name,
        seed=scenario.seed,
        db=db.resolve() if db else None,
        run=writer.run if writer else None,
    )


def _new_run(
    db: Path, scenario: Scenario, plan: dict[Arm, World], recorded: int
) -> AbstractContextManager[RunWriter]:
    reasons = {}
    for arm, world in plan.items():
        if not arm.repeat:
            arm.settings = json.loads(world.tutor.model_dump_json(exclude_none=True))
            reasons[arm] = world.tutor.sequencer.reasons
    details: dict[str, str | int] = {
        "name": scenario.name,
        "seed": scenario.seed,
        "students": scenario.students,
        "recorded": recorded,
        "scenario": scenario.model_dump_json(exclude_none=True),
    }
    return new_run(db, details, scenario.curriculum, list(plan), reasons)


def _simulate(
    arms: list[Arm],
    worlds: dict[Arm, World],
    workers: Workers,
    writer: RunWriter | None,
    watcher: Watcher | None,
    progress: Callable[[float], None] | None,
) -> None:
    """Take each arm from its first unfinished student to its last."""
    # Repeats go just before their arm, so that an arm that `watch` shows as done really is.
    keys = [arm.key for arm in arms]
    work = [
        (arm, students)
        for arm in sorted(arms, key=lambda arm: (keys.index(arm.key), not arm.repeat))
        for students in chunks(worlds[arm], range(arm.finished, arm.students), arm.recorded)
    ]
    tasks = [
        partial(simulate, worlds[arm], students, record=arm.recorded) for arm, students in work
    ]
    total = sum(len(students) for _, students in work)
    for (arm, _), chunk in zip(work, workers.map(tasks), strict=True):
        arm.add(chunk.summary, chunk.outcomes)
        if writer:
            writer.add_chunk(arm, chunk)
        if progress:
            progress(len(chunk.students) / total)
        if watcher and not arm.repeat:
            watcher(arm, chunk)
