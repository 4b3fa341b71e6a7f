"""What a back-test compares: an experiment's conditions, or mastery rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats
from tutor_sim.base.errors import InputError, argument
from tutor_sim.calibration.adaptivity import dependence_on_answers
from tutor_sim.calibration.backtest.prediction import Measure, Yoked
from tutor_sim.calibration.course import course_log
from tutor_sim.calibration.rivals import FEWEST_STUDENTS
from tutor_sim.calibration.rule_replay import attempts_under
from tutor_sim.data.log import NO_CONDITION, ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.tutor import BatchTutor

CAP = 15
"""Attempts. With one more real answer to score, every rule can be played to its end."""


class Split(NamedTuple):
    training: ResponseLog
    scored: ResponseLog
    measure: Measure
    """Gives students × conditions × metrics."""


class Design(Protocol):
    @property
    def conditions(self) -> tuple[str, ...]: ...

    @property
    def metrics(self) -> tuple[str, ...]: ...

    @property
    def log(self) -> ResponseLog:
        """The students who can be scored."""

    def split(self, training: ResponseLog, scored: ResponseLog) -> Split: ...


@dataclass(frozen=True)
class Experiment:
    log: ResponseLog
    tested: Bools
    """For each condition, whether it has test rows. If not, all its rows are scored."""
    metrics = ("test_score",)

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        if log.condition is None or len(log.conditions) < 2:
            raise InputError(
                "the log has no two conditions to compare. Name their column with "
                f"{argument('columns', {'condition': 'NAME'})}, or compare mastery rules with "
                f"{argument('rules')}"
            )
        if reason := dependence_on_answers(log):
            raise InputError(
                f"the schedule depended on the answers: {reason}. Giving simulated students the "
                f"real schedules would pass those answers on. Try {argument('rules')}"
            )
        in_tests = log.condition[log.is_test] if log.is_test is not None else ()
        return cls(log, np.isin(np.arange(len(log.conditions)), in_tests))

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.log.conditions

    def split(self, training: ResponseLog, scored: ResponseLog) -> Split:
        return Split(training, scored, self._scores)

    def _scores(self, answers: Yoked) -> Floats:
        log, count = answers.log, len(self.conditions)
        assert log.condition is not None
        rows = (log.condition != NO_CONDITION) & (
            ~self.tested[log.condition] | (False if log.is_test is None else log.is_test)
        )
        cell = (log.student.astype(np.int64) * count + log.condition)[rows]
        return _means(cell, answers.p_correct[rows], len(log.roster) * count).reshape(-1, count, 1)


@dataclass(frozen=True)
class Rules:
    log: ResponseLog
    rules: Mapping[str, MasteryRule]
    metrics = ("attempts", "test_score")

    @classmethod
    def of(cls, log: ResponseLog, rules: Mapping[str, MasteryRule]) -> Self:
        if len(rules) < 2:
            raise InputError(f"{argument('rules')} must give two different rules or more")
        if (long := _long_practice(log)) is None:
            raise InputError(
                f"to play rules on it, the log needs {FEWEST_STUDENTS} students with {CAP + 1} "
                "answers or more on a skill"
            )
        return cls(long, rules)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(self.rules)

    def split(self, training: ResponseLog, scored: ResponseLog) -> Split:
        """The fit sees only what the first rule would have logged."""
        training = _long_practice(training) or course_log(training, training.curriculum.skills)
        first = next(iter(self.rules.values()))
        # The first rule's tracer was there before its log. The others are fitted to that log.
        tracer = Bkt().fit(training) if first.needs_tracer else None
        found = Sequences.of(training)
        stops, _ = attempts_under(
            training, BatchTutor(tracer=tracer, mastery=first, max_attempts=CAP)
        )
        logged = _only(found, found.attempt < found.spread(stops))
        if logged is None:
            raise InputError(f"{self.conditions[0]} would have logged too little to fit")
        tracer = tracer or Bkt().fit(logged)
        tutors = [
            BatchTutor(tracer=tracer if rule.needs_tracer else None, mastery=rule, max_attempts=CAP)
            for rule in self.rules.values()
        ]
        return Split(logged, scored, partial(_played, tutors))


def _played(tutors: list[BatchTutor], answers: Yoked) -> Floats:
    """Each student's mean attempts a skill under each rule, and their share right on the next."""
    found, figures = Sequences.of(answers.log), []
    for tutor in tutors:
        attempts, _ = attempts_under(answers.log, tutor)
        score = answers.p_correct[found.rows[found.starts[:-1] + attempts]]
        figures.append(
            [_means(found.student, each, len(answers.log.roster)) for each in (attempts, score)]
        )
    return np.moveaxis(np.array(figures), -1, 0)


def _long_practice(log: ResponseLog) -> ResponseLog | None:
    """The start of each long sequence. An item with several skills is practice of each."""
    found = Sequences.of(course_log(log, log.curriculum.skills))
    return _only(found, (found.spread(found.lengths) > CAP) & (found.attempt <= CAP))


def _only(found: Sequences, kept: Bools) -> ResponseLog | None:
    """These answers with all study trials, unless too few students would be left."""
    _, studied = found.log.trials
    rows = studied.copy()
    rows[np.flatnonzero(~studied)[found.rows[kept]]] = True
    log = found.log.take(rows)
    log = log.select(np.diff(log.starts) > 0)
    return log if len(log.roster) >= FEWEST_STUDENTS else None


def _means(cell: Array, values: Array, cells: int) -> Floats:
    counts = np.bincount(cell, minlength=cells)
    return np.asarray(np.bincount(cell, values, cells) / np.where(counts, counts, np.nan))
