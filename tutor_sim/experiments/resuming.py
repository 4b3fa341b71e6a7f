"""Finding the stored run that a scenario should carry on."""

import json
from pathlib import Path

from tutor_sim.core.errors import InputError
from tutor_sim.core.settings import Reading
from tutor_sim.core.version import __version__
from tutor_sim.experiments.arms import Arm
from tutor_sim.experiments.scenario import Scenario
from tutor_sim.store.reader import StoredRun, run_details
from tutor_sim.tutors.tutor import Tutor


def run_to_resume(db: Path, scenario: Scenario) -> int | None:
    """The latest run of this scenario, finished or not. None if it should start afresh."""
    wanted = json.loads(scenario.model_dump_json(exclude_none=True))
    runs = run_details(db)[::-1]
    runs.sort(key=lambda run: run["finished_at"] is not None)
    for run in runs:
        if json.loads(run["scenario"]) == wanted:
            if run["version"] != __version__:
                raise InputError(
                    f"{db}: run {run['run']} needs tutor-sim {run['version']} to resume"
                )
            return int(run["run"])
    if runs and runs[0]["finished_at"] is None:
        stored = json.loads(runs[0]["scenario"])
        changed = [key for key in wanted | stored if wanted.get(key) != stored.get(key)]
        raise InputError(
            f"{db}: run {runs[0]['run']} cannot be resumed with a change to {', '.join(changed)}. "
            "Undo the change, or leave out --resume to start a new run"
        )
    return None


def stored_arms(run: StoredRun, scenario: Scenario) -> list[Arm]:
    """The run's arms, with the tracers that were fitted when it began."""
    arms = []
    for arm in run.arms():
        tutor = Tutor.read(arm.settings, run, Reading(folder=None))
        own = scenario.of_arm(arm.population, arm.tutor)
        world = own.world(own.populations[arm.population], tutor)
        arms.append(Arm(arm.population, arm.tutor, world, arm.faults))
    return arms
