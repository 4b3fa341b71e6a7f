"""Whether a log's times are when items were shown, or may be when answers were sent."""

import re

import numpy as np
import polars as pl

from tutor_sim.data.units import BREAK
from tutor_sim.logs.cells.names import first_filled
from tutor_sim.logs.columns import Columns
from tutor_sim.logs.rows import Rows

_OF_SHOWING = re.compile("start|shown|began|begin|presented|displayed", re.IGNORECASE)
_ROUNDING = 1.0
"""In seconds."""
# A clash is an answer that lasted longer than the gap that it would have to lie in. Stamps are of
# showing only if taking them as sent gives this many clashes, this many times as many as taking
# them as shown, and a clash in one of this many gaps.
_FEWEST_CLASHES, _CLASH_RATIO, _GAPS_PER_CLASH = 10, 20, 20


def may_be_sent(batch: pl.DataFrame, columns: Columns) -> pl.Series:
    """True unless the header of the column that gives a row its time says otherwise."""
    first, *fallbacks = columns.roles["time"]
    is_of_showing = bool(_OF_SHOWING.search(columns.table.header[first]))
    if is_of_showing and fallbacks:
        return first_filled([batch[str(first)]]).is_null()
    return pl.repeat(not is_of_showing, len(batch), eager=True)


def judge(rows: Rows) -> None:
    """Keep `sent` only where a latency could hide in the time. Rows must be in order."""
    sent = rows.columns.pop("sent", None)
    if sent is None or "time" not in rows or not (sent := sent & rows["timed"]).any():
        return
    if "seconds" not in rows or not _durations_follow_stamps(rows):
        rows["sent"] = sent


def _durations_follow_stamps(rows: Rows) -> bool:
    """Whether answers fit after their stamps, and often could not have fitted before them."""
    gap, seconds = np.diff(rows["time"].to_numpy()), rows["seconds"].to_numpy()
    in_sitting = rows.same_student() & (gap <= BREAK)
    gap += _ROUNDING
    if_shown, if_sent = (
        int(((gap < each) & in_sitting).sum()) for each in (seconds[:-1], seconds[1:])
    )
    enough = max(_FEWEST_CLASHES, _CLASH_RATIO * if_shown, int(in_sitting.sum()) / _GAPS_PER_CLASH)
    return if_sent >= enough
