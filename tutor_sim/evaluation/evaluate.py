"""Replaying held-out students to each model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tutor_sim.core.errors import InputError
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.settings import Reading
from tutor_sim.evaluation.scores import scores
from tutor_sim.logs.runs import run_log
from tutor_sim.store.reader import StoredRun
from tutor_sim.tracers.model import Model
from tutor_sim.tracers.replay import replay
from tutor_sim.tracers.tracer import Tracer


@dataclass(frozen=True)
class Evaluation:
    method: str
    responses: int
    scores: pl.DataFrame
    """A row per model: pooled over held-out responses, and averaged over folds."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "responses": self.responses,
            "models": self.scores.to_dicts(),
        }


def evaluate(
    log: ResponseLog, models: Mapping[str, Tracer | Model], test: ResponseLog | None, folds: int
) -> Evaluation:
    rows = [
        _score(name, model.tracer if isinstance(model, Model) else model.fit(train), held_out)
        for train, held_out in ([(log, test)] if test else _folds(log, folds))
        for name, model in models.items()
    ]
    return _summarise("held-out file" if test else f"{folds} folds", len(test or log), rows)


def evaluate_run(run: StoredRun) -> Evaluation:
    """Replay each arm's responses to the tracer that its own tutor used."""
    rows, responses = [], 0
    for arm in run.arms():
        if settings := arm.settings.get("tracer"):
            tracer = Tracer.read_any(settings, run, Reading(folder=None))
            log = run_log(run, [arm])
            rows.append(_score(arm.name, tracer, log))
            responses += len(log)
    if not rows:
        raise InputError(f"{run}: no tutor had a tracer. Name a model with --model")
    return _summarise("each arm replayed to its own tracer", responses, rows)


def _folds(log: ResponseLog, count: int) -> Iterator[tuple[ResponseLog, ResponseLog]]:
    people = np.arange(len(log.roster)) if log.person is None else log.person
    distinct, person = np.unique(people, return_inverse=True)
    if not 2 <= count <= len(distinct):
        raise InputError(f"--folds must be from 2 to the number of students, {len(distinct):,}")
    fold = (np.random.default_rng(0).permutation(len(distinct)) % count)[person]
    for each in range(count):
        yield log.select(fold != each), log.select(fold == each)


def _score(name: str, tracer: Tracer, log: ResponseLog) -> dict[str, Any]:
    p_correct, belief = np.empty((2, len(log)))
    for started, rows, who, item, now in replay(tracer, log):
        p_correct[rows] = started.predict(who, item, now)
        if log.skill is not None:
            belief[rows] = started.belief(who, log.skill[rows].astype(np.int64), now)
    row = {"model": name, **scores(log.correct, p_correct)}
    if log.known is not None:
        against_truth = scores(log.known, belief)
        row |= {f"belief_{score}": against_truth[score] for score in ("auc", "rmse")}
    return row


def _summarise(method: str, responses: int, rows: list[dict[str, Any]]) -> Evaluation:
    frame = pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})
    return Evaluation(method, responses, frame.group_by("model", maintain_order=True).mean())
