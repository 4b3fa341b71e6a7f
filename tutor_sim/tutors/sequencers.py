"""Sequencers: what a student does next."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from tutor_sim.core.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.core.curriculum import NO_SKILL
from tutor_sim.core.parts import Part
from tutor_sim.tutors.view import Choices, View


class Sequencer(Part):
    role: ClassVar[str] = "sequencer"

    @property
    def needs_tracer(self) -> bool:
        return False

    @property
    def reasons(self) -> list[str]:
        """Why an item can be chosen, in words, by reason code."""
        return [f"chosen by {self.kind}"]

    @abstractmethod
    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        """Changes nothing: if the chosen skill proves to be mastered, the tutor asks again."""

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        """Take in an answer, after the tracer and the mastery rule have."""


AnySequencer = Annotated[SerializeAsAny[Sequencer], BeforeValidator(Sequencer.choose_kind)]


class Blocked(Sequencer):
    """One skill at a time, in the curriculum's order."""

    kind: ClassVar[str] = "blocked"

    @property
    def reasons(self) -> list[str]:
        return ["first open skill"]

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, _next_open(view.status, view.last_skill, who, 0))


class Interleaved(Sequencer):
    """One item from each open skill in turn."""

    kind: ClassVar[str] = "interleaved"

    @property
    def reasons(self) -> list[str]:
        return ["next skill in turn"]

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, _next_open(view.status, view.last_skill, who, 1))


class Weakest(Sequencer):
    """The open skill with the lowest belief."""

    kind: ClassVar[str] = "weakest"

    @property
    def needs_tracer(self) -> bool:
        return True

    @property
    def reasons(self) -> list[str]:
        return ["lowest belief"]

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return view.practise(who, lowest(view.tracer.beliefs(who, now), view.is_open(who)))


class Random(Sequencer):
    """Any open skill, each as likely as the others."""

    kind: ClassVar[str] = "random"

    @property
    def reasons(self) -> list[str]:
        return ["drawn at random"]

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        is_open = view.is_open(who)
        # The count is in the address so that a second try, after a skip, is a fresh draw.
        luck = self.draw("skill", who, is_open.sum(axis=1), view.steps[who])
        return view.practise(who, *weighted(is_open, luck))


@kernel
def _next_open(status: Array, last_skill: Ints, who: Ints, offset: int) -> Ints:
    """The first open skill at or after `last_skill + offset`, going round."""
    skills = status.shape[1]
    chosen = np.full(len(who), NO_SKILL)
    for row in range(len(who)):
        first = max(last_skill[who[row]] + offset, 0)
        for place in range(first, first + skills):
            skill = place if place < skills else place - skills
            if not status[who[row], skill]:
                chosen[row] = skill
                break
    return chosen


@kernel
def lowest(scores: Floats, allowed: Bools) -> Ints:
    """Each row's allowed column with the lowest score, the first if tied, or NO_SKILL."""
    chosen = np.empty(len(scores), np.int64)
    for row in range(len(scores)):
        best, least = NO_SKILL, np.inf
        for column in range(scores.shape[1]):
            if allowed[row, column] & (scores[row, column] < least):
                best, least = column, scores[row, column]
        chosen[row] = best
    return chosen


@kernel
def weighted(weights: Array, luck: Floats) -> tuple[Ints, Floats]:
    """A column drawn from each row by weight, or NO_SKILL, and the chance that it had."""
    chosen, probability = np.full(len(luck), NO_SKILL), np.ones(len(luck))
    for row in range(len(luck)):
        total = reached = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        for column in range(weights.shape[1]):
            reached += weights[row, column]
            if reached > luck[row] * total:
                chosen[row], probability[row] = column, weights[row, column] / total
                break
    return chosen, probability
