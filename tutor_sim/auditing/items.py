"""A row for each item: how it was answered, and what seems wrong with it."""

import numpy as np
import polars as pl
from scipy import special

from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim.auditing.groups import centred, pair_codes, totals
from tutor_sim.auditing.keys import evidence_of
from tutor_sim.auditing.strength import Strength, strength_of
from tutor_sim.data.log import ResponseLog, skill_cells
from tutor_sim.stats.intervals import CONFIDENCE

MIS_KEYED, TOO_HARD, UNINFORMATIVE, TOO_EASY = "mis-keyed", "too hard", "uninformative", "too easy"
LEAST_STUDENTS = 10
"""Nothing is flagged, and no curve is fitted, on fewer."""
STRONG_EVIDENCE = 2.0
"""The logarithm of a Bayes factor: about 7 to 1."""
HARD_BELOW, EASY_ABOVE = 0.25, 0.9
"""Shares right. Guessing among four options gives the first."""
Z = float(special.ndtri(CONFIDENCE))
"""Every finding is one-sided, so each bound holds with this confidence, and the two with 90%."""
_NEGLIGIBLE_SQUARES = 1e-9


def names_items(log: ResponseLog) -> bool:
    """A log without items has one standing in for each set of skills."""
    return list(log.curriculum.items) != skill_cells(log.curriculum)


def item_table(log: ResponseLog) -> pl.DataFrame:
    """An item that is tagged in several ways is one item, listed under the first."""
    curriculum = log.curriculum
    entry, item = np.unique(curriculum.first_with_same_name[log.item], return_inverse=True)
    strength = strength_of(log, item)
    evidence = evidence_of(item, log.correct, strength, curriculum.first_with_same_skills[entry])
    answers, students = np.bincount(item), _students(item, log.student, len(entry))
    accuracy = totals(item, log.correct) / answers
    # One student's answers to an item are alike, so the interval counts students.
    low, high = wilson_bounds(accuracy, students)

    mis_keyed = evidence.wrong_key > STRONG_EVIDENCE
    flags = {
        MIS_KEYED: mis_keyed,
        TOO_HARD: ~mis_keyed & (high < HARD_BELOW),
        UNINFORMATIVE: ~mis_keyed & (evidence.uninformative > STRONG_EVIDENCE),
        TOO_EASY: ~mis_keyed & (low > EASY_ABOVE),
    }
    judged = students >= LEAST_STUDENTS
    named = [
        pl.when(pl.Series(raised & judged)).then(pl.lit(flag)) for flag, raised in flags.items()
    ]
    columns = {
        "item": pl.Series(curriculum.items).gather(entry),
        "skill": pl.Series(skill_cells(curriculum)).gather(entry),
        "students": students,
        "students_wrong": _students(item[~log.correct], log.student[~log.correct], len(entry)),
        "answers": answers,
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "discrimination": _discrimination(log, item, strength),
        "key_evidence": np.where(judged, evidence.wrong_key, np.nan),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    return table.with_columns(flags=pl.concat_list(named).list.drop_nulls())


def wilson_bounds(share: Floats, count: Ints) -> tuple[Floats, Floats]:
    extra = Z**2 / count
    centre = (share + extra / 2) / (1 + extra)
    margin = np.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return (centre - margin).clip(min=0), (centre + margin).clip(max=1)


def _students(item: Ints, student: Array, items: int) -> Ints:
    _, firsts = np.unique(pair_codes(student, item), return_index=True)
    return np.bincount(item[firsts], minlength=items)


def _discrimination(log: ResponseLog, item: Ints, strength: Strength) -> Floats:
    """The correlation of the answer with the student's standing. NaN if either never varies."""
    weight = strength.weight
    answer, standing = centred(log.correct, item, weight), centred(strength.overall, item, weight)
    squares = [totals(item, weight * each**2) for each in (answer, standing)]
    spread = np.where(
        np.minimum(*squares) > _NEGLIGIBLE_SQUARES, np.sqrt(np.multiply(*squares)), np.nan
    )
    return np.asarray((totals(item, weight * answer * standing) / spread).clip(-1, 1))
