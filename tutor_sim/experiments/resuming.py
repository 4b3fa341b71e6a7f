"""Finding the stored run that a scenario should carry on."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Reading
from tutor_sim.base.version import __version__
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import Arm
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.reader import StoredRun, open_run, run_details
from tutor_sim.tutors.tutor import BatchTutor

_STUDENTS_COMPARED = 1000
_COMPARED = ["attempts", "minutes", "test_score", "declared"]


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
            "Undo the change, or leave out --resume to start a new run"
        )
    return None


def _as_stored(scenario: Scenario) -> dict[str, Any]:
    return dict(json.loads(scenario.model_dump_json(exclude_none=True)))


def _stored_scenario(db: Path, number: int) -> dict[str, Any]:
    """With the settings that a later version has added, if its plug-ins are at hand."""
    with open_run(db, number, finished=False) as run:
        with suppress(InputError):
            return _as_stored(Scenario.read(run.scenario, run, Reading(folder=None)))
        return run.scenario


def _check_same_engine(run: StoredRun, arms: list[Arm]) -> None:
    """Another version may finish a run if it gives some finished students the same outcomes."""
    if run.details["version"] == __version__:
        return
    for stored, arm in zip(run.arms(), arms, strict=True):
        then = run.outcomes(stored).head(
            max(_STUDENTS_COMPARED // arm.world.cohort, 1) * arm.world.cohort
        )
        now = simulate(arm.world, range(len(then))).outcomes if len(then) else then
        if not np.allclose(then[_COMPARED], now[_COMPARED]):
            raise InputError(
                f"{run} needs tutor-sim {run.details['version']} to resume: this version would "
                f"simulate {stored.name} differently. Or leave out --resume to start a new run"
            )


def stored_arms(run: StoredRun, scenario: Scenario) -> list[Arm]:
    """The run's arms, with the tracers that were fitted when it began."""
    arms = []
    for arm in run.arms():
        tutor = BatchTutor.read(arm.settings, run, Reading(folder=None))
        own = scenario.of_arm(arm.population, arm.tutor)
        world = own.world(own.populations[arm.population], tutor)
        arms.append(Arm(arm.population, arm.tutor, world, arm.faults))
    _check_same_engine(run, arms)
    return arms
