"""Numbers and dates, which a column may write in any one way."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.data.units import DAY, HOUR, MINUTE
from tutor_sim.logs.cells.names import MISSING, as_text, without
from tutor_sim.logs.cells.zones import ZONE, in_utc
from tutor_sim.logs.formats.table import InputTable, first_true

Way = Callable[[pl.Series], pl.Series]
"""Turns text into floats, and gives null for a cell that is not written that way."""


def _decimal(cells: pl.Series, point: str, thousands: str) -> pl.Series:
    if point == "." or not cells.str.contains(".", literal=True).any():
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    cell = pl.first().str.normalize("NFKC").str.replace("−", "-")
    grouped = cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+([{point}]\d*)?$")
    digits = (
        pl.when(grouped)
        .then(cell.str.replace_all(f"[{thousands} ']", ""))
        .when(~cell.str.contains(thousands, literal=True))
        .then(cell)
    )
    number = digits.str.replace(",", ".").cast(pl.Float64, strict=False)
    return cells.to_frame().select(number).to_series()


def _clock(cells: pl.Series) -> pl.Series:
    """1:05 or 0:01:05, as seconds."""
    parts = cells.str.extract_groups(r"^(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$").struct.unnest()
    hours, minutes, seconds = parts.cast(pl.Float64, strict=False)
    return hours.fill_null(0) * HOUR + minutes * MINUTE + seconds


def _iso_duration(cells: pl.Series) -> pl.Series:
    """PT1M5.5S, as seconds."""
    number = r"(\d+(?:\.\d+)?)"
    pattern = f"^P(?:{number}D)?(?:T(?:{number}H)?(?:{number}M)?(?:{number}S)?)?$"
    parts = cells.str.extract_groups(pattern).struct.unnest().cast(pl.Float64, strict=False)
    days, hours, minutes, seconds = parts.fill_null(0)
    total = days * DAY + hours * HOUR + minutes * MINUTE + seconds
    return without(total, ~cells.str.contains(pattern).fill_null(False))


_STAMP = re.compile(
    r"(?P<date>.+?)(?:(?P<gap>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d)?(?P<fraction>\.\d+)?"
    r"(?P<half> ?[AP]M)?(?P<utc> ?(?:UTC|GMT|Z))?(?P<offset> ?[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_YEAR = r"(?P<year>\d\d|\d{4})"
_NUMERIC = rf"\d\d?([-/.])\d\d?\1{_YEAR}"
_UNMISTAKABLE = {
    r"\d{4}([-/.])\d\d?\1\d\d?": r"%Y\1%m\1%d",
    rf"\d\d?(\.?[-/ ])[A-Za-z]+(,?[-/ ]){_YEAR}": r"%d\1%B\2%Y",
    rf"[A-Za-z]+ \d\d?(,? ){_YEAR}": r"%B %d\1%Y",
    rf"[A-Za-z]+(,? )\d\d? [A-Za-z]+ {_YEAR}": r"%A\1%d %B %Y",
    rf"[A-Za-z]+(,? )[A-Za-z]+ \d\d?(,? ){_YEAR}": r"%A\1%B %d\2%Y",
}
_YEAR_1000 = -30_610_224_000
"""In seconds since 1970."""
_MISSING = ["NaN", *(case(word) for word in MISSING for case in (str.lower, str.upper, str.title))]


def _format_of(cell: str, spellings: Mapping[str, str]) -> str | None:
    stamp = _STAMP.fullmatch(cell) if len(cell) < 64 else None
    for pattern, template in spellings.items():
        if stamp and (date := re.fullmatch(pattern, stamp["date"])):
            short = len(date.groupdict().get("year", "")) == 2
            day = date.expand(template.replace("%Y", "%y") if short else template)
            pieces = {
                "gap": f"{stamp['gap']}{'%I' if stamp['half'] else '%H'}:%M",
                "seconds": ":%S",
                "fraction": "%.f",
                "half": " %p",
                "utc": stamp["utc"],
                "offset": " %#z",
            }
            return day + "".join(piece for name, piece in pieces.items() if stamp[name])
    return None


def _dates(cells: pl.Series, spellings: Mapping[str, str]) -> pl.Series:
    """Each pass takes its format from the first cell that is still unread."""
    seconds = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    while len(unread := (seconds.is_null() & cells.is_not_null()).arg_true()):
        rest = cells if len(unread) == len(cells) else cells.gather(unread)
        if form := _format_of(rest[0], spellings):
            read = _epoch(rest.str.to_datetime(form, strict=False, cache=False))
        elif re.search(rf"[\dM]{ZONE}", rest[0]):
            read = in_utc(_dates(rest.str.replace(ZONE, ""), spellings), rest.str.extract(ZONE))
        else:
            break
        # %Y also takes two digits, as a year of the first century.
        read = without(read, read < _YEAR_1000)
        seconds = read if len(read) == len(cells) else seconds.scatter(unread, read)
        if read[0] is None or not seconds.has_nulls():
            break
    return seconds


def _epoch(moments: pl.Series) -> pl.Series:
    return pl.Series(moments.dt.epoch("us").to_numpy() / 1e6, nan_to_null=True)


POINT, COMMA, DATES = "decimal point", "decimal comma", "dates"
NUMBERS: dict[str, Way] = {
    POINT: partial(_decimal, point=".", thousands=","),
    COMMA: partial(_decimal, point=",", thousands="."),
}
DURATIONS = NUMBERS | {"clock": _clock, "ISO 8601": _iso_duration}
DATE_ORDERS: dict[str, Way] = {
    "day-first": partial(_dates, spellings={_NUMERIC: r"%d\1%m\1%Y"}),
    "month-first": partial(_dates, spellings={_NUMERIC: r"%m\1%d\1%Y"}),
}


def time_ways(order: str | None) -> dict[str, Way]:
    orders = {name: way for name, way in DATE_ORDERS.items() if order in (None, name)}
    return NUMBERS | {DATES: partial(_dates, spellings=_UNMISTAKABLE)} | orders


class Quantity:
    """A column, read a batch at a time in every way that has fitted all of its cells so far."""

    def __init__(
        self, table: InputTable, ways: Mapping[str, Way], column: str, expected: str
    ) -> None:
        self._table, self._ways, self._column, self._expected = table, ways, column, expected
        self._read: dict[str, list[pl.Series]] = {name: [] for name in ways}
        self._comma, self._is_clean = False, True
        """Cells are read as they stand, until some are padded or say that they are missing."""
        self.doubt = ""
        """The first cell that two ways read differently, if any."""

    def add(self, cells: pl.Series, rows: pl.Series) -> None:
        if cells.dtype.is_numeric() or cells.dtype in (pl.Date, pl.Datetime):
            self._add_typed(cells)
            return
        found = self._fitting(cells)[0] if cells.dtype == pl.String and self._is_clean else {}
        if not found:
            self._is_clean, cells = False, as_text(cells)
            found, misfit = self._fitting(cells := without(cells, cells.is_in(_MISSING)))
            if not found:
                raise InputError(f"{self._place(cells, rows, misfit)} is not {self._expected}")
        self._read, first = {name: self._read[name] for name in found}, next(iter(found.values()))
        for name, values in found.items():
            differing = None if values is first else first_true(values != first)
            self._read[name].append(first if differing is None else values)
            if differing is not None and not self.doubt:
                self.doubt = self._place(as_text(cells), rows, differing)
                self._comma = "," in cells[differing]

    def _fitting(self, cells: pl.Series) -> tuple[dict[str, pl.Series], int]:
        """The values by each way that fits, and the furthest cell at which another failed."""
        found, furthest = {}, 0
        for name, earlier in self._read.items():
            # A wrong way seldom survives the first few cells, which saves reading the rest.
            for sample in (cells,) if earlier else (cells.head(64), cells):
                values = self._ways[name](sample)
                is_read = np.isfinite(values.to_numpy())
                if np.count_nonzero(is_read) < sample.count():
                    misfit = np.argmax(~is_read & sample.is_not_null().to_numpy())
                    furthest = max(furthest, int(misfit))
                    break
            else:
                found[name] = values
        return found, furthest

    def _add_typed(self, cells: pl.Series) -> None:
        way = POINT
        if not cells.dtype.is_numeric():
            cells, way = _epoch(cells.cast(pl.Datetime)), DATES
        if way not in self._read:
            raise InputError(f"{self._table.name}: {self._column} is not always {self._expected}")
        values = cells.cast(pl.Float64)
        self._read = {way: [*self._read[way], without(values, ~values.is_finite())]}

    def _place(self, cells: pl.Series, rows: pl.Series, index: int) -> str:
        return f"{self._table.name}: row {rows[index]}: {self._column} {cells[index][:60]!r}"

    def finish(self, whole: bool = False) -> dict[str, pl.Series]:
        """The values by way. Only the order of day and month can still be open.

        Among numbers that should be `whole`, a mark that could separate thousands does.
        """
        ways = list(self._read)
        if whole and self.doubt and {POINT, COMMA} <= set(ways):
            ways = [POINT if self._comma else COMMA]
        elif POINT in ways and self._comma:
            if not self._table.decimal_comma:
                raise InputError(
                    f"{self.doubt} could have a decimal comma or a thousands separator. "
                    "Save the column with a decimal point and no separator"
                )
            ways = [COMMA]
        elif POINT in ways or not self.doubt:
            ways = ways[:1]
        empty = pl.Series(dtype=pl.Float64)
        values = {way: pl.concat([empty, *self._read[way]], rechunk=True) for way in ways}
        self._read.clear()
        return values
