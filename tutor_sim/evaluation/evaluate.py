"""Replaying held-out students to each model."""

from collections.abc import Callable, Mapping

import numpy as np

from tutor_sim.core.errors import InputError, warn
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.settings import Reading
from tutor_sim.evaluation.assess import Novelty, Split, assess, assess_fitted
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.splits import k_folds, random_splits
from tutor_sim.evaluation.totals import Totals
from tutor_sim.logs.runs import run_log
from tutor_sim.store.reader import StoredArm, StoredRun
from tutor_sim.tracers.model import Model
from tutor_sim.tracers.tracer import Tracer

Progress = Callable[[float], None]
"""Called with the share of the work that has just been done."""


def evaluate(
    log: ResponseLog,
    models: Mapping[str, Tracer | Model],
    test: ResponseLog | None = None,
    folds: int | None = None,
    monte_carlo: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    if sum(choice is not None for choice in (test, folds, monte_carlo)) > 1:
        raise InputError("give only one of --test, --folds and --monte-carlo")
    if seed < 0:
        raise InputError(f"--seed must be at least 0, not {seed}")
    if test is not None:
        method, plan = "a test log", [np.ones(len(test.roster), np.bool_)]
    elif monte_carlo is not None:
        plan = random_splits(log, monte_carlo, seed)
        method = f"{monte_carlo:,} random 90:10 split{'s' * (monte_carlo > 1)} of the students"
    elif folds is None and all(isinstance(model, Model) for model in models.values()):
        method, plan = "the whole log", [np.ones(len(log.roster), np.bool_)]
    else:
        plan = k_folds(log, folds, seed)
        method = f"{len(plan):,} folds of the students"

    totals = {name: Totals(test or log) for name in models}
    for held_out in plan:
        split = Split(log, held_out) if test is None else Split(test, held_out, log)
        for name, model in models.items():
            totals[name].add(held_out, assess(model, split))
            if progress:
                progress(1 / (len(plan) * len(models)))
    for name, each in totals.items():
        if familiar := each.familiar.sum():
            scored = np.count_nonzero(each.times_held_out)
            warn(
                f"{name} was fitted on {familiar:,} of the {scored:,} students that it is scored "
                "on, going by their ids. Its scores are not held out"
            )
    return Evaluation(method, next(iter(totals.values())).responses, totals)


def evaluate_run(
    run: StoredRun, arms: list[StoredArm], progress: Progress | None = None
) -> Evaluation:
    """Replay each arm's responses to the tracer that its own tutor used."""
    traced = [arm for arm in arms if arm.settings.get("tracer")]
    if not traced:
        raise InputError(f"{run}: no tutor had a tracer. Name a model with --model")
    totals = {}
    for arm in traced:
        tracer = Tracer.read_any(arm.settings["tracer"], run, Reading(folder=None))
        log = run_log(run, [arm])
        everyone = np.ones(len(log.roster), np.bool_)
        # The tracer was made for this curriculum, before any of these students answered.
        novelty = Novelty(~everyone, {"students": len(log), "items": 0, "skills": 0})
        totals[arm.name] = Totals(log)
        totals[arm.name].add(everyone, assess_fitted(tracer, Split(log, everyone), novelty))
        if progress:
            progress(1 / len(traced))
    responses = sum(each.responses for each in totals.values())
    return Evaluation("each arm replayed to its own tracer", responses, totals)
