"""Which tutor to run live, and the file that carries it to an app."""

from pathlib import Path
from typing import Self

from pydantic import Base64Bytes, model_validator

from tutor_sim.analysis.result import RunResult
from tutor_sim.base.documents import Format, read_json
from tutor_sim.base.errors import InputError, unknown, warn
from tutor_sim.base.settings import Reading, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.experiments.pilot import pilot_log
from tutor_sim.live.prediction import Prediction
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.database import is_database
from tutor_sim.store.listing import run_details
from tutor_sim.store.reader import StoredRun, open_run
from tutor_sim.tracers import model_file as model
from tutor_sim.tutors.mastery import MasteryRule, Streak
from tutor_sim.tutors.tutor import BatchTutor

FORMAT = Format("tutor-sim tutor", 2)


class SavedStudent(Settings):
    state: Base64Bytes
    response_ids: list[str] = []


class SavedTutor(Settings):
    """All that a live tutor is started from. It is what a tutor file or a live log holds."""

    name: str
    seed: int
    """With a student's id, it fixes every random choice that is made for them."""
    curriculum: Curriculum
    tutor: BatchTutor
    verdict: Criteria = Criteria()
    """What decides a real test in which it is the baseline."""
    prediction: Prediction | None = None
    students: dict[str, SavedStudent] = {}

    @model_validator(mode="after")
    def _check_fitted(self) -> Self:
        if self.tutor.tracer and self.tutor.tracer.needs_fit:
            raise ValueError("the tracer's fitted parameters are missing")
        return self

    @model_validator(mode="after")
    def _take_whole_catalogue(self) -> Self:
        if whole := self.curriculum.catalogue:
            self.curriculum = whole.changed(prerequisites=self.curriculum.prerequisites)
        return self

    @classmethod
    def of_scenario(
        cls, scenario: Scenario, name: str, population: str | None, prediction: Prediction | None
    ) -> Self:
        """A tracer without parameters is fitted on a pilot, just as a run would fit it."""
        chosen = population or next(iter(scenario.populations))
        if name not in scenario.tutors:
            raise InputError(f"{scenario.name}: {unknown('tutor', name, scenario.tutors)}")
        if chosen not in scenario.populations:
            fault = unknown("population", chosen, scenario.populations)
            raise InputError(f"{scenario.name}: {fault}")
        own = scenario.of_arm(chosen, name)
        tutor = own.tutors[name]
        if tutor.tracer and tutor.tracer.needs_fit:
            if population is None and len(scenario.populations) > 1:
                _warn_of_pilots(name, chosen)
            pilot = pilot_log(own.world(own.populations[chosen], tutor), own.pilot)
            tutor = tutor.model_copy(update={"tracer": tutor.tracer.fit(pilot)})
        return cls(
            name=name,
            seed=own.seed,
            curriculum=own.curriculum,
            tutor=tutor,
            verdict=own.verdict,
            prediction=prediction,
        )

    @classmethod
    def of_run(cls, run: StoredRun, name: str, population: str | None) -> Self:
        arm, *others = run.arms(population, name)
        if any(other.settings != arm.settings for other in others):
            _warn_of_pilots(name, arm.population)
        settings = {key: run.setting(arm, key) for key in ("seed", "curriculum")}
        if run.status != "live":
            result = RunResult.load(run)
            settings["verdict"] = result.criteria
            settings["prediction"] = Prediction.of(result, name, arm.population)
        return cls.read(settings | {"name": name, "tutor": arm.settings}, run, Reading(folder=None))

    @classmethod
    def load(cls, path: Path, log: Path | None = None) -> Self:
        """A model file stands for its tracer with the default mastery rule and sequencer."""
        if is_database(path):
            raise InputError(
                f"{path}: not a tutor or model file. `Tutor.from_run` opens a database"
            )
        data = read_json(path, "a tutor or model file")
        if model.FORMAT.holds(data):
            fitted = model.Model.load(path)
            name, tutor = fitted.tracer.kind, BatchTutor(tracer=fitted.tracer)
            if tutor.unfit_to_decide:
                tutor = BatchTutor(tracer=fitted.tracer, mastery=_rule_in_use(log, name))
            return cls(name=name, seed=1, curriculum=fitted.curriculum, tutor=tutor)
        if not FORMAT.holds(data):
            raise InputError(f"{path}: not a file that `Tutor.save` or `tutor-sim fit` wrote")
        return cls.read(FORMAT.contents(data, path), path, Reading(folder=None))

    def save(self, path: Path) -> None:
        FORMAT.write(path, self)


def _warn_of_pilots(name: str, population: str) -> None:
    warn(
        f"{name} was fitted on a pilot of each population. This is the one for {population}: "
        "choose with population="
    )


def _rule_in_use(log: Path | None, name: str) -> MasteryRule:
    """A streak, unless the log's students began under another rule."""
    if log is None:
        return Streak()
    for run in run_details(log, live=True):
        if run["name"] == name:
            with open_run(log, run["run"]) as stored:
                return SavedTutor.read(stored.scenario, stored, Reading(folder=None)).tutor.mastery
    return Streak()
