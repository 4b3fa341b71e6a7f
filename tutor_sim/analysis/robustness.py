"""Tutors against each other, on every population (Doroudi, Aleven & Brunskill's robust matrix)."""

from itertools import combinations
from typing import Any

import polars as pl

from tutor_sim.analysis.trial import Trial
from tutor_sim.scenario.criteria import Criteria

_Point = tuple[str, float, float]
"""An arm's population, outcome and effort."""


def frontier(metrics: pl.DataFrame, criteria: Criteria) -> pl.DataFrame:
    """Each arm's outcome and effort, and whether it is on its population's Pareto frontier."""

    def column(role: str, metric: str) -> pl.DataFrame:
        names = {"mean": role, "low": f"{role}_low", "high": f"{role}_high"}
        return metrics.filter(metric=metric).drop("metric").rename(names)

    both = column("outcome", criteria.outcome).join(
        column("effort", criteria.effort), on=["population", "tutor"], maintain_order="left"
    )
    points = both["population", "outcome", "effort"].rows()
    on_frontier = [not any(_dominates(other, own) for other in points) for own in points]
    return both.with_columns(on_frontier=pl.Series(on_frontier))


def _dominates(rival: _Point, own: _Point) -> bool:
    """On the same population, it is as good on both counts, and better on one."""
    (rival_population, rival_outcome, rival_effort), (population, outcome, effort) = rival, own
    as_good = rival_outcome >= outcome and rival_effort <= effort
    return rival_population == population and as_good and rival != own


def matrix(metrics: pl.DataFrame, criteria: Criteria) -> pl.DataFrame:
    """Regret is the outcome lost to a population's best tutor."""
    outcome = pl.col("mean")
    return (
        metrics.filter(metric=criteria.outcome)
        .with_columns(
            rank=outcome.rank("min", descending=True).over("population").cast(pl.Int64),
            regret=outcome.max().over("population") - outcome,
        )
        .with_columns(worst_regret=pl.max("regret").over("tutor"))
    )


def flips(trial: Trial, matrix: pl.DataFrame, criteria: Criteria) -> pl.DataFrame:
    """The pairs of tutors in which each is ahead somewhere, with Bonferroni's correction."""
    means = {(row["population"], row["tutor"]): row["mean"] for row in matrix.to_dicts()}
    pairs, populations, rows = list(combinations(trial.tutors, 2)), trial.populations, []
    for tutor, other in pairs:
        if len({means[each, tutor] > means[each, other] for each in populations}) == 1:
            continue
        among = len(pairs) * len(populations)
        gaps = {
            each: trial.difference(criteria.outcome, each, tutor, other, among=among)
            for each in populations
        }
        ahead = [each for each, gap in gaps.items() if (gap.low or 0) > 0]
        behind = [each for each, gap in gaps.items() if (gap.high or 0) < 0]
        if ahead and behind:
            rows.append((tutor, other, ahead, behind))
    names = pl.List(pl.String)
    schema: dict[str, Any] = {"tutor": str, "other": str, "ahead_on": names, "behind_on": names}
    return pl.DataFrame(rows, schema, orient="row")


def winner(frontier: pl.DataFrame, criteria: Criteria) -> str:
    """Of the tutors within the outcome's margin of the best, the one that takes least effort.

    Each is judged on its worst population. Efforts within their margin count as equal, and the
    outcome then decides.
    """
    outcome, effort = pl.col("outcome"), pl.col("effort")
    regret, excess = pl.col("regret"), pl.col("excess")
    tutors = (
        frontier.with_columns(
            regret=outcome.max().over("population") - outcome,
            excess=(effort / effort.mean().over("population")).fill_nan(1),
        )
        .group_by("tutor", maintain_order=True)
        .agg(regret.max(), excess.max())
        .filter(regret <= regret.min() + criteria.outcome_margin / 100)
        .filter(excess <= excess.min() * (1 + criteria.effort_margin / 100))
    )
    return str(tutors.sort("regret", maintain_order=True)["tutor"][0])


def finalists(frontier: pl.DataFrame, criteria: Criteria) -> tuple[str, str]:
    """The baseline and the winner, or if the baseline wins, its best rival."""
    baseline, best = frontier["tutor"][0], winner(frontier, criteria)
    if best == baseline:
        best = winner(frontier.filter(pl.col("tutor") != baseline), criteria)
    return baseline, best
