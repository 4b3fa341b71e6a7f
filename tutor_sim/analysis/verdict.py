"""Is a tutor better than the baseline? One outcome and one measure of effort decide."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from tutor_sim.analysis.support import Differences, Sensitivity
from tutor_sim.analysis.trial import Trial
from tutor_sim.base.errors import some_of
from tutor_sim.data.arm import ArmKey, Repeat
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.stats.intervals import Interval

BETTER, WORSE, TRADE_OFF = "better", "worse", "trade-off"
EQUIVALENT, NOT_CLEAR, DISAGREE = "equivalent", "not clear", "populations disagree"
CANNOT_SAY = "the log cannot say"

_MOST_LISTED = 5
"""A sentence counts the names beyond these."""
_Gain = tuple[float, float, float, float]
"""A mean, its bounds and its margin, turned so that more is better."""


def judge(outcome: Interval, effort: Interval, criteria: Criteria) -> tuple[str, str]:
    """The verdict, and the same in words that say which way an unclear one leans.

    It follows from the difference in outcome and the relative difference in effort.
    """
    if not (gains := _gains(Differences(outcome, effort), criteria)):
        return NOT_CLEAR, NOT_CLEAR
    gain = any(low > margin for _, low, _, margin in gains)
    loss = any(high < -margin for _, _, high, margin in gains)
    no_loss = all(low >= -margin for _, low, _, margin in gains)
    no_gain = all(high <= margin for _, _, high, margin in gains)
    findings = {
        BETTER: gain and no_loss,
        WORSE: loss and no_gain,
        TRADE_OFF: gain and loss,
        EQUIVALENT: no_gain and no_loss,
    }
    if clear := next((verdict for verdict, holds in findings.items() if holds), None):
        return clear, clear
    if gain and any(high < 0 for _, _, high, _ in gains):
        return NOT_CLEAR, "a gain and a loss, which may be too large"
    if gain or loss:
        return (
            NOT_CLEAR,
            "a gain, but perhaps a loss too" if gain else "a loss, but perhaps a gain too",
        )
    return NOT_CLEAR, NOT_CLEAR


def _gains(found: Differences, criteria: Criteria) -> list[_Gain]:
    """Less effort is a gain, so its interval is turned round. Empty if either is undefined."""
    pairs = (
        (found.outcome, criteria.outcome_margin),
        (found.effort.scaled(-1), criteria.effort_margin),
    )
    gains = [
        (mean, low, high, margin / 100)
        for (mean, low, high), margin in pairs
        if mean is not None and low is not None and high is not None
    ]
    return gains if len(gains) == len(pairs) else []


def verdicts(
    trial: Trial, criteria: Criteria, sensitivity: Sensitivity | None = None
) -> pl.DataFrame:
    sensitivity = sensitivity or Sensitivity()
    pairs = [(population, tutor) for tutor in trial.tutors[1:] for population in trial.populations]
    decides = [population not in sensitivity.grounds.stress_tests for population, _ in pairs]
    # Each pair has two intervals, and all must hold together. But of rival fits to one log only
    # one need be right, since a tutor's verdict must hold on them all.
    among = 2 * (len(trial.tutors) - 1 if sensitivity.grounds.support.attempts else len(pairs))
    rows = []
    for pair, counts in zip(pairs, decides, strict=True):
        found = Differences.of(trial, pair, criteria, among=among)
        outcome = sensitivity.widened(found.outcome, trial, pair, criteria)
        verdict = judge(outcome, found.effort, criteria)
        reason = " ".join(sensitivity.grounds.support.doubts) or _hinge(
            found, outcome, trial, pair, criteria, sensitivity
        )
        verdict = (CANNOT_SAY, CANNOT_SAY) if reason else verdict
        support = counts, reason or None, sensitivity.share_beyond(pair, trial)
        rows.append((*pair, trial.baseline, *verdict, *outcome, *found.effort, *support))
    labels = "population", "tutor", "baseline", "verdict", "finding"
    schema: dict[str, Any] = dict.fromkeys(labels, str)
    schema |= {name + end: float for name in ("outcome", "effort") for end in ("", "_low", "_high")}
    schema |= {"decides": bool, "reason": str, "late_attempts": float}
    return pl.DataFrame(rows, schema, orient="row")


def _hinge(
    found: Differences,
    widened: Interval,
    trial: Trial,
    pair: ArmKey,
    criteria: Criteria,
    sensitivity: Sensitivity,
) -> str:
    """What the verdict hinges on that the log hardly contains, if anything."""
    verdict, _ = judge(widened, found.effort, criteria)
    if verdict == NOT_CLEAR:
        return sensitivity.about_delay() if widened != found.outcome else ""
    claims = _gains(Differences(widened, found.effort), criteria)
    for repeat in (Repeat.WITHIN_ATTEMPTS, Repeat.LIMIT_DOUBLED, Repeat.LIMIT_HALVED):
        other = sensitivity.under(repeat, trial, pair, criteria)
        for claim, again in zip(claims, _gains(other, criteria) if other else (), strict=False):
            # Halving a limit shrinks any difference. But one that is found only past the log's
            # reach has no support at all.
            if _is_contradicted(
                verdict, claim, again, must_remain=repeat is Repeat.WITHIN_ATTEMPTS
            ):
                return sensitivity.about_limit(repeat)
    return ""


def _is_contradicted(verdict: str, claim: _Gain, again: _Gain, must_remain: bool) -> bool:
    (mean, low, high, margin), (other, other_low, other_high, _) = claim, again
    is_gain, is_loss = low > margin, high < -margin
    denies_loss = is_gain or (verdict in (BETTER, EQUIVALENT))
    denies_gain = is_loss or (verdict in (WORSE, EQUIVALENT))
    vanishes = (is_gain or is_loss) and abs(other) < min(margin, abs(mean) / 2)
    return (
        (denies_loss and other < -margin and other_high < 0)
        or (denies_gain and other > margin and other_low > 0)
        or (must_remain and vanishes)
    )


def conclusions(verdicts: pl.DataFrame, criteria: Criteria) -> pl.DataFrame:
    rows = [
        (tutor, *_conclusion(tutor, own, criteria))
        for (tutor,), own in verdicts.filter("decides").group_by("tutor", maintain_order=True)
    ]
    return pl.DataFrame(rows, dict.fromkeys(("tutor", "verdict", "sentence"), str), orient="row")


def headline(conclusions: pl.DataFrame, trial: Trial, stress_tests: int = 0) -> str:
    baseline, where = trial.baseline, ""
    if len(trial.populations) - stress_tests > 1:
        where = (
            " on every population that the log allows" if stress_tests else " on every population"
        )
    if conclusions.is_empty():
        return f"{baseline} is the only tutor, so there is nothing to compare."
    if better := conclusions.filter(verdict=BETTER)["tutor"].to_list():
        verb = "is" if len(better) == 1 else "are"
        return f"{listed(better)} {verb} better than {baseline}{where}."
    if (conclusions["verdict"] == CANNOT_SAY).all():
        return f"The log cannot say whether any tutor is better than {baseline}."
    return f"No tutor is shown to be better than {baseline}{where}."


def _conclusion(tutor: str, rows: pl.DataFrame, criteria: Criteria) -> tuple[str, str]:
    if CANNOT_SAY in rows["verdict"]:
        return CANNOT_SAY, f"{tutor}: {CANNOT_SAY}. {rows['reason'].drop_nulls()[0]}"
    found = dict(rows.group_by("finding", maintain_order=True).agg("population").rows())
    verdicts, sizes = set(rows["verdict"]), in_words(rows, criteria)
    parts = "; ".join(f"{finding} on {listed(names)}" for finding, names in found.items())
    if len(verdicts - {NOT_CLEAR}) > 1:
        return DISAGREE, f"{tutor}: the populations disagree: {parts}. {sizes}"
    verdict = NOT_CLEAR if NOT_CLEAR in verdicts else verdicts.pop()
    return verdict, f"{tutor}: {parts if len(found) > 1 else next(iter(found))}. {sizes}"


def in_words(rows: pl.DataFrame, criteria: Criteria) -> str:
    """From the lowest to the highest of some verdicts' bounds."""
    time = "time" if criteria.effort == "minutes" else "practice"
    test = {"test_score": "on the test", "known": "in skills known"}.get(
        criteria.outcome, f"on {criteria.outcome}"
    )
    effort = between(rows, "effort", ".0f", "%", ("less", "more"))
    outcome = between(rows, "outcome", ".1f", " points", ("lower", "higher"))
    if not (effort and outcome):
        return "There are too few students for an interval."
    return f"It takes {effort} {time}, and scores {outcome} {test}."


def between(rows: pl.DataFrame, name: str, digits: str, unit: str, ways: tuple[str, str]) -> str:
    """Such as "2 to 5% less", or "between 1.7 points lower and 0.3 higher"."""
    bounds = (
        rows[f"{name}_low"].drop_nulls().to_list() + rows[f"{name}_high"].drop_nulls().to_list()
    )
    if not bounds:
        return ""
    low, high = min(bounds), max(bounds)
    if low < 0 < high:
        again = unit if unit == "%" else ""
        down, up = f"{-100 * low:{digits}}{unit}", f"{100 * high:{digits}}{again}"
        return f"between {down} {ways[0]} and {up} {ways[1]}"
    ends = dict.fromkeys(f"{100 * end:{digits}}" for end in sorted((abs(low), abs(high))))
    return f"{' to '.join(ends)}{unit} {ways[high > 0]}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if 1 < len(names) <= _MOST_LISTED:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return some_of(names, _MOST_LISTED)
