"""Trying each model on students whom it was not fitted to."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats
from tutor_sim.calibration import fidelity
from tutor_sim.calibration.populations import Course, population_of
from tutor_sim.calibration.rivals import losses_by_student, ranked, rejected
from tutor_sim.calibration.schedules import Schedules
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.models.student_model import StudentModel

_MOST_HELD_OUT, _SIMULATED_RESPONSES = 5000, 100_000
"""In each fold. Either is enough to make luck small beside the check's tolerances."""


class TriedOut(NamedTuple):
    real: Sequences
    """Of held-out students."""
    simulated: dict[str, Sequences]
    """Of each population's students, on the same skills."""
    losses: dict[str, Floats]
    """Each model's, by held-out student."""


def try_out(
    models: Mapping[str, StudentModel], training: ResponseLog, test: ResponseLog, seed: int
) -> TriedOut:
    """Fit each model to one log, and set it beside the students of another on the same course."""
    course, schedule, random = Course.of(training), Schedules(training), np.random.default_rng(seed)
    chosen = random.permutation(len(test.roster)) < _MOST_HELD_OUT
    real, count = Sequences.of(test.select(chosen)), np.count_nonzero(chosen)
    # Each held-out student's skills go to several simulated ones, to make their luck negligible.
    copies = math.ceil(_SIMULATED_RESPONSES / (len(real) * schedule.mean_length))
    copies, order = (
        min(copies, _MOST_HELD_OUT // int(count)),
        np.argsort(real.student, kind="stable"),
    )
    student = (real.student[order] + count * np.arange(copies)[:, None]).ravel()
    tried = TriedOut(real, {}, {})
    for name, model in models.items():
        fit = course.fit_of(model)
        population = population_of(fit, course.curriculum)
        answers = schedule.simulate(
            population, course.curriculum, student, np.tile(real.skill[order], copies), seed
        )
        tried.simulated[name] = Sequences.of(answers)
        tried.losses[name] = losses_by_student(fit.model, real.log)
    return tried


class Check(NamedTuple):
    """Each has the closest population first."""

    log_loss: dict[str, float]
    fidelity: pl.DataFrame
    curves: pl.DataFrame
    rejected: list[str]

    @classmethod
    def of(cls, folds: Sequence[TriedOut]) -> Self:
        losses = {
            name: np.concatenate([fold.losses[name] for fold in folds]) for name in folds[0].losses
        }
        real, answers = [fold.real for fold in folds], sum(len(fold.real.log) for fold in folds)
        simulated = {name: [fold.simulated[name] for fold in folds] for name in ranked(losses)}
        log_loss = {name: float(losses[name].sum() / answers) for name in simulated}
        measures = fidelity.compare(real, simulated, len(real[0].log.curriculum.skills))
        measures = measures.with_columns(log_loss=pl.col("population").replace_strict(log_loss))
        return cls(log_loss, measures, fidelity.curves(real, simulated), rejected(losses, answers))
