"""What a run adds up to: robustness or a sweep's frontier, who is harmed, and the verdict."""

import polars as pl
from rich.text import Text

from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import BETTER, WORSE
from tutor_sim.reports import findings
from tutor_sim.reports.terminal import heading, plain, show, table

_STYLES = {BETTER: "bold green", WORSE: "bold red"}
_MOST_FLIPS, _MOST_POPULATIONS = 3, 5


def show_verdict(result: RunResult) -> None:
    compared = not result.verdicts.is_empty()
    if confirmation := result.confirmation:
        _show_frontier(result)
    if compared and result.robustness["population"].n_unique() > 1:
        _show_robustness(result)
    if confirmation:
        _show_differences(confirmation, "On fresh students")
    elif compared:
        _show_differences(result, "On the same students")
    if len(result.harm):
        harms = [f"- {sentence}" for sentence in findings.harms(result)]
        show(heading("Who is harmed"), *harms or [findings.no_harm(result)])
    if compared:
        headline, sentences = findings.verdict(result)
        show(heading("Verdict"), plain(headline, "bold"), *(f"- {each}" for each in sentences))
        show(*findings.remedies(result))
    show(*(plain(caveat, "yellow") for caveat in result.caveats))


def _show_robustness(result: RunResult) -> None:
    matrix = result.robustness
    show(heading(f"Robustness: {result.criteria.outcome} % (and rank) on each population"))
    populations = matrix["population"].unique(maintain_order=True).to_list()
    ordered = matrix.sort("worst_regret", maintain_order=True)
    for at in range(0, len(populations), _MOST_POPULATIONS):
        page = populations[at : at + _MOST_POPULATIONS]
        rows = [
            [
                tutor,
                *(f"{100 * mean:.1f} ({rank})" for mean, rank in own["mean", "rank"].rows()),
                f"{100 * own['worst_regret'][0]:.1f}",
            ]
            for (tutor,), own in ordered.filter(pl.col("population").is_in(page)).group_by(
                "tutor", maintain_order=True
            )
        ]
        show(table(["", *page, "worst regret"], rows))
    show("Regret is the points lost to a population's best tutor, whatever the effort.")
    show(*findings.flips(result, _MOST_FLIPS))


def _show_frontier(result: RunResult) -> None:
    criteria = result.criteria
    for (population,), points in result.frontier.group_by("population", maintain_order=True):
        show(heading(f"Sweep on {population}. * marks the frontier: no other beats it on both"))
        rows = [
            [
                row["tutor"],
                _interval(row, "effort", scale=1, sign=""),
                _interval(row, "outcome", sign=""),
                "*" * row["on_frontier"],
            ]
            for row in points.sort("effort", maintain_order=True).to_dicts()
        ]
        show(table(["", criteria.effort, f"{criteria.outcome} %", ""], rows))


def _show_differences(result: RunResult, whom: str) -> None:
    criteria, verdicts = result.criteria, result.verdicts
    show(heading(f"{whom}, against {verdicts['baseline'][0]}"))
    several, rows = verdicts["population"].n_unique() > 1, []
    for row in verdicts.with_columns(first=pl.col("tutor").is_first_distinct()).to_dicts():
        if several and row["first"]:
            rows.append([row["tutor"]])
        label = f"  on {row['population']}" if several else row["tutor"]
        verdict = plain(row["verdict"], _STYLES.get(row["verdict"], ""))
        rows.append([label, verdict, _interval(row, "outcome"), _interval(row, "effort")])
    show(table(["", "", f"{criteria.outcome} points", f"{criteria.effort} %"], rows, labels=2))
    fit = ", and include the error in fitting the log" * bool(result.resampled)
    show(
        f"These {2 * len(verdicts)} intervals hold together with 95% confidence{fit}.",
        f"Margins: {criteria.outcome} ±{criteria.outcome_margin:g}, "
        f"{criteria.effort} ±{criteria.effort_margin:g}%.",
    )


def _interval(row: dict[str, float | None], name: str, scale: int = 100, sign: str = "+") -> Text:
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if mean is None:
        return plain("–")
    text = plain(f"{scale * mean:{sign}z,.1f}")
    if low is not None and high is not None:
        text.append(f" [{scale * low:z,.1f}, {scale * high:z,.1f}]", "dim")
    return text
