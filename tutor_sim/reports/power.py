"""The size of a real A/B test, in the terminal."""

from tutor_sim.analysis.metrics import metric_named
from tutor_sim.analysis.power import Power
from tutor_sim.reports.terminal import figure, heading, plain, show, table


def show_power(power: Power) -> None:
    design, sizes = power.design, power.sizes
    show(
        f"The size of each arm, for {design.power:.0%} power against {sizes['baseline'][0]} in a "
        f"two-sided test at {design.alpha:g}."
    )
    for (metric,), own in sizes.group_by("metric", maintain_order=True):
        scale = 100 if metric_named(metric).is_share else 1
        show(heading(f"Points on a {design.items}-item test" if scale > 1 else metric.capitalize()))
        rows = []
        for row in own.to_dicts():
            span = f"{figure(row['students_low'])} to {_count(row['students_high'])}"
            rows.append(
                [
                    row["tutor"],
                    row["population"],
                    f"{scale * row['difference']:+z,.1f}",
                    _count(row["students"]),
                    plain(span if row["students_low"] else "", "dim"),
                    _count(row["classes"]),
                ]
            )
        show(table(["", "", "difference", "students", "95% range", "or classes"], rows, labels=2))
    show(
        "\nStudents are assigned one by one. Classes are assigned whole, which a shared teacher "
        f"requires: {design.class_size} students each (--class-size), with an assumed "
        f"{design.icc:.0%} of the variance between them (--icc).",
        "Plan for the largest size. ∞: the difference may be nil, and no test would show it.",
    )


def _count(size: int | None) -> str:
    return "∞" if size is None else figure(size)
