"""Kernels that keep a tutor's records, and move each skill from one status to the next.

An index is made unsigned where that spares Numba the test for counting from the end.
"""

from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline, kernel
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status

# Numba reads plain numbers as constants. Their values are part of the stored format.
_DONE, _WAIT, _PRACTISE = Action.DONE.value, Action.WAIT.value, Action.PRACTISE.value
_OPEN, _MASTERED = Status.OPEN.value, Status.MASTERED.value
_CAPPED, _OUT_OF_ITEMS = Status.CAPPED.value, Status.OUT_OF_ITEMS.value

_MOST_ATTEMPTS, _MOST_SERVED = range(2)
"""The columns of `limits`, which has a row for each skill."""
_MOST_TEST_ITEMS = 10_000
"""Answers that are not practice count towards no skill's limit, so they need one of their own."""


class Progress(NamedTuple):
    """Where each student stands with each skill. `View` describes the arrays."""

    status: Array
    attempts: Array
    served: Array
    first_open: Ints
    limits: Ints


@kernel
def apply_verdicts(
    progress: Progress, who: Ints, skill: Ints, verdict: Array, can_lapse: bool
) -> Ints:
    """Act on the mastery rule's verdicts. Gives the rows in which the status changed.

    In those rows, `verdict` is left holding the new status. These are the only changes:

        open      → mastered, or set aside    if the rule says so
        open      → capped, or out of items   if it does not, and a limit is reached
        mastered  → open, or set aside        if the rule says so, and mastery can lapse
    """
    status, attempts, served, first_open, limits = progress
    changed, count = np.empty(len(who), np.int64), 0
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        before = status[student, own]
        limit = limit_reached(attempts[student, own], served[student, own], limits, own)
        if before == _OPEN:
            after = limit if verdict[row] == _OPEN else verdict[row]
        elif before == _MASTERED and can_lapse:
            # A skill that was skipped stays skipped, and one at its limit could get no practice.
            may_reopen = attempts[student, own] > 0 and limit == _OPEN
            after = verdict[row] if may_reopen else before
        else:
            after = before
        if after != before:
            status[student, own] = verdict[row] = after
            first_open[student] = _first_open(status, student, first_open[student], skill[row])
            changed[count] = row
            count += 1
    return changed[:count]


@inline
def _first_open(status: Array, student: np.uint64, was_first: int, changed: int) -> int:
    """Nothing can be open before the skill that was first, apart from the one that changed."""
    start = changed if was_first == NO_SKILL else min(was_first, changed)
    for skill in range(start, status.shape[1]):
        if status[student, skill] == _OPEN:
            return skill
    return NO_SKILL


@inline
def limit_reached(attempts: int, served: int, limits: Ints, skill: int | np.uint64) -> int:
    """The status that a limit gives the skill. It is open if neither has been reached."""
    by_items = _OUT_OF_ITEMS if served >= limits[skill, _MOST_SERVED] else _OPEN
    return _CAPPED if attempts >= limits[skill, _MOST_ATTEMPTS] else by_items


@kernel
def within_limits(attempts: Array, served: Array, limits: Ints, who: Ints) -> Bools:
    allowed = np.empty((len(who), len(limits)), np.bool_)
    for row in range(len(who)):
        student = np.uint64(who[row])
        for skill in range(len(limits)):
            limit = limit_reached(attempts[student, skill], served[student, skill], limits, skill)
            allowed[row, skill] = limit == _OPEN
    return allowed


@kernel
def enforce_limits(
    progress: Progress, steps: Ints, stopped: Bools, who: Ints, action: Array, skill: Ints
) -> None:
    """Stop students whose sequencer goes past a limit, or it could go on for ever."""
    _, attempts, served, _, limits = progress
    most_steps = limits[0, _MOST_ATTEMPTS] * len(limits) + _MOST_TEST_ITEMS
    for row in range(len(who)):
        if action[row] > _WAIT:
            student, own = np.uint64(who[row]), np.uint64(skill[row])
            limit = limit_reached(attempts[student, own], served[student, own], limits, own)
            if ((action[row] == _PRACTISE) & (limit != _OPEN)) | (steps[student] >= most_steps):
                action[row], stopped[student] = _DONE, True


@kernel
def turning(last_skill: Ints, who: Ints, action: Array, skill: Ints) -> Ints:
    """The rows of those who are to practise another skill than their last."""
    rows, count = np.empty(len(who), np.int64), np.uint64(0)
    for row in range(len(who)):
        is_new = skill[row] != last_skill[np.uint64(who[row])]
        rows[count] = row
        count += np.uint64((action[row] == _PRACTISE) & is_new)
    return rows[:count]


@kernel
def places_in_pools(served: Array, sizes: Ints, who: Ints, skill: Ints) -> tuple[bool, Ints, Ints]:
    """Whether the skills exist, how far each student is through the pool, and its size."""
    position, size = np.zeros(len(who), np.int64), np.ones(len(who), np.int64)
    if len(skill) != len(who):
        return False, position, size
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        if own < len(sizes):
            position[row], size[row] = served[student, own], sizes[own]
        elif skill[row] != NO_SKILL:
            return False, position, size
    return True, position, size


@kernel
def are_valid(action: Array, skill: Ints, item: Ints, skill_table: Ints) -> bool:
    """Whether everyone who is to work has an item, and a skill that it needs."""
    for row in range(len(action)):
        if action[row] > _WAIT:
            needed = False
            if 0 <= item[row] < len(skill_table) and skill[row] >= 0:
                for slot in range(skill_table.shape[1]):
                    needed |= skill_table[np.uint64(item[row]), slot] == skill[row]
            if not needed:
                return False
    return True


@kernel
def note_answer(
    steps: Ints, answered_at: Floats, all_wrong: Bools, who: Ints, correct: Bools, now: Floats
) -> None:
    for row in range(len(who)):
        student = np.uint64(who[row])
        none_right_before = all_wrong[student] | (steps[student] == 0)
        all_wrong[student] = none_right_before & ~correct[row]
        steps[student] += 1
        answered_at[student] = now[row]


@kernel
def note_practice(served: Array, last_skill: Ints, who: Ints, skill: Ints) -> None:
    """For the one skill that an item was chosen for."""
    for row in range(len(who)):
        student = np.uint64(who[row])
        served[student, np.uint64(skill[row])] += 1
        last_skill[student] = skill[row]


@kernel
def note_attempt(attempts: Array, missed: Bools, who: Ints, skill: Ints, correct: Bools) -> None:
    """For each of the skills that it needs."""
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        attempts[student, own] += 1
        missed[student, own] = ~correct[row]


@kernel
def unless_wrong(mastered: Bools, missed: Bools, all_wrong: Bools, who: Ints, skill: Ints) -> Bools:
    allowed = np.empty(len(who), np.bool_)
    for row in range(len(who)):
        student = np.uint64(who[row])
        allowed[row] = mastered[row] & ~(missed[student, skill[row]] | all_wrong[student])
    return allowed
