"""The document of a back-test: real effects beside predicted ones."""

import polars as pl

from tutor_sim.analysis.verdict import listed
from tutor_sim.calibration.backtest.result import Backtest
from tutor_sim.reports import charts
from tutor_sim.reports.document import Block, Cell, Chart, Document, Section, Table
from tutor_sim.reports.formatting import PERCENT, estimate, number
from tutor_sim.stats.intervals import Interval

UNITS = {"test_score": (PERCENT, "points"), "attempts": (1, "attempts a skill")}
"""What each metric is multiplied by, and what it is then in."""


def backtest_document(result: Backtest) -> Document:
    contrasts = result.contrasts.drop_nulls()
    miss = (pl.col("predicted") - pl.col("real")).abs()
    by_metric = contrasts.group_by("metric", maintain_order=True).agg(miss.mean()).rows()
    sizes = [f"{number(UNITS[name][0] * size)} {UNITS[name][1]}" for name, size in by_metric]
    # Either interval alone leaves out the other's error.
    allowed = (
        (pl.col("real_high") - pl.col("real")) ** 2 + (pl.col("high") - pl.col("predicted")) ** 2
    ).sqrt()
    missed = contrasts.filter(miss > allowed)["condition", "metric"].rows()
    blocks: list[Block] = [
        Chart("backtest", lambda: charts.calibration.backtest(result, UNITS)),
        _contrasts(result),
        "Each interval is 95%: the real one for the sample of students, and the predicted one for "
        "the error of the fit.",
    ]
    return Document(
        subject=f"{result.students:,} real students, beside simulated ones fitted to others",
        headline=f"The predicted differences miss the real ones by {listed(sizes)} on average."
        if sizes
        else "Too few students have both a condition and the baseline to compare them.",
        findings=[
            f"{len(contrasts) - len(missed)} of {len(contrasts)} agree, given both intervals.",
            f"The closest population is {listed(list(dict.fromkeys(result.closest)))}.",
        ],
        cautions=[f"The prediction misses for {name}, in {metric}." for name, metric in missed],
        sections=[Section(f"Against {result.contrasts['baseline'][0]}", blocks)],
        details=[Section("Each condition", [_conditions(result)])],
    )


def _contrasts(result: Backtest) -> Table:
    rivals = result.by_population.pivot(
        "population", index=["condition", "metric"], values="predicted"
    )
    rows: list[list[Cell]] = []
    for row, others in zip(result.contrasts.to_dicts(), rivals.rows(), strict=True):
        scale, unit = UNITS[row["metric"]]
        real = Interval(row["real"], row["real_low"], row["real_high"]).scaled(scale)
        predicted = Interval(row["predicted"], row["low"], row["high"]).scaled(scale)
        intervals = (estimate(each, signed=True) for each in (real, predicted))
        means = (number(each and scale * each, signed=True) for each in others[2:])
        rows.append([row["condition"], unit, *intervals, *means])
    return Table(["", "", "real", "predicted", *rivals.columns[2:]], rows, labels=2)


def _conditions(result: Backtest) -> Table:
    rows: list[list[Cell]] = [
        [condition, metric, *(number(each and UNITS[metric][0] * each) for each in figures)]
        for condition, metric, *figures in result.conditions.rows()
    ]
    return Table(["", "", "real", "predicted"], rows, labels=2)
