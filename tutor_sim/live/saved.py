"""Which tutor to run live, and the file that carries it to an app."""

from pathlib import Path
from typing import Self

from pydantic import Base64Bytes, model_validator

from tutor_sim.base.documents import Format, read_json
from tutor_sim.base.errors import InputError, warn
from tutor_sim.base.settings import Reading, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.store.database import is_database
from tutor_sim.store.listing import run_details
from tutor_sim.store.reader import StoredRun, open_run
from tutor_sim.tracers import model_file as model
from tutor_sim.tutors.mastery import MasteryRule, Streak
from tutor_sim.tutors.tutor import BatchTutor

FORMAT = Format("tutor-sim tutor", 1)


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
    students: dict[str, SavedStudent] = {}

    @model_validator(mode="after")
    def _check_fitted(self) -> Self:
        if self.tutor.tracer and self.tutor.tracer.needs_fit:
            raise ValueError("the tracer's fitted parameters are missing")
        return self

    @classmethod
    def of_run(cls, run: StoredRun, name: str, population: str | None) -> Self:
        arm, *others = run.arms(population, name)
        if any(other.settings != arm.settings for other in others):
            warn(
                f"{name} was fitted on a pilot of each population. This is the one for "
                f"{arm.population}: choose with population="
            )
        settings = {key: run.setting(arm, key) for key in ("seed", "curriculum")}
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


def _rule_in_use(log: Path | None, name: str) -> MasteryRule:
    """A streak, unless the log's students began under another rule."""
    if log is None:
        return Streak()
    for run in run_details(log, live=True):
        if run["name"] == name:
            with open_run(log, run["run"]) as stored:
                return SavedTutor.read(stored.scenario, stored, Reading(folder=None)).tutor.mastery
    return Streak()
