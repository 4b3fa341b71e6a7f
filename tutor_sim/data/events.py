"""What tutors decide, and what a simulation hands to the store."""

from dataclasses import dataclass
from enum import IntEnum

import polars as pl

from tutor_sim.data.summary import Summary

TEST_PREFIX = "test:"
"""Marks the outcomes that are scores on a scenario's own named tests."""
NO_REASON = -1
"""The reason stored with a live answer to an item that the app chose for itself."""


class Action(IntEnum):
    """What a tutor has a student do next.

    The first two give no item. WAIT means nothing more until the next session.

    Examples
    --------
    >>> class OneSkill(ts.Sequencer):
    ...     def choose(self, view, who, now):
    ...         skill = np.where(view.is_open(who)[:, 0], 0, ts.NO_SKILL)
    ...         return view.practise(who, skill, otherwise=ts.Action.WAIT)
    >>> ts.check(OneSkill())
    """

    DONE = 0
    WAIT = 1
    PRACTISE = 2
    ASSESS = 3
    HELP = 4
    EXPLAIN = 5


class Status(IntEnum):
    """A skill's standing with the tutor. False and True stand for the first two.

    A mastery rule gives `OPEN`, `MASTERED` or `SET_ASIDE`. The tutor itself marks a skill `CAPPED`
    at its `max_attempts`, and `OUT_OF_ITEMS` when the student has no fresh item left.

    Examples
    --------
    >>> ts.Status(True).name
    'MASTERED'
    """

    OPEN = 0
    MASTERED = 1
    SET_ASIDE = 2
    CAPPED = 3
    OUT_OF_ITEMS = 4


@dataclass(frozen=True)
class Chunk:
    """All that happened to some consecutive students of one arm, as a run's watcher is given it.

    Parameters
    ----------
    students
        Their numbers within the arm.
    outcomes
        A row for each of them.
    events
        By table name, for those who are recorded. Each is ordered by student and then by time.
    summary
        The totals that the dashboard shows.

    Examples
    --------
    >>> chunks = []
    >>> result = ts.run("quickstart", students=10, watcher=lambda arm, chunk: chunks.append(chunk))
    >>> chunks[0].students
    range(0, 10)
    """

    students: range
    outcomes: pl.DataFrame
    events: dict[str, pl.DataFrame]
    summary: Summary
