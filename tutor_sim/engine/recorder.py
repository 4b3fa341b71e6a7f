"""Collecting events, wave by wave, into tables ordered by student."""

from collections import defaultdict

import numpy as np
import polars as pl

from tutor_sim.core.arrays import Array, Ints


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

    def tables(self) -> dict[str, pl.DataFrame]:
        """Hand over the events, and forget them."""
        tables = {}
        for table, waves in self._waves.items():
            order = np.argsort(np.concatenate(waves["student"]), kind="stable")
            columns = {name: np.concatenate(waves.pop(name))[order] for name in list(waves)}
            tables[table] = pl.DataFrame(columns, nan_to_null=True)
        return tables
