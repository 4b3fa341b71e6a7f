"""Real students beside simulated ones."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY, MINUTE

CLOSE, UNLIKE, UNSURE = "close", "unlike", "too few students to tell"
_CURVE_LENGTH = 20
_SKILLS_FOR_SPREAD = 5
"""A student's first-attempt accuracy counts towards the spread if it has this many skills."""
_GAPS = {
    "seconds later": 2 * MINUTE,
    "minutes later": 60 * MINUTE,
    "hours later": DAY * 3 / 4,
    "days later": np.inf,
}
"""By the time since the student's last answer on the skill, up to each of these. The first is well
above an answer's latency, or it would pick out quick students, who are the able ones."""
_HISTORIES = ("on repeated items", "after a right answer", "after a wrong answer")
_FEWEST_ANSWERS = 100
"""In a band by gap or history. With fewer, real or simulated, it is left out."""


class Measure(NamedTuple):
    tolerance: float
    relative: bool = False
    """Whether the tolerance is a share of the real figure."""
    style: str = ".1%"

    def shown(self, figure: float) -> str:
        return format(figure, self.style)


MEASURES = {
    "accuracy": Measure(0.015),
    "accuracy at attempt 1": Measure(0.03),
    "accuracy at attempts 2-4": Measure(0.03),
    "accuracy at attempts 5-10": Measure(0.03),
    **{f"accuracy {when}": Measure(0.03) for when in (*_GAPS, *_HISTORIES)},
    "attempts per skill": Measure(0.1, relative=True, style=".1f"),
    "three in a row": Measure(0.03),
    "student spread": Measure(0.1, relative=True, style=".3f"),
}


def compare(
    real: Sequence[Sequences], simulated: Mapping[str, Sequence[Sequences]], skills: int
) -> pl.DataFrame:
    """A row per population and measure. Each fold is one entry of a list."""
    totals = _totals(real, skills)
    figures = _shown(totals.sum(axis=-1))
    random, count = np.random.default_rng(0), totals.shape[-1]
    again = np.array([_figures(totals @ random.poisson(1, count)) for _ in range(200)])
    errors = np.ma.masked_invalid(again).std(axis=0).filled(np.nan)
    rows = []
    for population, folds in simulated.items():
        own = _shown(_totals(folds, skills).sum(axis=-1))
        for name, truth, error, found in zip(MEASURES, figures, errors, own, strict=True):
            if np.isnan(truth - found):
                continue
            tolerance, relative, _ = MEASURES[name]
            allowed, gap = max(tolerance * (truth if relative else 1), 1e-9), abs(found - truth)
            status = CLOSE if gap <= allowed else UNLIKE if gap > 2 * error else UNSURE
            rows.append((population, name, truth, error, found, allowed, status))
    schema: dict[str, Any] = {"population": str, "measure": str}
    schema |= dict.fromkeys(("real", "real_error", "simulated", "tolerance"), float)
    return pl.DataFrame(rows, schema | {"status": str}, orient="row").fill_nan(None)


def curves(real: Sequence[Sequences], simulated: Mapping[str, Sequence[Sequences]]) -> pl.DataFrame:
    """A row per population and attempt: the accuracy of those who were still practising."""

    def curve(folds: Sequence[Sequences], name: str) -> pl.DataFrame:
        answers = pl.concat(
            pl.DataFrame({"attempt": fold.attempt + 1, name: fold.correct}) for fold in folds
        )
        early = answers.filter(pl.col("attempt") <= _CURVE_LENGTH).group_by("attempt")
        return early.agg(pl.mean(name), answers=pl.len().cast(pl.Int64))

    truth = curve(real, "real")
    return pl.concat(
        truth.join(curve(folds, "simulated").drop("answers"), on="attempt")
        .sort("attempt")
        .select(pl.lit(name).alias("population"), "attempt", "real", "simulated", "answers")
        for name, folds in simulated.items()
    )


def _totals(folds: Sequence[Sequences], skills: int) -> Floats:
    """Ratios × (top, bottom) × students. The last two ratios make the spread."""
    return np.concatenate([_fold_totals(fold, skills) for fold in folds], axis=-1)


def _fold_totals(sequences: Sequences, skills: int) -> Floats:
    attempt, student = sequences.attempt, sequences.spread(sequences.student)

    def total(counted: Array) -> Floats:
        return np.bincount(student, counted).astype(np.float64)

    bands = [attempt >= 0, attempt == 0, (attempt >= 1) & (attempt < 4)]
    bands.append((attempt >= 4) & (attempt < 10))
    bands += _by_gap(sequences) + _by_history(sequences)
    ratios = [(total(sequences.correct & band), total(band)) for band in bands]
    (_, answers), (firsts_right, met) = ratios[:2]
    reached = np.bincount(sequences.student, sequences.had_three[sequences.starts[1:] - 1])
    counts = met >= min(_SKILLS_FOR_SPREAD, skills)
    first = counts * firsts_right / met.clip(min=1)
    return np.array([*ratios, (answers, met), (reached, met), (first, counts), (first**2, counts)])


def _by_gap(sequences: Sequences) -> list[Array]:
    gap, later = sequences.gap, sequences.attempt > 0
    if gap is None:
        return [later & False for _ in _GAPS]
    band = np.searchsorted(list(_GAPS.values()), gap)
    # Within a day, a log with dates alone has gaps of 0, which says nothing.
    return [later & (gap > 0) & (band == each) for each in range(len(_GAPS))]


def _by_history(sequences: Sequences) -> list[Array]:
    log, later = sequences.log, sequences.attempt > 0
    pairs = pl.Series(log.student.astype(np.int64) << 32 | log.item)
    repeated = ~pairs.is_first_distinct().to_numpy()[sequences.rows]
    after_right = np.roll(sequences.correct, 1)
    return [repeated, later & after_right, later & ~after_right]


def _shown(sums: Floats) -> Floats:
    """The figures, without the bands by gap or history that have too few answers."""
    is_band = np.isin(list(MEASURES), [f"accuracy {when}" for when in (*_GAPS, *_HISTORIES)])
    return np.where(is_band & (sums[:-1, 1] < _FEWEST_ANSWERS), np.nan, _figures(sums))


def _figures(sums: Floats) -> Floats:
    top, bottom = sums.T
    ratios = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return np.append(ratios[:-2], np.sqrt(np.maximum(ratios[-1] - ratios[-2] ** 2, 0)))
