"""Choosing what to hold out: some students, or the future. A plan lists who, split by split."""

import numpy as np

from tutor_sim._utils.arrays import Bools, Ints
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.log import ResponseLog

MOST_SPLITS = 10_000
HELD_OUT_SHARE = 0.1
FUTURE_SHARE = 0.2
_STRETCHES = 20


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


def past_and_future(log: ResponseLog, share: float) -> tuple[ResponseLog, Bools]:
    """The log as it stood at one moment, and which responses came later: about `share` of them.

    With no times, each student's own last responses are the future.
    """
    if not 0 < share < 1:
        raise InputError(f"{argument('future')} must be between 0 and 1, not {share:g}")
    trials, studied = log.trials
    when = trials.time
    if when is None:
        place = np.arange(len(trials)) - trials.starts[trials.student]
        when = (place + 0.5) / np.diff(trials.starts)[trials.student]
    # Answers that share a moment stay on one side, so the cut is the best one between moments.
    moments, counts = np.unique(when[~studied], return_counts=True)
    if len(moments) < 2:
        raise InputError("no answer of the log comes after another, so it has no future to score")
    later = 1 - counts.cumsum()[:-1] / len(log)
    is_future = when >= moments[1 + abs(later - share).argmin()]
    past = log.take(~is_future)
    return past.select(np.diff(past.starts) > 0), is_future[~studied]


def stretches(future: Bools) -> Ints:
    """One learner's future, cut into equal runs of responses, which stand in for students."""
    count = int(future.sum())
    return np.arange(count) * min(_STRETCHES, count) // count


def _people_to_split(log: ResponseLog) -> tuple[Ints, int]:
    person = people(log)
    if not person.any():
        raise InputError(
            f"the log has one student, so none can be held out. "
            f"Score their later answers with {argument('future', FUTURE_SHARE)}, "
            f"or another log with {argument('test')}"
        )
    return person, int(person.max()) + 1
