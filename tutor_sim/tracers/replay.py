"""The one way that a log is played to a tracer: predict first, then observe."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tutor_sim.core.arrays import Floats, Ints
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.parts import MOST_CELLS
from tutor_sim.tracers.tracer import Tracer

SomeTracer = TypeVar("SomeTracer", bound=Tracer)


class Wave(NamedTuple, Generic[SomeTracer]):
    """The next response of each of some students, which `tracer` has not yet seen."""

    tracer: SomeTracer
    rows: Ints
    who: Ints
    item: Ints
    now: Floats


def replay(tracer: SomeTracer, log: ResponseLog) -> Iterator[Wave[SomeTracer]]:
    """Yield each wave of responses, and only afterwards show the tracer their answers."""
    lengths = np.diff(log.starts)
    # Longest first, so that the students still answering are always the first few.
    by_length = np.argsort(-lengths, kind="stable")
    width = max(1, min(8192, MOST_CELLS // len(log.curriculum.skills)))
    for first in range(0, len(by_length), width):
        students = by_length[first : first + width]
        started = tracer.start(log.curriculum, log.roster.select(students))
        everyone, starts = np.arange(len(students)), log.starts[students]
        counts = np.searchsorted(-lengths[students], -np.arange(lengths[students[0]]))
        for step, count in enumerate(counts.tolist()):
            who, rows = everyone[:count], starts[:count] + step
            item = log.item[rows].astype(np.int64)
            now = np.zeros(count) if log.time is None else log.time[rows]
            yield Wave(started, rows, who, item, now)
            started.observe(who, item, log.correct[rows], now)


def predictions(tracer: Tracer, log: ResponseLog) -> Floats:
    """P(correct) for each response, from that student's earlier responses alone."""
    p_correct = np.empty(len(log))
    for started, rows, who, item, now in replay(tracer, log):
        p_correct[rows] = started.predict(who, item, now)
    return p_correct
