"""Play a log to a tracer in waves of students: predict first, then observe."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.data.curriculum import NO_SKILL, Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.tracers.tracer import Tracer

_STEPS_AT_ONCE = 32
_WIDEST_WAVE = 8192
"""In students. Wider waves save no more calls to speak of, and take more memory."""
_SPARSE_SHARE = 0.25
"""Students who meet less than this share of the skills are played on a course of only those."""


@runtime_checkable
class OnePass(Protocol):
    """A tracer that can do without waves, which are narrow where a few students answer a lot."""

    def predictions(self, log: ResponseLog) -> Floats | None:
        """The same as its waves would give, or None if this log needs them."""


class Wave[SomeTracer: Tracer](NamedTuple):
    """The next response of each of some students, which `tracer` has not yet seen."""

    tracer: SomeTracer
    rows: Ints
    who: Ints
    item: Ints
    """Of `tracer.curriculum`."""
    now: Floats


def replay[SomeTracer: Tracer](
    tracer: SomeTracer, log: ResponseLog, whole_course: bool = False
) -> Iterator[Wave[SomeTracer]]:
    """Yield each wave of responses, and only afterwards show the tracer their answers."""
    trials, studied = log.trials
    response = None if log.studies is None else (~studied).cumsum() - 1
    for students, started, place in started_batches(tracer, trials, whole_course):
        for rows, who, item, correct, now in waves(trials, students):
            item = item if place is None else place[item]
            if response is not None:
                if (studies := studied[rows]).any():
                    started.observe_study(who[studies], item[studies], now[studies])
                if studies.all():
                    continue
                rows, who, item = response[rows[~studies]], who[~studies], item[~studies]
                correct, now = correct[~studies], now[~studies]
            yield Wave(started, rows, who, item, now)
            started.observe(who, item, correct, now)


def started_batches[SomeTracer: Tracer](
    tracer: SomeTracer, log: ResponseLog, whole_course: bool = False
) -> Iterator[tuple[Ints, SomeTracer, Ints | None]]:
    """Each batch with its own tracer, and the items' places in that one's course, if it is new.

    State is students × skills, so where students have few skills in common, nearly all of it
    would be made and never used.
    """
    # A plug-in's parameters, or those given in a list, may go by place and not by name.
    goes_by_name = tracer.is_built_in() and (tracer.is_fitted or tracer.needs_fit)
    every_batch, whole = batches(log), log.curriculum
    place = np.empty(len(whole.items), np.int64)
    for students in every_batch:
        course = whole
        if goes_by_name and not whole_course and len(every_batch) > 1:
            course = _course_of(log, students, place)
        started = tracer.start(course, log.roster.select(students), checked=False)
        yield students, started, None if course is whole else place


def _course_of(log: ResponseLog, students: Ints, place: Ints) -> Curriculum:
    """If it is a new one, this writes where its items are in `place`."""
    whole = log.curriculum
    items = np.sort(pl.Series(log.item[rows_of(log, students)[0]]).unique().to_numpy())
    skills = np.setdiff1d(whole.skill_table[items], NO_SKILL).tolist()
    if not 0 < len(skills) < _SPARSE_SHARE * len(whole.skills):
        return whole
    place[items], new = np.arange(len(items)), {skill: at for at, skill in enumerate(skills)}
    return Curriculum(
        skills=tuple(whole.skills[skill] for skill in skills),
        items=tuple(whole.items[item] for item in items),
        item_skills=tuple(tuple(new[skill] for skill in whole.item_skills[item]) for item in items),
    )


def rows_of(log: ResponseLog, batch: Ints) -> tuple[Ints, Ints]:
    """The batch's rows of the log, one student after another, and their places in the batch."""
    starts, lengths = log.starts[batch], log.starts[batch + 1] - log.starts[batch]
    who = np.arange(len(batch)).repeat(lengths)
    return np.arange(len(who)) + (starts - lengths.cumsum() + lengths)[who], who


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
    if isinstance(tracer, OnePass) and tracer.is_built_in():  # A subclass may predict otherwise.
        at_once = tracer.predictions(log)
        if at_once is not None:
            return at_once
    p_correct = np.empty(len(log))
    for started, rows, who, item, now in replay(tracer, log):
        p_correct[rows] = started.predict(who, item, now)
    return p_correct


def log_losses(outcome: Bools, p: Floats) -> Floats:
    """The log loss of each prediction, in nats. A certainty that fails counts as 1 in 10¹⁵."""
    loss: Floats = np.subtract(1.0, p, out=p.astype(np.float64), where=~outcome)
    np.log(loss.clip(1e-15, out=loss), out=loss)
    return np.negative(loss, out=loss)
