"""Answers as calibration wants them: sequences of one student on one skill."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY


@dataclass(frozen=True)
class Practice:
    """`student`, `skill` and `lengths` have an entry per sequence, and the rest one per answer."""

    student: Ints
    skill: Ints
    lengths: Ints
    correct: Bools
    item: Array
    gap: Floats | None = None
    """Days since the sequence's previous answer."""

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        found = Sequences.of(log)
        gap = None
        if log.shown is not None:
            gap = np.diff(log.shown[found.rows], prepend=0).clip(min=0) / DAY
            gap[found.starts[:-1]] = 0
        student, rows = found.student.astype(np.int64), found.rows
        return cls(student, found.skill, found.lengths, log.correct[rows], log.item[rows], gap)

    def select(self, sequences: Bools) -> Self:
        rows = self.spread(sequences)
        return replace(
            self,
            student=self.student[sequences],
            skill=self.skill[sequences],
            lengths=self.lengths[sequences],
            correct=self.correct[rows],
            item=self.item[rows],
            gap=None if self.gap is None else self.gap[rows],
        )

    def spread(self, values: Array) -> Array:
        """A value for each sequence becomes one for each answer."""
        return np.repeat(values, self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumulative_sum(self.lengths, include_initial=True)

    @cached_property
    def attempt(self) -> Ints:
        """How many answers come before each in its sequence."""
        return np.asarray(np.arange(len(self.correct)) - self.spread(self.starts[:-1]))

    @cached_property
    def streak(self) -> Ints:
        """The right answers in a row that each answer completes."""
        return np.minimum(self._since(~self.correct), self.attempt + 1)

    @cached_property
    def had_three(self) -> Bools:
        """Whether the sequence has had three in a row by each answer."""
        return self._since(self.streak >= 3) <= self.attempt

    @staticmethod
    def _since(marked: Bools) -> Ints:
        rows = np.arange(len(marked))
        return np.asarray(rows - np.maximum.accumulate(np.where(marked, rows, -1)))
