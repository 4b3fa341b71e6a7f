"""Simulated students who practise as a log's students did, but stop on their own answers.

Each follows a *donor*, which is a real sequence on the same skill, and gets its items, study trials
and gaps. If the log's schedule did not depend on the answers, they also stop when the donor does.
Otherwise they take another donor when it has stopped, or when only one of the two has had three in
a row, since practice after mastery is often of another kind.
"""

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.calibration.adaptivity import dependence_on_answers
from tutor_sim.calibration.stopping import Stopping, standing_from
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY
from tutor_sim.models.multiscale.memory import UNTIMED_SECONDS
from tutor_sim.students.population import Population

_DONORS_TRIED = 30
"""To find an item that is new to the student. After that, a repeat will do."""


class Donors:
    """A log's trials, sequence by sequence. A *stage* is a skill, a place in a sequence, and
    whether three in a row came before it."""

    def __init__(self, log: ResponseLog) -> None:
        trials, studied = log.trials
        found, self.adaptive = Sequences.of(trials), bool(dependence_on_answers(log))
        self.is_last = np.roll(found.attempt, -1) == 0
        self.item, self.studied = trials.item[found.rows].astype(np.int64), studied[found.rows]
        self.gap, self.longest = _gaps(found), int(found.lengths.max())
        self.longest_by_skill = np.zeros(len(log.curriculum.skills), np.int64)
        np.maximum.at(self.longest_by_skill, found.skill, found.lengths)
        pairs = pl.DataFrame({"item": self.item, "student": trials.student[found.rows]})
        index = pairs.with_columns(index=pl.int_range(pl.len()))
        lag = pl.col("index").diff().over("student", "item").fill_null(0)
        self._lag = index.select(lag).to_series().to_numpy()
        """How many trials back the sequence last had the same item, or 0."""
        had_three = np.roll(found.had_three, 1) & (found.attempt > 0)
        stage = self._stage(found.spread(found.skill), found.attempt, had_three)
        self._stage_of, self._by_stage = np.append(stage, -1), np.argsort(stage, kind="stable")
        self._stages = stage[self._by_stage]

    def next(
        self,
        who: Ints,
        trial: Ints,
        skill: Ints,
        place: Ints,
        had_three: Bools,
        history: Array,
        random: np.random.Generator,
    ) -> tuple[Ints, Ints]:
        """The trials that follow these, and their items. `history` has each student's so far.

        After a change of donor, an item is still a repeat just when the donor's is one.
        """
        # Past the longest donor, its last place is used again.
        stage = self._stage(skill, np.minimum(place, self.longest_by_skill[skill] - 1), had_three)
        stage ^= self._stages.searchsorted(stage + 1) == self._stages.searchsorted(stage)
        (first, end), trial = self._stages.searchsorted([stage, stage + 1]), trial + 1
        rows = np.flatnonzero((self._stage_of[trial] != stage) & self.adaptive | (place == 0))
        checked, donors = np.arange(len(trial) * self.adaptive), end - first
        for _ in range(_DONORS_TRIED):
            among = (random.random(len(rows)) * donors[rows]).astype(
                np.int64
            )  # `integers` is slow.
            trial[rows] = self._by_stage[first[rows] + among]
            checked = checked[self._lag[trial[checked]] == 0]
            checked = rows = checked[_has_had(history, who, place, self.item[trial], checked)]
            if not rows.size:
                break
        item, lag = self.item[trial], self._lag[trial]
        repeats = np.flatnonzero(lag)
        item[repeats] = history[who[repeats], (place - lag)[repeats]]
        return trial, item

    def _stage(self, skill: Ints, place: Ints, had_three: Bools) -> Ints:
        return np.asarray(2 * (skill * (self.longest + 1) + place) + had_three)


@kernel
def _has_had(history: Array, who: Ints, place: Ints, item: Ints, rows: Ints) -> Bools:
    had = np.zeros(len(rows), np.bool_)
    for at, row in enumerate(rows):
        for earlier in range(place[row]):
            had[at] |= history[who[row], earlier] == item[row]
    return had


def _gaps(found: Sequences) -> Floats:
    """Before each trial. With no times, the answers on other skills in between still take some.

    Simulated students take one skill after another. So a sequence starts after a break, unless it
    too came straight after the end of another.
    """
    log, firsts = found.log, found.rows[found.starts[:-1]]
    time = np.arange(len(log)) * UNTIMED_SECONDS if log.shown is None else log.shown
    gap = np.diff(time[found.rows], prepend=0)
    follows_an_end = np.isin(firsts - 1, found.rows[found.starts[1:] - 1])
    gap[found.starts[:-1]] = np.where(follows_an_end, time[firsts] - time[firsts - 1], DAY)
    return np.asarray(gap.clip(min=0))


class Schedules:
    def __init__(self, log: ResponseLog) -> None:
        answers = Sequences.of(log)
        self._stopping, self._donors = Stopping(answers), Donors(log)
        self._timed, self.mean_length = log.time is not None, answers.lengths.mean()

    def simulate(
        self, population: Population, course: Curriculum, student: Ints, skill: Ints, seed: int
    ) -> ResponseLog:
        """Practise these skills in turn. Students are numbered from 0, and in order."""
        roster, random = Roster.numbered(range(student[-1] + 1), seed), np.random.default_rng(seed)
        started, donors = population.start(course, roster, checked=False), self._donors
        student, skill = (each[donors.longest_by_skill[skill] > 0] for each in (student, skill))
        # For each sequence.
        trial, place, attempts, streak = np.zeros((4, len(skill)), np.int64)
        had_three, goes_on = np.zeros(len(skill), np.bool_), np.diff(student, append=-1) == 0
        # For each student.
        met, standing, firsts_right = np.zeros((3, len(roster)), np.int64)
        clock, history = (
            np.zeros(len(roster)),
            np.empty((len(roster), 2 * donors.longest), np.int32),
        )

        at, waves = np.flatnonzero(np.diff(student, prepend=-1)), []
        while at.size:
            who, own = student[at], skill[at]
            so_far = trial[at], own, place[at], had_three[at], history
            trial[at], item = donors.next(who, *so_far, random)
            history[who, place[at]], studied = item, donors.studied[trial[at]]
            clock[who] += donors.gap[trial[at]]
            correct = take_trial(started, who, item, studied, clock[who])
            waves.append((who, item, correct, clock[who], studied))

            is_first = (attempts[at] == 0) & ~studied
            new = who[is_first]
            standing[new] = standing_from(firsts_right[new], met[new])
            firsts_right[new] += correct[is_first]
            met[new] += 1
            streak[at] = np.where(studied, streak[at], (streak[at] + 1) * correct)
            had_three[at] |= streak[at] >= 3
            chance = self._stopping.chance(
                own, attempts[at], streak[at], had_three[at], standing[who]
            )
            attempts[at] += ~studied
            place[at] += 1
            stops = donors.is_last[trial[at]]
            if donors.adaptive:
                stops = (random.random(len(at)) < chance * ~studied) | (
                    place[at] == history.shape[1]
                )
            at = (at + stops)[~stops | goes_on[at]]

        who, item, correct, time, studied = map(np.concatenate, zip(*waves, strict=True))
        order = np.argsort(who, kind="stable")
        students, items = who[order].astype(np.int32), item[order].astype(np.int32)
        times = time[order] if self._timed else None
        log = ResponseLog(course, roster, students, items, correct[order], times)
        return log.setting_aside(studied[order])


def take_trial(population: Population, who: Ints, item: Ints, studied: Bools, now: Floats) -> Bools:
    """An answer from each student, or else a study trial. Gives which were right."""
    if not studied.any():
        return population.respond(who, item, now)[0]
    correct = np.zeros(len(who), np.bool_)
    population.show(who[studied], item[studied], now[studied])
    correct[~studied] = population.respond(who[~studied], item[~studied], now[~studied])[0]
    return correct
