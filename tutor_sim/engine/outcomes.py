"""Each student's outcomes, scored on the truth."""

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.events import Status
from tutor_sim.data.units import MINUTE
from tutor_sim.students.population import Population

_DECISIONS, _DECLARED, _FALSELY, _SKIPPED, _CAPPED, _VISITS, _EXPLANATIONS = range(7)


class Tally:
    def __init__(self, students: int, skills: int) -> None:
        self._attempts, self._over_practice = np.zeros((2, students), np.int32)
        self._seconds, self._waiting = np.zeros((2, students))
        self._counts = np.zeros((students, 7), np.int32)
        self._declared = np.zeros((students, skills), np.bool_)

    def answer(self, who: Ints, known: Bools, seconds: Floats) -> None:
        _count_answer(self._attempts, self._over_practice, self._seconds, who, known, seconds)

    def visit(self, who: Ints, waited: Floats, seconds: Floats) -> Ints:
        """Count a visit to the teacher, and give its number among that student's."""
        self._waiting[who] += waited
        return self._spend(who, waited + seconds, _VISITS)

    def explanation(self, who: Ints, seconds: Floats) -> Ints:
        return self._spend(who, seconds, _EXPLANATIONS)

    def _spend(self, who: Ints, seconds: Floats, activity: int) -> Ints:
        self._seconds[who] += seconds
        self._counts[who, activity] += 1
        return np.asarray(self._counts[who, activity] - 1, np.int64)

    def decision(
        self, who: Ints, skill: Ints, status: Array, known: Bools, attempts: Array
    ) -> Ints:
        """Count a change of status, and give its number among that student's."""
        return _count_decision(self._counts, self._declared, who, skill, status, known, attempts)

    def outcomes(
        self, population: Population, end: Floats, stopped: Bools, is_set: Bools | None
    ) -> dict[str, Array]:
        students, count = self._declared.shape
        everyone, known = np.arange(students), np.zeros(students)
        for skill in range(count):
            who = everyone if is_set is None else np.flatnonzero(is_set[:, skill])
            known[who] += population.known(who, np.full(len(who), skill), end[who])
        skills = count if is_set is None else is_set.sum(axis=1)
        return {
            "attempts": self._attempts,
            "minutes": self._seconds / MINUTE,
            "known": known / skills,
            "waiting": self._waiting / MINUTE,
            "declared": self._counts[:, _DECLARED],
            "falsely_declared": self._counts[:, _FALSELY],
            "over_practice": self._over_practice,
            "skipped": self._counts[:, _SKIPPED] / skills,
            "unfinished": (stopped | (self._counts[:, _CAPPED] > 0)).astype(np.int8),
        }


@kernel
def _count_answer(
    attempts: Array, over_practice: Array, total: Floats, who: Ints, known: Bools, seconds: Floats
) -> None:
    for row in range(len(who)):
        student = np.uint64(who[row])
        attempts[student] += 1
        over_practice[student] += known[row]
        total[student] += seconds[row]


@kernel
def _count_decision(
    counts: Array,
    declared: Bools,
    who: Ints,
    skill: Ints,
    status: Array,
    known: Bools,
    attempts: Array,
) -> Ints:
    number = np.empty(len(who), np.int64)
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        is_new = (status[row] == Status.MASTERED.value) & ~declared[student, own]
        declared[student, own] |= is_new
        number[row] = counts[student, _DECISIONS]
        counts[student, _DECISIONS] += 1
        counts[student, _CAPPED] += status[row] >= Status.CAPPED.value
        counts[student, _DECLARED] += is_new
        counts[student, _FALSELY] += is_new & ~known[row]
        counts[student, _SKIPPED] += is_new & (attempts[row] == 0)
    return number
