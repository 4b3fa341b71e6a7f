"""Where students' memories are kept: a row for each skill or item that each has met, and no more.

A *topic* is a skill, or an item numbered after all the skills. A hash table finds the row of a
student and topic, and each student's rows are chained, so that they can be saved.
"""

from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, inline, kernel
from tutor_sim._utils.lanes import prefetch
from tutor_sim.base.parts import State
from tutor_sim.models.multiscale.step import BLANK, DOUBT

UNTIMED_SECONDS = 30.0
"""What a trial is taken to last where the clock has not moved, as in a log with no times."""
_STUDENT, _TOPIC, _OLDER = range(3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, which scatters neighbouring keys."""


@inline
def seconds_between(earlier: Any, now: Any) -> Any:
    return np.maximum(now - earlier, 0.0) + UNTIMED_SECONDS * (now <= earlier)


class Index(NamedTuple):
    slots: Array
    """The hash table. Each holds a row, or BLANK."""
    links: Array
    """For each row: its student, its topic, and that student's next older row."""


def bytes_per_row(levels: int) -> int:
    """A memory in single precision, with what has been seen, its links and its slots."""
    return 4 * (DOUBT + 1) * levels + 16 + 12 + 16


class Store:
    def __init__(self, levels: int) -> None:
        self.values = np.zeros((1, DOUBT + 1, levels), np.float32)
        self.seen = np.zeros((1, 2))
        self._index, self._used = Index(np.zeros(2, np.int32), np.zeros((1, 3), np.int32)), 1

    def find(self, student: Ints, topic: Ints) -> Ints:
        """Their rows, or BLANK."""
        return _find(self._index, student, topic)

    def make(self, student: Ints, topic: Ints, newest: Ints) -> Ints:
        """Their rows, some perhaps new. `newest` has the start of each student's chain."""
        if self._used + len(student) > len(self.seen):
            self._grow(self._used + len(student))
        rows, self._used = _make(self._index, student, topic, newest, self._used)
        return rows

    def rows_of(self, who: Ints, newest: Ints) -> tuple[Ints, Ints, Ints]:
        """For all that these students have met, in turn: the place in `who`, the topic and row."""
        place, rows = _chains(self._index.links, self.seen, newest[who])
        return place, self._index.links[rows, _TOPIC].astype(np.int64), rows

    def snapshot(self, who: Ints, newest: Ints) -> State:
        """A row for each student, padded to the most topics that any of them has met."""
        met = np.array(self.rows_of(who, newest))
        place, topic, rows = met[:, np.lexsort(met[1::-1])]
        column = np.arange(len(place)) - place.searchsorted(place)
        table, topics = np.zeros((2, len(who), column.max(initial=0) + 1), np.int64)
        table[place, column], topics[place, column] = rows, topic
        return {"topics": topics, "memories": self.values[table], "seen": self.seen[table]}

    def restore(self, who: Ints, newest: Ints, saved: State) -> None:
        self.seen[self.rows_of(who, newest)[2]] = 0
        met = saved["seen"][..., 1] > 0
        rows = self.make(who[np.nonzero(met)[0]], saved["topics"][met], newest)
        self.values[rows], self.seen[rows] = saved["memories"][met], saved["seen"][met]

    def _grow(self, needed: int) -> None:
        """Room grows fourfold. The system hands over zeroed pages only as they are written."""

        def longer(table: Array) -> Array:
            grown = np.zeros((size, *table.shape[1:]), table.dtype)
            grown[: self._used] = table[: self._used]
            return grown

        size = 2 << needed.bit_length()
        self.values, self.seen = longer(self.values), longer(self.seen)
        self._index = Index(np.zeros(2 * size, np.int32), longer(self._index.links))
        _rehash(self._index, self._used, 1)


@inline
def _first_slot(student: Any, topic: Any, slots: int) -> int:
    return int((np.uint64(student << 32 | topic) * _GOLDEN) >> np.uint64(33)) & (slots - 1)


@kernel
def _find(index: Index, student: Ints, topic: Ints) -> Ints:
    """In three loops, so that the processor waits for many places in memory at once."""
    (slots, links), rows = index, np.empty(len(student), np.int64)
    for at in range(len(student)):
        rows[at] = slots[_first_slot(student[at], topic[at], len(slots))]
    for at in range(len(student)):
        prefetch(links, (rows[at], 0))
    for at in range(len(student)):
        slot = _first_slot(student[at], topic[at], len(slots))
        while rows[at] != BLANK and (
            links[rows[at], _STUDENT] != student[at] or links[rows[at], _TOPIC] != topic[at]
        ):
            slot = (slot + 1) & (len(slots) - 1)
            rows[at] = slots[slot]
    return rows


@kernel
def _make(index: Index, student: Ints, topic: Ints, newest: Ints, used: int) -> tuple[Ints, int]:
    """No student and topic comes twice."""
    rows, links, first_new = _find(index, student, topic), index.links, used
    for at in range(len(rows)):
        if rows[at] == BLANK:
            links[used, _STUDENT], links[used, _TOPIC] = student[at], topic[at]
            links[used, _OLDER] = newest[student[at]]
            rows[at] = newest[student[at]] = used
            used += 1
    _rehash(index, used, first_new)
    return rows, used


@kernel
def _rehash(index: Index, end: int, start: int) -> None:
    slots, links = index
    for row in range(start, end):
        slot = _first_slot(np.int64(links[row, _STUDENT]), np.int64(links[row, _TOPIC]), len(slots))
        while slots[slot] != BLANK:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row


@kernel
def _chains(links: Array, seen: Floats, newest: Ints) -> tuple[Ints, Ints]:
    """For each row of these chains that is in use: the chain's place in `newest`, and the row."""
    found = [(0, BLANK)]  # Numba makes no array of an empty list.
    for place, row in enumerate(newest):
        while row != BLANK:
            if seen[row, 1]:
                found.append((place, row))
            row = np.int64(links[row, _OLDER])
    table = np.array(found)[1:]
    return table[:, 0].copy(), table[:, 1].copy()
