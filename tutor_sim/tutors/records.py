"""Kernels that keep a tutor's records. `limits` has each skill's most attempts and most served."""

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status

# Numba reads plain numbers as constants. Their values are part of the stored format.
_DONE, _WAIT, _PRACTISE = Action.DONE.value, Action.WAIT.value, Action.PRACTISE.value
_OPEN, _MASTERED = Status.OPEN.value, Status.MASTERED.value
_CAPPED, _OUT_OF_ITEMS = Status.CAPPED.value, Status.OUT_OF_ITEMS.value
_MOST_TEST_ITEMS = 10_000


@kernel
def _limit_reached(attempts: int, served: int, limits: Ints, skill: int | np.uint64) -> int:
    if attempts >= limits[skill, 0]:
        return _CAPPED
    return _OUT_OF_ITEMS if served >= limits[skill, 1] else _OPEN


@kernel
def within_limits(attempts: Array, served: Array, limits: Ints, who: Ints) -> Bools:
    allowed = np.empty((len(who), len(limits)), np.bool_)
    for row, student in enumerate(who):
        for skill in range(len(limits)):
            spent = _limit_reached(attempts[student, skill], served[student, skill], limits, skill)
            allowed[row, skill] = not spent
    return allowed


@kernel
def places_in_pools(served: Array, sizes: Ints, who: Ints, skill: Ints) -> tuple[bool, Ints, Ints]:
    """Whether the skills exist, how far each student is through the pool, and its size."""
    position, size = np.zeros(len(who), np.int64), np.ones(len(who), np.int64)
    if len(skill) != len(who):
        return False, position, size
    for row, student in enumerate(who):
        if not NO_SKILL <= skill[row] < len(sizes):
            return False, position, size
        if skill[row] != NO_SKILL:
            position[row], size[row] = served[student, skill[row]], sizes[skill[row]]
    return True, position, size


@kernel
def are_valid(action: Array, skill: Ints, item: Ints, skill_table: Ints) -> bool:
    """Whether everyone who is to work has an item, and a skill that it needs."""
    for row in range(len(action)):
        if action[row] > _WAIT:
            needed = False
            if 0 <= item[row] < len(skill_table) and skill[row] >= 0:
                for slot in range(skill_table.shape[1]):
                    needed |= skill_table[item[row], slot] == skill[row]
            if not needed:
                return False
    return True


@kernel
def enforce_limits(
    action: Array,
    skill: Ints,
    who: Ints,
    attempts: Array,
    served: Array,
    steps: Ints,
    stopped: Bools,
    limits: Ints,
) -> None:
    """Stop students whose sequencer goes past a limit, or it could go on for ever."""
    most_steps = limits[0, 0] * len(limits) + _MOST_TEST_ITEMS
    for row, student in enumerate(who):
        if action[row] > _WAIT:
            chosen = skill[row]
            spent = _limit_reached(
                attempts[student, chosen], served[student, chosen], limits, chosen
            )
            if (spent and action[row] == _PRACTISE) or steps[student] >= most_steps:
                action[row], stopped[student] = _DONE, True


@kernel
def note_answer(
    steps: Ints, answered_at: Floats, all_wrong: Bools, who: Ints, correct: Bools, now: Floats
) -> None:
    for row in range(len(who)):
        student = np.uint64(who[row])
        all_wrong[student] = (all_wrong[student] | (steps[student] == 0)) & ~correct[row]
        steps[student] += 1
        answered_at[student] = now[row]


@kernel
def note_attempt(attempts: Array, missed: Bools, who: Ints, skill: Ints, correct: Bools) -> None:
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


@kernel
def note_practice(served: Array, last_skill: Ints, who: Ints, skill: Ints) -> None:
    for row in range(len(who)):
        served[who[row], skill[row]] += 1
        last_skill[who[row]] = skill[row]


@kernel
def apply_verdicts(
    verdict: Array,
    skill: Ints,
    who: Ints,
    status: Array,
    attempts: Array,
    served: Array,
    first_open: Ints,
    limits: Ints,
    lapses: bool,
) -> Ints:
    """Close skills, or reopen practised ones if mastery lapses. Gives the rows that changed."""
    changed, count = np.empty(len(who), np.int64), 0
    for row in range(len(who)):
        student, own = np.uint64(who[row]), np.uint64(skill[row])
        before = status[student, own]
        limit = _limit_reached(attempts[student, own], served[student, own], limits, own)
        reopens = lapses and before == _MASTERED and attempts[student, own] > 0 and not limit
        if limit and not verdict[row]:
            verdict[row] = limit
        changed[count] = row
        count += (verdict[row] != before) & ((before == _OPEN) | reopens)
    for row in changed[:count]:
        student = np.uint64(who[row])
        status[student, skill[row]] = verdict[row]
        first = skill[row] if first_open[student] < 0 else min(first_open[student], skill[row])
        while first < status.shape[1] and status[student, first] != _OPEN:
            first += 1
        first_open[student] = first if first < status.shape[1] else NO_SKILL
    return changed[:count]
