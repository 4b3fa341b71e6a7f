"""The document of a power analysis: the size of a real A/B test."""

import polars as pl

from tutor_sim.analysis.metrics import metric_named
from tutor_sim.analysis.power import Design, Power
from tutor_sim.reports.document import Cell, Document, Section, Span, Table, Tone
from tutor_sim.reports.formatting import PERCENT, number, points


def power_document(power: Power) -> Document:
    design, sizes = power.design, power.sizes.filter("decides")
    return Document(
        subject=f"The size of each arm, for {design.power:.0%} power against "
        f"{sizes['baseline'][0]} in a two-sided test at {design.alpha:g}",
        headline="Plan for the largest size in the table that asks your question.",
        findings=[
            "Students are assigned one by one. Classes are assigned whole, which a shared teacher "
            f"requires: {design.class_size} students each (--class-size), with an assumed "
            f"{design.icc:.0%} of the variance between them (--icc).",
            "∞: the difference may be nil, and no test would show it.",
        ],
        sections=[*(_sizes(own, design) for own in sizes.partition_by("metric")), _no_worse(power)],
    )


def _sizes(sizes: pl.DataFrame, design: Design) -> Section:
    metric = sizes["metric"][0]
    title, scale = metric.capitalize(), 1
    if metric_named(metric).is_share:
        title, scale = f"Points on a {design.items}-item test", PERCENT
    rows: list[list[Cell]] = []
    for row in sizes.with_columns(pl.col("difference") * scale).to_dicts():
        fewest, most = row["students_low"], row["students_high"]
        rows.append(
            [
                row["tutor"],
                row["population"],
                number(row["difference"], signed=True),
                _size(row["students"]),
                Span(f"{_size(fewest)} to {_size(most)}" if fewest else "", Tone.FAINT),
                _size(row["classes"]),
            ]
        )
    headers = ["", "", "difference", "students", "95% range", "or classes"]
    return Section(title, [Table(headers, rows, labels=2)])


def _no_worse(power: Power) -> Section:
    sizes = power.non_inferiority.filter("decides")
    rows = [
        [row["tutor"], row["population"], _size(row["students"]), _size(row["classes"])]
        for row in sizes.to_dicts()
    ]
    title = f"Less effort, with no more than {points(PERCENT * sizes['margin'][0])} lost"
    return Section(title, [Table(["", "", "students", "or classes"], rows, labels=2)])


def _size(size: int | None) -> str:
    return "∞" if size is None else number(size, digits=0)
