"""The planner's arithmetic: each skill's Gittins index, and from that its priority.

Practice is a bandit problem, in which each skill is an arm. A skill's Gittins index is the best
gain per attempt that going on with it can average. With no discounting,

    index = max over stopping rules of  E[total gain in test score] / E[attempts],

where a rule makes at least one attempt, and may then stop on seeing the answers. The index is
also the highest price per attempt at which practice still pays. So on one skill, it is optimal to
go on for just as long as the index is above the price.

Under BKT, an attempt adds to the score only if the skill is unknown when it is made. Call that a
*useful* attempt. Each is expected to add the same amount, learn × (1 − guess − slip), so

    index = gain of a useful attempt × max over stopping rules of  E[useful attempts] / E[attempts].

The tracer's outlook gives the first factor, and `useful_share` the second. `priorities` then
applies the price and the planner's heuristics, and `most_urgent` chooses.
"""

from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints, kernel
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Status
from tutor_sim.tracers.tracer import Outlook
from tutor_sim.tutors.records import Progress, limit_reached

_OPEN, _MASTERED = Status.OPEN.value, Status.MASTERED.value
_LEAST_DOUBT = 1e-9
"""The gain is divided by the doubt, which may have rounded to 0."""
LONGEST_STREAK = 8
"""The greatest k that `useful_share` tries, which bounds its cost."""
_BONUS_FADE = 3
"""The power of 1 + attempts that divides the early-start bonus: one attempt leaves an eighth."""


@kernel
def useful_share(doubt: float, learn: float, guess: float, slip: float) -> float:
    """The greatest E[useful attempts] / E[attempts], where `doubt` is P(the skill is unknown).

    Stopping after one attempt gives `doubt`. But a wrong answer may raise the doubt, and going on
    then gives more. The best rule goes on until the doubt is back down to where it began, and has
    no closed form. These rules have one, and the best of them is a lower bound on it:

        Rule k: answer once. If that is right, stop. If not, go on until k in a row are right.

    After a wrong answer, the student starts again from a streak of 0, in one of two states.

    With the skill, no attempt is useful, and k right in a row take R(k) attempts on average:

        R(0) = 0,   R(k) = (R(k − 1) + 1) / (1 − slip).

    Without it, call the attempts up to the next wrong answer, or the kth right one, a *run*. The
    chances that a run begins with j right answers, and that the skill is then unknown or known, are

        u(0) = 1,   u(j + 1) = u(j) × guess × (1 − learn)
        v(0) = 0,   v(j + 1) = v(j) × (1 − slip) + u(j) × guess × learn.

    So a run has U = u(0) + … + u(k − 1) useful attempts, and V = v(0) + … + v(k − 1) wasted ones.
    A useful attempt is wrong and teaches nothing with chance q = (1 − guess) × (1 − learn), and
    then another run begins. The first attempt leads to a run with chance doubt × q, and each run to
    another with chance U × q. That is a geometric series:

        E[runs] = doubt × q / (1 − U × q).

    A wrong answer leaves the student with the skill if they learn from it, or if it was a slip:

        after the first attempt, with chance   A = doubt × (1 − guess) × learn + (1 − doubt) × slip
        at the end of a run, with chance       B = U × (1 − guess) × learn + V × slip.

    Altogether, under rule k,

        E[useful attempts] = doubt + E[runs] × U
        E[attempts] = 1 + E[runs] × (U + V) + (E[runs] × B + A) × R(k).

    The ratio rises with k and then falls, so the search ends at the first k that is no better.
    tests/tutors/test_gittins.py checks all this by brute force. Over its cases, the bound is
    within 1% of the true index for most, and 14% short of it at worst.
    """
    unlearnt = (1 - guess) * (1 - learn)  # q
    known_after_first = doubt * (1 - guess) * learn + (1 - doubt) * slip  # A
    unknown, known = 1.0, 0.0  # u and v
    useful_per_run, wasted_per_run = 0.0, 0.0  # U and V
    attempts_if_known = 0.0  # R
    best = doubt
    for _ in range(LONGEST_STREAK):
        useful_per_run += unknown
        wasted_per_run += known
        unknown, known = unknown * guess * (1 - learn), known * (1 - slip) + unknown * guess * learn
        attempts_if_known = (attempts_if_known + 1) / (1 - slip)

        runs = doubt * unlearnt / (1 - useful_per_run * unlearnt)
        known_after_run = useful_per_run * (1 - guess) * learn + wasted_per_run * slip  # B
        restarts_known = runs * known_after_run + known_after_first
        useful = runs * useful_per_run
        wasted = runs * wasted_per_run + restarts_known * attempts_if_known
        share = (doubt + useful) / (1 + useful + wasted)
        if not share > best:  # Written so, because certain answers give NaN.
            break
        best = share
    return best


class Tuning(NamedTuple):
    """The settings of `Planner` that go into a priority."""

    price: float
    equity: float
    gain_floor: float
    gain_floor_halved_after: float
    early_start: float
    catch_up: float


class Skills(NamedTuple):
    """Each has an entry for each skill of the curriculum."""

    relative_time: Floats
    """How long an attempt takes, over the mean for all skills."""
    usual_guess: Floats
    """The guess of a student of whom nothing is known."""


@kernel
def priorities(
    tuning: Tuning, course: Skills, outlook: Outlook, skills: Ints, attempts: Array, turns: Floats
) -> Floats:
    """How urgent each skill is, or 0 if its index is not above the price.

    `outlook`, `attempts` and the result are laid out as `skills` is, with a row for each student.
    `turns` is how many attempts at every skill each student's later sessions have room for.
    """
    gain, doubt, learn, guess, slip = outlook
    priority = np.zeros(gain.shape)
    for row, turns_left in enumerate(turns):
        for place, skill in enumerate(skills[row]):
            cell = row, place
            unknown = max(doubt[cell], _LEAST_DOUBT)
            floor = tuning.gain_floor / (1 + attempts[cell] / tuning.gain_floor_halved_after)
            gain_if_useful = max(gain[cell] / unknown, floor)
            share = useful_share(unknown, learn[cell], guess[cell], slip[cell])
            index = gain_if_useful * share / course.relative_time[skill]
            # The more often a student would fail without the skill, the lower their price.
            own, usual = 1 - guess[cell], 1 - course.usual_guess[skill]
            if tuning.equity != 1:  # A power costs as much as all the rest.
                own, usual = own**tuning.equity, usual**tuning.equity
            if index * own > tuning.price * usual:
                bonus = tuning.early_start * turns_left / (1 + turns_left)
                bonus /= (1.0 + attempts[cell]) ** _BONUS_FADE
                priority[cell] = (index + bonus) / (1 + tuning.catch_up * learn[cell] * turns_left)
    return priority


class Plan(NamedTuple):
    """Each has a column for each skill."""

    priority: Floats
    doubt: Floats


@kernel
def most_urgent(
    plan: Plan,
    rows: Ints,
    progress: Progress,
    who: Ints,
    prerequisites: Ints,
    without_prerequisites: float,
) -> Ints:
    """Each student's most urgent skill that is within its limits and not set aside, or NO_SKILL.

    `rows` are their rows of `plan`, and `who` their rows of `progress`.

    Urgency is priority times readiness. That is 1 if all prerequisites are surely known, and
    falls in a line to `without_prerequisites` as the chance of that falls to 0.
    """
    (priority, doubt), (status, attempts, served, _, limits) = plan, progress
    chosen = np.full(len(rows), NO_SKILL)
    for place in range(len(rows)):
        row, student, highest = np.uint64(rows[place]), np.uint64(who[place]), 0.0
        for skill in range(priority.shape[1]):
            # Readiness is at most 1, so a lower priority cannot win.
            if priority[row, skill] > highest:
                all_known = 1.0
                for slot in range(prerequisites.shape[1]):
                    if prerequisites[skill, slot] != NO_SKILL:
                        all_known *= 1 - doubt[row, prerequisites[skill, slot]]
                urgency = priority[row, skill] * (1 - (1 - without_prerequisites) * (1 - all_known))
                cell = student, skill
                limit = limit_reached(attempts[cell], served[cell], limits, skill)
                if urgency > highest and limit == _OPEN and status[cell] <= _MASTERED:
                    chosen[place], highest = skill, urgency
    return chosen
