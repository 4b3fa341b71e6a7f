"""Ids and names: literal text, in an order that does not depend on the order of rows."""

from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import JOINER, categorical
from tutor_sim.logs.formats.table import first_true

LONGEST_NAME = 10_000
MISSING = (".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n")
"""What programs write for no value. As the name of a student, item or skill, each is a name."""
_CODES_AT_ONCE, _MOST_SLOTS = 2**17, 2**20
_LOOKALIKES = {"\u00a0": " ", "\u202f": " "} | {chr(0xFF10 + n): str(n) for n in range(10)}


def as_text(cells: pl.Series) -> pl.Series:
    """Without padding, and null where empty. A list of names is joined."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        cells = cells.cast(pl.List(pl.String)).list.join(JOINER)
    elif cells.dtype.is_float():
        # A frame's whole-number ids turn into floats as soon as one is missing.
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String).str.strip_chars()
    return without(cells, cells == "")


def without(cells: pl.Series, unwanted: pl.Series) -> pl.Series:
    return cells.set(unwanted.fill_null(False), None) if unwanted.any() else cells


def joined_text(parts: list[pl.Series], joiner: str) -> pl.Series:
    text = [as_text(part) for part in parts]
    if len(text) == 1:
        return text[0]
    return as_text(pl.select(pl.concat_str(text, separator=joiner, ignore_nulls=True)).to_series())


def first_filled(columns: list[pl.Series]) -> pl.Series:
    cells = [as_text(column) for column in columns]
    return pl.select(pl.coalesce(without(each, each == ".") for each in cells)).to_series()


def folded(cells: pl.Series) -> pl.Series:
    """As cells are compared with a layout's values: `1.0` is `1`, and `True` is `true`."""
    text = tidy(as_text(cells)).str.replace("−", "-").str.to_lowercase()
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    whole = without(number, (number % 1 != 0) | ~text.str.contains("[.,e]"))
    return whole.cast(pl.Int64, strict=False).cast(pl.String).fill_null(text)


def tidy(names: pl.Series) -> pl.Series:
    """Names that look the same are the same, whatever typed their accents, spaces and digits."""
    return names.str.normalize("NFC").str.replace_many(_LOOKALIKES)


def as_ids(names: pl.Series) -> pl.Series:
    """Tidy, and with `7.0` as `7` if all are whole numbers, which a frame saves that way."""
    names = tidy(names)
    whole = names.str.contains(r"^-?\d+$|^-?(0|[1-9]\d*)[.,]0+$")
    if not (whole | names.str.to_lowercase().is_in(MISSING)).all():
        return names
    return names.str.replace(r"[.,]0+$", "")


def lookalikes(names: pl.Series) -> list[list[str]]:
    """The sets of distinct names that differ only in letter case or spacing."""
    key = names.str.to_lowercase().str.replace_all(r"\s", "")
    alike = pl.DataFrame({"key": key, "name": names}).filter(key.is_duplicated())
    return alike.group_by("key", maintain_order=True).agg("name")["name"].to_list()


def naturally_sorted(names: pl.Series) -> pl.Series:
    """`skill 2` comes before `skill 10`, and `apple` before `Banana`."""
    name, piece = pl.first(), pl.element()
    # Every number is padded with zeros to 20 digits, which is enough for any 64-bit id.
    number = pl.when(piece.is_between(pl.lit("0"), pl.lit(":"), closed="left"))
    padding = number.then(piece.str.strip_chars_start("0").str.zfill(20)).otherwise(piece)
    padded = name.str.extract_all("[0-9]+|[^0-9]+").list.eval(padding).list.join("")
    return names.to_frame().sort(padded.str.to_lowercase(), name).to_series()


def map_names(cells: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `change` to a categorical column, once for each distinct name."""
    codes = cells.to_physical()
    occurs = np.zeros(cast(int, codes.max() or 0) + 1, np.bool_)
    for first in range(0, len(codes), _CODES_AT_ONCE):
        occurs[codes.slice(first, _CODES_AT_ONCE).drop_nulls().to_numpy()] = True
        if occurs.all():
            break
    distinct = pl.Series(np.flatnonzero(occurs), dtype=codes.dtype).cat.to(cells.dtype)
    # The null gives a column with no names something to look up.
    changed = change(distinct.cast(pl.String).extend_constant(None, 1))
    # Indexing is twice as fast as `gather`, which first goes over the indices.
    return changed.gather(occurs.cumsum() - occurs)[codes].alias(cells.name)


class Coder:
    """Gives batches of cells `as_text`, in one categorical type.

    Most cells have been met before, and need no work. A table has the hashes of some, each in the
    slot that its top bits give, and their places in `_names`: the null, then the names by code.
    """

    def __init__(self) -> None:
        self.has_long_name, self._names = False, pl.Series([None], dtype=categorical())
        self._hashes = self._places = np.empty(0)

    def __call__(self, cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.Categorical | pl.Enum):
            return map_names(cells, self)
        if len(self._hashes) < (size := min(8 << len(cells).bit_length(), _MOST_SLOTS)):
            self._hashes, self._places = np.zeros(size, np.uint64), np.zeros(size, np.uint32)
            self(cells.head(len(cells) // 16))  # So that few of the rest are new.
        cells = cells if cells.dtype == pl.String or cells.dtype.is_integer() else as_text(cells)
        hashes = cells.hash().to_numpy()
        slots = (hashes >> (65 - len(self._hashes).bit_length())).view(np.int64)
        places, new = self._places.take(slots), np.flatnonzero(self._hashes.take(slots) != hashes)
        if new.size:
            # One cell takes each slot. It is read for all that equal it, and others for themselves.
            hashes, slots = hashes[new], slots[new]
            self._places[slots] = new
            owner = self._places[slots]
            self._hashes[slots[owner == new]] = hashes[owner == new]
            like = np.where(self._hashes[slots] == hashes, owner, new)
            places[new[like == new]] = self._read(cells.gather(new[like == new]))
            places[new], self._places[slots] = places[like], places[owner]
        return self._names[pl.Series(places)].alias(cells.name)

    def _read(self, cells: pl.Series) -> Array:
        names = as_text(cells)
        self.has_long_name |= (names.str.len_bytes() > LONGEST_NAME).any()
        places = (names.cast(self._names.dtype).to_physical() + 1).fill_null(0).to_numpy()
        added = pl.Series(np.arange(len(self._names) - 1, int(places.max())), dtype=pl.UInt32)
        self._names.extend(added.cat.to(self._names.dtype, strict=False))
        return places


def enumerated(cells: pl.Series, rename: Callable[[pl.Series], pl.Series] = tidy) -> pl.Series:
    """A categorical column whose codes count its names from 0, in natural order."""

    def number(names: pl.Series) -> pl.Series:
        names = rename(names)
        return names.cast(pl.Enum(naturally_sorted(names.drop_nulls().unique())))

    return map_names(cells, number)


def labels(cells: pl.Series) -> pl.Series:
    assert isinstance(cells.dtype, pl.Enum)
    return cells.dtype.categories


def check_lengths(names: pl.Series, rows: pl.Series, source: str) -> None:
    if (index := first_true(names.str.len_bytes() > LONGEST_NAME)) is not None:
        raise InputError(
            f"{source}: row {rows[index]} has a cell over the limit of {LONGEST_NAME:,} bytes"
        )


def split_skills(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(JOINER)))))


def listed_skills(cells: pl.Series, plural: bool, known: Iterable[str] = ()) -> pl.Series:
    """Rewrite lists that people type, such as `a; b`, as `a~~b`.

    Names hold such marks too. So a cell is a list only if one of its pieces is a skill elsewhere,
    or if the header is `plural` and the mark is not a comma. Marks in brackets never separate.
    """
    distinct, known = cells.drop_nulls().unique().to_list(), set(known)
    if any(JOINER in cell for cell in distinct):
        return cells
    whole = known.union(distinct)
    lists = {}
    for cell in set(distinct) - known:
        for mark in ";|\n,":
            pieces = _pieces(cell, mark) if mark in cell else [cell]
            evident = (plural and mark != ",") or whole.intersection(pieces)
            if len(pieces) > 1 and pieces[0] and evident:
                lists[cell] = JOINER.join(pieces)
                break
    return cells.replace(lists)


def _pieces(cell: str, mark: str) -> list[str]:
    pieces, depth = [""], 0
    for character in cell:
        depth = max(0, depth + (character in "([{") - (character in ")]}"))
        if character == mark and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]
