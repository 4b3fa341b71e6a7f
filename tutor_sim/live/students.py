"""One live student, apart from their rows in the tutor's own arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.curriculum import Rows
from tutor_sim.data.events import Action
from tutor_sim.tutors.view import Choices

OFFER_FIELDS = [each.name for each in fields(Choices)]
_ACTIONS = {action.value: action for action in Action}
_ALL = slice(None)


class Offer(Choices):
    """The choices of a batch of one, which need no sorting by action."""

    __slots__ = ()

    @classmethod
    def of_one(cls, choices: Choices) -> Self:
        return cls(*(getattr(choices, name) for name in OFFER_FIELDS))

    @property
    def kind(self) -> Action:
        return _ACTIONS[self.action.item()]

    def by_action(self) -> Iterator[tuple[Action, Rows, Self]]:
        return iter([(_ACTIONS[self.action.item()], _ALL, self)])


NOTHING, _NO_TIME = Offer.idle(1), np.zeros(1)


@dataclass(slots=True)
class Student:
    name: str
    row: int
    who: Ints
    offer: Offer = NOTHING
    """The latest choice, until it is answered."""
    offered_at: Floats = field(default_factory=_NO_TIME.copy)
    offered_by: int = 1
    """The version of the tutor that made it."""
    response_ids: set[str] = field(default_factory=set)
    """With a log, only the one that the call at hand repeats, if it does."""
    events: list[tuple[str, tuple[Any, ...]]] = field(default_factory=list)
    """For the log: a table, and the columns that `store.students.EVENTS` lists for it."""


NOBODY = Student("", 0, np.array([0]))
"""The first row of every tutor, which a part needs. It stays as a newcomer is."""
