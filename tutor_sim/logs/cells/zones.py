"""Time zones, as exports name them."""

import re

import polars as pl

from tutor_sim.data.units import HOUR

ZONE = r" ((?:GMT|UTC)[+-]\d\d?(?::?\d\d)?|[A-Z]{2,3}T|UTC|[A-Z][A-Za-z]+/[\w/+-]+)$"
"""At the end of a date."""
_HOURS = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_HOURS |= {"EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10}
_HOURS |= {"AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6}
_HOURS |= {"CDT": -5, "EST": -5, "EDT": -4, "AST": -4, "ADT": -3}


def in_utc(local: pl.Series, zones: pl.Series) -> pl.Series:
    """Both in seconds since 1970. Null where the zone is not known, unless it is the only one."""
    zones = zones.cast(pl.String)
    names = zones.unique().drop_nulls()
    utc = local.clone()
    for name in names:
        rows = (zones == name).arg_true()
        offset = _offset(name, local.gather(rows))
        if offset is not None or len(names) > 1:  # One zone leaves every gap as it is.
            utc.scatter(rows, None if offset is None else local.gather(rows) - offset)
    return utc


def _offset(zone: str, local: pl.Series) -> float | pl.Series | None:
    if zone.upper() in _HOURS:
        return _HOURS[zone.upper()] * HOUR
    if parts := re.fullmatch(r"(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?", zone):
        return int(f"{parts[1]}1") * (int(parts[2]) + int(parts[3] or 0) / 60) * HOUR
    clock = (local * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    try:
        zoned = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    except pl.exceptions.PolarsError:
        return None
    return ((clock.dt.epoch("ms") - zoned.dt.epoch("ms")) / 1000).fill_null(strategy="forward")
