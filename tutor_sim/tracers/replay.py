"""Play a log to a tracer in waves of students: predict first, then observe."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.data.log import ResponseLog
from tutor_sim.tracers.tracer import Tracer

SomeTracer = TypeVar("SomeTracer", bound=Tracer)

_STEPS_AT_ONCE = 32
_WIDEST_WAVE = 8192
"""In students. Wider waves save no more calls to speak of, and take more memory."""


class Wave(NamedTuple, Generic[SomeTracer]):
    """The next response of each of some students, which `tracer` has not yet seen."""

    tracer: SomeTracer
    rows: Ints
    who: Ints
    item: Ints
    now: Floats


def replay(tracer: SomeTracer, log: ResponseLog) -> Iterator[Wave[SomeTracer]]:
    """Yield each wave of responses, and only afterwards show the tracer their answers."""
    trials, studied = log.trials
    response = None if log.studies is None else (~studied).cumsum() - 1
    for students in batches(trials):
        started = tracer.start(log.curriculum, log.roster.select(students), checked=False)
        for rows, who, item, correct, now in waves(trials, students):
            if response is not None:
                if (studies := studied[rows]).any():
                    started.observe_study(who[studies], item[studies], now[studies])
                if studies.all():
                    continue
                rows, who, item = response[rows[~studies]], who[~studies], item[~studies]
                correct, now = correct[~studies], now[~studies]
            yield Wave(started, rows, who, item, now)
            started.observe(who, item, correct, now)


def batches(log: ResponseLog) -> list[Ints]:
    """The students, longest first, as many at a time as one started part should hold."""
    by_length = np.argsort(-np.diff(log.starts), kind="stable")
    width = max(1, min(_WIDEST_WAVE, MOST_CELLS // len(log.curriculum.skills)))
    return np.split(by_length, range(width, len(by_length), width))


def waves(log: ResponseLog, batch: Ints) -> Iterator[tuple[Ints, Ints, Ints, Bools, Floats]]:
    """Each step's rows of the log, and their places in the batch, items, answers and times."""
    everyone, starts = np.arange(len(batch)), log.starts[batch]
    lengths = log.starts[batch + 1] - starts
    counts = np.searchsorted(-lengths, -np.arange(lengths.max(initial=0)))
    # Several steps are gathered at once, because a student's rows lie together in memory.
    for step in range(0, len(counts), _STEPS_AT_ONCE):
        widths = counts[step : step + _STEPS_AT_ONCE]
        steps = np.arange(step, step + len(widths))[:, None]
        rows = np.minimum(starts[: widths[0]] + steps, len(log) - 1)
        items, answers = log.item[rows].astype(np.int64), log.correct[rows]
        times = np.zeros(rows.shape) if log.shown is None else log.shown[rows]
        for at, count in enumerate(widths.tolist()):
            step_of = at, slice(count)
            yield rows[step_of], everyone[:count], items[step_of], answers[step_of], times[step_of]


def predictions(tracer: Tracer, log: ResponseLog) -> Floats:
    """P(correct) for each response, from that student's earlier responses alone."""
    p_correct = np.empty(len(log))
    for started, rows, who, item, now in replay(tracer, log):
        p_correct[rows] = started.predict(who, item, now)
    return p_correct


def log_losses(outcome: Bools, p: Floats) -> Floats:
    """The log loss of each prediction, in nats. A certainty that fails counts as 1 in 10¹⁵."""
    loss: Floats = np.subtract(1.0, p, out=p.astype(np.float64), where=~outcome)
    np.log(loss.clip(1e-15, out=loss), out=loss)
    return np.negative(loss, out=loss)
