"""A log regrouped into sequences: the responses of one student on one skill."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Array, Ints, kernel
from tutor_sim.data.log import ResponseLog


@dataclass(frozen=True)
class Sequences:
    """Ordered by skill, then by student. A response is in a sequence for each of its skills."""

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
        return cls(rows, starts, np.searchsorted(starts, bounds), log.student[rows[starts[:-1]]])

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

    def earlier_attempts(self) -> Ints:
        """For each entry of `rows`, how many come before it in its sequence."""
        attempts: Ints = np.arange(len(self.rows))
        attempts -= self.spread(self.starts[:-1])
        return attempts

    def rights(self, log: ResponseLog) -> Ints:
        """How many of each sequence's answers are right."""
        rights: Ints = np.add.reduceat(log.correct[self.rows], self.starts[:-1], dtype=np.int64)
        return rights

    def skill_totals(self, values: Array) -> Array:
        """The sum, for each skill, of a value for each sequence."""
        return np.bincount(self.skill, values, len(self.skill_starts) - 1)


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
