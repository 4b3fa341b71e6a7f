"""Choosing the students to hold out. A plan is a list of splits: each, who is held out."""

import numpy as np

from tutor_sim._utils.arrays import Bools, Ints
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.log import ResponseLog

MOST_SPLITS = 10_000
HELD_OUT_SHARE = 0.1


def people(log: ResponseLog) -> Ints:
    """For each student, a number from 0 that is the same where they are one person.

    It follows from the ids, so the order of a file's rows does not change the splits.
    """
    ids = log.roster.keys if log.person is None else log.person
    return np.unique(ids, return_inverse=True)[1]


def k_folds(log: ResponseLog, count: int | None, seed: int) -> list[Bools]:
    """Everyone is held out once. By default there are five folds, if there are five students."""
    person, total = _people_to_split(log)
    count, most = min(5, total) if count is None else count, min(total, MOST_SPLITS)
    if not 2 <= count <= most:
        raise InputError(
            f"{argument('folds')} must be from 2 to {most:,} for {total:,} students, not {count}"
        )
    fold = (np.random.default_rng(seed).permutation(total) % count)[person]
    return [fold == each for each in range(count)]


def random_splits(log: ResponseLog, count: int, seed: int) -> list[Bools]:
    """Each split holds out a random tenth of the students."""
    person, total = _people_to_split(log)
    if not 1 <= count <= MOST_SPLITS:
        raise InputError(
            f"{argument('monte_carlo')} must be from 1 to {MOST_SPLITS:,}, not {count}"
        )
    random, size = np.random.default_rng(seed), max(1, round(total * HELD_OUT_SHARE))
    return [(random.permutation(total) < size)[person] for _ in range(count)]


def _people_to_split(log: ResponseLog) -> tuple[Ints, int]:
    person = people(log)
    if not person.any():
        raise InputError(
            f"the log has one student, so none can be held out. "
            f"Give another with {argument('test')}"
        )
    return person, int(person.max()) + 1
