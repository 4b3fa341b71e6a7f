"""Who the students are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tutor_sim._utils.arrays import Array, Keys
from tutor_sim._utils.draws import name_keys


@dataclass(frozen=True)
class Roster:
    """Students' ids, and what a school's records would say of them. It holds no truth.

    Examples
    --------
    >>> len(ts.Roster(["ada", "bo"], groups=["class 1", "class 2"]))
    2
    """

    names: Sequence[str]
    """The students' ids."""
    groups: Sequence[str] | None = None
    """Each student's group, if they have any."""
    seed: int = 0
    """With a student's id, it decides all of their random draws."""

    @classmethod
    def numbered(cls, numbers: range, seed: int = 0, prefix: str = "") -> Self:
        return cls([f"{prefix}{number}" for number in numbers], seed=seed)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def keys(self) -> Keys:
        return name_keys(self.names, self.seed)

    def select(self, who: Array) -> Self:
        rows = who.tolist()
        groups = None if self.groups is None else [self.groups[row] for row in rows]
        return type(self)([self.names[row] for row in rows], groups, self.seed)
