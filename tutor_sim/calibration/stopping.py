"""When a log's students stopped practising a skill."""

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.data.sequences import Sequences

_STAGES = np.array([*range(1, 13), 15, 20, 30, 50, 100, 200])
"""Later attempts are few, so they are taken in ever wider bands."""
_LONGEST_STREAK = 5
_STANDINGS = np.array([0.3, 0.45, 0.55, 0.7, 0.8])
_BORROWED = 3.0
"""How many answers' worth each rate borrows from a coarser one."""


class Stopping:
    """The chance of stopping, by skill, attempt, streak, and whether three in a row came yet.

    It is scaled by the student's standing on earlier skills, since weak students give up sooner.
    """

    def __init__(self, sequences: Sequences) -> None:
        stops = sequences.attempt == sequences.spread(sequences.lengths) - 1
        skill = sequences.spread(sequences.skill)
        cell = _cell(skill, sequences.attempt, sequences.streak, sequences.had_three)
        shape = len(sequences.log.curriculum.skills), len(_STAGES) + 1, _LONGEST_STREAK + 1, 2
        answers, stopped = np.zeros((2, *shape))
        np.add.at(answers, cell, 1)
        np.add.at(stopped, cell, stops)
        self._chance: Floats = np.array(stops.mean())
        # Streaks come first: under a mastery rule they decide everything, however few the students.
        for pooled in ((0, 1), (0,)):
            ends, counts = (each.sum(axis=pooled, keepdims=True) for each in (stopped, answers))
            self._chance = (ends + _BORROWED * self._chance) / (counts + _BORROWED)
        # A skill with long sequences must not borrow the others' short ones.
        ends, usual = (
            each.sum(axis=(1, 2, 3), keepdims=True) for each in (stopped, answers * self._chance)
        )
        for_skill = 1 - (1 - self._chance) ** ((ends + _BORROWED) / (usual + _BORROWED))
        self._chance = (stopped + _BORROWED * for_skill) / (answers + _BORROWED)
        form = sequences.spread(_standings(sequences)), sequences.correct.astype(np.int64)
        expected, stopped = np.full((2, len(_STANDINGS) + 1, 2), _BORROWED)
        np.add.at(expected, form, self._chance[cell])
        np.add.at(stopped, form, stops)
        self._scale = stopped / expected

    def chance(
        self, skill: Ints, attempt: Ints, streak: Ints, had_three: Bools, standing: Ints
    ) -> Floats:
        """After an answer that had `attempt` before it, and made this streak."""
        scale: Floats = self._scale[standing, (streak > 0).astype(np.int64)]
        return scale * np.asarray(self._chance[_cell(skill, attempt, streak, had_three)])


def _standings(sequences: Sequences) -> Ints:
    """At the start of each sequence. A student's skills are taken in the course's order."""
    firsts = pl.DataFrame(
        {"student": sequences.student, "right": sequences.correct[sequences.starts[:-1]]}
    )
    right = pl.col("right").cast(pl.Int64)
    earlier = firsts.select(
        (right.cum_sum() - right).over("student"), met=pl.int_range(pl.len()).over("student")
    )
    return standing_from(*earlier.to_numpy().T)


def standing_from(firsts_right: Array, met: Array) -> Ints:
    return np.asarray(np.searchsorted(_STANDINGS, (firsts_right + 1) / (met + 2)))


def _stage(attempt: Ints) -> Ints:
    return np.searchsorted(_STAGES, attempt, side="right")


def _cell(skill: Array, attempt: Ints, streak: Ints, had_three: Array) -> tuple[Array, ...]:
    return skill, _stage(attempt), np.minimum(streak, _LONGEST_STREAK), had_three.astype(np.int64)
