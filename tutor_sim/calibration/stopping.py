"""When a log's students stopped practising a skill, and simulated students who do the same."""

import numpy as np
import polars as pl

from tutor_sim._utils import draws
from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences
from tutor_sim.students.population import Population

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
        for pooled in ((0, 1), (0,), ()):
            ends, counts = (each.sum(axis=pooled, keepdims=True) for each in (stopped, answers))
            self._chance = (ends + _BORROWED * self._chance) / (counts + _BORROWED)
        form = sequences.spread(_standings(sequences)), sequences.correct.astype(np.int64)
        expected, stopped = np.full((2, len(_STANDINGS) + 1, 2), _BORROWED)
        np.add.at(expected, form, self._chance[cell])
        np.add.at(stopped, form, stops)
        self._scale = stopped / expected
        self._longest = sequences.lengths.max()
        order = np.argsort(cell[1], kind="stable")
        self._gaps = None if sequences.gap is None else sequences.gap[order]
        self._stage_starts = np.searchsorted(cell[1][order], np.arange(len(_STAGES) + 2))

    def simulate(
        self, population: Population, course: Curriculum, student: Ints, skill: Ints, seed: int
    ) -> ResponseLog:
        """Practise each of these students' skills. They are numbered from 0, and in order."""
        roster, random = Roster.numbered(range(student[-1] + 1), seed), np.random.default_rng(seed)
        started = population.start(course, roster, checked=False)
        attempts, streak = np.zeros((2, len(skill)), np.int64)
        had_three, clock = np.zeros(len(skill), np.bool_), np.zeros(len(roster))
        met, standing, firsts_right = np.zeros((3, len(roster)), np.int64)
        goes_on = np.append(student[1:] == student[:-1], False)
        at, waves = np.searchsorted(student, np.arange(len(roster))), []
        while at.size:
            who, own, attempt = student[at], skill[at], attempts[at]
            place, _ = draws.shuffled(
                roster.keys, "pool", who, own, attempt, course.pool_sizes[own]
            )
            item = course.pool_item(own, place)
            clock[who] += self._gap(attempt, random)
            correct, _ = started.respond(who, item, clock[who])
            new = who[attempt == 0]
            standing[new] = _standing(firsts_right[new], met[new])
            firsts_right[new] += correct[attempt == 0]
            met[new] += 1
            waves.append((who, item, correct, clock[who]))
            attempts[at] += 1
            streak[at] = (streak[at] + 1) * correct
            had_three[at] |= streak[at] >= 3
            chance = self._chance[_cell(own, attempt, streak[at], had_three[at])]
            chance *= self._scale[standing[who], correct.astype(np.int64)]
            stops = (random.random(len(at)) < chance) | (attempts[at] >= self._longest)
            at = (at + stops)[~stops | goes_on[at]]
        who, item, correct, time = map(np.concatenate, zip(*waves, strict=True))
        order = np.argsort(who, kind="stable")
        students, items = who[order].astype(np.int32), item[order].astype(np.int32)
        return ResponseLog(course, roster, students, items, correct[order], time[order])

    def _gap(self, attempt: Ints, random: np.random.Generator) -> Floats | float:
        """Seconds before each attempt, drawn from those before the log's attempts at that stage."""
        if self._gaps is None:
            return 0.0
        stage = _stage(attempt)
        return self._gaps[random.integers(self._stage_starts[stage], self._stage_starts[stage + 1])]


def _standings(sequences: Sequences) -> Ints:
    """At the start of each sequence. A student's skills are taken in the course's order."""
    firsts = pl.DataFrame(
        {"student": sequences.student, "right": sequences.correct[sequences.starts[:-1]]}
    )
    right = pl.col("right").cast(pl.Int64)
    earlier = firsts.select(
        (right.cum_sum() - right).over("student"), met=pl.int_range(pl.len()).over("student")
    )
    return _standing(*earlier.to_numpy().T)


def _standing(firsts_right: Array, met: Array) -> Ints:
    return np.asarray(np.searchsorted(_STANDINGS, (firsts_right + 1) / (met + 2)))


def _stage(attempt: Ints) -> Ints:
    return np.searchsorted(_STAGES, attempt, side="right")


def _cell(skill: Array, attempt: Ints, streak: Ints, had_three: Array) -> tuple[Array, ...]:
    return skill, _stage(attempt), np.minimum(streak, _LONGEST_STREAK), had_three.astype(np.int64)
