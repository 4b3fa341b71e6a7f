"""What the fits of several tracers share: which items get parameters, and skills' shares right."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.data.log import ResponseLog

MOST_LOGITS = 30.0
"""The largest weight that is stored. Only an item that everyone gets right or wrong nears it."""
Logit = Annotated[float, Field(ge=-MOST_LOGITS, le=MOST_LOGITS)]
SUREST_LOGIT = 25.0
"""Predictions stop here, 10⁻¹¹ short of 0 and 1, so that every log loss is finite."""
BORROWED_ANSWERS = 4
"""A share right is shrunk as if it had this many more answers, which came out as usual."""


class FittedItems(NamedTuple):
    """The items of a log that get parameters of their own.

    An item that is alone in its skill gets none: a log without items has only those, and what
    it says must be kept with the skill, to hold for that skill's items in any other curriculum.
    """

    names: list[str]
    code: Ints
    """For each item of the curriculum, its place in `names`, or else `len(names)`."""

    @classmethod
    def of(cls, log: ResponseLog, even_alone: bool = False, students: int = 1) -> Self:
        """Only items that so many `students` answered."""
        curriculum = log.curriculum
        seen = log.item_counts > 0
        has_company = curriculum.item_sums(curriculum.skill_sums(seen) > 1) > 0
        has_own = seen & (has_company | even_alone)
        if students > 1:
            pairs = np.unique(log.student.astype(np.int64) << 32 | log.item)
            has_own &= np.bincount(pairs & 0xFFFFFFFF, minlength=len(seen)) >= students
        names = list(dict.fromkeys(curriculum.items[item] for item in np.flatnonzero(has_own)))
        places = {name: place for place, name in enumerate(names)}
        return cls(names, by_name(places, curriculum.items, len(names)).astype(np.int64))

    @classmethod
    def none(cls, log: ResponseLog) -> Self:
        return cls([], np.zeros(len(log.curriculum.items), np.int64))

    def spread(self, values: Floats) -> Floats:
        """From a value for each name to one for each item, with 0 for those that have none."""
        return np.append(values, 0.0)[self.code]

    def gather(self, values: Floats) -> Floats:
        """From a value for each item to a total for each name."""
        return np.bincount(self.code, values, len(self.names) + 1)[:-1].astype(np.float64)

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, values.round(5).tolist(), strict=True))


def by_name(values: Mapping[str, object], names: Sequence[str], default: object = 0.0) -> Floats:
    return np.array(list(map(values.get, names, repeat(default))), np.float64)


def skill_shares(log: ResponseLog) -> Floats:
    """Each skill's share of right answers, shrunk towards the whole log's."""
    curriculum, overall = log.curriculum, (log.correct.sum() + 1) / (len(log) + 2)
    answers, rights = (
        curriculum.skill_sums(np.bincount(log.item, weights, len(curriculum.items)))
        for weights in (None, log.correct)
    )
    shares: Floats = (rights + BORROWED_ANSWERS * overall) / (answers + BORROWED_ANSWERS)
    return shares
