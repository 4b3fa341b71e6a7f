"""A gradual model as a tracer, compiled."""

from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.models.forgetting import note_attempt, retention_after, retention_at, strengthening
from tutor_sim.models.gradual.step import FIRST_STEP, SLIP, START, STEP, p_correct, practised, ready
from tutor_sim.models.likelihood import Tables
from tutor_sim.models.step import LEAST_WEIGHT

ASK, ANSWER, STUDY = range(3)
"""What a trial is."""


class Beliefs(NamedTuple):
    """A tracer's state, with the kind of model that it has."""

    learnt: Array
    weights: Floats
    clock: Floats
    """Empty if nothing is forgotten."""
    practised: Bools
    in_logits: bool
    power_law: bool
    spacing: float


@inline
def _retention(clock: Floats, student: Any, skill: Any, now: float, power_law: bool) -> float:
    return retention_at(clock, student, skill, now, power_law) if len(clock) else 1.0


@kernel
def play(
    state: Beliefs,
    tables: Tables,
    skills: Ints,
    trial: int,
    who: Ints,
    item: Ints,
    correct: Bools,
    now: Floats,
) -> Floats:
    """P(correct) before each trial. `skills` is the curriculum's table."""
    levels, clock, expected = tables.levels, state.clock, np.empty(len(who))
    traits, weights = lanes(tables.traits, levels), lanes(state.weights, levels)
    learnt = lanes(state.learnt, levels)
    for row in range(len(who)):
        student, asked, all_ready = np.uint64(who[row]), np.uint64(item[row]), 1.0
        for slot in range(skills.shape[1]):
            if skills[asked, slot] != NO_SKILL:
                skill = np.uint64(skills[asked, slot])
                retention = _retention(clock, student, skill, now[row], state.power_law)
                left, difficulty = learnt[student, skill] * retention, tables.difficulty[asked]
                all_ready *= ready(traits[skill, START], left, difficulty, state.in_logits)
                if trial != ASK:
                    step = traits[skill, STEP if state.practised[student, skill] else FIRST_STEP]
                    learnt[student, skill] = practised(left, step, state.in_logits)
                    state.practised[student, skill] = True
                    if len(clock):
                        note_attempt(clock, student, skill, now[row], state.spacing, retention)
        chance = p_correct(traits[tables.skill_set[asked], SLIP], all_ready)
        expected[row] = total(weights[student] * chance)
        if trial == ANSWER:
            weight = weights[student] * abs(1.0 - correct[row] - chance)  # p, or else 1 − p.
            weights[student] = weight * (1 / total(weight)) + LEAST_WEIGHT
    return expected


@kernel
def scores(state: Beliefs, tables: Tables, who: Ints, skill: Ints, now: Floats) -> Floats:
    """At each level, P(correct) on an item of difficulty 0."""
    levels, clock, by_level = tables.levels, state.clock, np.empty((len(who), len(tables.levels)))
    traits, learnt = lanes(tables.traits, levels), lanes(state.learnt, levels)
    score = lanes(by_level, levels)
    for row in range(len(who)):
        student, own = np.uint64(who[row]), skill[row]
        left = learnt[student, own] * _retention(clock, student, own, now[row], state.power_law)
        score[row] = (1 - traits[own, SLIP]) * ready(traits[own, START], left, 0.0, state.in_logits)
    return by_level


@kernel
def look_ahead(
    state: Beliefs,
    tables: Tables,
    usual_item: Ints,
    who: Ints,
    skills: Ints,
    now: Floats,
    then: Floats,
) -> Floats:
    """The gain in P(correct) `then` from an attempt now, that P(correct) without it, and now."""
    levels, clock, parts = tables.levels, state.clock, np.empty((3, *skills.shape))
    traits, weights = lanes(tables.traits, levels), lanes(state.weights, levels)
    learnt, in_logits = lanes(state.learnt, levels), state.in_logits
    for row in range(len(who)):
        for place in range(skills.shape[1]):
            student, skill = np.uint64(who[row]), skills[row, place]
            step = traits[skill, STEP if state.practised[student, skill] else FIRST_STEP]
            retention = _retention(clock, student, skill, now[row], state.power_law)
            left = learnt[student, skill] * retention
            after = practised(left, step, in_logits)
            later = learnt[student, skill] * _retention(
                clock, student, skill, then[row], state.power_law
            )
            if len(clock):
                longer = clock[student, skill, 1] * strengthening(state.spacing, retention)
                after *= retention_after(then[row] - now[row], longer, state.power_law)
            for part, amount in enumerate((after, later, left)):
                works = ready(
                    traits[skill, START], amount, tables.difficulty[usual_item[skill]], in_logits
                )
                parts[part, row, place] = total(
                    weights[student] * p_correct(traits[skill, SLIP], works)
                )
            parts[0, row, place] -= parts[1, row, place]
    return parts
