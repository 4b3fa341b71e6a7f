"""A fitted tracer with the curriculum that it was fitted on, and the file that holds them."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, naming_file
from tutor_sim.core.files import replacing
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.settings import Reading, Settings
from tutor_sim.tracers.replay import predictions
from tutor_sim.tracers.tracer import AnyTracer, Tracer

FORMAT, FORMAT_VERSION = "tutor-sim model", 1


class Model(Settings):
    tracer: AnyTracer
    curriculum: Curriculum
    responses: int
    students: int
    log_likelihood: float
    """Of the training log, each answer given that student's earlier ones."""

    @classmethod
    def fit(cls, tracer: Tracer, log: ResponseLog) -> Self:
        fitted = tracer.fit(log)
        p_correct = predictions(fitted, log)
        p_answer = np.where(log.correct, p_correct, 1 - p_correct).clip(min=1e-15)
        return cls(
            tracer=fitted,
            curriculum=log.curriculum,
            responses=len(log),
            students=len(log.roster),
            log_likelihood=float(np.log(p_answer).sum()),
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with naming_file(Path(path)):
            text = Path(path).read_text("utf-8-sig")
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not a model file, or a damaged one ({error})") from None
        if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
            raise InputError(f"{path}: not a model file. `tutor-sim fit` writes one")
        if (version := data.pop("version", None)) != FORMAT_VERSION:
            raise InputError(f"{path}: model format {version!r} needs a newer tutor-sim")
        model = cls.read(data, path, Reading(folder=None))
        if model.tracer.needs_fit:
            raise InputError(f"{path}: the fitted parameters are missing")
        return model

    def save(self, path: str | Path) -> None:
        settings = self.model_dump(mode="json", exclude_none=True)
        with replacing(Path(path)) as draft:
            draft.write_text(json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **settings}))

    @property
    def parameters(self) -> pl.DataFrame:
        """A row of fitted parameters for each skill."""
        by_skill = self.tracer.skill_parameters()
        return pl.DataFrame([{"skill": skill, **row} for skill, row in by_skill.items()])

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.tracer.kind,
            "responses": self.responses,
            "students": self.students,
            "skills": len(self.curriculum.skills),
            "log_likelihood": self.log_likelihood,
            "parameters": self.tracer.skill_parameters(),
        }

    def __repr__(self) -> str:
        return f"<{self.tracer.kind} model of {self.responses:,} responses>"

    __str__ = __repr__
