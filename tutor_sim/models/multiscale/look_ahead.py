"""What one attempt would do: the step, for both answers, on a skill's average item."""

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.models.multiscale.step import (
    AHEAD,
    BASE,
    DECAY_RATES,
    DOUBT,
    EIGHT,
    FIRST_DOUBT,
    FORM_RATE,
    GAIN,
    ITEM_WEIGHTS,
    JUMP,
    LEARN,
    OFFSET,
    POWER,
    SATIETY,
    SKILL_RATE,
    SKILL_WEIGHTS,
    TRACES,
    WRONG,
    Memories,
    Trials,
    chances,
    doubt_after,
    fetch,
    form_left,
    offset_rate,
    ready,
    worth,
)


@kernel
def look_ahead(
    table: Array,
    levels: tuple[float, ...],
    memories: Memories,
    weights: Floats,
    trials: Trials,
    item_share: Floats,
    later: Floats,
) -> Floats:
    """The gain in P(correct) some seconds `later`, that P(correct) without the trial, and now.

    Traces add up, so a trial raises the later strength in proportion to what each trace gains.
    """
    traits, memory, seen = lanes(table, levels), lanes(memories.values, levels), memories.seen
    form, level_weights = lanes(memories.form, levels), lanes(weights, levels)
    decay, parts = np.empty((2, len(EIGHT))), np.empty((3, len(later)))
    decays, rates = lanes(decay, EIGHT), lanes(DECAY_RATES, EIGHT)[0]
    for trial in range(len(later)):
        fetch(memory, seen, trials.skill_row[min(trial + AHEAD, len(later) - 1)])
        student, skill = np.uint64(trials.student[trial]), np.uint64(trials.skill[trial])
        row, power, jump = np.uint64(trials.skill_row[trial]), traits[0, POWER], traits[skill, JUMP]
        decays[0] = np.exp(rates * (seen[row, 0] - trials.time[trial]))
        decays[1] = np.exp(rates * -later[trial])
        strength, lasting, per_gain = 1.0, 1.0, 0.0
        for j in range(TRACES):
            weight = traits[0, SKILL_WEIGHTS + j] + traits[0, ITEM_WEIGHTS + j] * item_share[trial]
            trace = weight * decay[0, j] * memory[row, j] if seen[row, 1] else 0.0
            strength, lasting = strength + trace, lasting + trace * decay[1, j]
            per_gain += weight * decay[1, j]
        logit, doubt = traits[skill, BASE], traits[skill, FIRST_DOUBT]
        if seen[row, 1]:
            logit, doubt = logit + memory[row, OFFSET], memory[row, DOUBT] * 1.0
        in_form, left = form[student] * trials.form_left[trial], form_left(later[trial])
        low, high = chances(logit + in_form + power * np.log(strength), jump)
        p, logit = ready(low, high, doubt), logit + in_form * left
        unpractised = chances(logit + power * np.log(lasting), jump)
        before, after = ready(unpractised[0], unpractised[1], doubt), 0.0
        rate = offset_rate(traits[0, SKILL_RATE], seen[row, 1]) + traits[0, FORM_RATE] * left
        added = per_gain * traits[skill, GAIN] * (1 - traits[0, SATIETY] * p)
        for answer in range(2):
            wrong = 1.0 - answer
            stronger = lasting + added * worth(traits[0, WRONG], wrong)
            practised = chances(logit + rate * (answer - p) + power * np.log(stronger), jump)
            doubt_left = doubt_after(low, high, doubt, wrong) * (1 - traits[skill, LEARN])
            after += abs(wrong - p) * ready(practised[0], practised[1], doubt_left)
        parts[0, trial] = total(level_weights[student] * (after - before))
        parts[1, trial] = total(level_weights[student] * before)
        parts[2, trial] = total(level_weights[student] * p)
    return parts
