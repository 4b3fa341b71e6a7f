"""What a mastery rule or a sequencer may see, and what a sequencer gives back."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tutor_sim.core import draws
from tutor_sim.core.arrays import Array, Bools, Floats, Ints, cells, read_only
from tutor_sim.core.curriculum import NO_SKILL, Curriculum
from tutor_sim.core.errors import InputError
from tutor_sim.core.events import Action, Status
from tutor_sim.core.parts import State
from tutor_sim.tracers.tracer import Tracer


@dataclass(frozen=True, slots=True)
class Choices:
    """What each of some students should do next."""

    action: Array
    skill: Ints
    item: Ints
    reason: Array
    """An index into the sequencer's `reasons`."""
    probability: Floats
    """The chance that this item had of being chosen."""

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in _FIELDS))

    def __setitem__(self, rows: Ints, other: Self) -> None:
        for name in _FIELDS:
            getattr(self, name)[rows] = getattr(other, name)


_FIELDS = [field.name for field in fields(Choices)]


class View:
    """The tutor's records, read-only, with one row per student."""

    def __init__(self, curriculum: Curriculum, tracer: Tracer | None, state: State) -> None:
        self.curriculum = curriculum
        self._tracer = tracer
        self._keys = state["key"]
        self.status = read_only(state["status"])
        """Students × skills: a Status."""
        self.attempts = read_only(state["attempts"])
        """Students × skills: answers to items that need the skill."""
        self.served = read_only(state["served"])
        """Students × skills: answers to items that were chosen for the skill."""
        self.steps = read_only(state["steps"])
        """Answers so far."""
        self.last_skill = read_only(state["last_skill"])
        """The skill that the latest item was chosen for, or NO_SKILL."""

    @property
    def tracer(self) -> Tracer:
        """For its `predict`, `belief`, `beliefs` and `belief_after`."""
        if self._tracer is None:
            raise InputError('this tutor needs a tracer, such as tracer = { kind = "bkt" }')
        return self._tracer

    def is_open(self, who: Ints) -> Bools:
        """A row for each student: which skills are still to be mastered."""
        is_open: Bools = self.status.take(who, axis=0) == Status.OPEN.value
        return is_open

    def practise(
        self, who: Ints, skill: Ints, probability: Floats | float = 1.0, reason: Array | int = 0
    ) -> Choices:
        """Choose the next item of each skill's shuffled pool. NO_SKILL means done."""
        curriculum = self.curriculum
        size, served = curriculum.pool_sizes[skill], cells(self.served, who, skill)
        place = draws.shuffled(self._keys, "pool", who, skill, served, size)
        return Choices(
            action=(skill != NO_SKILL) * np.int8(Action.PRACTISE),
            skill=skill,
            item=curriculum.pool_items[curriculum.pool_starts[skill] + place],
            reason=np.full(len(who), reason, np.int16),
            probability=probability / (size - served % size),
        )
