"""A run's metrics and comparisons, as terminal tables."""

import polars as pl
from rich.table import Table
from rich.text import Text

from tutor_sim.experiments.metrics import METRICS
from tutor_sim.experiments.result import RunResult
from tutor_sim.views.terminal import heading, plain, show, table

_TUTORS_PER_TABLE = 3
_SHOWN_IF_ANY = ("dropped_out", "waiting")


def show_run(result: RunResult) -> None:
    for (population,), metrics in result.metrics.group_by("population", maintain_order=True):
        show(heading(f"Population {population}: means, with 95% intervals"))
        show(*_tables(metrics, "mean"))
        differences = result.comparisons.filter(pl.col("population") == population)
        if len(differences):
            show(heading(f"Differences from {differences['baseline'][0]}, on the same students"))
            show(*_tables(differences, "difference"))


def _tables(estimates: pl.DataFrame, value: str) -> list[Table]:
    cells = {
        (tutor, metric): _cell(metric, value == "difference", *numbers)
        for tutor, metric, *numbers in estimates["tutor", "metric", value, "low", "high"].rows()
    }
    tutors = estimates["tutor"].unique(maintain_order=True).to_list()
    pages = [tutors[at : at + _TUTORS_PER_TABLE] for at in range(0, len(tutors), _TUTORS_PER_TABLE)]
    labels = {
        name: f"{name} %" if _is_share(name) else name
        for (name,), rows in estimates.group_by("metric", maintain_order=True)
        if name not in _SHOWN_IF_ANY or rows[value].abs().sum()
    }
    return [
        table(
            ["", *page], ([labels[name], *(cells[each, name] for each in page)] for name in labels)
        )
        for page in pages
    ]


def _is_share(metric: str) -> bool:
    return metric not in METRICS or METRICS[metric].is_share


def _cell(metric: str, signed: bool, mean: float | None, low: float, high: float | None) -> Text:
    if mean is None:
        return plain("–")
    scale = 100 if _is_share(metric) else 1
    digits = 1 if abs(mean * scale) < 100 else 0
    clear = signed and high is not None and (low > 0 or high < 0)
    text = plain(f"{mean * scale:{'+' if signed else ''}z,.{digits}f}", "bold" if clear else "")
    if high is not None:
        text.append(f" [{low * scale:z,.{digits}f}, {high * scale:z,.{digits}f}]", "dim")
    return text
