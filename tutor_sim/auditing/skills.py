"""A row for each skill: whether practice teaches it, and who gets stuck on it."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, one_blas_thread
from tutor_sim.auditing.curves import SLOPE, Curve, Practice
from tutor_sim.auditing.groups import pair_codes, totals
from tutor_sim.auditing.items import LEAST_STUDENTS, Z
from tutor_sim.auditing.regression import Term, ridge_logistic
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.stats.optimiser import likeliest_variance

LEARNING, LITTLE_LEARNING, CANNOT_TELL = "learning", "little learning", "cannot tell"
LITTLE_SLOPE = 0.25
"""At this slope, the odds of a right answer rise by 78% from the first attempt to the tenth."""
MOST_ATTEMPTS = 30
"""Later attempts are left out of a curve: few students make them."""
STUCK_AFTER = 10
"""A student is stuck who has made this many answers at a skill without three right in a row."""
_FIRST_ITEM_VARIANCE = 1.0


class Attempts(NamedTuple):
    """The answers that go into the curves, by skill and then by student."""

    skill: Ints
    sequence: Ints
    item: Ints
    """A code for each pair of a skill and an item's name."""
    number: Ints
    """From 1. A study trial counts, though it has no answer."""
    correct: Bools

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        trials, studied = log.trials
        sequences = Sequences.of(trials)
        kept = (sequences.attempt < MOST_ATTEMPTS) & ~studied[sequences.rows]
        sequence, rows = sequences.spread(np.arange(len(sequences)))[kept], sequences.rows[kept]
        skill = sequences.skill[sequence]
        item = pair_codes(skill, log.curriculum.first_with_same_name[trials.item[rows]])
        return cls(skill, sequence, item, sequences.attempt[kept] + 1, trials.correct[rows])


@one_blas_thread()
def skill_tables(log: ResponseLog) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The skills, and their curves."""
    attempts, sequences = Attempts.of(log), Sequences.of(log)
    curves = {} if is_one_quiz(log) else _fit_curves(attempts)
    students = np.diff(sequences.skill_starts)
    slope, error = np.full((2, len(students)), np.nan)
    for skill, curve in curves.items():
        slope[skill], error[skill] = curve.parameters[SLOPE], curve.covariance[SLOPE, SLOPE] ** 0.5
    low, high = slope - Z * error, slope + Z * error

    is_stuck = (
        (sequences.attempt == STUCK_AFTER - 1) & ~sequences.had_three & (not is_one_quiz(log))
    )
    answers = sequences.skill_totals(sequences.lengths)
    columns = {
        "skill": log.curriculum.skills,
        "students": students,
        "answers": answers.astype(np.int64),
        "accuracy": sequences.skill_totals(sequences.rights()) / answers.clip(min=1),
        "slope": slope,
        "low": low,
        "high": high,
        "finding": np.select(
            [high < LITTLE_SLOPE, low > 0], [LITTLE_LEARNING, LEARNING], CANNOT_TELL
        ),
        "stuck": np.bincount(sequences.spread(sequences.skill)[is_stuck], minlength=len(students)),
    }
    skills = pl.DataFrame(columns, nan_to_null=True).filter(pl.col("students") > 0)
    return skills, _curve_table(attempts, curves, log.curriculum.skills)


def is_one_quiz(log: ResponseLog) -> bool:
    """One skill, whose items nobody answered twice, in one order. That is not practice."""
    if len(log.curriculum.skills) > 1:
        return False
    place = np.arange(len(log)) - log.starts[log.student]
    last_place = np.zeros(len(log.curriculum.items), np.int64)
    np.maximum.at(last_place, log.item, place)
    goes_on = np.diff(last_place[log.item]) > 0
    # In a gradebook with blanks, the order of the columns is all that students share.
    return any(each[place[1:] > 0].all() for each in (goes_on, np.diff(log.item) > 0))


def _fit_curves(attempts: Attempts) -> dict[int, Curve]:
    """For each skill at which enough students gave a second answer."""
    log_attempt = np.log(attempts.number)
    offset, information, item_variance = _item_offsets(attempts, log_attempt)
    bounds = np.searchsorted(attempts.skill, np.arange(attempts.skill[-1] + 2))
    curves = {}
    for skill, rows in enumerate(map(slice, bounds[:-1], bounds[1:], strict=True)):
        starts = np.flatnonzero(np.diff(attempts.sequence[rows], prepend=-1, append=-1))
        if np.count_nonzero(np.diff(starts) > 1) < LEAST_STUDENTS:
            continue
        x, item = log_attempt[rows], attempts.item[rows] - attempts.item[rows].min()
        practice = Practice(starts, attempts.correct[rows], x, offset[rows] - offset[rows].mean())
        extra = _variance_from_items(x, item, information[rows], item_variance)
        curves[skill] = Curve.fit(practice, extra)
    return curves


def _item_offsets(attempts: Attempts, log_attempt: Floats) -> tuple[Floats, Floats, float]:
    """For each answer, its item's ease and its p (1 − p). Then how much items' ease varies."""
    variance = _FIRST_ITEM_VARIANCE
    terms = [
        Term.shared(len(log_attempt)),
        Term(attempts.skill),
        Term(attempts.skill, log_attempt - log_attempt.mean()),
        Term(attempts.sequence),
    ]
    weights, logit = ridge_logistic(attempts.correct, [*terms, Term(attempts.item, 1.0, variance)])
    information = special.expit(logit) * special.expit(-logit)
    variance = likeliest_variance(weights[-1], totals(attempts.item, information), variance)
    return weights[-1][attempts.item], information, variance


def _variance_from_items(
    x: Floats, item: Array, information: Floats, item_variance: float
) -> float:
    """What the slope's variance gains because the items' offsets are only estimates.

    If items come in a fixed order, easier items look just like learning. The information about the
    slope is a weighted sum of squares of x, within items and between them. With offsets unknown,
    an item's weight w counts between items only as 1 / (1 / w + item_variance).
    """
    weight = totals(item, information)
    mean = totals(item, information * x) / weight
    within = information @ (x - mean[item]) ** 2

    def slope_variance(weight: Floats) -> float:
        return float(1 / (within + weight @ (mean - np.average(mean, weights=weight)) ** 2))

    return slope_variance(1 / (1 / weight + item_variance)) - slope_variance(weight)


def _curve_table(
    attempts: Attempts, curves: dict[int, Curve], names: tuple[str, ...]
) -> pl.DataFrame:
    cell, shape = attempts.skill * MOST_ATTEMPTS + attempts.number - 1, (len(names), MOST_ATTEMPTS)
    students, rights = (
        np.bincount(cell, each, np.prod(shape)).reshape(shape) for each in (None, attempts.correct)
    )
    fitted, number = np.full((3, *shape), np.nan), np.arange(1, MOST_ATTEMPTS + 1)
    for skill, curve in curves.items():
        logit, error = curve.logits(number)
        fitted[:, skill] = special.expit([logit, logit - Z * error, logit + Z * error])
    seen = np.nonzero(students)
    columns = {
        "skill": pl.Series(names).gather(seen[0]),
        "attempt": number[seen[1]],
        "students": students[seen],
        "observed": rights[seen] / students[seen],
    }
    columns |= {
        name: each[seen] for name, each in zip(("fitted", "low", "high"), fitted, strict=True)
    }
    return pl.DataFrame(columns, nan_to_null=True)
