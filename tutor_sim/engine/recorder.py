"""Collecting events, wave by wave, into tables ordered by student."""

from collections import defaultdict

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Ints


class Recorder:
    """Keeps the events of a chunk's first `count` students, the first of whom is `first`."""

    def __init__(self, first: int, count: int) -> None:
        self._first, self._count = first, count
        self._waves: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))

    def wants(self, who: Ints) -> bool:
        return self._count > 0 and bool((who < self._count).any())

    def add(self, table: str, who: Ints, **columns: Array) -> None:
        if self.wants(who):
            rows = who < self._count
            for name, column in {"student": who + self._first, **columns}.items():
                self._waves[table][name].append(column[rows])

    def table(self, name: str) -> pl.DataFrame | None:
        if not (waves := self._waves.get(name)):
            return None
        order = np.argsort(np.concatenate(waves["student"]), kind="stable")
        for column, pieces in waves.items():  # A column at a time, so that memory never doubles.
            waves[column] = [np.concatenate(pieces)[order]]
        return pl.DataFrame({column: whole for column, (whole,) in waves.items()}, nan_to_null=True)

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: table for name in self._waves if (table := self.table(name)) is not None}
