"""A fitted tracer with the curriculum that it was fitted on, and the file that holds them."""

from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Keys
from tutor_sim._utils.draws import name_keys
from tutor_sim._utils.files import as_path
from tutor_sim.base.documents import Format, read_json
from tutor_sim.base.errors import InputError
from tutor_sim.base.settings import Reading, Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.logs.reader import LogSource, read_log
from tutor_sim.tracers.fingerprints import Fingerprints, Hashes, decoded
from tutor_sim.tracers.replay import log_losses, predictions
from tutor_sim.tracers.tracer import AnyTracer, Tracer

FORMAT = Format("tutor-sim model", 2)
FEW_STUDENTS, FEW_RESPONSES = 20, 50


@runtime_checkable
class Bounded(Protocol):
    def at_bounds(self, curriculum: Curriculum) -> dict[str, list[str]]:
        """By skill, the fitted parameters that ended at one of their bounds."""


class Model(Settings):
    """A fitted tracer, from `fit` or `load_model`.

    Examples
    --------
    >>> model = ts.fit(log, "bkt")
    >>> model.parameters["skill"].to_list()
    ['add', 'carry', 'multiply']
    >>> model.predict(log).columns
    ['student', 'item', 'skill', 'correct', 'time', 'seconds', 'p_correct']
    """

    tracer: AnyTracer
    """The tracer, with its fitted parameters."""
    curriculum: Curriculum
    """The skills and items of the training log."""
    responses: int
    """The number in the training log."""
    students: int
    """The number in the training log."""
    log_likelihood: float
    """Of the training log, each answer given that student's earlier ones."""
    flags: dict[str, list[str]] = {}
    """By skill, any reasons to distrust its parameters."""
    fingerprints: Fingerprints = Fingerprints()
    """Of the training students, so that they do not pass for held out."""
    student_keys: Hashes | None = None
    """What version 1 of the file has in their place: hashes of the students' ids."""

    @classmethod
    def fit(cls, tracer: Tracer, log: ResponseLog) -> Self:
        return cls.of(tracer.fit(log), log)

    @classmethod
    def of(cls, fitted: Tracer, log: ResponseLog) -> Self:
        """From a tracer that has been fitted to the log."""
        flags = _thin_skills(log)
        if isinstance(fitted, Bounded):
            for skill, names in fitted.at_bounds(log.curriculum).items():
                flags.setdefault(skill, []).append(f"at bound: {', '.join(names)}")
        return cls(
            tracer=fitted,
            curriculum=log.curriculum,
            responses=len(log),
            students=len(log.roster),
            log_likelihood=-float(log_losses(log.correct, predictions(fitted, log)).sum()),
            flags=flags,
            fingerprints=Fingerprints.of(log),
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path = as_path(path)
        if not FORMAT.holds(data := read_json(path, "a model file")):
            raise InputError(f"{path}: not a model file. `tutor-sim fit` writes one")
        model = cls.read(FORMAT.contents(data, path), path, Reading(folder=None))
        if model.tracer.needs_fit:
            raise InputError(f"{path}: the fitted parameters are missing")
        return model

    def save(self, path: str | Path) -> None:
        """Write a JSON model file. Only another model file is ever replaced."""
        FORMAT.write(as_path(path), self)

    def predict(self, log: LogSource) -> pl.DataFrame:
        """Predict each response of a log from that student's answers before it.

        The result is `log.to_frame()` with a column `p_correct`, so its rows are ordered by student
        and then by time. Every student starts as a newcomer, and the model is left unchanged.
        """
        responses = read_log(log)
        p_correct = predictions(self.tracer, responses.spelt_as(self.curriculum))
        return responses.to_frame().drop_nulls("correct").with_columns(p_correct=p_correct)

    def was_fitted_on(self, log: ResponseLog) -> Bools:
        """For each of a log's students, as far as the model can tell."""
        if self.student_keys is None:
            return self.fingerprints.recognises(log)
        # Version 1 took `7.0` for an id of its own.
        as_floats = name_keys([f"{name}.0" for name in log.roster.names], log.roster.seed)
        keys = np.vstack([identities(log), as_floats])
        return np.asarray(np.isin(keys, decoded(self.student_keys)).any(axis=0))

    @property
    def parameters(self) -> pl.DataFrame:
        """A row for each skill, with its fitted parameters and its flags."""
        rows = [
            {"skill": skill}
            | {name: value for name, value in row.items() if not isinstance(value, dict)}
            | {"flags": "; ".join(self.flags.get(skill, ()))}
            for skill, row in self.tracer.skill_parameters().items()
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    @property
    def item_parameters(self) -> pl.DataFrame:
        """A row for each skill and item, if any parameters were fitted by item."""
        rows: dict[tuple[str, str], dict[str, Any]] = {}
        for skill, own in self.tracer.skill_parameters().items():
            for name in (name for name in own if name.endswith("_by_item")):
                for item, value in own[name].items():
                    row = rows.setdefault((skill, item), {"skill": skill, "item": item})
                    row[name.removesuffix("_by_item")] = value
        return pl.DataFrame(list(rows.values()))

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim fit --json` prints."""
        return {
            "model": self.tracer.kind,
            "responses": self.responses,
            "students": self.students,
            "skills": len(self.curriculum.skills),
            "log_likelihood": self.log_likelihood,
            "parameters": self.tracer.skill_parameters(),
            "flags": self.flags,
        }

    def __repr__(self) -> str:
        return f"<{self.tracer.kind} model of {self.responses:,} responses>"

    __str__ = __repr__


def identities(log: ResponseLog) -> Keys:
    """A column of hashes for each student. A simulated one is also known apart from their arm."""
    if log.person is None:
        return log.roster.keys[None]
    return np.stack([log.roster.keys, name_keys([*map(str, log.person)], log.roster.seed)])


def _thin_skills(log: ResponseLog) -> dict[str, list[str]]:
    sequences = Sequences.of(log)
    students = np.diff(sequences.skill_starts)
    responses = sequences.skill_totals(sequences.lengths)
    rights = sequences.skill_totals(sequences.rights())
    reasons = {
        "all right": (rights == responses) & (responses > 0),
        "all wrong": (rights == 0) & (responses > 0),
        "one answer each": (responses == students) & (responses > 0),
        "few students": students < FEW_STUDENTS,
        "few answers": responses < FEW_RESPONSES,
    }
    flags: dict[str, list[str]] = {}
    for reason, applies in reasons.items():
        for skill in np.flatnonzero(applies):
            flags.setdefault(log.curriculum.skills[skill], [f"thin: {reason}"])
    return flags
