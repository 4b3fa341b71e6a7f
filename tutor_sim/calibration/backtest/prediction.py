"""Fresh simulated students, who get real students' items at the real times."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Floats
from tutor_sim.calibration.populations import population_of
from tutor_sim.calibration.rivals import (
    RESTARTS,
    best_first,
    losses_by_student,
    ranked,
    refit,
    restart,
)
from tutor_sim.calibration.schedules import take_trial
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.evaluation.splits import k_folds
from tutor_sim.models.fitter import Fit
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.population import Population
from tutor_sim.tracers.replay import batches, waves

_RESPONSES, _RESPONSES_PER_REFIT = 400_000, 40_000
"""Simulated. All refits share their luck, so their spread needs far fewer."""
_MOST_COPIES = 50


class Yoked(NamedTuple):
    log: ResponseLog
    """Copies of a real log's students, one after another, with simulated answers."""
    p_correct: Floats
    """The chance that each of those answers had."""


Measure = Callable[[Yoked], Floats]
"""Gives, for each simulated student, some figures, which are NaN where they have none."""


class Predicted(NamedTuple):
    """Each array has a row for each real student: the mean figures of their simulated copies."""

    closest: str
    by_population: dict[str, Floats]
    refits: Floats
    """The closest population's, with a first axis for the refit."""


def predict(
    models: Mapping[str, StudentModel],
    training: ResponseLog,
    schedule: ResponseLog,
    measure: Measure,
    resamples: int,
    seed: int,
) -> Predicted:
    """Only `training` is fitted, and chooses the closest population."""
    schedule = replace(schedule, correct=np.zeros(len(schedule), np.bool_))

    def figures(fit: Fit, responses: int) -> Floats:
        copies = min(math.ceil(responses / len(schedule)), _MOST_COPIES)
        found = measure(yoked(population_of(fit, schedule.curriculum), schedule, copies, seed))
        return np.asarray(found.reshape(copies, -1, *found.shape[1:]).mean(axis=0))

    fits = {name: Fit.of(model, training) for name, model in models.items()}
    closest = _closest(models, training, seed)
    starts = best_first([fits[closest], *(restart(fits[closest], seed, at) for at in RESTARTS)])
    fits[closest], refits = starts[0], (refit(starts, seed, number) for number in range(resamples))
    return Predicted(
        closest,
        {name: figures(fit, _RESPONSES) for name, fit in fits.items()},
        np.array([figures(each, _RESPONSES_PER_REFIT) for each in refits]),
    )


def _closest(models: Mapping[str, StudentModel], log: ResponseLog, seed: int) -> str:
    if len(models) == 1:
        return next(iter(models))
    half, other = map(log.select, k_folds(log, 2, seed))
    losses = {
        name: np.concatenate(
            [losses_by_student(model.fit(one), two) for one, two in ((half, other), (other, half))]
        )
        for name, model in models.items()
    }
    return ranked(losses)[0]


def yoked(population: Population, log: ResponseLog, copies: int, seed: int) -> Yoked:
    trials, studied = log.trials
    rows, students = np.tile(np.arange(len(trials)), copies), len(log.roster)
    copied = replace(
        replace(trials, time=trials.shown, sent=None).take(rows),
        roster=Roster.numbered(range(students * copies), seed),
        student=(trials.student + students * np.arange(copies)[:, None]).ravel().astype(np.int32),
        person=None,
    )
    studied, p_correct = studied[rows], np.empty(len(rows))
    for batch in batches(copied):
        started = population.start(log.curriculum, copied.roster.select(batch), checked=False)
        for at, who, item, _, now in waves(copied, batch):
            p_correct[at] = started.p_correct(who, item, now)
            copied.correct[at] = take_trial(started, who, item, studied[at], now)
    return Yoked(copied.setting_aside(studied), p_correct[~studied])
