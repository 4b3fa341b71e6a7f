"""The planner's arithmetic: what practice is worth, how urgent it is, and what comes first.

The constants were chosen in simulation. docs/planner.md says what each is for.
"""

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Status

_MASTERED = Status.MASTERED.value
_LEAST_DOUBT, _LONGEST_RUN = 1e-9, 8
_HOPE, _HOPE_HALVED_AFTER = 0.02, 5
_CATCH_UP, _EARLY_START = 2.0, 0.25
_WITHOUT_PREREQUISITES = 0.25


@kernel
def useful_share(doubt: float, learn: float, guess: float, slip: float) -> float:
    """The greatest share of attempts that can be made to fall while the skill is still unknown.

    One attempt gives `doubt`. But a wrong answer raises the doubt, and going on can then give
    more. This is the Gittins index, over the rules "stop if right, or else at k right in a row".
    """
    stays_unknown = (1 - guess) * (1 - learn)
    wrong_and_known = doubt * (1 - guess) * learn + (1 - doubt) * slip
    # A try at a run starts without the skill, and ends at a wrong answer or the kth right one.
    unknown, known, spent_unknown, spent_known = 1.0, 0.0, 0.0, 0.0
    best, run_if_known = doubt, 0.0
    for _ in range(_LONGEST_RUN):
        spent_unknown, spent_known = spent_unknown + unknown, spent_known + known
        unknown, known = unknown * guess * (1 - learn), known * (1 - slip) + unknown * guess * learn
        run_if_known = (run_if_known + 1) / (1 - slip)
        tries = doubt * stays_unknown / (1 - spent_unknown * stays_unknown)
        ends_known = spent_unknown * (1 - guess) * learn + spent_known * slip
        useful = tries * spent_unknown
        wasted = tries * spent_known + (tries * ends_known + wrong_and_known) * run_if_known
        share = (doubt + useful) / (1 + useful + wasted)
        if not share > best:  # Certain answers give NaN.
            break
        best = share
    return best


@kernel
def priorities(
    gain: Floats,
    doubt: Floats,
    learn: Floats,
    guess: Floats,
    slip: Floats,
    attempts: Array,
    skills: Ints,
    turns: Floats,
    length: Floats,
    usual_guess: Floats,
    price: float,
) -> Floats:
    """How urgent each skill is, or 0 if it is not worth its price. There is a row per student.

    `turns` is how many attempts per skill a student's later sessions have room for. By skill,
    `length` is an attempt's time over the course's mean, and `usual_guess` a newcomer's guess.
    """
    priority = np.zeros(gain.shape)
    for row, later in enumerate(turns):
        for place, skill in enumerate(skills[row]):
            cell = row, place
            unknown = max(doubt[cell], _LEAST_DOUBT)
            hope = _HOPE / (1 + attempts[cell] / _HOPE_HALVED_AFTER)
            share = useful_share(unknown, learn[cell], guess[cell], slip[cell])
            worth = max(gain[cell] / unknown, hope) * share / length[skill]
            # The more often a student would fail without the skill, the lower their price.
            if worth * (1 - guess[cell]) > price * (1 - usual_guess[skill]):
                early_start = _EARLY_START * later / (1 + later) / (1.0 + attempts[cell]) ** 3
                priority[cell] = (worth + early_start) / (1 + _CATCH_UP * learn[cell] * later)
    return priority


@kernel
def most_urgent(
    priority: Array,
    doubt: Array,
    status: Array,
    rows: Ints,
    who: Ints,
    allowed: Bools,
    earlier: Ints,
) -> Ints:
    """Each student's skill, or NO_SKILL. `rows` are their rows in `priority` and `doubt`."""
    chosen = np.full(len(who), NO_SKILL)
    for row, student in enumerate(who):
        own, most = rows[row], 0.0
        for skill in range(priority.shape[1]):
            if priority[own, skill] > most and allowed[row, skill]:
                ready = 1.0
                for slot in range(earlier.shape[1]):
                    if earlier[skill, slot] != NO_SKILL:
                        ready *= 1 - doubt[own, earlier[skill, slot]]
                urgency = priority[own, skill] * (1 - (1 - _WITHOUT_PREREQUISITES) * (1 - ready))
                if urgency > most and status[student, skill] <= _MASTERED:
                    chosen[row], most = skill, urgency
    return chosen
