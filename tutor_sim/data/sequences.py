"""A log regrouped into sequences: the responses of one student on one skill."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.log import ResponseLog


@dataclass(frozen=True)
class Sequences:
    """Ordered by skill, then by student. A response is in a sequence for each of its skills.

    `student`, `skill` and `lengths` have an entry for each sequence. `correct`, `attempt`, `streak`
    and `gap` have one for each of `rows`.
    """

    log: ResponseLog
    rows: Array
    """Rows of the log, one sequence after another, each in time order."""
    starts: Ints
    """Sequence `s` is `rows[starts[s]:starts[s + 1]]`."""
    skill_starts: Ints
    """Skill `k` has the sequences from `skill_starts[k]` up to `skill_starts[k + 1]`."""
    student: Array
    """Whose each sequence is."""

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        skill_table, skills = log.curriculum.skill_table, len(log.curriculum.skills)
        uses = log.item_counts
        item, slot = np.nonzero(skill_table >= 0)
        sizes = np.bincount(skill_table[item, slot], uses[item], skills).astype(np.int64)
        bounds = np.cumulative_sum(sizes, include_initial=True)
        rows, opens = np.empty(bounds[-1], np.int32), np.ones(bounds[-1] + 1, np.bool_)
        _deal(log.student, log.item, skill_table, bounds.copy(), np.full(skills, -1), rows, opens)
        starts = np.flatnonzero(opens)
        student = log.student[rows[starts[:-1]]]
        return cls(log, rows, starts, np.searchsorted(starts, bounds), student)

    def __len__(self) -> int:
        return len(self.student)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def skill(self) -> Ints:
        """Of each sequence."""
        counts = np.diff(self.skill_starts)
        return np.repeat(np.arange(len(counts)), counts)

    def spread(self, values: Array) -> Array:
        """A value for each sequence becomes one for each entry of `rows`."""
        return np.repeat(values, self.lengths)

    @cached_property
    def correct(self) -> Bools:
        return self.log.correct[self.rows]

    @cached_property
    def attempt(self) -> Ints:
        """How many answers come before each in its sequence."""
        attempts: Ints = np.arange(len(self.rows))
        attempts -= self.spread(self.starts[:-1])
        return attempts

    @cached_property
    def streak(self) -> Ints:
        """The right answers in a row that each answer completes."""
        return np.minimum(_since(~self.correct), self.attempt + 1)

    @cached_property
    def had_three(self) -> Bools:
        """Whether the sequence has had three in a row by each answer."""
        return _since(self.streak >= 3) <= self.attempt

    @cached_property
    def gap(self) -> Floats | None:
        """Seconds since the sequence's previous answer, and 0 at its first."""
        if self.log.shown is None:
            return None
        gap: Floats = np.diff(self.log.shown[self.rows], prepend=0).clip(min=0)
        gap[self.starts[:-1]] = 0
        return gap

    def rights(self) -> Ints:
        """How many of each sequence's answers are right."""
        rights: Ints = np.add.reduceat(self.correct, self.starts[:-1], dtype=np.int64)
        return rights

    def skill_totals(self, values: Array) -> Array:
        """The sum, for each skill, of a value for each sequence."""
        return np.bincount(self.skill, values, len(self.skill_starts) - 1)


def _since(marked: Bools) -> Ints:
    """How far back the latest marked entry is."""
    places = np.arange(len(marked))
    return np.asarray(places - np.maximum.accumulate(np.where(marked, places, -1)))


@kernel
def _deal(
    student: Array,
    item: Array,
    skill_table: Ints,
    place: Ints,
    last_student: Ints,
    rows: Array,
    opens: Array,
) -> None:
    for row in range(len(item)):
        for slot in range(skill_table.shape[1]):
            skill = skill_table[item[row], slot]
            if skill >= 0:
                rows[place[skill]] = row
                opens[place[skill]] = student[row] != last_student[skill]
                last_student[skill] = student[row]
                place[skill] += 1
