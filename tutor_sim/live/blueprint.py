"""Which tutor to run live, and the file that carries it to an app."""

import json
from pathlib import Path
from typing import Self

from pydantic import Base64Bytes, model_validator

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, naming_file, warn
from tutor_sim.core.files import replacing
from tutor_sim.core.settings import Reading, Settings
from tutor_sim.store.reader import StoredRun
from tutor_sim.tracers import model
from tutor_sim.tutors.tutor import Tutor

FORMAT, FORMAT_VERSION = "tutor-sim tutor", 1


class SavedStudent(Settings):
    state: Base64Bytes
    response_ids: list[str] = []


class Blueprint(Settings):
    name: str
    seed: int
    """With a student's id, it fixes every random choice that is made for them."""
    curriculum: Curriculum
    tutor: Tutor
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
    def load(cls, path: Path) -> Self:
        """A model file stands for its tracer with the default mastery rule and sequencer."""
        with naming_file(path):
            text = path.read_bytes()
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            data = None
        kind = data.pop("format", None) if isinstance(data, dict) else None
        if kind == model.FORMAT:
            fitted = model.Model.load(path)
            tutor = Tutor(tracer=fitted.tracer)
            return cls(name=fitted.tracer.kind, seed=1, curriculum=fitted.curriculum, tutor=tutor)
        if kind != FORMAT:
            raise InputError(
                f"{path}: not a tutor or model file, or a damaged one. `Tutor.save` and "
                "`tutor-sim fit` write those, and `Tutor.from_run` opens a database"
            )
        if (version := data.pop("version", None)) != FORMAT_VERSION:
            raise InputError(f"{path}: tutor format {version!r} needs a newer tutor-sim")
        return cls.read(data, path, Reading(folder=None))

    def save(self, path: Path) -> None:
        settings = self.model_dump(mode="json", exclude_none=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **settings}))
