"""The multiscale model's step. The fit, the tracer and the population all play this one kernel.

Each skill and each item that a student has met has a memory: six traces, which decay with time
constants from 30 seconds to for ever, and an offset, which follows recent surprises. A skill also
has the `doubt` that one all-or-none insight is still to come. The student has a `form`, which is
an offset that fades within the hour. For each skill of the item, at each level of ability:

    strength = 1 + Σ_j (skill weight_j × skill trace_j + item weight_j × item trace_j)
    logit    = base − difficulty + power × log(strength) + form + skill offset + item offset
    ready    = doubt × logistic(logit) + (1 − doubt) × logistic(logit + jump)

P(correct) is the product of `ready` over the skills. Then, with error = answer − P(correct):

    every trace  += gain × (1 − satiety × P(correct)) × (1 if right, else `wrong`, or `study`)
    form         += form rate × error
    each offset  += rate × error / (1 + rate × earlier trials / 5)
    doubt        is weighed by Bayes' rule, and then falls by the share `learn`

Practice teaches less while the answer is easy to recall, which is why spacing helps. A study trial
has no error, and is no evidence. An item's traces gain as its first skill's do.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline, kernel
from tutor_sim._utils.lanes import lanes, prefetch
from tutor_sim.data.units import DAY, MINUTE
from tutor_sim.models.step import LEAST_CHANCE, chance_from

TIMESCALES = (30.0, 5 * MINUTE, 120 * MINUTE, 2 * DAY, 30 * DAY, math.inf)
TRACES = len(TIMESCALES)
FORM_SECONDS = 15 * MINUTE
OFFSET, DOUBT = TRACES, TRACES + 1
"""The parts of a memory, after its traces."""
SKILL, ITEM = range(2)
"""The two memories that an attempt draws on."""
_LEAST_DOUBT = 1e-12
BLANK = 0
"""The row of a memory that has nothing in it. It is never written."""

BASE, FIRST_DOUBT, LEARN, JUMP, GAIN = range(5)
"""The traits that are by skill. Those below are the same for all skills."""
POWER, SATIETY, WRONG, STUDY, FORM_RATE, SKILL_RATE, ITEM_RATE, SKILL_WEIGHTS = range(5, 13)
ITEM_WEIGHTS = SKILL_WEIGHTS + TRACES

DECAY_RATES = np.array([[*(1 / seconds for seconds in TIMESCALES), 0, 0]])
EIGHT = (0.0,) * 8
"""The decays of all traces are worked out together, in this many lanes."""
AHEAD = 6
"""In trials: how early a row is fetched, so that it has come when it is needed."""
_SETTLES_AFTER = 5.0
"""In trials. It is 1 / p(1 − p) for a usual p, so an offset's rate falls as a Kalman gain does."""


class Memories(NamedTuple):
    values: Array
    """Rows × parts × levels, as of each row's latest trial."""
    seen: Floats
    """For each row, the time of that trial, and how many there have been."""
    form: Array
    """Students × levels."""


class Trials(NamedTuple):
    """In order. A trial is an *attempt* at each of its item's skills."""

    student: Ints
    time: Floats
    form_left: Floats
    """The share of the student's form that has lasted since their previous trial."""
    difficulty: Floats
    item_row: Ints
    first_attempt: Array
    """For each trial, and then the end."""
    skill: Array
    skill_row: Ints
    """These two are for each attempt."""


class Outcomes(NamedTuple):
    correct: Bools
    studied: Bools
    luck: Floats = np.empty(0)
    """If given, `correct` is filled in: an answer is right when its luck is below its chance."""

    @classmethod
    def of(cls, correct: Bools) -> Outcomes:
        return cls(np.array(correct, np.bool_), np.zeros(len(correct), np.bool_))

    @classmethod
    def of_study(cls, count: int) -> Outcomes:
        return cls(np.ones(count, np.bool_), np.ones(count, np.bool_))


class Tape(NamedTuple):
    """What the gradient needs to know of the forward pass. It has a row for each attempt.

    If it has too few for all the trials, each uses the first rows.
    """

    attempts: Floats
    """Strength, its logarithm, the chance without the insight, with it, and doubt."""
    decays: Floats
    """For the skill's memory and the item's, the share that is left of each trace."""
    earlier: Floats
    """For each of those two, how many trials came before."""

    @classmethod
    def of(cls, attempts: int, levels: int, empty: Any = np.empty) -> Tape:
        shapes = (attempts, 5, levels), (attempts, 2, len(EIGHT)), (attempts, 2)
        return cls(*map(empty, shapes))


@inline
def form_left(seconds: Any) -> Any:
    return np.exp(-np.minimum(seconds / FORM_SECONDS, 50.0))


@inline
def offset_rate(rate: Any, earlier: float) -> Any:
    return rate / (1 + rate * (earlier / _SETTLES_AFTER))


@inline
def ready(low: Any, high: Any, doubt: Any) -> Any:
    """From the chances without the insight and with it."""
    return high - doubt * (high - low)


@inline
def chances(logit: Any, jump: Any) -> tuple[Any, Any]:
    """Without the insight and with it. `jump` multiplies the odds."""
    odds = np.exp(np.minimum(logit, 100.0))
    return chance_from(odds), chance_from(odds * jump)


@inline
def doubt_after(low: Any, high: Any, doubt: Any, wrong: float) -> Any:
    """Bayes' rule, from the item's P(correct) without the insight and with it."""
    without = doubt * (low - wrong)
    return without / (without + (1 - doubt) * (high - wrong))


@inline
def worth(if_wrong: Any, wrong: float) -> Any:
    """With no branch on the answer, which the processor could not foresee."""
    return (1 - wrong) + wrong * if_wrong


@kernel
def play(
    by_skill: Array,
    shared: Array,
    levels: tuple[float, ...],
    memories: Memories,
    trials: Trials,
    outcomes: Outcomes,
    item_share: Floats,
    tape: Tape,
    p_correct: Floats,
) -> None:
    """Fills in each trial's P(correct) at each level. Those with `outcomes` change the memories.

    The traits `by_skill` and `shared` have a row for each student, or one for all. `item_share` is
    empty, or else asks about an average item, which has this share of its skill's traces.
    """
    own, common, form = lanes(by_skill, levels), lanes(shared, levels), lanes(memories.form, levels)
    memory, seen = lanes(memories.values, levels), memories.seen
    noted, chance = lanes(tape.attempts, levels), lanes(p_correct, levels)
    decay, decays, rates = tape.decays, lanes(tape.decays, EIGHT), lanes(DECAY_RATES, EIGHT)[0]
    first_attempt, taped = trials.first_attempt, len(noted) >= len(trials.skill)
    # Unsigned indices spare Numba the test for counting from the end.
    for trial in range(len(trials.time)):
        soon = trial + AHEAD
        if not taped and soon < len(trials.time):  # A wave's students lie far apart in memory.
            other, attempt = min(trials.student[soon], len(own) - 1), first_attempt[soon]
            fetch(memory, seen, trials.item_row[soon])
            fetch(memory, seen, trials.skill_row[attempt])
            prefetch(own, (other, trials.skill[attempt], 0))
        student, item = np.uint64(trials.student[trial]), np.uint64(trials.item_row[trial])
        whose, time = min(student, np.uint64(len(own) - 1)), trials.time[trial]
        first, slots = first_attempt[trial], first_attempt[trial + 1] - first_attempt[trial]
        at = np.uint64(first if taped else 0)
        in_form = form[student] * trials.form_left[trial]
        item_strength, item_offset, tape.earlier[at, ITEM] = 0.0, 0.0, seen[item, 1]
        if seen[item, 1]:
            decays[at, ITEM] = np.exp(rates * (seen[item, 0] - time))
            item_offset = memory[item, OFFSET] * 1.0
            for j in range(TRACES):
                weight = common[whose, ITEM_WEIGHTS + j] * decay[at, ITEM, j]
                item_strength += weight * memory[item, j]

        p = 1.0
        for slot in range(slots):
            attempt, note = np.uint64(first + slot), at + np.uint64(slot)
            skill, row = np.uint64(trials.skill[attempt]), np.uint64(trials.skill_row[attempt])
            strength, doubt = 1 + item_strength, own[whose, skill, FIRST_DOUBT] * 1.0
            logit = own[whose, skill, BASE] - trials.difficulty[trial] + in_form + item_offset
            tape.earlier[note, SKILL] = seen[row, 1]
            if seen[row, 1]:
                decays[note, SKILL] = np.exp(rates * (seen[row, 0] - time))
                doubt, logit = memory[row, DOUBT] * 1.0, logit + memory[row, OFFSET]
                for j in range(TRACES):
                    weight = common[whose, SKILL_WEIGHTS + j] * 1.0
                    if len(item_share):
                        weight += common[whose, ITEM_WEIGHTS + j] * item_share[trial]
                    strength += weight * decay[note, SKILL, j] * memory[row, j]
            log_strength = np.log(strength)
            logit += common[whose, POWER] * log_strength
            low, high = chances(logit, own[whose, skill, JUMP])
            noted[note, 0], noted[note, 1] = strength, log_strength
            noted[note, 2], noted[note, 3], noted[note, 4] = low, high, doubt
            p *= ready(low, high, doubt)
        chance[trial] = np.maximum(p, LEAST_CHANCE)
        if not len(outcomes.correct):
            continue

        if len(outcomes.luck):
            outcomes.correct[trial] = outcomes.luck[trial] < p_correct[trial, 0]
        studied, wrong = outcomes.studied[trial], 1.0 - outcomes.correct[trial]
        error, need = (1 - wrong - p) * (not studied), 1 - common[whose, SATIETY] * p
        dose = common[whose, STUDY] * 1.0 if studied else worth(common[whose, WRONG], wrong)
        form[student] = in_form + common[whose, FORM_RATE] * error
        # The item's memory is slot −1, and is updated as a skill's is.
        for slot in range(-1 if item != BLANK else 0, slots):
            attempt, note = np.uint64(first + max(slot, 0)), at + np.uint64(max(slot, 0))
            skill, row, rate, which = np.uint64(trials.skill[attempt]), item, ITEM_RATE, ITEM
            if slot >= 0:
                row, rate, which = np.uint64(trials.skill_row[attempt]), SKILL_RATE, SKILL
            gained, earlier = own[whose, skill, GAIN] * dose * need, seen[row, 1]
            moved = offset_rate(common[whose, rate], earlier) * error
            for j in range(TRACES):
                left = memory[row, j] * decay[note, which, j] if earlier else 0.0
                memory[row, j] = left + gained
            memory[row, OFFSET] = memory[row, OFFSET] + moved if earlier else moved
            seen[row, 0], seen[row, 1] = time, earlier + 1
            if slot >= 0:
                low, high, doubt = noted[note, 2], noted[note, 3], noted[note, 4]
                if not studied:
                    others = p / ready(low, high, doubt) if slots > 1 else 1.0
                    doubt = doubt_after(low * others, high * others, doubt, wrong)
                memory[row, DOUBT] = doubt * (1 - own[whose, skill, LEARN]) + _LEAST_DOUBT


@inline
def fetch(memory: Any, seen: Floats, row: int) -> None:
    """Start to bring a memory into the cache. Two of its parts fill a line."""
    prefetch(seen, (row, 0))
    for part in range(0, DOUBT + 1, 2):
        prefetch(memory, (row, part))
