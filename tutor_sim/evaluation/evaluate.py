"""Replaying held-out students, or the future, to each model."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, product

import numpy as np

from tutor_sim._utils.arrays import Bools
from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError, argument, warn
from tutor_sim.data.log import ResponseLog
from tutor_sim.evaluation.assess import Assessment, Split, assess
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.splits import (
    FUTURE_SHARE,
    k_folds,
    past_and_future,
    people,
    random_splits,
)
from tutor_sim.evaluation.totals import Totals
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer

Progress = Callable[[float], None]
"""Called with the share of the work that has just been done. The shares add up to 1.

Examples
--------
>>> shares = []
>>> result = ts.evaluate(log, "bkt", folds=2, progress=shares.append)
>>> shares
[0.5, 0.5]
"""


def evaluate(
    log: ResponseLog,
    models: Mapping[str, Tracer | Model],
    workers: Workers,
    test: ResponseLog | None = None,
    folds: int | None = None,
    monte_carlo: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    future: float | None = None,
) -> Evaluation:
    chosen = sum(choice is not None for choice in (test, folds, monte_carlo, future))
    if chosen > 1:
        raise InputError(
            f"give only one of {argument('test')}, {argument('folds')}, "
            f"{argument('monte_carlo')} and {argument('future')}"
        )
    if seed < 0:
        raise InputError(f"{argument('seed')} must be at least 0, not {seed}")
    train, later = None, None
    if test is not None:
        train, log = log, test.spelt_as(log.curriculum)
        method, plan = "a test log", [np.ones(len(log.roster), np.bool_)]
    elif monte_carlo is not None:
        plan = random_splits(log, monte_carlo, seed)
        method = f"{monte_carlo:,} random 90:10 split{'s' * (monte_carlo > 1)} of the students"
    elif not chosen and all(isinstance(model, Model) for model in models.values()):
        method, plan = "the whole log", [np.ones(len(log.roster), np.bool_)]
    elif future is not None or not (chosen or people(log).any()):
        train, later = past_and_future(log, FUTURE_SHARE if future is None else future)
        plan = [np.bincount(log.student[later], minlength=len(log.roster)) > 0]
        whose = "each student's answers" if log.time is None else "the log by time"
        method = f"the last {later.mean():.0%} of {whose}, after fitting on the rest"
    else:
        plan = k_folds(log, folds, seed)
        method = f"{len(plan):,} folds of the students"

    totals = {name: Totals(log, later) for name in models}
    if train is None:  # A split's models go together, because they share the work of making it.
        tasks = [partial(_assess_each, list(models.values()), log, held_out) for held_out in plan]
    else:
        tasks = [
            partial(_assess_each, [model], log, plan[0], train, later) for model in models.values()
        ]
    assessments = chain.from_iterable(workers.map(tasks))
    for (held_out, name), assessment in zip(product(plan, models), assessments, strict=True):
        totals[name].add(held_out, assessment)
        if progress:
            progress(1 / (len(plan) * len(models)))
    for name, each in totals.items():
        if familiar := each.familiar.sum():
            scored = np.count_nonzero(each.times_held_out)
            warn(
                f"{name} was fitted on {familiar:,} of the {scored:,} students that it is scored "
                "on. Its scores are not held out"
            )
    return Evaluation(method, next(iter(totals.values())).responses, totals)


def _assess_each(
    models: list[Tracer | Model],
    log: ResponseLog,
    held_out: Bools,
    training_log: ResponseLog | None = None,
    future: Bools | None = None,
) -> list[Assessment]:
    split = Split(log, held_out, training_log, future)
    return [assess(model, split) for model in models]
