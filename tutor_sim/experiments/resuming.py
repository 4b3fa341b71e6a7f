"""Finding the stored run that a scenario should carry on, and taking up its arms."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.settings import Reading
from tutor_sim.base.version import __version__
from tutor_sim.data.arm import Arm
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.experiments.arms import planned
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.listing import run_details
from tutor_sim.store.reader import StoredRun, open_run
from tutor_sim.store.writer import RunWriter, resumed_run
from tutor_sim.tutors.tutor import BatchTutor

_STUDENTS_COMPARED = 1000
"""Of each arm: enough to show a rare change of behaviour, and quick to simulate."""
_OUTCOMES_COMPARED = ["attempts", "minutes", "test_score", "declared"]


def run_to_resume(db: Path, scenario: Scenario) -> int | None:
    """The latest run of this scenario, finished or not. None if it should start afresh."""
    wanted = _as_stored(scenario)
    runs = run_details(db)[::-1]
    runs.sort(key=lambda run: run["finished_at"] is not None)
    for run in runs:
        if run["name"] == scenario.name and _stored_scenario(db, run["run"]) == wanted:
            return int(run["run"])
    if runs and runs[0]["finished_at"] is None:
        stored = _stored_scenario(db, runs[0]["run"])
        changed = [key for key in wanted | stored if wanted.get(key) != stored.get(key)]
        raise InputError(
            f"{db}: run {runs[0]['run']} cannot be resumed with a change to {', '.join(changed)}. "
            f"Undo the change, or leave out {argument('resume', True)} to start a new run"
        )
    return None


@contextmanager
def resuming(
    db: Path, number: int, scenario: Scenario
) -> Iterator[tuple[dict[Arm, World], RunWriter]]:
    """The run's plan, in which each arm has its finished students, and the run's writer."""
    with open_run(db, number, finished=False) as run:
        plan = _stored_plan(run, scenario)
    with resumed_run(db, number) as writer:
        # Only now is it sure that no other process will add to the run.
        with open_run(db, number, finished=False) as run:
            for arm in plan:
                run.read_finished(arm)
        yield plan, writer


def stored_world(run: StoredRun, scenario: Scenario, arm: Arm) -> World:
    """With the tracer that was fitted when the run began."""
    own, tutor = scenario.of_arm(*arm.key), BatchTutor.read(arm.settings, run, Reading(folder=None))
    return own.world(own.populations[arm.population], tutor)


def same_outcomes(then: pl.DataFrame, now: pl.DataFrame) -> bool:
    return np.allclose(then[_OUTCOMES_COMPARED], now[_OUTCOMES_COMPARED])


def _as_stored(scenario: Scenario) -> dict[str, Any]:
    return dict(json.loads(scenario.model_dump_json(exclude_none=True)))


def _stored_scenario(db: Path, number: int) -> dict[str, Any]:
    """With the settings that a later version has added, if its plug-ins are at hand."""
    with open_run(db, number, finished=False) as run:
        with suppress(InputError):
            return _as_stored(Scenario.read(run.scenario, run, Reading(folder=None)))
        return run.scenario


def _stored_plan(run: StoredRun, scenario: Scenario) -> dict[Arm, World]:
    worlds = {}
    for arm in run.arms():
        worlds[arm] = stored_world(run, scenario, arm)
        if run.details["version"] != __version__:
            _check_same_outcomes(run, arm, worlds[arm])
    plan = planned(scenario, worlds, run.details["recorded"])
    numbers = {(arm.key, arm.repeat): arm.number for arm in run.every_arm}
    if numbers.keys() != {(arm.key, arm.repeat) for arm in plan}:
        raise run.damaged("its arms are not those of its scenario")
    for arm in plan:
        arm.number = numbers[arm.key, arm.repeat]
    return plan


def _check_same_outcomes(run: StoredRun, arm: Arm, world: World) -> None:
    """Another version may finish a run if it gives some finished students the same outcomes."""
    cohorts = max(_STUDENTS_COMPARED // world.cohort, 1)
    then = run.outcomes(arm).head(cohorts * world.cohort)
    if then.is_empty():
        return
    if not same_outcomes(then, simulate(world, range(len(then))).outcomes):
        raise InputError(
            f"{run} needs tutor-sim {run.details['version']} to resume: this version would "
            f"simulate {arm.name} differently. "
            f"Or leave out {argument('resume', True)} to start a new run"
        )
