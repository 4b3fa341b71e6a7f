"""A table from any kind of file: its header, and its rows a batch at a time."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import polars as pl

from tutor_sim.base.errors import InputError, some_of

TOP_ROWS = 50
"""How far down a header is looked for."""
MOST_ROWS, MOST_COLUMNS, MOST_BYTES = 200_000_000, 20_000, 2**36

Reader = Callable[[Sequence[str]], Iterator[pl.DataFrame]]
Recogniser = Callable[[Sequence[str]], int]
"""How many of the wanted columns a row names, if it is the header."""


@dataclass(frozen=True)
class InputTable:
    name: str
    header: Sequence[str]
    read: Reader
    """Batches of the columns asked for. A column goes by its position, as headers may repeat."""
    first_row: int = 1
    decimal_comma: bool = False
    """Whether 1,250 is more likely to be 1.25 than 1250."""

    def batches(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Each batch also has `row`, the number that a spreadsheet would show."""
        row = self.first_row
        for batch in self.read([str(position) for position in sorted(set(positions))]):
            yield batch.with_row_index("row", row)
            if (row := row + len(batch)) - self.first_row > MOST_ROWS:
                raise InputError(f"{self.name}: has more than the limit of {MOST_ROWS:,} rows")

    def find(self, names: Sequence[str]) -> list[int]:
        """The columns under the first of `names` that the header has, however it is spelled."""
        keys = [header_key(cell) for cell in self.header]
        found = next((key for key in map(header_key, names) if key in keys), None)
        return [position for position, key in enumerate(keys) if key == found]

    def lacks(self, what: str, advice: str) -> InputError:
        columns = some_of([repr(cell[:60]) for cell in self.header if cell], 30)
        return InputError(f"{self.name}: no {what}. {advice}. Its columns: {columns}")


class ReshapedTable(InputTable):
    """Its rows are not the file's, so `read` says itself which `row` each came from."""

    @classmethod
    def of(cls, table: InputTable, header: Sequence[str], read: Reader) -> Self:
        return cls(table.name, header, read, decimal_comma=table.decimal_comma)

    def batches(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        return self.read([str(position) for position in sorted(set(positions))])


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """`User ID`, `user_id` and `userId` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def count_roles(row: Sequence[str], roles: Mapping[str, Sequence[str]]) -> int:
    """How many roles the row names, each under any of its names."""
    keys = set(map(header_key, row))
    return sum(not keys.isdisjoint(map(header_key, names)) for names in roles.values())


def find_header(top: Sequence[Sequence[str]], recognise: Recogniser) -> int:
    """The row that names most columns, or else the first that is wider than a title."""
    filled = [sum(map(bool, row)) for row in top]
    merits = [
        (named + 1 if 2 * count > max(filled) or named > 1 else 0)
        for named, count in zip(map(recognise, top), filled, strict=True)
    ]
    return merits.index(max(merits))


def positions(count: int) -> list[str]:
    return [str(position) for position in range(count)]


def first_true(flags: pl.Series) -> int | None:
    """The index of the first row that is flagged, which is the one that a message names."""
    flagged = flags.arg_true()
    return int(flagged[0]) if len(flagged) else None
