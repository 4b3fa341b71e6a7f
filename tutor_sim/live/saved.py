"""Which tutor to run live, and the file that carries it to an app."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Base64Bytes, model_validator

from tutor_sim._utils.files import as_path
from tutor_sim.analysis.result import RunResult
from tutor_sim.base.documents import Format, read_json
from tutor_sim.base.errors import InputError, some_of, unknown, warn
from tutor_sim.base.parameters import with_other_skills
from tutor_sim.base.settings import Reading, Settings
from tutor_sim.data.catalogue import extended, revised
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.experiments.pilot import pilot_log
from tutor_sim.live.prediction import Prediction
from tutor_sim.logs.curricula import read_curriculum
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.scenario import Scenario
from tutor_sim.store.database import is_database
from tutor_sim.store.reader import StoredRun
from tutor_sim.tracers import model_file as model
from tutor_sim.tutors.mastery import Streak
from tutor_sim.tutors.tutor import BatchTutor

FORMAT = Format("tutor-sim tutor", 2)
Files = str | Path | Sequence[str | Path]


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
    _is_model: bool = False

    @model_validator(mode="after")
    def _check_fitted(self) -> Self:
        if self.tutor.tracer and self.tutor.tracer.needs_fit:
            raise ValueError("the tracer's fitted parameters are missing")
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
        if run.status == "live":
            return cls.read(run.versions(arm)[-1], run, Reading(folder=None))
        settings = {key: run.setting(arm, key) for key in ("seed", "curriculum")}
        settings["verdict"] = (result := RunResult.load(run)).criteria
        settings["prediction"] = Prediction.of(result, name, arm.population)
        return cls.read(settings | {"name": name, "tutor": arm.settings}, run, Reading(folder=None))

    @classmethod
    def of_model(cls, fitted: model.Model) -> Self:
        """Its tracer, with the default mastery rule and sequencer."""
        tutor = BatchTutor(tracer=fitted.tracer)
        if tutor.unfit_to_decide:
            tutor = BatchTutor(tracer=fitted.tracer, mastery=Streak())
        saved = cls(name=fitted.tracer.kind, seed=1, curriculum=fitted.curriculum, tutor=tutor)
        saved._is_model = True
        return saved

    @classmethod
    def load(cls, path: Path) -> Self:
        if is_database(path):
            raise InputError(
                f"{path}: not a tutor or model file. `Tutor.from_run` opens a database"
            )
        data = read_json(path, "a tutor or model file")
        if model.FORMAT.holds(data):
            return cls.of_model(model.Model.load(path))
        if not FORMAT.holds(data):
            raise InputError(f"{path}: not a file that `Tutor.save` or `tutor-sim fit` wrote")
        return cls.read(FORMAT.contents(data, path), path, Reading(folder=None))

    @property
    def is_model(self) -> bool:
        return self._is_model

    def has_model(self, kind: str) -> bool:
        return self.tutor.tracer is not None and self.tutor.tracer.kind == kind

    def refitted(self, refit: SavedTutor) -> Self:
        """With a model's tracer, and any new items that it has on the course's skills.

        New skills are taken too if the course was a model's in the first place.
        """
        if self.students:
            raise InputError(f"{self.name} was saved with students, whose answers no log holds")
        fitted = refit.curriculum.spelt_as(self.curriculum)
        if not (shared := [skill for skill in fitted.skills if skill in self.curriculum.skills]):
            raise InputError(f"the {refit.name} model has none of the skills of {self.name}")
        if self.name != refit.name:
            fitted = fitted.restricted(shared)
        known = set(self.curriculum.items)
        # A log that was exported or joined may tag a known item in another way.
        retired = [
            at for at, name in enumerate(fitted.items) if name in known or not fitted.is_offered[at]
        ]
        course = self.curriculum
        if len(retired) < len(fitted.items):
            course = extended(course, fitted.changed(retired=retired), offered=True)
        tutor = self.tutor.model_copy(update={"tracer": refit.tutor.tracer})
        return self.model_copy(update={"tutor": tutor, "curriculum": course})

    def with_items(self, items: str | Path | None) -> Self:
        if items is None:
            return self
        listed = read_curriculum(items).spelt_as(self.curriculum)
        if not set(listed.skills) & set(self.curriculum.skills):
            skills = some_of(self.curriculum.skills)
            raise InputError(f"{items}: has none of the skills of {self.name}: {skills}")
        course = revised(self.curriculum, listed)
        return self.model_copy(update={"curriculum": course, "tutor": self.for_any_course()})

    def for_any_course(self) -> BatchTutor:
        tracer = self.tutor.tracer and with_other_skills(self.tutor.tracer, self.curriculum.skills)
        return self.tutor.model_copy(update={"tracer": tracer})

    def aspects(self) -> dict[str, Any]:
        """All that bears on its choices, by the name that a message gives it."""
        tutor = self.tutor.model_dump(mode="json", exclude_none=True)
        return {
            "model": tutor.pop("tracer", None),
            "mastery rule": tutor.pop("mastery"),
            "sequencer": tutor.pop("sequencer"),
            "limits": tutor,
            "items": self.curriculum.model_dump(),
            "seed": self.seed,
        }

    def differences(self, other: SavedTutor) -> list[str]:
        theirs = other.aspects()
        return [name for name, own in self.aspects().items() if own != theirs[name]]

    def save(self, path: Path) -> None:
        FORMAT.write(path, self)


def _warn_of_pilots(name: str, population: str) -> None:
    warn(
        f"{name} was fitted on a pilot of each population. This is the one for {population}: "
        "choose with population="
    )


def load_tutors(files: Files, models: Files) -> list[SavedTutor]:
    """Where two have the same name, each is named after its file."""
    paths, tutors = _paths(files), list(map(SavedTutor.load, _paths(files)))
    if not tutors:
        raise InputError("no tutor was given")
    names = [each.name for each in tutors]
    for path, tutor in zip(paths, tutors, strict=True):
        if names.count(tutor.name) > 1:
            tutor.name = path.stem
    for path in _paths(models):
        refit = SavedTutor.of_model(model.Model.load(path))
        if not any(each.has_model(refit.name) for each in tutors):
            raise InputError(f"{path}: is a {refit.name} model, and no tutor has one to replace")
        tutors = [each.refitted(refit) if each.has_model(refit.name) else each for each in tutors]
    return tutors


def _paths(files: Files) -> list[Path]:
    return [as_path(each) for each in ([files] if isinstance(files, str | PathLike) else files)]
