"""Mastery rules: when a tutor stops giving practice on a skill."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from tutor_sim.core.arrays import Array, Bools, Floats, Ints, cells
from tutor_sim.core.parts import Part, State
from tutor_sim.core.roster import Roster
from tutor_sim.core.settings import Count, Probability
from tutor_sim.tutors.view import View


class MasteryRule(Part):
    """Asked about a skill after each answer on it, and whenever the tutor turns to it."""

    role: ClassVar[str] = "mastery rule"

    @property
    def needs_tracer(self) -> bool:
        return False

    @abstractmethod
    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        """A Status for each student, or simply whether the skill is mastered. Changes nothing."""

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        """Take in an answer, once for each skill that its item needs."""


AnyMasteryRule = Annotated[SerializeAsAny[MasteryRule], BeforeValidator(MasteryRule.choose_kind)]


class Threshold(MasteryRule):
    """Mastered once the tracer's belief is high enough (Corbett & Anderson)."""

    kind: ClassVar[str] = "threshold"

    at: Probability = 0.95
    """The belief to reach."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return view.tracer.belief(who, skill, now) >= self.at


class Streak(MasteryRule):
    """Mastered after several right answers in a row."""

    kind: ClassVar[str] = "streak"

    length: Count = 3
    """How many."""

    def initial_state(self, roster: Roster) -> State:
        return {"streak": self.per_skill(roster, 0, np.int32)}

    def observe(self, who: Ints, skill: Ints, correct: Bools, now: Floats) -> None:
        self.state["streak"][who, skill] = (cells(self.state["streak"], who, skill) + 1) * correct

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return cells(self.state["streak"], who, skill) >= self.length


class Fixed(MasteryRule):
    """Mastered after a set amount of practice, whatever the answers."""

    kind: ClassVar[str] = "fixed"

    attempts: Count = 10
    """Attempts per skill."""

    def status(self, view: View, who: Ints, skill: Ints, now: Floats) -> Array:
        return cells(view.attempts, who, skill) >= self.attempts
