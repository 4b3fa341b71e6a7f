"""Running scenarios, and opening the runs that they leave."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tutor_sim._utils.files import as_path
from tutor_sim._utils.workers import Workers
from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.story import Story
from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.settings import Reading
from tutor_sim.data.arm import Arm
from tutor_sim.data.events import Chunk
from tutor_sim.experiments.replaying import stories
from tutor_sim.experiments.runner import Watcher, run_scenario
from tutor_sim.scenario import library
from tutor_sim.scenario.grounds import Grounds, Support
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.database import is_database
from tutor_sim.store.listing import list_runs as runs
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.specs import with_safe_changes

__all__ = [
    "Arm",
    "Chunk",
    "Grounds",
    "RunResult",
    "Scenario",
    "ScenarioSource",
    "Story",
    "Support",
    "Watcher",
    "load_run",
    "load_scenario",
    "replay",
    "run",
    "runs",
]

ScenarioSource = Scenario | str | Path | Mapping[str, Any]
"""A scenario file, a shipped scenario's name, a run database, a dict of settings or a `Scenario`.

Examples
--------
>>> settings = {"curriculum": {"skills": 2}, "populations": {"p": {"kind": "bkt"}}}
>>> ts.load_scenario(settings | {"tutors": {"t": {"mastery": "streak"}}})
<scenario scenario: 1,000 students, populations ['p'], tutors ['t']>
"""


def load_scenario(
    source: ScenarioSource, changes: Mapping[str, Any] | None = None, *, run: int | None = None
) -> Scenario:
    """Read a scenario and check it. Every fault is reported at once.

    Parameters
    ----------
    source
        A file, a shipped scenario's name, a dict, or a run database.
    changes
        New values by dotted key, as with `--set`.
    run
        The run of a database whose scenario to read. By default, the latest.

    Examples
    --------
    >>> scenario = ts.load_scenario("quickstart", {"tutors.bkt-95.mastery.at": 0.9})
    >>> scenario.tutors["bkt-95"].mastery.at
    0.9
    """
    changes = changes or {}
    path = None if isinstance(source, Scenario | Mapping) else library.find(source)
    if path and is_database(path):
        with open_run(path, run) as stored:
            return library.stored_scenario(stored, changes)
    if run is not None:
        raise InputError(
            f"{argument('run')} applies only to a run database, which this scenario is not"
        )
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
    baseline: str | None = None,
    record: int | str = "auto",
    workers: int | None = 1,
    scheduler: str | None = None,
    resume: bool = False,
    watcher: Watcher | None = None,
    progress: Callable[[float], None] | None = None,
) -> RunResult:
    """Simulate every population under every tutor, and compare the tutors.

    Parameters
    ----------
    scenario
        What to simulate.
    db
        An SQLite file to add the run to. Without one, nothing is stored.
    students, seed
        In place of the scenario's own. `students` is the number in each arm.
    baseline
        The tutor that the others are compared with. By default, the first.
    record
        Whose events to store: "all", "none", or the first N students of each arm. "auto" is as
        many as give about 500,000 responses in all. Everyone's outcomes are always stored.
    workers
        How many processes to use. None means every core, if the job proves to be long.
    scheduler
        The address of a Dask scheduler, to use in place of local processes.
    resume
        Carry on the scenario's interrupted run in `db`.
    watcher
        Called with each chunk of students as it finishes.
    progress
        Called with each further share of the work that is done, refits included.

    Examples
    --------
    >>> result = ts.run("quickstart", students=20)
    >>> result.metrics["population"].unique().sort().to_list()
    ['bkt', 'irt']
    """
    given = {"students": students, "seed": seed}
    loaded = load_scenario(
        scenario, {key: value for key, value in given.items() if value is not None}
    )
    loaded = loaded if baseline is None else loaded.with_baseline(baseline)
    count = str({"all": sys.maxsize, "none": 0}.get(str(record), record))
    if not (count.isdecimal() or count == "auto"):
        raise InputError(
            f"{argument('record')} must be auto, all, none or a number of students, not {record!r}"
        )
    return run_scenario(
        loaded,
        None if db is None else as_path(db),
        None if count == "auto" else int(count),
        Workers(workers, scheduler),
        resume,
        watcher,
        progress,
    )


def load_run(db: str | Path, run: int | None = None) -> RunResult:
    """Open the result of a stored run.

    Parameters
    ----------
    db
        A run database.
    run
        The run's number. By default, the latest.

    Examples
    --------
    >>> result = ts.run("quickstart", "runs.sqlite", students=20)
    >>> ts.load_run("runs.sqlite").metrics.equals(result.metrics)
    True
    """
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
    """Look up what happened to one student of a stored run, with a `Story` for each arm.

    A student whose events were not kept is simulated again.

    Parameters
    ----------
    db
        A run database, or a live tutor's log.
    student
        A number from 0, or a live student's id.
    run
        The run's number. By default, the latest.
    population, tutor
        Only the arms with this population, or this tutor.

    Examples
    --------
    >>> result = ts.run("quickstart", "runs.sqlite", students=20)
    >>> [story.population for story in ts.replay("runs.sqlite", 7, tutor="bkt-95")]
    ['bkt', 'irt']
    """
    with open_run(db, run) as stored:
        return stories(stored, stored.arms_with(str(student), population, tutor), str(student))
