"""Fitting a running tutor's tracer again, on its own students' answers."""

import numpy as np
import polars as pl

from tutor_sim.data.log import ResponseLog
from tutor_sim.engine.lesson import Lesson
from tutor_sim.tracers.replay import batches, waves
from tutor_sim.tracers.tracer import Tracer


def refit(lesson: Lesson, template: Tracer, now: float) -> dict[str, object] | None:
    """Fit on the answers finished by `now`, and rebuild beliefs. Gives what should be stored."""
    answers = lesson.history.table("responses")
    if answers is None:
        return None
    finished = answers.filter(pl.col("time") + pl.col("seconds") <= now)
    if finished.is_empty():
        return None
    training = _log(lesson, finished)
    fitted = template.fit(training.select(np.diff(training.starts) > 0))
    caught_up = _caught_up(fitted, _log(lesson, answers))
    if lesson.tutor.has_plug_in():
        caught_up.guard(allow_no_skill=True)
    lesson.tutor.use_tracer(caught_up)
    settings = fitted.model_dump_json(exclude_none=True)
    return {"time": now, "responses": len(finished), "tracer": settings}


def _log(lesson: Lesson, answers: pl.DataFrame) -> ResponseLog:
    return ResponseLog(
        curriculum=lesson.tutor.curriculum,
        roster=lesson.roster,
        student=answers["student"].to_numpy().astype(np.int32),
        item=answers["item"].to_numpy().astype(np.int32),
        correct=answers["correct"].to_numpy(writable=True),
        time=answers["time"].to_numpy(writable=True),
        seconds=answers["seconds"].to_numpy(writable=True),
    )


def _caught_up(tracer: Tracer, log: ResponseLog) -> Tracer:
    """A started tracer that has seen the whole log."""
    whole = tracer.start(log.curriculum, log.roster, checked=False)
    for batch in batches(log):
        for _, place, item, correct, now in waves(log, batch):
            whole.observe(batch[place], item, correct, now)
    return whole
