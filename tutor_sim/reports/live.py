"""The document of a live log: the verdict of its A/B test, and drift."""

from collections.abc import Iterator

from tutor_sim.analysis import drift
from tutor_sim.analysis.real_trial import FEWEST_CLASSES, FEWEST_STUDENTS
from tutor_sim.analysis.verdict import NOT_CLEAR
from tutor_sim.live.result import LiveResult
from tutor_sim.reports import charts
from tutor_sim.reports.document import Cell, Chart, Document, Section, Span, Table, Tone
from tutor_sim.reports.formatting import PERCENT, estimate, number
from tutor_sim.stats.intervals import Interval

_MOST_WEEKS = 12
_UNITS = {
    "test_score": ("test_score points", PERCENT),
    "minutes": ("minutes", 1),
    "attempts": ("attempts", 1),
}


def live_document(result: LiveResult) -> Document:
    subject = f"{result.name}: a live tutor"
    if result.by_tutor:
        how = f"at random by {result.assign}" if result.assign else "by the app"
        subject = f"{result.name}: {result.arms['students'].sum():,} real students, assigned {how}"
    return Document(
        subject=subject,
        headline=result.headline,
        findings=[*result.conclusions["sentence"], *_surprises(result), *_remedies(result)],
        cautions=result.cautions,
        sections=[*(_test(result) if result.by_tutor else ()), _drift(result), _upgrades(result)],
        summary_first=True,
    )


def _surprises(result: LiveResult) -> Iterator[str]:
    for row in result.comparisons.drop_nulls().to_dicts():
        if row["low"] > row["predicted_high"] or row["high"] < row["predicted_low"]:
            unit, scale = _UNITS[row["metric"]]
            predicted, real = (
                number(scale * row[key], signed=True) for key in ("predicted", "difference")
            )
            yield (
                f"So far {row['tutor']} is unlike its simulation, which gave {predicted} {unit}: "
                f"the test shows {real}."
            )


def _remedies(result: LiveResult) -> list[str]:
    if result.verdicts["outcome_low"].has_nulls():
        classes = f", in {FEWEST_CLASSES} classes" if result.assign == "group" else ""
        return [f"A verdict needs scores from {FEWEST_STUDENTS} students in each arm{classes}."]
    if NOT_CLEAR in result.verdicts["verdict"]:
        return ["Where a verdict is not clear, an interval spans a margin. Let the test run on."]
    return []


def _test(result: LiveResult) -> Iterator[Section]:
    criteria, by_class = result.criteria, result.assign == "group"
    arms = [
        [
            row["tutor"],
            row["students"],
            *([row["classes"]] if by_class else ()),
            row["scored"],
            *(number(row[metric] and row[metric] * scale) for metric, (_, scale) in _UNITS.items()),
        ]
        for row in result.arms.to_dicts()
    ]
    headers = [
        "",
        "students",
        *["classes"] * by_class,
        "scored",
        "test_score %",
        "minutes",
        "attempts",
    ]
    named = [f"test_score is the test named {result.test}."] if result.test else []
    yield Section("The arms, as assigned", [Table(headers, arms), *named])

    has_prediction = result.comparisons["predicted"].count() > 0
    rows: list[list[Cell]] = []
    for row in result.comparisons.to_dicts():
        unit, scale = _UNITS[row["metric"]]
        real = Interval(row["difference"], row["low"], row["high"])
        predicted = Interval(row["predicted"], row["predicted_low"], row["predicted_high"])
        shown = (real, predicted) if has_prediction else (real,)
        rows.append(
            [row["tutor"], unit, *(estimate(each.scaled(scale), signed=True) for each in shown)]
        )
    clusters = " Each class counts as one." if by_class else ""
    yield Section(
        f"Against {result.comparisons['baseline'][0]}",
        [
            Table(["", "", "real", *["simulated"] * has_prediction], rows, labels=2),
            f"Each real interval holds with 95% confidence however often you look.{clusters}",
            f"Margins: test_score ±{criteria.outcome_margin:g}, {criteria.effort} "
            f"±{criteria.effort_margin:g}%. Better means that one interval clears its margin, and "
            "the other rules out a loss beyond its own.",
        ],
    )


def _drift(result: LiveResult) -> Section:
    title = "Accuracy and calibration by week"
    if result.weeks.is_empty():
        return Section(
            title, ["No answer has been predicted yet. That takes a tutor with a tracer."]
        )
    rows: list[list[Cell]] = []
    for (tutor,), weeks in result.weeks.group_by("tutor", maintain_order=True):
        rows.append([Span(str(tutor), Tone.STRONG)])
        for row in weeks.tail(_MOST_WEEKS).to_dicts():
            shares = (number(PERCENT * row[key]) for key in ("accuracy", "observed", "predicted"))
            gap = estimate(
                Interval(row["gap"], row["low"], row["high"]).scaled(PERCENT), signed=True
            )
            rows.append(
                [
                    f"  {row['week']}",
                    row["version"],
                    row["responses"],
                    number(row["auc"], 3),
                    *shares,
                    gap,
                ]
            )
    headers = [
        "week of",
        "version",
        "answers",
        "AUC",
        "accuracy %",
        "right %",
        "predicted %",
        "gap",
    ]
    rule = (
        f"A model needs a refit when, over the last {drift.RECENT_DAYS} days, its gap is surely "
        f"over {PERCENT * drift.OVERALL_MARGIN:g} points, or over {PERCENT * drift.PART_MARGIN:g} "
        "on one skill or one range of predictions."
    )
    return Section(
        title,
        [
            Chart("drift", lambda: charts.live.drift(result)),
            Table(headers, rows),
            rule if result.refits else f"{rule} None does.",
        ],
    )


def _upgrades(result: LiveResult) -> Section:
    rows = [
        [each[key] for key in ("tutor", "started_at", "version", "changed")]
        for each in result.upgrades
    ]
    table = Table(["", "time", "version", "changed"], rows, labels=2, remarks=True)
    return Section("Upgrades", [table] if rows else [])
