"""The all-or-none model as a tracer, compiled."""

from typing import Any, NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.models.all_or_none.step import (
    FIRST_LEARN,
    LEARN,
    chances,
    doubt_after,
    faded,
    fragile_after,
)
from tutor_sim.models.forgetting import note_attempt, retention_after, retention_at, strengthening
from tutor_sim.models.likelihood import Tables
from tutor_sim.models.step import LEAST_WEIGHT


class Beliefs(NamedTuple):
    """A tracer's state. A part is empty where the model has no use for it."""

    doubt: Array
    weights: Floats
    fragile: Floats
    clock: Floats
    practised: Bools


@kernel
def predict(
    state: Beliefs, tables: Tables, skills: Ints, who: Ints, item: Ints, now: Floats
) -> Floats:
    """`skills` is the curriculum's table."""
    levels, clock, p_correct = tables.levels, state.clock, np.empty(len(who))
    doubt, fragile = lanes(state.doubt, levels), lanes(state.fragile, levels)
    weights = lanes(state.weights, levels)
    for row in range(len(who)):
        student, asked, ready = np.uint64(who[row]), np.uint64(item[row]), 1.0
        for slot in range(skills.shape[1]):
            if skills[asked, slot] != NO_SKILL:
                skill = np.uint64(skills[asked, slot])
                met = doubt[student, skill] * 1.0
                if len(clock):
                    retention = retention_at(clock, student, skill, now[row], False)
                    met = faded(met, fragile[student, skill], retention)[0]
                ready *= 1 - met
        unaided, aided = chances(tables, asked)
        p_correct[row] = total(weights[student] * (unaided + ready * (aided - unaided)))
    return p_correct


@kernel
def belief(state: Beliefs, levels: Any, who: Ints, skill: Ints, now: Floats) -> Floats:
    clock, weights, known = state.clock, lanes(state.weights, levels), np.empty(len(who))
    doubt, fragile = lanes(state.doubt, levels), lanes(state.fragile, levels)
    for row in range(len(who)):
        student, own = np.uint64(who[row]), skill[row]
        met = doubt[student, own] * 1.0
        if len(clock):
            retention = retention_at(clock, student, own, now[row], False)
            met = faded(met, fragile[student, own], retention)[0]
        known[row] = max(1 - total(weights[student] * met), 0.0)
    return known


@kernel
def observe(
    state: Beliefs,
    tables: Tables,
    skills: Ints,
    spacing: float,
    who: Ints,
    item: Ints,
    correct: Bools,
    now: Floats,
) -> None:
    """With no `correct`, these are study trials, at which every level and state does as well."""
    levels, slots, clock = tables.levels, skills.shape[1], state.clock
    traits, weights = lanes(tables.traits, levels), lanes(state.weights, levels)
    doubt, fragile = lanes(state.doubt, levels), lanes(state.fragile, levels)
    met, retention = lanes(np.empty((slots, len(levels))), levels), np.empty(slots)
    for row in range(len(who)):
        student, asked, ready = np.uint64(who[row]), np.uint64(item[row]), 1.0
        for slot in range(slots):
            if skills[asked, slot] != NO_SKILL:
                skill = np.uint64(skills[asked, slot])
                met[slot] = doubt[student, skill]
                if len(clock):
                    retention[slot] = retention_at(clock, student, skill, now[row], False)
                    met[slot] = faded(met[slot], fragile[student, skill], retention[slot])[0]
                ready *= 1 - met[slot]
        (unaided, aided), wrong = chances(tables, asked), 0.0
        if len(correct):
            wrong = 1.0 - correct[row]
        else:
            aided = unaided = 1.0
        chance = abs(wrong - unaided - ready * (aided - unaided))
        weight = weights[student] * chance
        weights[student] = weight * (1 / total(weight)) + LEAST_WEIGHT
        for slot in range(slots):
            if skills[asked, slot] != NO_SKILL:
                skill = np.uint64(skills[asked, slot])
                learn = traits[skill, LEARN]
                if len(state.practised) and not state.practised[student, skill]:
                    state.practised[student, skill], learn = True, traits[skill, FIRST_LEARN]
                weighed = met[slot] * abs(wrong - unaided) / chance
                doubt[student, skill] = doubt_after(weighed, learn)
                if len(clock):
                    left = fragile[student, skill] * retention[slot]
                    fragile[student, skill] = fragile_after(met[slot], left, weighed, learn)
                    note_attempt(clock, student, skill, now[row], spacing, retention[slot])


@kernel
def outlook(
    state: Beliefs,
    tables: Tables,
    usual_item: Ints,
    spacing: float,
    who: Ints,
    skills: Ints,
    now: Floats,
    then: Floats,
) -> Floats:
    """The five parts of an `Outlook`, in closed form.

    Evidence leaves the expected state as it was, so the gain is that of learning alone, and of the
    longer half-life: what would be left `then` after an attempt, less what would be left without.
    """
    levels, clock, parts = tables.levels, state.clock, np.empty((5, *skills.shape))
    doubts, fragile = lanes(state.doubt, levels), lanes(state.fragile, levels)
    traits, weights = lanes(tables.traits, levels), lanes(state.weights, levels)
    for row in range(len(who)):
        for place in range(skills.shape[1]):
            student, skill = np.uint64(who[row]), skills[row, place]
            first = len(state.practised) and not state.practised[student, skill]
            learn = traits[skill, FIRST_LEARN if first else LEARN]
            doubt = doubts[student, skill] * 1.0
            added = doubt * learn
            if len(clock):
                retention = retention_at(clock, student, skill, now[row], False)
                doubt, left = faded(doubt, fragile[student, skill], retention)
                longer = clock[student, skill, 1] * strengthening(spacing, retention)
                practised = retention_after(then[row] - now[row], longer, False)
                left_alone = retention_at(clock, student, skill, then[row], False)
                added = (left + doubt * learn) * practised - fragile[student, skill] * left_alone
            unaided, aided = chances(tables, usual_item[skill])
            lacking, knowing = weights[student] * doubt, weights[student] * (1 - doubt) + 1e-200
            still_lacking = lacking * (1 - learn) + 1e-200
            parts[0, row, place] = total(weights[student] * added * (aided - unaided))
            parts[1, row, place] = total(lacking)
            parts[2, row, place] = total(lacking * learn) / total(lacking)
            parts[3, row, place] = total(still_lacking * unaided) / total(still_lacking)
            parts[4, row, place] = total(knowing * (1 - aided)) / total(knowing)
    return parts
