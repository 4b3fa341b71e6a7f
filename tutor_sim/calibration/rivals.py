"""Rival student models: their fits and refits, and how well they predict new students."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import people
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.gradual.growth import Growth
from tutor_sim.models.gradual.recall import Recall
from tutor_sim.models.multiscale.model import Multiscale
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.refits import FEWEST_RESAMPLES, MOST_RESAMPLES
from tutor_sim.stats.intervals import Variance, t_interval
from tutor_sim.tracers.replay import log_losses, predictions
from tutor_sim.tracers.specs import ModelSpecs, resolve_all

FEWEST_STUDENTS = 5
_USUAL = {
    "multiscale": Multiscale(),
    "ability-bkt": AbilityBkt(),
    "irt": Growth(),
    "memory": Recall(),
}
RESTARTS = range(2)
_SURE, _NOTABLE_LOSS = 0.997, 0.002
"""The second is in nats an answer. A truer model can lose that much by having more to fit."""


def student_models(specs: ModelSpecs) -> dict[str, StudentModel]:
    """By the names that their populations will have. With none, the usual rivals."""
    models = {}
    for name, found in resolve_all(specs or _USUAL, {}).items():
        if not isinstance(found, StudentModel):
            kinds = ", ".join(StudentModel.kinds())
            raise InputError(
                f"{name} is not a student model that is still to be fitted. "
                f"Calibration takes {kinds}, or a subclass of StudentModel"
            )
        # A population should have all that the log shows, unless it was asked not to.
        whole: dict[str, Any] = {} if "leave_out" in found.model_fields_set else {"leave_out": []}
        short = name.rpartition(":")[2].rpartition("<locals>.")[2]
        models[name if short in models else short] = found.model_copy(update=whole)
    return models


def check_resampling(resamples: int, seed: int) -> None:
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        allowed = f"from {FEWEST_RESAMPLES} to {MOST_RESAMPLES}"
        raise InputError(f"{argument('resamples')} must be {allowed}, not {resamples:,}")
    if not 0 <= seed < 2**62:
        raise InputError(f"{argument('seed')} must be from 0 to 2^62, not {seed}")


def restart(fit: Fit, seed: int, number: int) -> Fit:
    return fit.restarted(np.random.default_rng([seed, MOST_RESAMPLES + number]))


def best_first(optima: list[Fit]) -> list[Fit]:
    return sorted(optima, key=Fit.log_posterior, reverse=True)


def refit(optima: list[Fit], seed: int, number: int) -> Fit:
    """To a numbered resample of the students, from whichever optimum suits that best.

    So optima that the log cannot tell apart all show in the spread of the refits, and one that it
    rejects does not.
    """
    random, person = np.random.default_rng([seed, number]), people(optima[0].objective.log)
    count = person.max() + 1
    draws = np.bincount(random.integers(count, size=count), minlength=count)[person]
    return max(optima, key=lambda each: each.log_posterior(draws)).refit(draws, random)


def losses_by_student(model: StudentModel, log: ResponseLog) -> Floats:
    """The total log loss of each student's answers, given their earlier ones."""
    losses = log_losses(log.correct, predictions(model, log))
    return np.bincount(log.student, losses, len(log.roster)).astype(np.float64)


def ranked(losses: Mapping[str, Floats]) -> list[str]:
    """The closest to the log first."""
    return sorted(losses, key=lambda name: losses[name].sum())


def rejected(losses: Mapping[str, Floats], answers: int) -> list[str]:
    """Those whose loss is surely above the closest's, and by enough to matter."""
    closest, *others = ranked(losses)
    gaps = {name: losses[name] - losses[closest] for name in others}
    return [
        name
        for name, gap in gaps.items()
        if (t_interval(float(gap.mean()), Variance.of_mean(gap), _SURE).low or 0) > 0
        and gap.sum() > _NOTABLE_LOSS * answers
    ]
