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

    `verdict` is left holding the new status. These are the only changes:

        open      → mastered, or set aside    if the rule says so
        open      → capped, or out of items   if it does not, and a limit is reached
        mastered  → open, or set aside        if the rule says so, and mastery can lapse
    """
    status, attempts, served, first_open, limits = progress
    changed, count = np.empty(len(who), np.int64), np.uint64(0)
    for row in range(len(who)):  # With no branch on a verdict, which could not be foreseen.
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        before, made, said = status[student, own], attempts[student, own], np.int64(verdict[row])
        limit = limit_reached(made, served[student, own], limits, own)
        if_open = limit if said == _OPEN else said
        after = if_open if before == _OPEN else before
        # A skill that was skipped stays skipped, and one at its limit could get no practice.
        if can_lapse and before == _MASTERED and made > 0 and limit == _OPEN:
            after = said
        verdict[row], changed[count] = after, row
        count += np.uint64(after != before)
    for at in range(count):
        row = changed[at]
        student = np.uint64(who[row])
        status[student, skill[row]] = verdict[row]
        first_open[student] = _first_open(status, student, first_open[student], skill[row])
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


class Walk(NamedTuple):
    """How each student has got on so far."""

    steps: Ints
    last_skill: Ints
    stopped: Bools


@kernel
def vet(
    progress: Progress,
    walk: Walk,
    skill_table: Ints,
    who: Ints,
    action: Array,
    skill: Ints,
    item: Ints,
) -> tuple[bool, Ints]:
    """Whether all who are to work have an item and a skill that it needs, and the rows of those
    who turn to another skill than their last.

    A student whose sequencer goes past a limit is stopped, or it could go on for ever.
    """
    _, attempts, served, _, limits = progress
    most_steps = limits[0, _MOST_ATTEMPTS] * len(limits) + _MOST_TEST_ITEMS
    turning, count = np.empty(len(who), np.int64), np.uint64(0)
    for row in range(len(who)):
        if action[row] <= _WAIT:
            continue
        student, own, shown = np.uint64(who[row]), np.uint64(skill[row]), np.uint64(item[row])
        if shown >= len(skill_table) or skill[row] < 0:
            return False, turning
        slot = 0
        while skill_table[shown, slot] != skill[row]:
            slot += 1
            if slot == skill_table.shape[1]:
                return False, turning
        limit = limit_reached(attempts[student, own], served[student, own], limits, own)
        if ((action[row] == _PRACTISE) & (limit != _OPEN)) | (walk.steps[student] >= most_steps):
            action[row], walk.stopped[student] = _DONE, True
        turning[count] = row
        count += np.uint64((action[row] == _PRACTISE) & (skill[row] != walk.last_skill[student]))
    return True, turning[:count]


@kernel
def places_in_pools(served: Array, sizes: Ints, who: Ints, skill: Ints) -> tuple[bool, Ints, Ints]:
    """Whether the skills exist, how far each student is through the pool, and its size."""
    position, size = np.empty(len(who), np.int64), np.empty(len(who), np.int64)
    if len(skill) != len(who):
        return False, position, size
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        if own < len(sizes):
            position[row], size[row] = served[student, own], sizes[own]
        elif skill[row] == NO_SKILL:
            position[row], size[row] = 0, 1
        else:
            return False, position, size
    return True, position, size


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
