"""Running scenarios, and opening the runs that they leave."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim.base.errors import argument
from tutor_sim._utils.files import as_path
from tutor_sim._utils.workers import Workers
from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.story import Story
from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Reading
from tutor_sim.experiments.runner import Watcher, run_scenario
from tutor_sim.scenario import library
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.database import is_database
from tutor_sim.store.listing import list_runs as runs
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.specs import with_safe_changes

__all__ = ["RunResult", "Scenario", "load_run", "load_scenario", "replay", "run", "runs"]

ScenarioSource = Scenario | str | Path | Mapping[str, Any]


def load_scenario(
    source: ScenarioSource, changes: Mapping[str, Any] | None = None, *, run: int | None = None
) -> Scenario:
    """Read a file, a shipped scenario's name, a dict, or the scenario of a stored run.

    `changes` sets dotted keys, such as `{"tutors.bkt-95.mastery.at": 0.9}`.
    """
    changes = changes or {}
    path = None if isinstance(source, Scenario | Mapping) else library.find(source)
    if path and is_database(path):
        with open_run(path, run) as stored:
            return library.stored_scenario(stored, changes)
    if run is not None:
        raise InputError(f"{argument('run')} applies only to a run database, which this scenario is not")
    if isinstance(source, Scenario):
        return source.changed(changes)
    if isinstance(source, Mapping):
        return Scenario.read_new(
            with_safe_changes(source, changes), "the scenario", Reading(Path())
        )
    return library.read_scenario(source, changes)


def run(
    scenario: ScenarioSource,
    db: str | Path | None = None,
    *,
    students: int | None = None,
    seed: int | None = None,
    record: int | str = "all",
    workers: int | None = 1,
    scheduler: str | None = None,
    resume: bool = False,
    watcher: Watcher | None = None,
) -> RunResult:
    """Simulate every arm, and add the run to `db` if one is given.

    `record` says whose events are stored: "all", "none", or the first N students of each arm.
    Everyone's outcomes are stored. `workers=None` uses every core if the run proves to be long.
    `resume` carries on the scenario's interrupted run in `db`.
    `watcher` is called with each finished chunk of students.
    """
    given = {"students": students, "seed": seed}
    loaded = load_scenario(
        scenario, {key: value for key, value in given.items() if value is not None}
    )
    count = str({"all": loaded.students, "none": 0}.get(str(record), record))
    if not count.isdecimal():
        raise InputError(f"{argument('record')} must be all, none or a number of students, not {record!r}")
    return run_scenario(
        loaded,
        None if db is None else as_path(db),
        int(count),
        Workers(workers, scheduler),
        resume,
        watcher,
    )


def load_run(db: str | Path, run: int | None = None) -> RunResult:
    """The result of a stored run: the latest, unless one is named."""
    with open_run(db, run) as stored:
        return RunResult.load(stored)


def replay(
    db: str | Path,
    student: int | str,
    *,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
) -> list[Story]:
    """What happened to one student, in each arm or only in those named."""
    with open_run(db, run) as stored:
        return [Story.load(stored, arm, student) for arm in stored.arms(population, tutor)]
