"""The report of an evaluation."""

import polars as pl

from tutor_sim.evaluation.result import Evaluation
from tutor_sim.evaluation.scores import SCORES
from tutor_sim.reports.charts import models as charts
from tutor_sim.reports.charts.figure import PALETTE
from tutor_sim.reports.report import Report, Section, Table

_DECIDING = ("auc", "log_loss")


def evaluation_report(evaluation: Evaluation) -> Report:
    scores = evaluation.leaderboard
    pairs = evaluation.comparisons.filter(pl.col("metric").is_in(_DECIDING))
    cautions = [
        f"{model} was fitted on students that it is scored on, so its scores are not held out."
        for model in scores.filter(~pl.col("held_out"))["model"]
    ]
    notes = [f"The {len(PALETTE)} with the highest AUC are drawn."] * (len(scores) > len(PALETTE))
    tables = [
        Table("Pooled over responses", scores.select("model", *SCORES)),
        Table("Differences on the same students, with 95% intervals", pairs, 3, folded=True),
    ]
    sections = [
        Section("Scores", figures={"scores": charts.scores(evaluation)}, tables=tables),
        Section("ROC", notes, {"roc": charts.roc(evaluation)}),
        Section("Calibration", notes, {"calibration": charts.calibration(evaluation)}),
    ]
    subject = f"{evaluation.responses:,} responses: {evaluation.method}"
    return Report(subject, *_verdict(scores["model"][0], pairs), cautions, sections)


def _verdict(best: str, pairs: pl.DataFrame) -> tuple[str, list[str]]:
    """Only models that were held out on the same log are compared."""
    findings = []
    for model, baseline, _, gap, low, high in pairs.filter(metric="auc").drop_nulls().rows():
        if best in (model, baseline):
            verdict = "clearly behind" if low > 0 or high < 0 else "not clearly behind"
            findings.append(
                f"{baseline if model == best else model}: {verdict}, by {abs(gap):.4f}."
            )
    return (
        f"{best} has the highest AUC." if findings else "How well answers are predicted",
        findings,
    )
