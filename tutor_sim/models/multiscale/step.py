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
from tutor_sim._utils.lanes import lanes
from tutor_sim.data.units import DAY, MINUTE
from tutor_sim.models.step import LEAST_CHANCE, chance_from

TIMESCALES = (30.0, 5 * MINUTE, 120 * MINUTE, 2 * DAY, 30 * DAY, math.inf)
TRACES = len(TIMESCALES)
FORM_SECONDS = 15 * MINUTE
OFFSET, DOUBT = TRACES, TRACES + 1
"""The parts of a memory, after its traces."""
BLANK = 0
"""The row of a memory that has nothing in it. It is never written."""

BASE, FIRST_DOUBT, LEARN, JUMP, GAIN = range(5)
"""The traits that are by skill. Those below are the same for all skills."""
POWER, SATIETY, WRONG, STUDY, FORM_RATE, SKILL_RATE, ITEM_RATE, SKILL_WEIGHTS = range(5, 13)
ITEM_WEIGHTS = SKILL_WEIGHTS + TRACES

DECAY_RATES = np.array([[*(1 / seconds for seconds in TIMESCALES), 0, 0]])
EIGHT = (0.0,) * 8
"""The decays of all traces are worked out together, in this many lanes."""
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
    def of(cls, correct: Bools) -> "Outcomes":
        return cls(np.array(correct, np.bool_), np.zeros(len(correct), np.bool_))

    @classmethod
    def of_study(cls, count: int) -> "Outcomes":
        return cls(np.ones(count, np.bool_), np.ones(count, np.bool_))


class Tape(NamedTuple):
    """What the gradient needs to know of the forward pass."""

    attempts: Floats
    """Attempts × (strength, its logarithm, the chance without the insight, with it, doubt)."""
    skill_seen: Floats
    item_seen: Floats
    """The seconds since the memory's previous trial, and how many came before."""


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


@kernel
def play(
    by_skill: Array,
    shared: Array,
    levels: tuple[float, ...],
    memories: Memories,
    trials: Trials,
    outcomes: Outcomes,
    item_share: Floats,
    taped: bool,
) -> tuple[Floats, Tape]:
    """Each trial's P(correct) at each level. Trials that have `outcomes` change the memories.

    The traits `by_skill` and `shared` have a row for each student, or one for all. `item_share` is
    empty, or else asks about an average item, which has this share of its skill's traces.
    """
    own, common, form = lanes(by_skill, levels), lanes(shared, levels), lanes(memories.form, levels)
    memory, seen, first_attempt = (
        lanes(memories.values, levels),
        memories.seen,
        trials.first_attempt,
    )
    # Without a tape, each trial uses the same few rows.
    count = len(trials.skill) if taped else by_skill.shape[1]
    tape = Tape(np.empty((count, 5, len(levels))), np.empty((count, 2)), np.empty((count, 2)))
    noted, p_correct = lanes(tape.attempts, levels), np.empty((len(trials.time), len(levels)))
    decay, rates = np.empty((by_skill.shape[1] + 1, len(EIGHT))), lanes(DECAY_RATES, EIGHT)[0]
    decays, chances = lanes(decay, EIGHT), lanes(p_correct, levels)
    # Unsigned indices spare Numba the test for counting from the end.
    for trial in range(len(trials.time)):
        student, item = np.uint64(trials.student[trial]), np.uint64(trials.item_row[trial])
        whose, time = min(student, np.uint64(len(own) - 1)), trials.time[trial]
        first, slots = first_attempt[trial], first_attempt[trial + 1] - first_attempt[trial]
        at = np.uint64(first if taped else 0)
        in_form = form[student] * trials.form_left[trial]
        item_strength, item_offset = 0.0, 0.0
        tape.item_seen[at, 0], tape.item_seen[at, 1] = time - seen[item, 0], seen[item, 1]
        if seen[item, 1]:
            decays[-1], item_offset = (
                np.exp(rates * (seen[item, 0] - time)),
                memory[item, OFFSET] * 1.0,
            )
            for j in range(TRACES):
                item_strength += common[whose, ITEM_WEIGHTS + j] * (memory[item, j] * decay[-1, j])

        p = 1.0
        for slot in range(slots):
            attempt, note = np.uint64(first + slot), at + np.uint64(slot)
            skill, row = np.uint64(trials.skill[attempt]), np.uint64(trials.skill_row[attempt])
            strength, doubt = 1 + item_strength, own[whose, skill, FIRST_DOUBT] * 1.0
            logit = own[whose, skill, BASE] - trials.difficulty[trial] + in_form + item_offset
            tape.skill_seen[note, 0], tape.skill_seen[note, 1] = time - seen[row, 0], seen[row, 1]
            if seen[row, 1]:
                decays[slot] = np.exp(rates * (seen[row, 0] - time))
                doubt, logit = memory[row, DOUBT] * 1.0, logit + memory[row, OFFSET]
                for j in range(TRACES):
                    weight = common[whose, SKILL_WEIGHTS + j] * 1.0
                    if len(item_share):
                        weight += common[whose, ITEM_WEIGHTS + j] * item_share[trial]
                    strength += weight * (memory[row, j] * decay[slot, j])
            log_strength = np.log(strength)
            odds = np.exp(np.minimum(logit + common[whose, POWER] * log_strength, 100.0))
            low, high = chance_from(odds), chance_from(odds * own[whose, skill, JUMP])
            noted[note, 0], noted[note, 1] = strength, log_strength
            noted[note, 2], noted[note, 3], noted[note, 4] = low, high, doubt
            p *= ready(low, high, doubt)
        chances[trial] = np.maximum(p, LEAST_CHANCE)
        if not len(outcomes.correct):
            continue

        if len(outcomes.luck):
            outcomes.correct[trial] = outcomes.luck[trial] < p_correct[trial, 0]
        studied, wrong = outcomes.studied[trial], 1.0 - outcomes.correct[trial]
        error, dose = (1 - wrong - p) * (not studied), 1 - common[whose, SATIETY] * p
        # With no branch on the answer, which the processor could not foresee.
        dose *= common[whose, STUDY] if studied else (1 - wrong) + wrong * common[whose, WRONG]
        form[student] = in_form + common[whose, FORM_RATE] * error
        # The item's memory is the last, and is updated as a skill's is.
        for slot in range(-1 if item != BLANK else 0, slots):
            attempt, note = np.uint64(first + max(slot, 0)), at + np.uint64(max(slot, 0))
            skill, row, rate = np.uint64(trials.skill[attempt]), item, ITEM_RATE
            if slot >= 0:
                row, rate = np.uint64(trials.skill_row[attempt]), SKILL_RATE
            gained, earlier = own[whose, skill, GAIN] * dose, seen[row, 1]
            moved = offset_rate(common[whose, rate], earlier) * error
            if earlier:
                memory[row, OFFSET] += moved
                for j in range(TRACES):
                    memory[row, j] = memory[row, j] * decay[slot, j] + gained
            else:
                memory[row, OFFSET] = moved
                for j in range(TRACES):
                    memory[row, j] = gained
            seen[row, 0], seen[row, 1] = time, earlier + 1
            if slot >= 0:
                low, high, doubt = noted[note, 2], noted[note, 3], noted[note, 4]
                if not studied:
                    others = p / ready(low, high, doubt)
                    without = doubt * (low * others - wrong)
                    doubt = without / (without + (1 - doubt) * (high * others - wrong))
                memory[row, DOUBT] = doubt * (1 - own[whose, skill, LEARN]) + 1e-12
    return p_correct, tape
