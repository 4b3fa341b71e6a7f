"""Real effects beside predicted ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats
from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument
from tutor_sim.calibration.backtest.designs import Design
from tutor_sim.calibration.backtest.prediction import Yoked, predict
from tutor_sim.calibration.rivals import FEWEST_STUDENTS, check_resampling
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.splits import k_folds
from tutor_sim.models.student_model import StudentModel
from tutor_sim.stats.intervals import Variance, t_interval
from tutor_sim.tracers.fingerprints import Fingerprints

_SECONDS_PER_RESPONSE = 4e-4
"""Roughly, for the whole of a back-test."""


@dataclass(frozen=True, repr=False)
class Backtest:
    """What really happened under each condition, beside what simulated students predicted.

    Scores are shares from 0 to 1, and attempts are per skill.

    Examples
    --------
    >>> rules = ["fixed attempts=2", "fixed attempts=8"]
    >>> one_skill = log.to_frame().drop("skill")
    >>> result = ts.backtest(one_skill, rules=rules, models="growth", resamples=10)
    >>> result.conditions.filter(metric="attempts")["predicted"].to_list()
    [2.0, 8.0]
    """

    conditions: pl.DataFrame
    """A row per condition and metric: the `real` mean over students, and the `predicted` one."""
    contrasts: pl.DataFrame
    """The same, less the baseline's, with 95% intervals. That of `real` is for the sample of
    students, and `low` and `high` are for the error of the fit."""
    by_population: pl.DataFrame
    """Every population's predicted contrasts. `contrasts` has the closest one's."""
    closest: list[str]
    """The population that best predicted held-out answers, in each log that was fitted."""
    students: int
    """How many real ones were scored."""

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim backtest --json` prints."""
        tables = {
            name: getattr(self, name) for name in ("conditions", "contrasts", "by_population")
        }
        return {name: table.to_dicts() for name, table in tables.items()} | {
            "closest": self.closest,
            "students": self.students,
        }

    def __repr__(self) -> str:
        return repr(self.contrasts)


def backtest_design(
    design: Design,
    fit_on: ResponseLog | None,
    models: Mapping[str, StudentModel],
    resamples: int,
    seed: int,
    workers: Workers,
) -> Backtest:
    check_resampling(resamples, seed)
    splits = [design.split(*pair) for pair in _pairs(design.log, fit_on, seed)]
    tasks: list[Callable[[], Any]] = [
        partial(predict, models, *split, resamples, seed) for split in splits
    ]
    with workers.for_long_tasks(len(design.log) * _SECONDS_PER_RESPONSE) as workers:
        found = list(workers.map(tasks))
    real = np.concatenate(
        [measure(Yoked(scored, scored.correct.astype(np.float64))) for _, scored, measure in splits]
    )
    predicted = _mean(np.concatenate([each.by_population[each.closest] for each in found]))
    refits = np.array([*map(_mean, np.concatenate([each.refits for each in found], axis=1))])
    rivals = {
        name: _mean(np.concatenate([each.by_population[name] for each in found])) for name in models
    }
    # To first order, a mean's error is the mean of its students' influences.
    influence = np.nan_to_num((real - _mean(real)) / np.isfinite(real).mean(axis=0))

    conditions, contrasts, by_population = [], [], []
    for (condition, metric), mean in np.ndenumerate(_mean(real)):
        cell, baseline = (condition, metric), (0, metric)
        names = {"condition": design.conditions[condition], "metric": design.metrics[metric]}
        conditions.append(names | {"real": mean, "predicted": predicted[cell]})
        if condition:
            sampling = Variance.of_mean(influence[:, *cell] - influence[:, *baseline])
            fitting = Variance.of_bootstrap(refits[:, *cell] - refits[:, *baseline])
            bounds = (
                *t_interval(mean - _mean(real)[baseline], sampling),
                *t_interval(predicted[cell] - predicted[baseline], fitting),
            )
            keys = "real", "real_low", "real_high", "predicted", "low", "high"
            contrasts.append(
                names | {"baseline": design.conditions[0]} | dict(zip(keys, bounds, strict=True))
            )
            by_population += [
                {"population": name, **names, "predicted": own[cell] - own[baseline]}
                for name, own in rivals.items()
            ]
    return Backtest(
        conditions=pl.DataFrame(conditions).fill_nan(None),
        contrasts=pl.DataFrame(contrasts).fill_nan(None),
        by_population=pl.DataFrame(by_population).fill_nan(None),
        closest=[each.closest for each in found],
        students=len(real),
    )


def other_students(fit_on: ResponseLog, log: ResponseLog) -> ResponseLog:
    """`fit_on`, once it is checked that ids tell which of the log's students it has."""
    fit_on = fit_on.spelt_as(log.curriculum)
    if not set(fit_on.curriculum.skills) & set(log.curriculum.skills):
        raise InputError(f"{argument('fit_on')} has none of the log's skills")
    renamed = Fingerprints.of(fit_on).recognises(log) & ~np.isin(
        log.roster.names, fit_on.roster.names
    )
    if renamed.any():
        raise InputError(
            f"{argument('fit_on')} has the answers of {renamed.sum():,} of the students who are to "
            "be scored, under other ids"
        )
    return fit_on


def _pairs(
    log: ResponseLog, fit_on: ResponseLog | None, seed: int
) -> list[tuple[ResponseLog, ResponseLog]]:
    """Each is a log to fit, and the students to score, who are never in it."""
    source = log if fit_on is None else fit_on
    shares_students = np.isin(source.roster.names, log.roster.names).any()
    scored = list(map(log.select, k_folds(log, 2, seed))) if shares_students else [log]
    pairs = [
        (source.select(~np.isin(source.roster.names, each.roster.names)), each) for each in scored
    ]
    if any(len(training.roster) < FEWEST_STUDENTS for training, _ in pairs):
        raise InputError(
            f"a back-test needs {FEWEST_STUDENTS} students to fit, besides those it scores"
        )
    return pairs


def _mean(by_student: Floats) -> Floats:
    """Over the students who have each figure."""
    counts = np.isfinite(by_student).sum(axis=0)
    return np.asarray(np.nansum(by_student, axis=0) / np.where(counts, counts, np.nan))
