"""Fitting tracers to logs, and scoring them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tutor_sim.core.errors import InputError
from tutor_sim.evaluation import evaluate as evaluation
from tutor_sim.evaluation.evaluate import Evaluation
from tutor_sim.logs.reader import read_log
from tutor_sim.store.database import is_database
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.model import Model
from tutor_sim.tracers.specs import ModelSpec, resolve

__all__ = ["Model", "evaluate", "fit", "load_model"]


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
    models: Sequence[ModelSpec] = (),
    *,
    test: Any = None,
    folds: int = 5,
    run: int | None = None,
) -> Evaluation:
    """Score models on held-out students. With no models, a run's own tracers are replayed."""
    if not models and isinstance(log, str | Path) and is_database(Path(log)):
        with open_run(log, run) as stored:
            return evaluation.evaluate_run(stored)
    named = {str(spec): resolve(spec) for spec in models or ["bkt"]}
    held_out = None if test is None else read_log(test)
    return evaluation.evaluate(read_log(log, run=run), named, held_out, folds)
