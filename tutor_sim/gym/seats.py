"""Which student sits in each seat of a vector environment."""

from collections.abc import Sequence

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Ints, kernel
from tutor_sim.base.errors import InputError
from tutor_sim.engine.world import World
from tutor_sim.gym.episodes import Episodes

_EMPTY = -1
# Starting a batch is slow, so each enrols spare students: so many for each seat, so many more in
# all, and never fewer than so many for a queue.
_SPARE_PER_SEAT, _SPARE_IN_ALL, _LEAST_PER_QUEUE = 4, 64, 16
_MOST_BATCHES = 20
"""In a row, before giving up on finding a seat a student who attends."""


class Seats:
    """A seed stands for an endless queue of students, and each seat draws from one queue.

    The seated students and the front of every queue are rows of `episodes`, so that a step is one
    batch. It is replaced when a queue's rows run out.
    """

    episodes: Episodes

    def __init__(self, world: World, count: int, seed: int | None) -> None:
        self._world = world
        self.rows = np.full(count, _EMPTY)
        """Each seat's row of `episodes`."""
        self._queue = np.zeros(count, np.int64)
        self._attends = np.zeros(0, np.bool_)
        # For each queue: its students' prefix, how many it has enrolled, and its waiting rows.
        self._prefixes = _prefixes([seed])
        self._enrolled, self._head, self._end = np.zeros((3, 1), np.int64)

    def start_queues(self, seats: Ints, seeds: Sequence[int]) -> None:
        """These seats' next students come from new queues: one for all, or one for each."""
        self._queue[seats] = len(self._prefixes) + np.arange(len(seeds))
        used, self._queue = np.unique(self._queue, return_inverse=True)
        self._prefixes = np.append(self._prefixes, _prefixes(seeds))[used]
        self._enrolled, self._head, self._end = (
            np.pad(each, (0, len(seeds)))[used] for each in (self._enrolled, self._head, self._end)
        )

    def renew(self, seats: Bools) -> None:
        """Give each of these seats to the next student of its queue who attends a session."""
        self.rows[seats] = _EMPTY
        for _ in range(_MOST_BATCHES):
            if _fill(self.rows, self._queue, self._head, self._end, self._attends):
                return
            self._start_batch()
        raise InputError("hardly any of this population's students attend a session")

    def _start_batch(self) -> None:
        """Those who were waiting are enrolled again, as a name always gives the same student."""
        seated = np.flatnonzero(self.rows != _EMPTY)
        sizes = np.bincount(self._queue) * _SPARE_PER_SEAT + _SPARE_IN_ALL // len(self._prefixes)
        sizes = sizes.clip(min=_LEAST_PER_QUEUE)
        firsts, starts = self._enrolled - (self._end - self._head), sizes.cumsum() - sizes
        numbers = np.arange(sizes.sum()) + (firsts - starts).repeat(sizes)
        prefixes = self._prefixes.repeat(sizes)
        if seated.size:
            rows = self.rows[seated]
            numbers = np.concatenate([self.episodes.numbers[rows], numbers])
            prefixes = np.concatenate([self.episodes.prefixes[rows], prefixes])
        episodes = Episodes(self._world, numbers, prefixes)
        if seated.size:
            episodes.take_over(self.episodes, rows)
        self.episodes, self._attends = episodes, episodes.attends
        self.rows[seated] = np.arange(len(seated))
        self._enrolled, self._head = firsts + sizes, len(seated) + starts
        self._end = self._head + sizes


def _prefixes(seeds: Sequence[int | None]) -> Array:
    return np.array([f"gym-{seed}-" for seed in seeds], object)


@kernel
def _fill(rows: Ints, queue: Ints, head: Ints, end: Ints, attends: Bools) -> bool:
    """Seat waiting students in the empty seats, in order. Gives whether there were enough."""
    enough = True
    for seat in range(len(rows)):
        while rows[seat] == _EMPTY:
            own = queue[seat]
            if head[own] == end[own]:
                enough = False
                break
            if attends[head[own]]:
                rows[seat] = head[own]
            head[own] += 1
    return enough
