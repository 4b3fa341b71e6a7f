"""A student's past answers, summed up in a fixed amount of state, and the features read from it.

An answer's *residual* is the answer less Elo's prediction for that student. Its *excess* is the
answer less the item's ease, which is the same for everyone. Stored trees were grown on these
features, so the constants here are part of the model file's format.
"""

from typing import NamedTuple, Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.tracers.boosted.items import REACH, ItemTables

_ANSWERS_KEPT = 256
"""How far back an earlier answer to the same item is looked for."""
_FADES = (0.5, 0.8, 0.95, 0.99)
"""faded sum = fade × faded sum + the latest. These remember about 2, 5, 20 and 100 answers."""
_TALLY_FADE = 0.7
"""A tally has room for only one, and a skill gets few answers, so it remembers about three."""
_LINK_FADE, _NEAR = 0.9, 3
"""A linked answer counts for less with each answer since, and is near if among the last three."""
_LONGEST_GAP = 1e10
"""In seconds. It keeps the feature finite."""

# The columns of a tally. A streak is negative for wrong answers.
_TALLIES = 9
_ANSWERS, _WRONG, _STREAK, _EXCESS, _LAST_EXCESS = range(5)
_FADED_EXCESS, _FADED_RESIDUAL, _EASE, _STEP = range(5, _TALLIES)
# The columns of `course`. A run is answers in a row on one skill.
_SKILLS_MET, _RUN, _LAST_SKILL, _LAST_GAP = range(4)

OVERALL_FEATURES = _TALLIES + 3 * len(_FADES) + 7
SKILL_FEATURES = _TALLIES + 2
ITEM_FEATURES = 10
# The item features begin with the counts of wrong and right answers to the item itself.
_ITEM_STEP, _ITEM_ANSWER, _LINK_EFFECT, _STRONG_EFFECT, _NEAR_EFFECT = range(2, 7)
TIMES_ADJACENT, _AFTER_ADJACENT, LAST_ANSWER = range(7, ITEM_FEATURES)


class History(NamedTuple):
    tallies: Array
    """For each skill, and last for all skills together."""
    times: Floats
    """Of the last answer, likewise."""
    faded: Array
    """For each fade: the excess, the residual and the mean ease of recent answers."""
    course: Array
    answers: Array
    """The latest, in a ring: twice the item, plus 1 if it was right."""
    surprises: Array
    """The latest residuals, in a ring. Stored students have them under this name."""

    @classmethod
    def empty(cls, students: int, skills: int) -> Self:
        return cls(
            np.zeros((students, skills + 1, _TALLIES), np.float32),
            np.zeros((students, skills + 1)),
            np.zeros((students, len(_FADES), 3), np.float32),
            np.zeros((students, 4), np.float32),
            np.full((students, _ANSWERS_KEPT), -2, np.int32),
            np.zeros((students, REACH), np.float32),
        )


@kernel
def record(
    history: History,
    skill_table: Ints,
    who: Ints,
    item: Ints,
    item_id: Ints,
    correct: Bools,
    ease: Floats,
    p_correct: Floats,
    now: Floats,
) -> None:
    tallies, times, faded, course, answers, residuals = history
    for row in range(len(who)):
        student, step = who[row], int(tallies[who[row], -1, _ANSWERS])
        excess, residual = correct[row] - ease[row], correct[row] - p_correct[row]
        answers[student, step % _ANSWERS_KEPT] = 2 * item_id[item[row]] + correct[row]
        residuals[student, step % REACH] = residual
        for index, fade in enumerate(_FADES):
            faded[student, index, 0] = fade * faded[student, index, 0] + excess
            faded[student, index, 1] = fade * faded[student, index, 1] + residual
            faded[student, index, 2] += max(1 - fade, 1 / (step + 1)) * (
                ease[row] - faded[student, index, 2]
            )
        first = skill_table[item[row], 0]
        course[student, _RUN] = 1 + course[student, _RUN] * (course[student, _LAST_SKILL] == first)
        course[student, _LAST_SKILL] = first
        course[student, _LAST_GAP] = _gap(now[row], times[student, -1], step)
        for slot in range(-1, skill_table.shape[1]):
            skill = skill_table[item[row], slot] if slot >= 0 else -1
            if slot >= 0 > skill:
                break
            tally = tallies[student, skill]
            course[student, _SKILLS_MET] += tally[_ANSWERS] == 0
            tally[_ANSWERS] += 1
            tally[_WRONG] += not correct[row]
            tally[_STREAK] = (
                max(tally[_STREAK], 0) + 1 if correct[row] else min(tally[_STREAK], 0) - 1
            )
            tally[_EXCESS] += excess
            tally[_LAST_EXCESS] = excess
            tally[_FADED_EXCESS] = _TALLY_FADE * tally[_FADED_EXCESS] + excess
            tally[_FADED_RESIDUAL] = _TALLY_FADE * tally[_FADED_RESIDUAL] + residual
            tally[_EASE] += (ease[row] - tally[_EASE]) / tally[_ANSWERS]
            tally[_STEP], times[student, skill] = step, now[row]


@kernel
def _gap(now: float, then: float, answers: float) -> float:
    return min(max(now - then, 0.0), _LONGEST_GAP) if answers else -1.0


@kernel
def overall_features(history: History, who: Ints, skill: Ints, now: Floats) -> Array:
    tallies, times, faded, course, _, residuals = history
    values = np.empty((len(who), OVERALL_FEATURES), np.float32)
    for row in range(len(who)):
        student, step = who[row], int(tallies[who[row], -1, _ANSWERS])
        for column in range(_TALLIES):
            values[row, column] = tallies[student, -1, column]
        for column in range(3 * len(_FADES)):
            values[row, _TALLIES + column] = faded[student, column // 3, column % 3]
        for back in range(1, 4):
            values[row, -back] = residuals[student, (step - back) % REACH]
        values[row, -4] = course[student, _SKILLS_MET]
        values[row, -5] = course[student, _RUN] * (course[student, _LAST_SKILL] == skill[row])
        values[row, -6] = course[student, _LAST_GAP]
        values[row, -7] = _gap(now[row], times[student, -1], step)
    return values


@kernel
def skill_features(history: History, who: Ints, skill: Ints, ease: Floats, now: Floats) -> Array:
    tallies, times = history.tallies, history.times
    values = np.empty((len(who), SKILL_FEATURES), np.float32)
    for row in range(len(who)):
        student, answers = who[row], tallies[who[row], skill[row], _ANSWERS]
        for column in range(_TALLIES):
            values[row, column] = tallies[student, skill[row], column]
        values[row, _EASE] = ease[row] - values[row, _EASE] if answers else 0
        values[row, _STEP] = tallies[student, -1, _ANSWERS] - values[row, _STEP] if answers else -1
        values[row, -2] = values[row, _EXCESS] / (answers + 1)
        values[row, -1] = _gap(now[row], times[student, skill[row]], answers)
    return values


@kernel
def item_features(history: History, tables: ItemTables, who: Ints, item_id: Ints) -> Array:
    """Earlier answers to the item itself, and then to the items that are linked to it.

    An item's id is the first item with its name, since a log may tag one item in several ways.
    A linked answer's effect is the link's weight × that answer's residual.
    """
    tallies, answers, residuals = history.tallies, history.answers, history.surprises
    values = np.zeros((len(who), ITEM_FEATURES), np.float32)
    code, _, first_link, sources, links = tables
    link_from = np.full(len(first_link), -1, np.int32)
    for row in range(len(who)):
        student, step = who[row], int(tallies[who[row], -1, _ANSWERS])
        for back in range(min(step, _ANSWERS_KEPT), 0, -1):
            answer = answers[student, (step - back) % _ANSWERS_KEPT]
            if answer // 2 == item_id[row]:
                values[row, answer % 2] += 1
                values[row, _ITEM_STEP], values[row, _ITEM_ANSWER] = back, 2 * (answer % 2) - 1
        own = range(first_link[code[item_id[row]]], first_link[code[item_id[row]] + 1])
        for link in own:
            link_from[sources[link]] = link
        discount = 1.0
        for back in range(1, min(step, REACH) + 1):
            answer = answers[student, (step - back) % _ANSWERS_KEPT]
            link, discount = link_from[code[answer // 2]], _LINK_FADE * discount
            if link >= 0:
                effect = links[link, 0] * residuals[student, (step - back) % REACH]
                values[row, _LINK_EFFECT] += effect * discount
                values[row, _STRONG_EFFECT] += effect * max(links[link, 0], 0)
                values[row, _NEAR_EFFECT] += effect * (back <= _NEAR)
                if back == 1:
                    values[row, TIMES_ADJACENT] = links[link, 1]
                    values[row, _AFTER_ADJACENT] = links[link, 2 + answer % 2]
        values[row, LAST_ANSWER] = answers[student, (step - 1) % _ANSWERS_KEPT] % 2
        for link in own:
            link_from[sources[link]] = -1
    return values
