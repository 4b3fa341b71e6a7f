"""Real students beside simulated ones."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.sequences import Sequences

CLOSE, UNLIKE, UNSURE = "close", "unlike", "too few students to tell"
_CURVE_LENGTH = 20
_SKILLS_FOR_SPREAD = 5
"""A student's first-attempt accuracy counts towards the spread if it has this many skills."""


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
    "attempts per skill": Measure(0.1, relative=True, style=".1f"),
    "three in a row": Measure(0.03),
    "student spread": Measure(0.1, relative=True, style=".3f"),
}


def compare(
    real: Sequence[Sequences], simulated: Mapping[str, Sequence[Sequences]], skills: int
) -> pl.DataFrame:
    """A row per population and measure, the closest population first. Each fold is one entry."""
    totals = _totals(real, skills)
    figures = _figures(totals.sum(axis=-1))
    random, count = np.random.default_rng(0), totals.shape[-1]
    again = np.array([_figures(totals @ random.poisson(1, count)) for _ in range(200)])
    errors = np.ma.masked_invalid(again).std(axis=0).filled(np.nan)
    rows = []
    for population, folds in simulated.items():
        own = _figures(_totals(folds, skills).sum(axis=-1))
        for name, truth, error, found in zip(MEASURES, figures, errors, own, strict=True):
            if np.isnan(truth - found):
                continue
            tolerance, relative, _ = MEASURES[name]
            allowed, gap = max(tolerance * (truth if relative else 1), 1e-9), abs(found - truth)
            status = CLOSE if gap <= allowed else UNLIKE if gap > 2 * error else UNSURE
            rows.append((population, name, truth, error, found, allowed, status))
    schema: dict[str, Any] = {"population": str, "measure": str}
    schema |= dict.fromkeys(("real", "real_error", "simulated", "tolerance"), float)
    frame = pl.DataFrame(rows, schema | {"status": str}, orient="row").fill_nan(None)
    misfit = ((pl.col("simulated") - pl.col("real")) / pl.col("tolerance")) ** 2
    return frame.sort(misfit.mean().over("population"), maintain_order=True)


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
    ratios = [(total(sequences.correct & band), total(band)) for band in bands]
    (_, answers), (firsts_right, met) = ratios[:2]
    reached = np.bincount(sequences.student, sequences.had_three[sequences.starts[1:] - 1])
    counts = met >= min(_SKILLS_FOR_SPREAD, skills)
    first = counts * firsts_right / met.clip(min=1)
    return np.array([*ratios, (answers, met), (reached, met), (first, counts), (first**2, counts)])


def _figures(sums: Floats) -> Floats:
    top, bottom = sums.T
    ratios = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
    return np.append(ratios[:-2], np.sqrt(np.maximum(ratios[-1] - ratios[-2] ** 2, 0)))
