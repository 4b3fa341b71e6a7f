"""The document of an evaluation: which model predicts best, and by how much."""

from collections.abc import Iterator, Sequence

import polars as pl

from tutor_sim.evaluation.result import Evaluation
from tutor_sim.reports import charts
from tutor_sim.reports.document import Block, Cell, Chart, Document, Section, Table
from tutor_sim.reports.formatting import SCORE_DIGITS, estimate, number
from tutor_sim.stats.intervals import Interval

Gaps = dict[tuple[str, str], Interval]
"""By model and metric, the paired difference from the best model."""

_COMPARED = ("auc", "log_loss")
"""One rewards ranking alone, and the other calibration too."""
_TITLES = {
    "auc": "AUC",
    "rmse": "RMSE",
    "mse": "MSE",
    "belief_auc": "belief\nAUC",
    "belief_rmse": "belief\nRMSE",
    "calibration_error": "calibration\nerror",
}
_BIN_WIDTH = 0.1
"""Of the ranges of predictions in `Evaluation.calibration`."""


def evaluation_document(evaluation: Evaluation, breakdowns: Sequence[str] = ()) -> Document:
    """Each of `breakdowns` is skill, item, week, attempt, group or prediction, and adds a table."""
    # Each of these tables is worked out whenever it is asked for, two of them by bootstrap.
    leaders, spread, pairs = evaluation.leaderboard, evaluation.spread, evaluation.comparisons
    gaps = _gaps_from(leaders["model"][0], pairs)
    headline, findings = _verdict(leaders, gaps)
    not_held_out = [
        f"{model} was fitted on students that it is scored on, so its scores are not held out."
        for model in leaders.filter(~pl.col("held_out"))["model"]
    ]
    return Document(
        subject=f"{evaluation.responses:,} responses: {evaluation.method}",
        headline=headline,
        findings=findings,
        cautions=[*not_held_out, *_unseen(evaluation.unseen)],
        sections=[
            *_scores(evaluation, leaders, spread),
            _differences(list(leaders["model"]), gaps),
            *(Section(f"By {by}", [_breakdown(evaluation, by)]) for by in breakdowns),
            Section("ROC", [Chart("roc", lambda: charts.models.roc(evaluation))]),
            Section(
                "Calibration", [Chart("calibration", lambda: charts.models.calibration(evaluation))]
            ),
        ],
        details=[_every_pair(pairs)],
    )


def _gaps_from(best: str, pairs: pl.DataFrame) -> Gaps:
    """Only models that were held out on the same log are compared."""
    gaps = {}
    for model, baseline, metric, *gap in pairs.drop_nulls("difference").rows():
        if baseline == best:
            gaps[model, metric] = Interval(*gap)
        elif model == best:
            gaps[baseline, metric] = Interval(*gap).scaled(-1)
    return gaps


def _verdict(leaders: pl.DataFrame, gaps: Gaps) -> tuple[str, list[str]]:
    rivals: dict[str, list[str]] = {"Not clearly behind": [], "Clearly behind": []}
    for model in leaders["model"]:
        gap = gaps.get((model, "auc"), Interval())
        if gap.low is not None:
            rivals["Clearly behind" if gap.excludes_zero else "Not clearly behind"].append(model)
    findings = [f"{verdict}: {', '.join(models)}." for verdict, models in rivals.items() if models]
    if findings:
        return f"{leaders['model'][0]} has the highest AUC.", findings
    aucs = sorted(leaders["auc"].drop_nulls())
    ends = dict.fromkeys(number(auc, SCORE_DIGITS) for auc in aucs[:1] + aucs[-1:])
    return f"AUC is {' to '.join(ends) or 'undefined'}.", []


def _scores(
    evaluation: Evaluation, leaders: pl.DataFrame, spread: pl.DataFrame
) -> Iterator[Section]:
    cells = {
        (model, metric): _score(mean, sd)
        for model, metric, mean, sd in spread["model", "metric", "mean", "sd"].rows()
    }

    def table(*metrics: str) -> Table:
        rows = [
            [
                model if held_out else f"{model} (not held out)",
                *(cells[model, metric] for metric in metrics),
            ]
            for model, held_out in leaders["model", "held_out"].rows()
        ]
        return Table(["model", *map(_title, metrics)], rows)

    pooled: list[Block] = [
        Chart("scores", lambda: charts.models.scores(evaluation)),
        table("auc", "rmse", "error_rate", "log_loss"),
    ]
    if leaders["auc"].has_nulls():
        pooled.append("AUC is undefined where the held-out answers are all the same.")
    several_splits = ", ± the standard deviation over splits" if spread["sd"].count() else ""
    yield Section(f"Pooled over responses{several_splits}", pooled)

    if "belief_auc" in leaders.columns:
        beliefs = table("belief_auc", "belief_rmse")
        yield Section("Beliefs against what the students truly knew", [beliefs])

    counts = evaluation.per_sequence.select(pl.sum("sequences_without_auc", "sequences"))
    without_auc, sequences = counts.row(0)
    yield Section(
        "Averaged over sequences (one student on one skill)",
        [
            table("sequence_auc", "sequence_mse", "sequence_error_rate"),
            f"AUC leaves out the {without_auc / sequences:.0%} that are all right or all wrong, "
            "and understates any model that adapts.",
        ],
    )


def _score(mean: float | None, sd: float | None) -> str:
    if mean is None:
        return "undefined"
    # Without its leading zero, four scores fit in 80 columns.
    plus_minus = "" if sd is None else f" ±{number(sd, SCORE_DIGITS - 1).removeprefix('0')}"
    return number(mean, SCORE_DIGITS) + plus_minus


def _differences(ranking: list[str], gaps: Gaps) -> Section:
    rows: list[list[Cell]] = [
        [model, *(_gap(gaps.get((model, metric), Interval())) for metric in _COMPARED)]
        for model in ranking
        if (model, "log_loss") in gaps
    ]
    blocks: list[Block] = [Table(["model", *map(_title, _COMPARED)], rows)] if rows else []
    if rows and all(gap.low is None for gap in gaps.values()):
        blocks.append("Intervals need at least two held-out students in every split.")
    return Section(f"Difference from {ranking[0]}, on the same answers, with 95% intervals", blocks)


def _every_pair(pairs: pl.DataFrame) -> Section:
    rows: list[list[Cell]] = [
        [model, baseline, _title(metric), _gap(Interval(*gap))]
        for model, baseline, metric, *gap in pairs.rows()
        if metric in _COMPARED
    ]
    table = Table(["model", "baseline", "metric", "difference"], rows, labels=3)
    return Section("Every pair of models, with 95% intervals", [table] if rows else [])


def _gap(gap: Interval) -> Cell:
    return estimate(gap, SCORE_DIGITS, signed=True)


def _breakdown(evaluation: Evaluation, by: str) -> Block:
    frame = evaluation.calibration if by == "prediction" else getattr(evaluation, f"by_{by}")
    if frame.is_empty():
        role = "time" if by == "week" else "group"
        return f"The log has no {role}s. Name their column with --column {role}=NAME"
    key = frame.columns[1]
    frame = frame.drop("mse", "error_rate", strict=False)
    frame = frame.sort(
        pl.int_range(pl.len()).min().over(key) if by == "item" else key, maintain_order=True
    )
    if by == "prediction":
        ranges = [f"{number(low)} to {number(low + _BIN_WIDTH)}" for low in frame[key]]
        frame = frame.with_columns(pl.Series(key, ranges))
    frame = frame.select(key, pl.exclude(key))
    return Table([by, *map(_title, frame.columns[1:])], frame.rows(), labels=2)


def _unseen(unseen: pl.DataFrame) -> Iterator[str]:
    alike = unseen.group_by("items", "skills", maintain_order=True).agg("model")
    for items, skills, models in alike.rows():
        if items or skills:
            whose = "" if len(alike) == 1 else f" of {', '.join(models)}"
            yield (
                f"Rows unseen in the training{whose}: {items:,} by item and {skills:,} by skill. "
                "Pooled parameters predict them."
            )


def _title(metric: str) -> str:
    name = metric.removeprefix("sequence_")
    return _TITLES.get(name, name.replace("_", " "))
