"""A gradual model's likelihood of a log, and its exact gradient."""

from typing import Any

import numpy as np

from tutor_sim._utils.arrays import Floats, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.models.gradual.step import FIRST_STEP, SLIP, START, STEP, p_correct, practised, ready
from tutor_sim.models.likelihood import Block, Gradient, Tables


@kernel
def forward(in_logits: bool, block: Block, tables: Tables, retention: Floats) -> tuple[Floats, Any]:
    levels, traits = tables.levels, lanes(tables.traits, tables.levels)
    chances = np.empty((len(block.item), len(levels)))
    tape = np.empty((len(block.skill) + 1, 2, len(levels)))
    noted, chance = lanes(tape, levels), lanes(chances, levels)
    noted[-1, 0] = 0.0  # Row −1 stands for the state before a first attempt.
    for answer in range(len(block.item)):
        item, all_ready = block.item[answer], 1.0
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            learnt = noted[previous, 0] * (retention[attempt] if len(retention) else 1.0)
            step = traits[skill, FIRST_STEP if previous < 0 else STEP]
            noted[attempt, 0] = practised(learnt, step, in_logits)
            noted[attempt, 1] = ready(
                traits[skill, START], learnt, tables.difficulty[item], in_logits
            )
            all_ready *= noted[attempt, 1]
        chance[answer] = p_correct(traits[tables.skill_set[item], SLIP], all_ready)
    return chances, (chances, tape)


@kernel
def backward(
    in_logits: bool,
    block: Block,
    tables: Tables,
    retention: Floats,
    tape: Any,
    by_p: Floats,
    by: Gradient,
) -> None:
    """`by_x` is the gradient in x."""
    levels, by_chance = tables.levels, lanes(by_p, tables.levels)
    traits, by_traits = lanes(tables.traits, levels), lanes(by.traits, levels)
    chance, noted = lanes(tape[0], levels), lanes(tape[1], levels)
    by_after = lanes(np.zeros((len(noted), len(levels))), levels)
    for answer in range(len(block.item) - 1, -1, -1):
        own, by.difficulty[answer] = tables.skill_set[block.item[answer]], 0.0
        by_log_p = by_chance[answer] * chance[answer]
        by_traits[own, SLIP] -= by_log_p / (1 - traits[own, SLIP])
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            kept = retention[attempt] if len(retention) else 1.0
            step, onward = FIRST_STEP if previous < 0 else STEP, by_after[attempt]
            if in_logits:
                by_logit = by_log_p * (1 - noted[attempt, 1])
                by_start, by_step, by_learnt = by_logit, onward, by_logit + onward
                by.difficulty[answer] -= total(by_logit)
            else:
                by_ready, left = by_log_p / noted[attempt, 1], 1 - noted[previous, 0] * kept
                by_start, by_step = by_ready * left, onward * left
                by_learnt = by_ready * (1 - traits[skill, START]) + onward * (
                    1 - traits[skill, step]
                )
            by_traits[skill, START] += by_start
            by_traits[skill, step] += by_step
            by_after[previous] = by_learnt * kept
            if len(retention):
                by.retention[attempt] = total(by_learnt * noted[previous, 0])
