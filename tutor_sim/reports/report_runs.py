"""The report of a run: the verdict first, and then the evidence for it."""

from collections.abc import Iterator

import polars as pl

from tutor_sim.analysis.metrics import metric_named
from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.story import Story
from tutor_sim.analysis.verdict import listed
from tutor_sim.reports import findings
from tutor_sim.reports.charts import runs as charts
from tutor_sim.reports.findings import first
from tutor_sim.reports.report import Report, Section, Table
from tutor_sim.store.reader import StoredRun

_MOST_FLIPS, _MOST_FINDINGS, _MOST_OPEN_ROWS = 6, 8, 12
_EXAMPLES = {
    "typical": (0.5, "who needed a typical amount of practice"),
    "struggling": (0.95, "who needed more practice than about 19 in 20"),
}


def run_report(result: RunResult, run: StoredRun | None = None) -> Report:
    """Learning curves and example students come from the stored run, if it is given."""
    sizes = " or ".join(f"{size:,}" for size in sorted(set(map(len, result.by_arm.values()))))
    subject = f"{sizes} simulated students in each arm"
    if run:
        subject = f"{run.details['name']}, run {run.run}, seed {run.details['seed']}: {subject}"
    headline, sentences = findings.verdict(result)
    sentences = [*first(sentences, _MOST_FINDINGS), *findings.remedies(result)]
    sections = [*_comparisons(result), *_harm(result), *(_courses(result, run) if run else ())]
    cautions = [*first(findings.harms(result), _MOST_FINDINGS), *result.caveats, *_faults(result)]
    return Report(subject, headline, sentences, cautions, sections)


def _comparisons(result: RunResult) -> Iterator[Section]:
    criteria, verdicts = result.criteria, result.verdicts
    means = Table(
        "Means, with 95% intervals", _by_metric(result.metrics, "mean"), 2, len(verdicts) > 0
    )
    if verdicts.is_empty():
        yield Section("Outcomes", tables=[means])
        return
    summary = verdicts.select(
        "tutor",
        "population",
        pl.col("finding").alias("verdict"),
        _estimates(verdicts, "outcome", 100, "+").alias(f"{criteria.outcome}, points"),
        _estimates(verdicts, "effort", 100, "+").alias(f"{criteria.effort}, %"),
    )
    rule = (
        f"Better means that one interval clears its margin ({criteria.outcome} "
        f"±{criteria.outcome_margin:g} in points, {criteria.effort} ±{criteria.effort_margin:g}%) "
        "and the other rules out a loss beyond its own."
    )
    every = _by_metric(result.comparisons, "difference")
    yield Section(
        "Differences",
        [rule],
        {"differences": charts.differences(result)},
        [
            Table("Verdicts", summary, 3, folded=len(summary) > _MOST_OPEN_ROWS),
            means,
            Table("Every difference, each with its own 95% interval", every, 2, folded=True),
        ],
    )
    yield Section("Frontier", figures={"frontier": charts.frontier(result)})
    notes = findings.flips(result, _MOST_FLIPS)
    yield Section("Robustness", notes, {"robustness": charts.robustness(result)})


def _harm(result: RunResult) -> Iterator[Section]:
    note = findings.no_harm(result)
    if findings.harms(result):
        note = "The clearest harms are listed under the verdict."
    figures = {
        "harm": charts.harm(result, result.criteria.outcome, difference=True),
        "false_mastery": charts.harm(result, "false_mastery", difference=False),
    }
    notes, drawn = [note], len(charts.featured(result))
    if drawn < (tutors := result.frontier["tutor"].n_unique()):
        notes.append(f"Here and below, {drawn} of the {tutors:,} tutors are drawn.")
    warnings = pl.DataFrame({"harm": result.harm_warnings})
    yield Section("Who is harmed", notes, figures, [Table("Every warning", warnings, folded=True)])


def _courses(result: RunResult, run: StoredRun) -> Iterator[Section]:
    arms = {(arm.population, arm.tutor): arm for arm in run.arms()}
    summaries = {
        name: summary
        for name, arm in arms.items()
        if (summary := run.summary(arm)) and summary.learning_curve.size
    }
    if summaries:
        curves = charts.learning_curves(summaries, charts.featured(result))
        yield Section("Learning curves", figures={"learning_curves": curves})

    (population, baseline), *others = arms
    rivals = [
        tutor for tutor in (result.winner, *(name for _, name in others)) if tutor != baseline
    ]
    outcomes = result.by_arm[population, baseline].head(run.details["recorded"])
    students = outcomes.filter(pl.col("attempts") > 0).sort("attempts", "student")["student"]
    if students.is_empty():
        yield Section(
            "Example students", ["No answers were kept. A run with --record 100 keeps some."]
        )
        return
    figures = {}
    for name, (quantile, who) in _EXAMPLES.items():
        student = students[int(quantile * len(students))]
        stories = [
            Story.load(run, arms[population, each], student) for each in (baseline, *rivals[:1])
        ]
        figures[f"{name}_student"] = charts.student(stories, f"{who} under {baseline}")
    note = (
        "Each tutor meets the same student, with the same luck. The replay command has every step."
    )
    yield Section("Example students", [note], figures)


def _by_metric(frame: pl.DataFrame, value: str) -> pl.DataFrame:
    """A row per arm, and a column for each metric that is not always zero."""
    columns: list[pl.Series] = []
    for (metric,), rows in frame.group_by("metric", maintain_order=True):
        if rows[value].abs().sum() or not columns:
            scale, unit = (100, ", %") if metric_named(metric).is_share else (1, "")
            rows = rows.rename({"low": f"{value}_low", "high": f"{value}_high"})
            columns.append(
                _estimates(rows, value, scale, "+" * (value != "mean")).alias(metric + unit)
            )
    return frame["population", "tutor"].unique(maintain_order=True).hstack(columns)


def _estimates(frame: pl.DataFrame, name: str, scale: int, sign: str) -> pl.Series:
    def text(mean: float | None, low: float | None, high: float | None) -> str | None:
        bounds = "" if low is None or high is None else f" [{low:z,.1f}, {high:z,.1f}]"
        return None if mean is None else f"{mean:{sign}z,.1f}{bounds}"

    rows = frame.select(pl.col(name, f"{name}_low", f"{name}_high") * scale).rows()
    return pl.Series([text(*row) for row in rows], dtype=pl.String)


def _faults(result: RunResult) -> list[str]:
    sentences = [
        f"{population}/{tutor}: {fault}. Skills: {listed(skills)}."
        for (population, tutor), faults in result.faults.items()
        for fault, skills in faults.items()
    ]
    return first(sentences, _MOST_FINDINGS)
