"""A run in the terminal: each population's figures, and then what they add up to."""

import polars as pl
from rich.table import Table
from rich.text import Text

from tutor_sim.analysis.harm import THIRDS
from tutor_sim.analysis.metrics import metric_named
from tutor_sim.analysis.result import RunResult
from tutor_sim.reports.terminal import heading, plain, show, table
from tutor_sim.reports.verdict import show_verdict

_TUTORS_PER_TABLE = 5
_SHOWN_IF_ANY = ("skipped", "unfinished", "dropped_out", "waiting")


def show_run(result: RunResult) -> None:
    """The verdict comes last, so that it is what stays on the screen."""
    # A sweep has too many arms to list in full, and its frontier stands in for them.
    populations = [] if result.confirmation else result.metrics.partition_by("population")
    for metrics in populations:
        population = metrics["population"][0]
        show(heading(f"Population {population}: means, ± their 95% intervals"))
        show(*_tables(_with_learners(metrics, result.harm.filter(population=population)), "mean"))
    if len(populations) == 1 and len(differences := result.comparisons):
        show(heading(f"Differences from {differences['baseline'][0]}, on the same students"))
        show(*_tables(differences.with_columns(group=None), "difference"))
    show_verdict(result)


def _with_learners(metrics: pl.DataFrame, harm: pl.DataFrame) -> pl.DataFrame:
    """Under false mastery go the slow and the fast learners', which its mean hides."""
    ends = harm.filter(
        pl.col("group").is_in(THIRDS["learning_rate"][::2]),
        by="learning_rate",
        metric="false_mastery",
    )
    rows = pl.concat([metrics, ends.select(*metrics.columns, "group")], how="diagonal")
    order = pl.Enum(metrics["metric"].unique(maintain_order=True))
    return rows.sort(pl.col("metric").cast(order), maintain_order=True)


def _tables(estimates: pl.DataFrame, value: str) -> list[Table]:
    tutors = estimates["tutor"].unique(maintain_order=True).to_list()
    lines = []
    for (name, group), rows in estimates.group_by("metric", "group", maintain_order=True):
        if name not in _SHOWN_IF_ANY or rows[value].abs().sum():
            scale, unit = (100, " %") if metric_named(name).is_share else (1, "")
            figures = rows.select(pl.col(value, "low", "high") * scale).rows()
            cells = [_cell(value == "difference", *each) for each in figures]
            lines.append((f"  {group}" if group else name + unit, cells))
    pages = [slice(at, at + _TUTORS_PER_TABLE) for at in range(0, len(tutors), _TUTORS_PER_TABLE)]
    return [
        table(["", *tutors[page]], ([label, *cells[page]] for label, cells in lines))
        for page in pages
    ]


def _cell(signed: bool, mean: float | None, low: float, high: float | None) -> Text:
    if mean is None:
        return plain("–")
    reach = 0 if high is None else max(high - mean, mean - low)
    digits = 1 if abs(mean) < 100 and reach < 10 else 0
    clear = signed and high is not None and (low > 0 or high < 0)
    text = plain(f"{mean:{'+' if signed else ''}z,.{digits}f}", "bold" if clear else "")
    if high is not None:
        text.append(f" ±{reach:,.{digits}f}", "dim")
    return text
