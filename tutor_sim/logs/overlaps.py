"""Files that overlap, where nothing but a long run of matching rows can show it.

A student's rows in two files overlap if they can be laid side by side so that they agree wherever
both have any. A run is weighed in bits: −log2 of the chance that its answers would match by luck.
Items count for nothing, since a course may well be taken twice in the same order.
"""

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Floats, Ints, Keys, kernel
from tutor_sim.data.units import DAY
from tutor_sim.logs.rows import Rows

_LONG_RUN = 30.0
"""In bits, what shows that one student's rows are repeated: about 35 answers."""
_OVERLAPPING_FILES = 20.0
"""What shows it of the files, summed over their students. Then every run counts, however short."""
_NO_RUN = 8.0
"""What a student who is in both files, with no run, counts against that."""


def merge_overlaps(rows: Rows) -> None:
    """Take each file in turn, and drop what the earlier ones hold. Rows must be by student."""
    before = len(rows)
    share = (int(rows["correct"].sum()) + 1) / (len(rows) + 2)
    for source in rows["source"].unique().sort()[1:]:
        _merge_source(rows, source, -np.log2([1 - share, share]))
    if dropped := before - len(rows):
        rows.notes.append(f"Rows dropped as a run that another file has too: {dropped:,}")


def _merge_source(rows: Rows, source: int, bits_by_answer: Floats) -> None:
    if "time" in rows:
        rows["day"] = rows["time"] // DAY
    key = rows.key("item" if "item" in rows else "skill", "correct", "studied", "day").to_numpy()
    rows.columns.pop("day", None)
    # For each student: their first row, and how many are from earlier files and from this one.
    first = np.flatnonzero(np.diff(rows.codes("student"), prepend=-1) != 0)
    earlier = np.add.reduceat(rows.codes("source") < source, first, dtype=np.int64)
    later = np.add.reduceat(rows.codes("source") == source, first, dtype=np.int64)
    in_both = (earlier > 0) & (later > 0)
    first, earlier, later = first[in_both], earlier[in_both], later[in_both]
    offset, length = _alignments(key, first, earlier, later)

    repeat = first + earlier + np.maximum(-offset, 0)
    total = np.cumulative_sum(bits_by_answer[rows.codes("correct") * 1], include_initial=True)
    bits = total[repeat + length] - total[repeat]
    # Among many ways to lay them side by side, one may match by luck. Starting together is one way.
    evidence = np.where(length > 0, bits - (offset != 0) * np.log2(earlier + later), -_NO_RUN)
    real = (length > 0) & ((evidence >= _LONG_RUN) | (evidence.sum() >= _OVERLAPPING_FILES))

    kept, place = np.ones(len(rows), np.bool_), np.arange(len(rows), dtype=np.float64)
    for at in np.flatnonzero(real):
        kept[repeat[at] : repeat[at] + length[at]] = False
        # If the later file starts sooner, its first rows come before the earlier file's.
        place[first[at] + earlier[at] : repeat[at]] = first[at] - 0.5
    rows["place"] = pl.Series(place)
    rows.keep(pl.Series(kept))
    rows.sort("place")
    del rows.columns["place"]


@kernel
def _alignments(key: Keys, first: Ints, earlier: Ints, later: Ints) -> tuple[Ints, Ints]:
    """For each student: where in their earlier rows the later ones start, and how many agree."""
    offset, length = np.zeros(len(first), np.int64), np.zeros(len(first), np.int64)
    for student in range(len(first)):
        middle = first[student] + earlier[student]
        old, new = key[first[student] : middle], key[middle : middle + later[student]]
        ahead, agreeing_ahead = _longest_overlap(old, new)
        behind, agreeing_behind = _longest_overlap(new, old)
        if agreeing_ahead >= agreeing_behind:
            offset[student], length[student] = ahead, agreeing_ahead
        else:
            offset[student], length[student] = -behind, agreeing_behind
    return offset, length


@kernel
def _longest_overlap(text: Array, pattern: Array) -> tuple[int, int]:
    """Where `pattern` starts in `text` and matches until either ends (Knuth, Morris & Pratt)."""
    border, matched = np.zeros(len(pattern), np.int64), 0
    for at in range(1, len(pattern)):
        while matched and pattern[at] != pattern[matched]:
            matched = border[matched - 1]
        matched += pattern[at] == pattern[matched]
        border[at] = matched
    matched = 0
    for at in range(len(text)):
        while matched and text[at] != pattern[matched]:
            matched = border[matched - 1]
        matched += text[at] == pattern[matched]
        if matched == len(pattern):
            return at + 1 - matched, matched
    return len(text) - matched, matched
