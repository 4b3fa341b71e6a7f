"""When responses were given, how long they took, and so their order."""

import re

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Bools, Floats
from tutor_sim.base.errors import InputError, argument
from tutor_sim.data.units import DAY, HOUR, MINUTE
from tutor_sim.logs.cells.names import as_text, labels, without
from tutor_sim.logs.cells.quantities import NUMBERS, Quantity
from tutor_sim.logs.cells.zones import in_utc
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.formats.table import MOST_ROWS, count_roles, first_true, header_key
from tutor_sim.logs.layouts import USUAL_NAMES
from tutor_sim.logs.rows import Rows

# A spreadsheet's day numbers for 1970, 1990 and 2050.
_SERIAL_EPOCH, _SERIALS = 25_569, (32_874, 54_789)
_SERIAL = "a spreadsheet's day numbers"
# As seconds since 1970, this would be after the year 5000.
_LATEST = 1e11
_OTHER_TIME = "time, with day and month exchanged"
_MILLISECONDS = {"milliseconds": 1, "seconds": 1000, "minutes": 1000 * MINUTE, "days": 1000 * DAY}
_ROWS_JUDGED = 1_000_000
_BACK_PER_FORWARD = 9
"""A file runs newest first if nine in ten of its students' steps go back in time."""
# A column named `time` may hold durations if no value is longer than this, and if, over enough
# steps to tell, this share of them go up and this share go down.
_LONGEST_DURATION, _FEWEST_STEPS, _SHARE_EACH_WAY = 10 * DAY, 20, 0.3


def on_date(time: pl.Series, date: pl.Series) -> pl.Series:
    """Add the date to times of day. Beside a date, a bare number is not a moment at all."""
    time, date = as_text(time), as_text(date).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock, number = time.str.contains(r"^\d\d?:\d\d"), time.str.contains(r"^\d{1,6}([.,]\d+)?$")
    moment = pl.when(clock).then(date + " " + time).when(~number).then(time).otherwise(date)
    return pl.select(moment).to_series()


def attach(rows: Rows, columns: Columns, quantities: dict[str, Quantity]) -> None:
    """Add the columns that have any values, in seconds."""
    units = {str(role): str(unit) for role, unit in columns.layout.units.items()}
    units["answered"] = units.get("time", "")
    zones = rows.columns.pop("zone", None)
    for role, quantity in quantities.items():
        name, unit = columns.name(role), units.get(role)
        if role == "seconds" and re.search(r"(?i:^ms|millis|[\W_]ms\b)|[a-z]Ms\b", name):
            unit = unit or "milliseconds"
        (way, values), *others = quantity.finish(whole=unit == "milliseconds").items()
        if values.null_count() == len(values):
            continue
        if unit and way in NUMBERS:
            values = pl.Series(values.to_numpy() * _MILLISECONDS[unit] / 1000, nan_to_null=True)
        elif role == "answered" and way in NUMBERS:
            values = _in_seconds(values, dated=True)[0]
        elif role == "time" and way in NUMBERS:
            is_named = role in columns.chosen or count_roles([name], USUAL_NAMES)
            values, unit = _in_seconds(values, "date" in header_key(name) or not is_named)
            rows.notes.append(f"Times are read as {unit}")
            if header_key(name) == "time" and role not in columns.chosen:
                _refuse_durations(rows, values, name)
        rows[role] = without(values, values < 0) if role == "seconds" else values
        if role == "time":
            for _, exchanged in others:
                rows[_OTHER_TIME] = exchanged
            zones = zones if way not in NUMBERS or unit == _SERIAL else None  # The rest are UTC.
    if "answered" in rows:
        _time_first_attempts(rows)
    if zones is not None:
        _leave_zones(rows, zones)


def _time_first_attempts(rows: Rows) -> None:
    """From showing to the first answer, unless the stamps have been rounded to minutes."""
    answered = rows.columns.pop("answered")
    if "time" not in rows or not ((answered % MINUTE).sum() or (rows["time"] % MINUTE).sum()):
        return
    took = answered - rows["time"]
    # Where the start is not known, the time is itself that of the answer.
    took = without(took, (took < 0) | ((took == 0) & rows["sent"]))
    given = rows.columns.get("seconds", took)
    rows["seconds"] = pl.Series(np.fmin(took.to_numpy(), given.to_numpy()), nan_to_null=True)


def _leave_zones(rows: Rows, zones: pl.Series) -> None:
    for role in {"time", _OTHER_TIME} & rows.columns.keys():
        utc = in_utc(rows[role], zones)
        if (index := first_true(utc.is_null() & rows[role].is_not_null())) is not None:
            raise InputError(
                f"{rows.source}: row {rows['row'][index]}: the time zone {zones[index]!r} is not "
                f"known. To take times as they stand, give {argument('columns', {'zone': None})}"
            )
        rows[role] = utc


def _refuse_durations(rows: Rows, values: pl.Series, name: str) -> None:
    """Sorting by the time that answers took would scramble a log that was in order."""
    time = values.to_numpy()
    if np.nanmax(time) > _LONGEST_DURATION:
        return
    steps = np.diff(time)[rows.same_student()]
    students = len(rows) - len(steps)
    grouped = students == len(labels(rows["student"])) > 2
    if not grouped or len(steps) < _FEWEST_STEPS:
        return
    if min((steps > 0).mean(), (steps < 0).mean()) > _SHARE_EACH_WAY:
        raise InputError(
            f"{rows.source}: {name} goes up and down within a student's rows. Give "
            f"{argument('columns', {'seconds': name})} if it is how long answers took, or "
            f"{argument('columns', {'time': name})} if it is when they were given"
        )


def _in_seconds(numbers: pl.Series, dated: bool) -> tuple[pl.Series, str]:
    values = numbers.to_numpy()
    low, high = np.nanmin(values), np.nanmax(values)
    if low >= _SERIALS[0] and high <= _SERIALS[1] and (dated or (numbers % 1 != 0).any()):
        seconds, unit = ((values - _SERIAL_EPOCH) * DAY).round(), _SERIAL
    elif dated and (days := _compact_dates(numbers)).null_count() == numbers.null_count():
        seconds, unit = days.dt.epoch("s").to_numpy().astype(float), "year, month and day"
    elif high >= _LATEST:
        power = min(3, 1 + int(np.log10(high / _LATEST) // 3))
        seconds, unit = values / 1000**power, f"{('milli', 'micro', 'nano')[power - 1]}seconds"
    else:
        return numbers, "seconds"
    return pl.Series(seconds, nan_to_null=True), unit


def _compact_dates(numbers: pl.Series) -> pl.Series:
    digits = without(numbers, ~numbers.is_between(1900_01_01, 2100_01_01)).cast(pl.Int64)
    return digits.cast(pl.String).str.to_date("%Y%m%d", strict=False)


def put_in_order(rows: Rows, quantities: dict[str, Quantity], alone: bool) -> None:
    """Sort, and keep `time` only if it tells more than the order.

    In a log that is read `alone`, only the order and the gaps within each student's times matter.
    """
    if _runs_newest_first(rows):
        rows.take(slice(None, None, -1))
        rows.notes.append(
            "The file runs newest first, so rows that tie are read from the bottom up"
        )
    if "time" in rows:
        rows["timed"] = rows["time"].is_not_null()
    for role in ("order", "time", _OTHER_TIME):
        if role in rows and rows[role].has_nulls():
            _fill(rows, role)
    rows.sort("time", "order")
    if "time" not in rows:
        return
    same_student = rows.same_student()
    time = rows["time"].to_numpy()
    if _OTHER_TIME in rows:
        other = rows.columns.pop(_OTHER_TIME).to_numpy()
        other_gaps = (np.abs(np.diff(other - time)[same_student]) > 0.5).any()
        if not alone or other_gaps or (np.diff(other[time.argsort()]) < 0).any():
            raise InputError(
                f"{quantities['time'].doubt} could have the day or the month first. "
                f"Give {argument('dates', 'day-first')} or {argument('dates', 'month-first')}"
            )
        rows.notes.append("Dates are read day first. Month first gives the same order")
    if _is_count(time, same_student, len(rows) + rows.left_out.total()):
        rows.notes = [note for note in rows.notes if not note.startswith("Times are read")]
        rows.notes.append("The time is a constant or a count, so only the order is kept")
        del rows.columns["time"], rows.columns["timed"]
    else:
        rows["timed"] &= has_time_of_day(time, same_student)


def _runs_newest_first(rows: Rows) -> bool:
    """Whether nearly all steps go back: those within each student's rows, or else the file's."""
    role = "time" if "time" in rows else "order"
    if role not in rows:
        return False
    values = rows[role].to_numpy()
    if not (values[1:] < values[:-1]).any():
        return False
    some = Rows(rows.source, {name: rows[name].head(_ROWS_JUDGED) for name in ("student", role)})
    some.keep(some[role].is_not_null())
    across = np.diff(some[role].to_numpy())
    some.sort()
    within = np.diff(some[role].to_numpy())[some.same_student()]
    if within.any() and (across > 0).any():
        return bool((within < 0).sum() >= max(2, _BACK_PER_FORWARD * int((within > 0).sum())))
    # Students who are listed by name may by chance be in falling order of date.
    return not (across > 0).any() and bool(within.any() or (across < 0).sum() > 2)


def has_time_of_day(time: Floats, same_student: Bools) -> pl.Series:
    """Not at midnight, and not in a log of dates from some time zone, or of days' numbers."""
    of_day = (pl.Series(time) % DAY).to_numpy()  # NumPy's remainder is several times as slow.
    low, high = of_day.min(), of_day.max()
    one_zone = high - low in (0, HOUR, DAY - HOUR) and np.isin(of_day, (low, high)).all()
    numbered = time.max() < _SERIALS[1] and not (time % 1).any()
    if numbered and same_student.any():
        numbered = (np.diff(time)[same_student] == 0).mean() > 0.5
    is_of_days = (one_zone and np.ptp(time) > HOUR) or numbered
    return pl.Series((of_day != 0) & (not is_of_days))


def _is_count(time: Floats, same_student: Bools, rows: int) -> bool:
    """Whether whole numbers count each student's responses, or else the file's rows."""
    if time.max() > MOST_ROWS or (time % 1).any():
        return False
    steps = np.diff(time)[same_student]
    if steps.max(initial=0) == 1 or not time.any():
        return True
    return bool(0 < np.ptp(time) < rows and len(np.unique(time)) == len(time))


def _fill(rows: Rows, role: str) -> None:
    if role != _OTHER_TIME:
        count = rows[role].null_count()
        rows.notes.append(f"With no {role}, and so kept beside the student's row above: {count:,}")
    value = pl.col("value")
    nearest = value.forward_fill().backward_fill().over("student").fill_null(value.min())
    frame = pl.DataFrame({"student": rows["student"], "value": rows[role]})
    rows[role] = frame.select(nearest.fill_null(0)).to_series()
