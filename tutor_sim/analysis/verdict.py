"""Is a tutor better than the baseline? One outcome and one measure of effort decide."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from tutor_sim.analysis.trial import Trial
from tutor_sim.base.errors import some_of
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.stats.intervals import Interval

BETTER, WORSE, TRADE_OFF = "better", "worse", "trade-off"
EQUIVALENT, NOT_CLEAR, DISAGREE = "equivalent", "not clear", "populations disagree"

_MOST_LISTED = 5
"""A sentence counts the names beyond these."""


def judge(outcome: Interval, effort: Interval, criteria: Criteria) -> tuple[str, str]:
    """The verdict, and the same in words that say which way an unclear one leans.

    It follows from the difference in outcome and the relative difference in effort.
    """
    if outcome.low is None or outcome.high is None or effort.low is None or effort.high is None:
        return NOT_CLEAR, NOT_CLEAR
    # Less effort is a gain, so its interval is turned round.
    gains = [
        (outcome.low, outcome.high, criteria.outcome_margin / 100),
        (-effort.high, -effort.low, criteria.effort_margin / 100),
    ]
    gain = any(low > margin for low, _, margin in gains)
    loss = any(high < -margin for _, high, margin in gains)
    no_loss = all(low >= -margin for low, _, margin in gains)
    no_gain = all(high <= margin for _, high, margin in gains)
    findings = {
        BETTER: gain and no_loss,
        WORSE: loss and no_gain,
        TRADE_OFF: gain and loss,
        EQUIVALENT: no_gain and no_loss,
    }
    if clear := next((verdict for verdict, holds in findings.items() if holds), None):
        return clear, clear
    if gain or loss:
        return NOT_CLEAR, f"{BETTER if gain else WORSE} or a {TRADE_OFF}"
    return NOT_CLEAR, NOT_CLEAR


def verdicts(trial: Trial, criteria: Criteria) -> pl.DataFrame:
    pairs = [(population, tutor) for tutor in trial.tutors[1:] for population in trial.populations]
    # Each pair has two intervals, and all of them must hold together.
    rows, among = [], 2 * len(pairs)
    for pair in pairs:
        outcome = trial.difference(criteria.outcome, *pair, among=among)
        effort = trial.difference(criteria.effort, *pair, relative=True, among=among)
        rows.append((*pair, trial.baseline, *judge(outcome, effort, criteria), *outcome, *effort))
    labels = "population", "tutor", "baseline", "verdict", "finding"
    schema: dict[str, Any] = dict.fromkeys(labels, str)
    schema |= {name + end: float for name in ("outcome", "effort") for end in ("", "_low", "_high")}
    return pl.DataFrame(rows, schema, orient="row")


def conclusions(verdicts: pl.DataFrame, criteria: Criteria) -> pl.DataFrame:
    rows = [
        (tutor, *_conclusion(tutor, own, criteria))
        for (tutor,), own in verdicts.group_by("tutor", maintain_order=True)
    ]
    return pl.DataFrame(rows, dict.fromkeys(("tutor", "verdict", "sentence"), str), orient="row")


def headline(conclusions: pl.DataFrame, trial: Trial) -> str:
    baseline = trial.baseline
    where = " on every population" if len(trial.populations) > 1 else ""
    if conclusions.is_empty():
        return f"{baseline} is the only tutor, so there is nothing to compare."
    if better := conclusions.filter(verdict=BETTER)["tutor"].to_list():
        verb = "is" if len(better) == 1 else "are"
        return f"{listed(better)} {verb} better than {baseline}{where}."
    return f"No tutor is shown to be better than {baseline}{where}."


def _conclusion(tutor: str, rows: pl.DataFrame, criteria: Criteria) -> tuple[str, str]:
    found = dict(rows.group_by("finding", maintain_order=True).agg("population").rows())
    verdicts = set(rows["verdict"])
    sizes = (
        f"{criteria.outcome} {_span(rows['outcome'], '.1f', ' points')}, "
        f"{criteria.effort} {_span(rows['effort'], '.0f', '%')}"
    )
    parts = "; ".join(f"{finding} on {listed(names)}" for finding, names in found.items())
    if len(verdicts - {NOT_CLEAR}) > 1:
        return DISAGREE, f"{tutor}: the populations disagree: {parts} ({sizes})."
    verdict = NOT_CLEAR if NOT_CLEAR in verdicts else verdicts.pop()
    return verdict, f"{tutor}: {parts if len(found) > 1 else next(iter(found))} ({sizes})."


def _span(shares: pl.Series, digits: str, unit: str) -> str:
    """From the least to the most, in hundredths, or one figure if they round alike."""
    if not (values := sorted(shares.drop_nulls())):
        return "undefined"
    ends = dict.fromkeys(f"{100 * value:+z,{digits}}" for value in (values[0], values[-1]))
    return " to ".join(ends) + unit


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if 1 < len(names) <= _MOST_LISTED:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return some_of(names, _MOST_LISTED)
