"""Whom an average hides: every figure again, by subgroup, learning rate and starting score."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from tutor_sim.experiments.metrics import Interval, metrics_of
from tutor_sim.experiments.trial import ByArm, Trial
from tutor_sim.experiments.verdict import Criteria

THIRDS = {
    "learning_rate": ("slow learners", "middling learners", "fast learners"),
    "start_score": ("weak starters", "middling starters", "strong starters"),
}
_NOTABLE_GAP, _NOTABLE_RATIO = 0.01, 1.5


class Group(NamedTuple):
    population: str
    by: str
    name: str
    trial: Trial
    """Of only these students."""


def groups(trial: Trial) -> list[Group]:
    """Students are grouped by what they were before any tutor met them."""
    found = []
    for population in trial.populations:
        for by in ("subgroup", *THIRDS):
            parts = _split(trial.by_arm, population, by)
            refits = _split(trial.resampled, population, by)
            if len(parts) > 1:
                names = [name for name in THIRDS.get(by) or sorted(parts) if name in parts]
                found += [
                    Group(population, by, name, Trial(parts[name], refits.get(name, {})))
                    for name in names
                ]
    return found


def _split(by_arm: ByArm, population: str, by: str) -> dict[str, ByArm]:
    parts: dict[str, ByArm] = {}
    for arm, outcomes in by_arm.items():
        if arm[0] == population and outcomes[by].count():
            label = pl.col(by)
            if by in THIRDS:
                # Equal students share a rank, and so stay together.
                third = (3 * (label.rank() - 0.5) / pl.len()).cast(pl.Int64)
                third = third.over("resample") if "resample" in outcomes else third
                label = pl.lit(pl.Series(THIRDS[by])).gather(third)
            labelled = outcomes.with_columns(label.alias("group")).drop_nulls("group")
            for (name,), rows in labelled.partition_by("group", as_dict=True).items():
                parts.setdefault(str(name), {})[arm] = rows
    return parts


def breakdown(groups: list[Group]) -> pl.DataFrame:
    rows = [
        (
            *arm, by, name, len(outcomes), metric, *trial.estimate(metric, *arm),
            *(Interval() if arm[1] == trial.baseline else trial.difference(metric, *arm)),
        )
        for _, by, name, trial in groups
        for arm, outcomes in trial.by_arm.items()
        for metric in metrics_of(outcomes)
    ]  # fmt: skip
    figures = "mean", "low", "high", "difference", "difference_low", "difference_high"
    schema: dict[str, Any] = dict.fromkeys(("population", "tutor", "by", "group"), str)
    schema |= {"students": int, "metric": str} | dict.fromkeys(figures, float)
    return pl.DataFrame(rows, schema, orient="row")


def warnings(trial: Trial, groups: list[Group], criteria: Criteria) -> list[str]:
    """For each tutor, its clearest harm of each kind."""
    sentences = []
    for tutor in trial.tutors:
        gaps = {by: _gaps(trial, groups, tutor, by) for by in ("subgroup", *THIRDS)}
        # Slow learners are often the weak starters too, who need no second mention.
        kinds = gaps["learning_rate"] or gaps["start_score"], gaps["subgroup"]
        losses = list(_losses(trial, groups, tutor, criteria))
        sentences += [max(found)[1] for found in (*kinds, losses) if found]
    return sentences


def _gaps(trial: Trial, groups: list[Group], tutor: str, by: str) -> list[tuple[float, str]]:
    """On each population, the widest gap in false mastery, if its intervals are well apart."""
    found = []
    for population in trial.populations:
        rates = sorted(
            (rate.mean, rate.low, rate.high, group.name)
            for group in groups
            if (group.population, group.by) == (population, by)
            for rate in [group.trial.estimate("false_mastery", population, tutor)]
            if rate.mean is not None and rate.low is not None and rate.high is not None
        )
        if not rates:
            continue
        (least, _, ceiling, spared), (most, floor, _, harmed) = rates[0], rates[-1]
        if floor > ceiling and most > max(least * _NOTABLE_RATIO, least + _NOTABLE_GAP):
            sentence = (
                f"{tutor}: false mastery is {most:.1%} for {harmed}, against {least:.1%} for "
                f"{spared}{_on(population, trial)}."
            )
            found.append((most - least, sentence))
    return found


def _losses(
    trial: Trial, groups: list[Group], tutor: str, criteria: Criteria
) -> Iterator[tuple[float, str]]:
    """The groups who surely lose, and by a margin more than the average shows."""
    among, outcome = len(groups) * (len(trial.tutors) - 1), criteria.outcome
    for population, _, name, own in groups if tutor != trial.baseline else ():
        change, _, high = own.difference(outcome, population, tutor, among=among)
        overall = trial.difference(outcome, population, tutor).mean
        if change is None or high is None or overall is None:
            continue
        if high < 0 and change < min(overall, 0) - criteria.outcome_margin / 100:
            yield -change, (
                f"{tutor}: {name} lose {-100 * change:.1f} points of {outcome}, where the average "
                f"change is {100 * overall:+z.1f}{_on(population, trial)}."
            )  # fmt: skip


def _on(population: str, trial: Trial) -> str:
    return f" (on {population})" * (len(trial.populations) > 1)
