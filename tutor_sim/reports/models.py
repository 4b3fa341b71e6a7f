"""Fitted models and their scores, as terminal tables."""

from collections.abc import Mapping, Sequence

import polars as pl

from tutor_sim.evaluation.result import Evaluation
from tutor_sim.reports.terminal import figure, heading, plain, show, table
from tutor_sim.tracers.model_file import Model

_TITLES = {
    "auc": "AUC",
    "rmse": "RMSE",
    "mse": "MSE",
    "belief_auc": "belief\nAUC",
    "belief_rmse": "belief\nRMSE",
    "calibration_error": "calibration\nerror",
}
_MOST_ITEMS = 100
_FLAGS = {
    "thin": "too little data to trust their own parameters",
    "at bound": "a parameter at one of its bounds",
}


def show_model(model: Model) -> None:
    if len(parameters := model.parameters):
        if not model.flags:
            parameters = parameters.drop("flags")
        grid = table([name.replace("_", "\n") for name in parameters.columns], parameters.rows())
        if model.flags:
            grid.columns[-1].justify = "left"
        show(grid)
    if len(items := model.item_parameters) > _MOST_ITEMS:
        show(f"\n{len(items):,} items have parameters of their own, which --json lists.")
    elif len(items):
        show("", table(items.columns, items.rows(), labels=2))
    show(f"\nLog-likelihood {model.log_likelihood:,.1f} on {model.responses:,} responses")
    for flag, meaning in _FLAGS.items():
        if count := sum(any(each.startswith(flag) for each in own) for own in model.flags.values()):
            show(f"Skills with {meaning} ({flag}): {count:,} of {len(model.curriculum.skills):,}")


def show_evaluation(evaluation: Evaluation, breakdowns: Sequence[str] = ()) -> None:
    scores = evaluation.leaderboard
    names = {
        name: name if held_out else f"{name} (not held out)"
        for name, held_out in scores.select("model", "held_out").rows()
    }
    spread = evaluation.spread
    several = ", ± the standard deviation over splits" * spread["sd"].is_not_null().any()
    show(heading(f"{evaluation.responses:,} responses: {evaluation.method}"))
    show(f"Pooled over responses{several}")
    _show_scores(names, spread, ["auc", "rmse", "error_rate", "log_loss"])
    if scores["auc"].has_nulls():
        show("AUC is undefined where the held-out answers are all the same.")
    if "belief_auc" in scores.columns:
        show(heading("Beliefs against what the students truly knew"))
        _show_scores(names, spread, ["belief_auc", "belief_rmse"])

    show(heading("Averaged over sequences (one student on one skill)"))
    _show_scores(names, spread, ["sequence_auc", "sequence_mse", "sequence_error_rate"])
    counts = evaluation.per_sequence.select(pl.sum("sequences_without_auc", "sequences")).row(0)
    show(
        f"AUC leaves out the {counts[0] / counts[1]:.0%} that are all right or all wrong, "
        "and understates any model that adapts."
    )

    _show_comparisons(list(names), evaluation.comparisons)
    for by in breakdowns:
        _show_breakdown(evaluation, by)
    _show_unseen(evaluation.unseen)


def _title(metric: str) -> str:
    name = metric.removeprefix("sequence_")
    return _TITLES.get(name, name.replace("_", " "))


def _show_scores(names: Mapping[str, str], spread: pl.DataFrame, metrics: list[str]) -> None:
    cells = {
        (model, metric): "undefined" if mean is None else figure(mean) + _plus_minus(sd)
        for model, metric, mean, sd in spread.select("model", "metric", "mean", "sd").rows()
    }
    rows = [[shown, *(cells[name, each] for each in metrics)] for name, shown in names.items()]
    show(table(["model", *map(_title, metrics)], rows))


def _plus_minus(sd: float | None) -> str:
    return "" if sd is None else f" ±{sd:.3f}".replace("±0", "±")


def _show_comparisons(ranking: list[str], comparisons: pl.DataFrame) -> None:
    best, metrics, cells = ranking[0], ("auc", "log_loss"), {}
    for model, baseline, metric, difference, low, high in comparisons.rows():
        if best in (model, baseline) and difference is not None:
            sign = 1 if baseline == best else -1
            text, clear = f"{sign * difference:+.4f}", False
            if low is not None:
                low, high = sorted((sign * low, sign * high))
                text, clear = f"{text} [{low:+.4f}, {high:+.4f}]", low * high > 0
            cells[model if baseline == best else baseline, metric] = plain(text, "bold" * clear)
    rows = [
        [name, *(cells.get((name, metric)) for metric in metrics)]
        for name in ranking
        if (name, "log_loss") in cells
    ]
    if rows:
        show(heading(f"Difference from {best}, on the same students, with 95% intervals"))
        show(table(["model", *map(_title, metrics)], rows))
        if comparisons["low"].is_null().all():
            show("Intervals need at least two held-out students in every split.")


def _show_breakdown(evaluation: Evaluation, by: str) -> None:
    show(heading(f"By {by}"))
    frame = evaluation.calibration if by == "prediction" else getattr(evaluation, f"by_{by}")
    if frame.is_empty():
        show("The log has no groups. Name their column with --column group=NAME")
        return
    key = frame.columns[1]
    frame = frame.drop("mse", "error_rate", strict=False).sort(key, maintain_order=True)
    if by == "prediction":
        ranges = [f"{low:.1f} to {low + 0.1:.1f}" for low in frame[key]]
        frame = frame.with_columns(pl.Series(key, ranges))
    frame = frame.select(key, pl.exclude(key))
    show(table([by, *map(_title, frame.columns[1:])], frame.rows(), labels=2))


def _show_unseen(unseen: pl.DataFrame) -> None:
    alike = unseen.group_by("items", "skills", maintain_order=True).agg("model")
    for items, skills, models in alike.rows():
        if items or skills:
            whose = "" if len(alike) == 1 else f" of {', '.join(models)}"
            show(
                f"\nRows unseen in the training{whose}: {items:,} by item and {skills:,} by skill. "
                "Pooled parameters predict them."
            )
