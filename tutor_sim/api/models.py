"""Fitting tracers to logs, and scoring them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError
from tutor_sim.evaluation import evaluate as evaluation
from tutor_sim.evaluation.evaluate import Progress
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.runs import evaluate_run
from tutor_sim.logs.reader import lone_database, read_log
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.specs import ModelSpec, resolve, resolve_all

__all__ = ["Evaluation", "Model", "evaluate", "fit", "load_model"]

LEADERBOARD = ("bernoulli", "bkt", "pfa", "irt", "elo", "best-lr", "ability-bkt")
WITH_TIMES = ("memory-bkt", "lkt")


def fit(log: Any, model: ModelSpec = "bkt", **settings: Any) -> Model:
    """Fit a tracer to a log. `settings` are the tracer's, such as `guess=0.25`."""
    tracer = resolve(model, settings)
    if isinstance(tracer, Model):
        raise InputError(f"{model} is fitted already. Name a kind of model, such as bkt")
    return Model.fit(tracer, read_log(log))


def load_model(path: str | Path) -> Model:
    return Model.load(path)


def evaluate(
    log: Any,
    models: ModelSpec | Sequence[ModelSpec] | Mapping[str, ModelSpec] = (),
    *,
    test: Any = None,
    folds: int | None = None,
    monte_carlo: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score models on held-out students: those of `test`, or else five folds unless told.

    `models` is one, a list, or a dict by name. Each of `settings` goes to the models that have it.
    With no models, a run's own tracers are replayed, and any other log gets a standard set.
    """
    unsplit = test is None and folds is None and monte_carlo is None
    if unsplit and not (models or settings) and (database := lone_database(log)):
        with open_run(database, run) as stored:
            return evaluate_run(stored, stored.arms(population, tutor), progress)
    train = read_log(log, run=run, population=population, tutor=tutor)
    standard = LEADERBOARD if train.time is None else LEADERBOARD + WITH_TIMES
    named = resolve_all(models or standard, settings or {})
    held_out = None if test is None else read_log(test)
    return evaluation.evaluate(
        train, named, Workers(workers, scheduler), held_out, folds, monte_carlo, seed, progress
    )
