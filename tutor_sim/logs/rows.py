"""Responses on their way from a table to a log."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Bools
from tutor_sim.base.errors import InputError


@dataclass
class Rows:
    """Columns by role. They are replaced one at a time, so that only one is ever held twice.

    Beside the roles, `timed` marks a row with a time of day of its own, `sent` one whose time may
    be when it was answered, and `source` numbers the files that are being joined. A phase becomes
    `studied` and `is_test`.
    """

    source: str
    columns: dict[str, pl.Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> pl.Series:
        return self.columns[role]

    def __setitem__(self, role: str, column: pl.Series) -> None:
        self.columns[role] = column

    def codes(self, role: str) -> Array:
        return self[role].to_physical().to_numpy()

    def key(self, *roles: str) -> pl.Series:
        """A hash of each row's values in those of `roles` that there are."""
        columns = {role: self[role].to_physical() for role in roles if role in self}
        return pl.DataFrame(columns).hash_rows()

    def take(self, rows: pl.Series | slice) -> None:
        for role in self.columns:
            self[role] = self[role][rows]

    def keep(self, kept: pl.Series) -> None:
        self.take(kept.arg_true())

    def leave_out(self, unwanted: pl.Series, reason: str) -> None:
        if count := int(unwanted.sum()):
            self.left_out[reason] += count
            self.keep(~unwanted)

    def omissions(self) -> list[str]:
        reasons = [f"{count:,} {reason}" for reason, count in self.left_out.items() if count]
        found = len(self) + self.left_out.total()
        return [f"Left out, of {found:,}: {', '.join(reasons)}"] if reasons else []

    def require_some(self) -> None:
        if not len(self) or ("studied" in self and self["studied"].all()):
            raise InputError(". ".join([f"{self.source}: has no responses", *self.omissions()]))

    def sort(self, *roles: str) -> None:
        """By student and then by `roles`. Ties keep their order."""
        if ((student := self.codes("student"))[1:] < student[:-1]).any():
            self.take(pl.Series(_by_student(student)))
        keys, tied = [self[role].to_numpy() for role in roles if role in self], self.same_student()
        for key in keys:
            if (tied & (key[1:] < key[:-1])).any():
                order = np.lexsort(keys[::-1]).astype(np.uint32)
                del keys, key
                self.take(pl.Series(order[_by_student(self.codes("student")[order])]))
                return
            tied &= key[1:] == key[:-1]

    def same_student(self) -> Bools:
        """For each row but the first, whether the one before it is that student's too."""
        student = self.codes("student")
        return np.asarray(student[1:] == student[:-1])


def _by_student(student: Array) -> Array:
    """A stable argsort. Sorting codes with their positions packed in is many times as fast."""
    packed = student.astype(np.uint64)
    packed <<= np.uint64(32)
    packed |= np.arange(len(student), dtype=np.uint32)
    packed.sort()
    return packed.astype(np.uint32)
