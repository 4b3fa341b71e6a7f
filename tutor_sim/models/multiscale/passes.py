"""The multiscale model's likelihood of a log, and its exact gradient."""

from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints, kernel
from tutor_sim._utils.lanes import aligned, lanes, total
from tutor_sim.models.likelihood import Block, Gradient, Tables
from tutor_sim.models.multiscale.memory import seconds_between
from tutor_sim.models.multiscale.step import (
    BASE,
    BLANK,
    DOUBT,
    FIRST_DOUBT,
    FORM_RATE,
    GAIN,
    ITEM,
    ITEM_RATE,
    ITEM_WEIGHTS,
    JUMP,
    LEARN,
    OFFSET,
    POWER,
    SATIETY,
    SKILL,
    SKILL_RATE,
    SKILL_WEIGHTS,
    STUDY,
    TRACES,
    WRONG,
    Memories,
    Outcomes,
    Tape,
    Trials,
    form_left,
    offset_rate,
    play,
    ready,
    worth,
)

_NO_SHARES = np.empty(0)


class Arranged(NamedTuple):
    """A block, with a row of memory for each skill that a student meets, and each repeated item."""

    trials: Trials
    outcomes: Outcomes
    item: Ints
    rows: int


def arrange(block: Block) -> Arranged:
    student = np.arange(len(block.first_answer) - 1).repeat(np.diff(block.first_answer))
    time = block.time if len(block.time) else np.zeros(len(student))
    elapsed = seconds_between(np.roll(time, 1), time)
    of_attempt = student.repeat(np.diff(block.first_attempt))
    pairs, skill_row = np.unique(of_attempt << 32 | block.skill, return_inverse=True)
    _, same, count = np.unique(student << 32 | block.item, return_inverse=True, return_counts=True)
    item_row = np.where(count > 1, len(pairs) + np.cumsum(count > 1), BLANK)[same]
    attempts = block.first_attempt.astype(np.int64), block.skill.astype(np.int64), 1 + skill_row
    trials = Trials(student, elapsed.cumsum(), form_left(elapsed), np.empty(0), item_row, *attempts)
    rows = 1 + len(pairs) + int(np.count_nonzero(count > 1))
    item = block.item.astype(np.int64)
    return Arranged(trials, Outcomes(block.correct, block.studied), item, rows)


def forward(block: Arranged, tables: Tables, retention: Floats) -> tuple[Floats, Any]:
    trials = block.trials._replace(difficulty=tables.difficulty.take(block.item))
    levels = tables.levels
    memories = Memories(
        aligned((block.rows, DOUBT + 1, len(levels))),
        np.zeros((block.rows, 2)),
        np.zeros((trials.student.max(initial=0) + 1, len(levels))),
    )
    traits = tables.traits[None], tables.traits[:1]
    tape = Tape.of(len(trials.skill), len(levels), aligned)
    p_correct = aligned((len(block.item), len(levels)))
    play(*traits, levels, memories, trials, block.outcomes, _NO_SHARES, tape, p_correct)
    return p_correct, (p_correct, tape, memories)


def backward(
    block: Arranged, tables: Tables, retention: Floats, tape: Any, by_p: Floats, by: Gradient
) -> None:
    p_correct, noted, by_memories = tape
    by_memories.values[:], by_memories.form[:] = 0, 0  # Their room is used again.
    _backward(block.trials, block.outcomes, tables, p_correct, noted, by_p, by_memories, by)


@kernel
def _backward(
    trials: Trials,
    outcomes: Outcomes,
    tables: Tables,
    p_correct: Floats,
    tape: Tape,
    by_p_correct: Floats,
    by_memories: Memories,
    by: Gradient,
) -> None:
    """The step in reverse. `by_x` is the gradient of the log-likelihood in x.

    A trace's entry in `by_memory` leaves out the trace's weight. It is then also the gradient in
    that weight, for each unit that is added to the trace, so the traces need not be taped. Each
    trial waits for the gradients of the next, so factors that are known sooner are bracketed.
    """
    levels, first_attempt = tables.levels, trials.first_attempt
    traits, by_traits = lanes(tables.traits, levels), lanes(by.traits, levels)
    by_memory, by_forms = lanes(by_memories.values, levels), lanes(by_memories.form, levels)
    noted, chances = lanes(tape.attempts, levels), lanes(p_correct, levels)
    by_chances, decay = lanes(by_p_correct, levels), tape.decays
    by_evidence = lanes(np.empty((len(traits), 2, len(levels))), levels)
    for count in range(len(trials.time)):
        trial = np.uint64(len(trials.time) - 1 - count)
        student, item = np.uint64(trials.student[trial]), np.uint64(trials.item_row[trial])
        first, p = np.uint64(first_attempt[trial]), chances[trial]
        slots = first_attempt[np.int64(trial) + 1] - first_attempt[trial]
        studied, wrong = outcomes.studied[trial], 1.0 - outcomes.correct[trial]
        error, need = (1 - wrong - p) * (not studied), 1 - traits[0, SATIETY] * p
        dose = traits[0, STUDY] * 1.0 if studied else worth(traits[0, WRONG], wrong)

        # The updates.
        by_form, by_p, by_dose = by_forms[student], by_chances[trial], 0.0
        by_error = by_form * traits[0, FORM_RATE]
        by_traits[0, FORM_RATE] += by_form * error
        for slot in range(-1 if item != BLANK else 0, slots):
            at = first + np.uint64(max(slot, 0))
            skill = np.uint64(trials.skill[at])
            row, rate, weights, which = item, ITEM_RATE, ITEM_WEIGHTS, ITEM
            if slot >= 0:
                row, which = np.uint64(trials.skill_row[at]), SKILL
                rate, weights = SKILL_RATE, SKILL_WEIGHTS
            gained, by_gained = traits[skill, GAIN] * need * dose, 0.0
            for j in range(TRACES):
                by_trace, weight = by_memory[row, j] * 1.0, np.uint64(weights + j)
                by_gained += traits[0, weight] * by_trace
                by_traits[0, weight] += gained * by_trace
            by_traits[skill, GAIN] += by_gained * gained
            by_dose += by_gained * traits[skill, GAIN]
            # The rate is held as its logarithm, in which the step has the slope step² / rate.
            step = offset_rate(traits[0, rate], tape.earlier[at, which])
            by_error += by_memory[row, OFFSET] * step
            by_traits[0, rate] += by_memory[row, OFFSET] * (error * step * step / traits[0, rate])
            if slot >= 0:
                low, high, doubt = noted[at, 2], noted[at, 3], noted[at, 4]
                weighed = doubt
                by_weighed = by_doubt = by_memory[row, DOUBT] * (1 - traits[skill, LEARN])
                by_low, by_ready = 0.0, 0.0
                if not studied:  # weighed = doubt × (low × p / ready − wrong) / (p − wrong)
                    to_ready, to_chance = 1 / ready(low, high, doubt), 1 / (p - wrong)
                    ratio = (low * p * to_ready - wrong) * to_chance
                    weighed, by_doubt = doubt * ratio, by_weighed * ratio
                    slope = doubt * to_chance * to_ready
                    by_p += by_weighed * (slope * low - weighed * to_chance)
                    by_low = by_weighed * (slope * p)
                    by_ready = by_weighed * (-slope * low * p * to_ready)
                by_evidence[slot, 0], by_evidence[slot, 1] = by_low, by_ready
                by_traits[skill, LEARN] -= by_memory[row, DOUBT] * weighed
                by_memory[row, DOUBT] = by_doubt
        by_traits[0, STUDY if studied else WRONG] += by_dose * (need * (wrong + studied))
        by_traits[0, SATIETY] -= by_dose * (dose * p)
        by_p = by_p - by_error * (not studied) - by_dose * (dose * traits[0, SATIETY])

        # The prediction. A chance c moves with its log odds by c(1 − c).
        by_logits, by_strengths = 0.0, 0.0
        for slot in range(slots):
            at = first + np.uint64(slot)
            skill, row = np.uint64(trials.skill[at]), np.uint64(trials.skill_row[at])
            low, high, doubt = noted[at, 2], noted[at, 3], noted[at, 4]
            others = p / ready(low, high, doubt) if slots > 1 else 1.0
            by_ready = by_evidence[slot, 1] + by_p * others
            low_slope, high_slope = low * (1 - low), (1 - doubt) * high * (1 - high)
            ready_slope = doubt * low_slope + high_slope
            by_logit = by_evidence[slot, 0] * low_slope + by_ready * ready_slope
            by_strength = by_logit * (traits[0, POWER] / noted[at, 0])
            by_traits[skill, JUMP] += by_ready * high_slope
            by_traits[skill, BASE] += by_logit
            by_traits[0, POWER] += by_logit * noted[at, 1]
            by_logits, by_strengths = by_logits + by_logit, by_strengths + by_strength
            by_memory[row, DOUBT] -= by_ready * (high - low)
            if tape.earlier[at, SKILL]:
                by_memory[row, OFFSET] += by_logit
                for j in range(TRACES):
                    by_memory[row, j] = (by_memory[row, j] + by_strength) * decay[at, SKILL, j]
            else:
                by_traits[skill, FIRST_DOUBT] += by_memory[row, DOUBT]
        if tape.earlier[first, ITEM]:
            by_memory[item, OFFSET] += by_logits
            for j in range(TRACES):
                by_memory[item, j] = (by_memory[item, j] + by_strengths) * decay[first, ITEM, j]
        by_forms[student] = (by_form + by_logits) * trials.form_left[trial]
        by.difficulty[trial] = -total(by_logits)
