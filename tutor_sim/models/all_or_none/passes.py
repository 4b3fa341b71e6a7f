"""The all-or-none model's likelihood of a log, and its exact gradient."""

import numpy as np

from tutor_sim._utils.arrays import Floats, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.models.all_or_none.step import (
    AIDED,
    FIRST_LEARN,
    LEARN,
    PRIOR,
    UNAIDED,
    chances,
    doubt_after,
    faded,
    fragile_after,
)
from tutor_sim.models.likelihood import Block, Gradient, Tables


@kernel
def forward(block: Block, tables: Tables, retention: Floats) -> tuple[Floats, Floats]:
    """The tape has each attempt's doubt before and after, and its fragile share after."""
    levels, traits = tables.levels, lanes(tables.traits, tables.levels)
    p_correct = np.empty((len(block.item), len(levels)))
    tape = np.empty((3, len(block.skill) + 1, len(levels)))
    met, doubt, fragile = lanes(tape[0], levels), lanes(tape[1], levels), lanes(tape[2], levels)
    fragile[-1] = 0.0  # Row −1 stands for the state before a first attempt.
    for answer, item in enumerate(block.item):
        first, end, ready = block.first_attempt[answer], block.first_attempt[answer + 1], 1.0
        for attempt in range(first, end):
            skill, previous = block.skill[attempt], block.previous[attempt]
            now = 1 - traits[skill, PRIOR] if previous < 0 else doubt[previous]
            if len(retention):
                now = faded(now, fragile[previous], retention[attempt])[0]
            met[attempt] = now
            ready *= 1 - now
        (unaided, aided), wrong = chances(tables, item), 1.0 - block.correct[answer]
        lanes(p_correct, levels)[answer] = p = unaided + ready * (aided - unaided)
        ratio = 1.0 if block.studied[answer] else (unaided - wrong) / (p - wrong)
        for attempt in range(first, end):
            skill, previous, now = block.skill[attempt], block.previous[attempt], met[attempt]
            learn = traits[skill, FIRST_LEARN if previous < 0 else LEARN]
            doubt[attempt] = doubt_after(now * ratio, learn)
            if len(retention):
                left = fragile[previous] * retention[attempt]
                fragile[attempt] = fragile_after(now, left, now * ratio, learn)
    return p_correct, tape


@kernel
def backward(
    block: Block, tables: Tables, retention: Floats, tape: Floats, by_p: Floats, by: Gradient
) -> None:
    """The step in reverse. `by_x` is the gradient of the log-likelihood in x."""
    levels, by_state = tables.levels, np.zeros((2 if len(retention) else 1, *tape.shape[1:]))
    traits, by_traits = lanes(tables.traits, levels), lanes(by.traits, levels)
    met, fragile = lanes(tape[0], levels), lanes(tape[2], levels)
    by_doubt, by_fragile = lanes(by_state[0], levels), lanes(by_state[-1], levels)
    for answer in range(len(block.item) - 1, -1, -1):
        first, end, ready = block.first_attempt[answer], block.first_attempt[answer + 1], 1.0
        for attempt in range(first, end):
            ready *= 1 - met[attempt]
        item, wrong = block.item[answer], 1.0 - block.correct[answer]
        unaided, aided = chances(tables, item)
        inverse = 1 / (unaided + ready * (aided - unaided) - wrong)
        studied, by_log_ratio = block.studied[answer], 0.0
        ratio = 1.0 if studied else (unaided - wrong) * inverse
        # Practice and weighing. An attempt's rows then become gradients in the state that it met.
        for attempt in range(first, end):
            skill, previous, now = block.skill[attempt], block.previous[attempt], met[attempt]
            trait = FIRST_LEARN if previous < 0 else LEARN
            learn, by_now = traits[skill, trait], 0.0
            by_weighed, by_moved = by_doubt[attempt] * (1 - learn), -by_doubt[attempt]
            if len(retention):
                onward, rest = by_fragile[attempt], 1 / (1 - now)
                share = fragile[previous] * retention[attempt] * rest
                by_weighed, by_moved = by_weighed + onward * (learn - share), by_moved + onward
                by_fragile[attempt] = onward * (1 - now * ratio) * rest
                by_now = by_fragile[attempt] * share
            by_traits[skill, trait] += by_moved * now * ratio
            by_log_ratio += by_weighed * now * ratio * (not studied)
            by_doubt[attempt] = by_now + by_weighed * ratio
        # The prediction. A chance c moves with its log odds by c(1 − c).
        by_chance = lanes(by_p, levels)[answer] - by_log_ratio * inverse
        by_unaided = by_chance * (1 - ready) * unaided * (1 - unaided)
        by_unaided += by_log_ratio * (1 - wrong - unaided)
        by_aided = by_chance * ready * aided * (1 - aided)
        by_traits[tables.skill_set[item], UNAIDED] += by_unaided
        by_traits[tables.skill_set[item], AIDED] += by_aided
        by.difficulty[answer] = -total(by_unaided + by_aided)
        by_log_ready = by_chance * (aided - unaided) * ready
        # Fading, and back to the previous attempt, or else to the prior.
        for attempt in range(first, end):
            previous = block.previous[attempt]
            by_doubt[previous] = by_now = by_doubt[attempt] - by_log_ready / (1 - met[attempt])
            if len(retention):
                difference = by_fragile[attempt] - by_now
                by_fragile[previous] = by_now + difference * retention[attempt]
                by.retention[attempt] = total(difference * fragile[previous])
            if previous < 0:
                by_traits[block.skill[attempt], PRIOR] -= by_now
