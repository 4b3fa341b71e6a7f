"""One live student, and all that a tutor holds about them as bytes."""

import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.curriculum import Rows
from tutor_sim.data.events import Action
from tutor_sim.tutors.tutor import BatchTutor
from tutor_sim.tutors.view import Choices

_FIELDS = [each.name for each in fields(Choices)]
_ACTIONS = {action.value: action for action in Action}
_ALL = slice(None)


class Offer(Choices):
    """The choices of a batch of one, which need no sorting by action."""

    __slots__ = ()

    @classmethod
    def of_one(cls, choices: Choices) -> Self:
        return cls(*(getattr(choices, name) for name in _FIELDS))

    @property
    def kind(self) -> Action:
        return _ACTIONS[self.action.item()]

    def by_action(self) -> Iterator[tuple[Action, Rows, Self]]:
        return iter([(_ACTIONS[self.action.item()], _ALL, self)])


NOTHING = Offer.idle(1)


@dataclass(slots=True)
class Student:
    name: str
    row: int
    who: Ints
    offer: Offer = NOTHING
    """The latest choice, until it is answered."""
    offered_at: Floats = field(default_factory=lambda: np.zeros(1))
    response_ids: set[str] = field(default_factory=set)
    """Used only without a log."""

    def pack(self, tutor: BatchTutor) -> bytes:
        """A compressed .npy file of one record, whose fields are named after the state's arrays."""
        saved = {f"offer.{name}": getattr(self.offer, name) for name in _FIELDS}
        saved |= {"offer.time": self.offered_at, **tutor.snapshot(self.who)}
        layout = [(name, rows.dtype, rows.shape[1:]) for name, rows in saved.items()]
        record, file = np.array([tuple(rows[0] for rows in saved.values())], layout), io.BytesIO()
        np.save(file, record, allow_pickle=False)
        return zlib.compress(file.getvalue(), 1)

    def unpack(self, tutor: BatchTutor, packed: bytes) -> None:
        try:
            record = np.load(io.BytesIO(zlib.decompress(packed)), allow_pickle=False)
            tutor.restore(self.who, {name: record[name] for name in record.dtype.names or ()})
            self.offer = Offer(*(record[f"offer.{name}"].copy() for name in _FIELDS))
            self.offered_at = record["offer.time"].copy()
        except (zlib.error, ValueError, LookupError, EOFError) as error:
            raise InputError(f"the saved state of {self.name!r} is damaged: {error}") from None
