"""Fitting tracers to logs, and scoring them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutor_sim._utils.workers import Workers
from tutor_sim.base.errors import InputError
from tutor_sim.evaluation import evaluate as evaluation
from tutor_sim.evaluation.evaluate import Progress
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.runs import evaluate_run
from tutor_sim.logs.reader import LogSource, lone_database, read_log
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.specs import ModelSpec, ModelSpecs, resolve, resolve_all

__all__ = [
    "Evaluation",
    "Model",
    "ModelSpec",
    "ModelSpecs",
    "Progress",
    "evaluate",
    "fit",
    "load_model",
]

LEADERBOARD = ("bernoulli", "bkt", "pfa", "irt", "elo", "best-lr", "ability-bkt", "multiscale")
WITH_TIMES = ("memory-bkt", "lkt")


def fit(log: LogSource, model: ModelSpec = "bkt", **settings: Any) -> Model:
    """Fit a tracer to a log.

    Parameters
    ----------
    log
        The responses to fit.
    model
        A kind, such as "bkt" or "elo", or a tracer. `tutor-sim list` shows the kinds.
    **settings
        The tracer's own settings, which are listed under its class.

    Examples
    --------
    >>> model = ts.fit(log, "bkt", guess=0.25)
    >>> model.parameters["guess"].to_list()
    [0.25, 0.25, 0.25]
    """
    tracer = resolve(model, settings)
    if isinstance(tracer, Model):
        raise InputError(f"{model} is fitted already. Name a kind of model, such as bkt")
    return Model.fit(tracer, read_log(log))


def load_model(path: str | Path) -> Model:
    """Open a model file.

    Parameters
    ----------
    path
        A file from `Model.save` or `tutor-sim fit`.

    Examples
    --------
    >>> ts.fit(log, "bkt").save("model.json")
    >>> ts.load_model("model.json")
    <bkt model of 3,000 responses>
    """
    return Model.load(path)


def evaluate(
    log: LogSource,
    models: ModelSpecs = (),
    *,
    test: LogSource | None = None,
    folds: int | None = None,
    monte_carlo: int | None = None,
    future: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    run: int | None = None,
    population: str | None = None,
    tutor: str | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score models on held-out students or on the future, predicting each answer from earlier ones.

    Give at most one of `test`, `folds`, `monte_carlo` and `future`. The default is five folds,
    or for one learner `future=0.2`.

    Parameters
    ----------
    log
        The responses, or a run database.
    models
        One model, a list, or a dict by name. A fitted model is never refitted. By default, a
        standard set is scored, or for a run database each tutor's own tracer.
    test
        Another log to score on, after fitting on all of `log`.
    folds
        The number of folds for cross-validation by student.
    monte_carlo
        The number of random 90:10 splits of the students.
    future
        The last share of the log, by time, to score after fitting on the rest.
    seed
        Another seed gives other splits.
    settings
        Each goes to the models that have a setting of that name.
    run, population, tutor
        The part of a run database to score. By default, every arm of the latest run.
    workers
        How many processes to use. None means every core, if the job proves to be long.
    scheduler
        The address of a Dask scheduler, to use in place of local processes.
    progress
        Called with each share of the work as it is done.

    Examples
    --------
    >>> result = ts.evaluate(log, ["bernoulli", "bkt"], folds=3)
    >>> result.leaderboard["model"].to_list()
    ['bkt', 'bernoulli']
    """
    unsplit = test is None and folds is None and monte_carlo is None and future is None
    if unsplit and not (models or settings) and (database := lone_database(log)):
        with open_run(database, run) as stored:
            return evaluate_run(stored, stored.arms(population, tutor), progress)
    train = read_log(log, run=run, population=population, tutor=tutor)
    standard = LEADERBOARD if train.time is None else LEADERBOARD + WITH_TIMES
    named = resolve_all(models or standard, settings or {})
    held_out = None if test is None else read_log(test)
    return evaluation.evaluate(
        train,
        named,
        Workers(workers, scheduler),
        held_out,
        folds,
        monte_carlo,
        seed,
        progress,
        future,
    )
