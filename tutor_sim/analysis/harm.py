"""Whom an average hides: every figure again, by subgroup, learning rate and starting score."""

from typing import Any, NamedTuple

import polars as pl

from tutor_sim.analysis.metrics import metrics_of
from tutor_sim.analysis.trial import ByArm, Trial
from tutor_sim.analysis.verdict import listed
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.scenario.grounds import Grounds
from tutor_sim.stats.intervals import Interval

THIRDS = {
    "learning_rate": ("slow learners", "middling learners", "fast learners"),
    "start_score": ("weak starters", "middling starters", "strong starters"),
}
"""The names of the thirds into which each trait divides a population, from its lowest values."""
_GROUPINGS = ("subgroup", *THIRDS)
_NOTABLE_GAP, _NOTABLE_RATIO = 0.01, 1.5
"""With enough students any gap in false mastery is significant, so it must also be this large."""


class Group(NamedTuple):
    """Some of a population's students, under every tutor."""

    population: str
    by: str
    """The column of the outcomes that sets them apart."""
    name: str
    trial: Trial
    """Of only these students."""
    students: int


class _Rate(NamedTuple):
    mean: float
    low: float
    high: float
    group: str


class _Harm(NamedTuple):
    population: str
    group: str
    words: str


def groups(trial: Trial) -> list[Group]:
    """Students are grouped by what they were before any tutor met them."""
    found = []
    for population in trial.populations:
        for by in _GROUPINGS:
            arms = _labelled(trial.by_arm, population, by)
            if not arms:
                continue
            sizes = dict(next(iter(arms.values()))["group"].drop_nulls().value_counts().rows())
            names = [name for name in THIRDS.get(by) or sorted(sizes) if name in sizes]
            if len(names) > 1:
                refits = _labelled(trial.resampled, population, by)
                found += [
                    Group(population, by, name, Trial(arms, refits, name), sizes[name])
                    for name in names
                ]
    return found


def _labelled(by_arm: ByArm, population: str, by: str) -> ByArm:
    """A population's arms, each with a column `group`, unless its students are all alike."""
    labelled = {}
    for arm, outcomes in by_arm.items():
        if arm[0] == population and outcomes[by].min() != outcomes[by].max():
            label = pl.col(by)
            if by in THIRDS:
                # Equal students share a rank, and so stay together.
                third = (3 * (label.rank() - 0.5) / pl.len()).cast(pl.UInt8)
                third = third.over("resample") if "resample" in outcomes else third
                label = pl.lit(pl.Series(THIRDS[by], dtype=pl.Enum(THIRDS[by]))).gather(third)
            labelled[arm] = outcomes.with_columns(group=label)
    return labelled


def breakdown(groups: list[Group]) -> pl.DataFrame:
    """A row per group, tutor and metric."""
    rows = [
        (
            *arm,
            by,
            name,
            students,
            metric,
            *trial.estimate(metric, *arm),
            *(Interval() if arm[1] == trial.baseline else trial.difference(metric, *arm)),
        )
        for _, by, name, trial, students in groups
        for arm, outcomes in trial.by_arm.items()
        for metric in metrics_of(outcomes)
    ]
    figures = "mean", "low", "high", "difference", "difference_low", "difference_high"
    schema: dict[str, Any] = dict.fromkeys(("population", "tutor", "by", "group"), str)
    schema |= {"students": int, "metric": str} | dict.fromkeys(figures, float)
    return pl.DataFrame(rows, schema, orient="row")


def warnings(trial: Trial, groups: list[Group], criteria: Criteria, grounds: Grounds) -> list[str]:
    """Each tutor's harms of each kind, with figures for the first population that shows them."""
    groups = [group for group in groups if group.population not in grounds.stress_tests]
    # Where knowing is a matter of degree, false mastery follows from where the line is drawn.
    all_or_none = [group for group in groups if group.population not in grounds.gradual]
    several, sentences = len(trial.populations) - len(grounds.stress_tests) > 1, []
    for tutor in trial.tutors:
        gaps = {by: _false_mastery_gaps(all_or_none, tutor, by) for by in _GROUPINGS}
        losses = _losses(trial, groups, tutor, criteria)
        # Slow learners are often the weak starters too, who need no second mention.
        for found in (losses, gaps["learning_rate"] or gaps["start_score"], gaps["subgroup"]):
            for group in dict.fromkeys(harm.group for harm in found):
                first, *others = (harm for harm in found if harm.group == group)
                also = f"; also on {listed([harm.population for harm in others])}" if others else ""
                where = f" (on {first.population}{also})" if several else ""
                sentences.append(f"{tutor}: {first.words}{where}.")
    return sentences


def _false_mastery_gaps(groups: list[Group], tutor: str, by: str) -> list[_Harm]:
    """In each population, the widest gap in false mastery, if its intervals are well apart."""
    rates: dict[str, list[_Rate]] = {}
    for group in groups:
        if group.by == by:
            mean, low, high = group.trial.estimate("false_mastery", group.population, tutor)
            if mean is not None and low is not None and high is not None:
                rates.setdefault(group.population, []).append(_Rate(mean, low, high, group.name))
    found = []
    for population, own in rates.items():
        best, worst = min(own), max(own)
        notable = worst.mean > max(best.mean * _NOTABLE_RATIO, best.mean + _NOTABLE_GAP)
        if worst.low > best.high and notable:
            words = (
                f"false mastery is {worst.mean:.1%} for {worst.group}, "
                f"against {best.mean:.1%} for {best.group}"
            )
            found.append(_Harm(population, worst.group, words))
    return found


def _losses(trial: Trial, groups: list[Group], tutor: str, criteria: Criteria) -> list[_Harm]:
    """In each population, the group that loses most, if it surely loses, and by a margin."""
    if tutor == trial.baseline:
        return []
    among, outcome = len(groups) * (len(trial.tutors) - 1), criteria.outcome
    found: dict[str, _Harm] = {}
    worst: dict[str, float] = {}
    for population, _, name, own, _ in groups:
        change, _, high = own.difference(outcome, population, tutor, among=among)
        overall = trial.difference(outcome, population, tutor).mean
        if change is None or high is None or overall is None or high >= 0:
            continue
        if change < worst.get(population, -criteria.outcome_margin / 100):
            worst[population] = change
            words = (
                f"{name} score {-100 * change:.1f} points lower than under {trial.baseline}, "
                f"where the average change is {100 * overall:+z.1f}"
            )
            found[population] = _Harm(population, name, words)
    return list(found.values())
