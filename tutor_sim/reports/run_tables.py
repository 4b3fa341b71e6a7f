"""The tables in the document of a run."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from tutor_sim.analysis.harm import THIRDS
from tutor_sim.analysis.metrics import metric_named
from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import BETTER, WORSE
from tutor_sim.reports.document import Cell, Section, Span, Table, Tone
from tutor_sim.reports.formatting import PERCENT, estimate, number
from tutor_sim.stats.intervals import Interval

_TONES = {BETTER: Tone.GOOD, WORSE: Tone.BAD}
_MOST_POPULATIONS = 12
_SHOWN_IF_ANY = ("skipped", "unfinished", "dropped_out", "waiting")
"""In most scenarios these are all zero."""


def verdicts(result: RunResult) -> Table:
    """With several populations, each tutor heads a row for each."""
    criteria, several = result.criteria, result.verdicts["population"].n_unique() > 1
    rows: list[list[Cell]] = []
    for (tutor,), own in result.verdicts.group_by("tutor", maintain_order=True):
        if several:
            rows.append([tutor])
        for row in own.to_dicts():
            label = f"  on {row['population']}" if several else tutor
            label += "" if row["decides"] else " (stress test)"
            verdict = Span(row["verdict"], _TONES.get(row["verdict"], Tone.PLAIN))
            gaps = (_interval(row, name).scaled(PERCENT) for name in ("outcome", "effort"))
            rows.append([label, verdict, *(estimate(gap, signed=True) for gap in gaps)])
    return Table(["", "", f"{criteria.outcome} points", f"{criteria.effort} %"], rows, labels=2)


def sweep_verdicts(result: RunResult) -> Section:
    baseline = result.verdicts["baseline"][0]
    return Section(f"On the sweep's own students, against {baseline}", [verdicts(result)])


def frontier(result: RunResult) -> Table:
    """Each population's tutors, from the least effort to the most."""
    criteria, rows = result.criteria, list[list[Cell]]()
    for (population,), points in result.frontier.group_by("population", maintain_order=True):
        rows.append([Span(f"On {population}", Tone.STRONG)])
        for row in points.sort("effort", maintain_order=True).to_dicts():
            effort, outcome = _interval(row, "effort"), _interval(row, "outcome").scaled(PERCENT)
            mark = "*" if row["on_frontier"] else ""
            rows.append([row["tutor"], estimate(effort), estimate(outcome), mark])
    return Table(["", criteria.effort, f"{criteria.outcome} %", ""], rows, remarks=True)


def robustness(result: RunResult) -> Table:
    """The tutor with the least worst regret comes first."""
    matrix = result.robustness
    ordered = matrix.sort("worst_regret", maintain_order=True)
    rows = [
        [
            tutor,
            *(f"{number(PERCENT * mean)} ({rank})" for mean, rank in own["mean", "rank"].rows()),
            number(PERCENT * own["worst_regret"][0]),
        ]
        for (tutor,), own in ordered.group_by("tutor", maintain_order=True)
    ]
    return Table(["", *matrix["population"].unique(maintain_order=True), "worst regret"], rows)


def means(result: RunResult) -> Iterator[Section]:
    for (population,), metrics in result.metrics.group_by("population", maintain_order=True):
        estimates = _with_learners(metrics, result.harm.filter(population=population))
        title = f"Population {population}: means, with 95% intervals"
        yield Section(title, [_by_metric(estimates, "mean")])


def brief_means(result: RunResult) -> Section:
    """For a run with one tutor, which has no verdict."""
    shown = result.metrics.filter(
        pl.col("metric").is_in([result.criteria.outcome, "attempts", "minutes"])
    )
    shown = shown.filter(pl.col("population").rle_id() < _MOST_POPULATIONS)
    return Section(
        "Means, with 95% intervals",
        [_by_metric(shown.with_columns(tutor="population", group=None), "mean")],
    )


def differences(result: RunResult) -> Iterator[Section]:
    by_population = result.comparisons.group_by("population", "baseline", maintain_order=True)
    for (population, baseline), gaps in by_population:
        title = f"Population {population}: differences from {baseline}, on the same students"
        yield Section(title, [_by_metric(gaps.with_columns(group=None), "difference")])


def _with_learners(metrics: pl.DataFrame, harm: pl.DataFrame) -> pl.DataFrame:
    """Under false mastery go the slow and the fast learners', which its mean hides."""
    slow, _, fast = THIRDS["learning_rate"]
    ends = harm.filter(
        pl.col("group").is_in([slow, fast]), by="learning_rate", metric="false_mastery"
    )
    rows = pl.concat([metrics, ends.select(*metrics.columns, "group")], how="diagonal")
    order = pl.Enum(metrics["metric"].unique(maintain_order=True))
    return rows.sort(pl.col("metric").cast(order), maintain_order=True)


def _by_metric(estimates: pl.DataFrame, value: str) -> Table:
    """A row per metric and a column per tutor, or the other way round if that is narrower."""
    tutors = estimates["tutor"].unique(maintain_order=True).to_list()
    lines: list[list[Any]] = [["", *tutors]]
    for (metric, group), own in estimates.group_by("metric", "group", maintain_order=True):
        if metric in _SHOWN_IF_ANY and not own[value].abs().sum():
            continue
        scale, unit = (PERCENT, " %") if metric_named(metric).is_share else (1, "")
        cells = {
            tutor: estimate(Interval(*figures).scaled(scale), signed=value == "difference")
            for tutor, *figures in own["tutor", value, "low", "high"].rows()
        }
        lines.append([f"  {group}" if group else metric + unit, *map(cells.get, tutors)])
    if len(lines[0]) > len(lines):
        lines = [list(line) for line in zip(*lines, strict=True)]
    return Table(lines[0], lines[1:])


def _interval(row: dict[str, Any], name: str) -> Interval:
    return Interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
