"""The document of a run: the verdict, and the evidence for it."""

import math
from collections.abc import Iterator

import polars as pl

from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import NOT_CLEAR, listed
from tutor_sim.reports import charts, run_tables
from tutor_sim.reports.document import Chart, Document, Section, at_most
from tutor_sim.reports.formatting import points

_MOST_FINDINGS, _MOST_HARMS, _MOST_CAVEATS, _MOST_FLIPS, _MOST_FAULTS = 7, 4, 5, 3, 2
"""So that the summary fits on a screen, however many tutors there are."""
_NO_EVENTS = "No answers were kept. A run into a database, with --record 100, keeps some."


def run_document(result: RunResult) -> Document:
    """Outside its details it has only sentences, charts and one small table: a screen of text."""
    # A sweep is judged on the fresh students, who had no part in choosing its winner.
    judged = result.confirmation or result
    compared = not result.verdicts.is_empty()
    headline, findings = _verdict(result)
    means, faults = list(run_tables.means(result)), _faults(result)
    return Document(
        subject=_subject(result),
        headline=headline,
        findings=at_most(_MOST_FINDINGS, findings),
        sections=[
            Section("Who could lose", _harms(judged)),
            Section("What it rests on", [*_grounds(judged), *at_most(_MOST_FAULTS, faults)]),
            *(_charts(result) if compared else [run_tables.brief_means(result)]),
            Section("By group", list(_harm_charts(result))),
            *_practice(result),
        ],
        details=[
            *(_comparisons(result) if compared else ()),
            *means,
            *run_tables.differences(result),
            *([run_tables.sweep_verdicts(result)] if result.confirmation else ()),
            Section("Every tutor", findings if len(findings) > _MOST_FINDINGS + 1 else []),
            Section("Every warning", [*result.harm_warnings, *result.caveats, *faults]),
        ],
        summary_first=True,
    )


def _subject(result: RunResult) -> str:
    sizes = sorted({len(outcomes) for outcomes in result.by_arm.values()})
    students = " or ".join(f"{size:,}" for size in sizes)
    run = "" if result.run is None else f", run {result.run}"
    return f"{result.name}{run}, seed {result.seed}: {students} simulated students in each arm"


def _verdict(result: RunResult) -> tuple[str, list[str]]:
    """The headline, and a sentence for each tutor that was judged."""
    if not (confirmation := result.confirmation):
        return result.headline, list(result.conclusions["sentence"])
    criteria, baseline = result.criteria, confirmation.verdicts["baseline"][0]
    again = "and fresh students confirm it" if result.confirmed else "but it lost on fresh students"
    return f"The sweep's winner is {result.winner}, {again}.", [
        f"It takes the fewest {criteria.effort} of those whose {criteria.outcome} is within the "
        "margin of the best.",
        f"On fresh students, against {baseline}, {confirmation.conclusions['sentence'][0]}",
    ]


def _grounds(result: RunResult) -> list[str]:
    criteria, verdicts, grounds = result.criteria, result.verdicts, result.grounds
    deciding, found = verdicts.filter("decides"), at_most(_MOST_CAVEATS, result.caveats)
    if grounds.stress_tests and len(deciding):
        counted = listed(deciding["population"].unique(maintain_order=True).to_list())
        rejected = listed(
            verdicts.filter(~pl.col("decides"))["population"].unique(maintain_order=True).to_list()
        )
        found.append(f"The simulated students follow {counted}. The log rejects {rejected}.")
    if late := deciding["late_attempts"].drop_nulls().to_list():
        half = math.ceil((grounds.support.attempts or 0) / 2)
        found.append(
            f"Up to {max(late):.0%} of attempts come after {half} on a skill. A clear verdict also "
            "holds with the limit on attempts halved, and doubled."
        )
    if len(deciding):
        fit = ", and allow for the log's size" if result.resampled else ""
        found.append(
            f"A change matters if it is over {points(criteria.outcome_margin)} or "
            f"{criteria.effort_margin:g}%. The ranges hold together with 95% confidence{fit}."
        )
    if NOT_CLEAR in deciding["verdict"]:
        remedy = "A longer log" if result.resampled else "A run with more students"
        found.append(f"Where a verdict is not clear, a range spans that line. {remedy} narrows it.")
    return found


def _faults(result: RunResult) -> list[str]:
    """A tutor's faults are usually the same on every population, and are then said once."""
    found = (
        f"{arm.tutor}: {fault}. Skills: {listed(skills)}."
        for arm in result.arms.values()
        for fault, skills in arm.faults.items()
    )
    return list(dict.fromkeys(found))


def _charts(result: RunResult) -> Iterator[Section]:
    judged = result.confirmation or result
    against = f"Against {judged.verdicts['baseline'][0]}"
    yield Section(against, [Chart("differences", lambda: charts.runs.differences(judged))])
    yield Section("Frontier", [Chart("frontier", lambda: charts.runs.frontier(result))])
    yield Section("Robustness", [Chart("robustness", lambda: charts.runs.robustness(result))])


def _comparisons(result: RunResult) -> Iterator[Section]:
    judged = result.confirmation or result
    criteria, verdicts = judged.criteria, judged.verdicts
    whom = "fresh" if result.confirmation else "the same"
    yield Section(
        f"On {whom} students, against {verdicts['baseline'][0]}",
        [
            run_tables.verdicts(judged),
            f"Margins: {criteria.outcome} ±{criteria.outcome_margin:g}, {criteria.effort} "
            f"±{criteria.effort_margin:g}%. Better means that one interval clears its margin, and "
            "the other rules out a loss beyond its own.",
            *["A stress test has no refits, so its intervals leave out the error of the fit."]
            * bool(judged.grounds.stress_tests),
        ],
    )
    if result.confirmation:
        key = "* marks the frontier: no other tutor beats it on both."
        yield Section("On the frontier", [run_tables.frontier(result), key])
    yield _robustness(result)


def _robustness(result: RunResult) -> Section:
    if result.robustness["population"].n_unique() == 1:
        alone = "With one population, nothing shows whether the ranking holds for other students."
        return Section("Robustness", [alone])
    steady = "No two tutors clearly change places between populations."
    flips = [
        f"The ranking flips: {tutor} beats {other} on {listed(ahead)}, "
        f"and loses on {listed(behind)}."
        for tutor, other, ahead, behind in result.flips.rows()
    ]
    return Section(
        f"Robustness: {result.criteria.outcome} % (and rank) on each population",
        [
            run_tables.robustness(result),
            "Regret is the points lost to a population's best tutor, whatever the effort.",
            *at_most(_MOST_FLIPS, flips or [steady]),
        ],
    )


def _harms(result: RunResult) -> list[str]:
    if result.harm_warnings:
        return at_most(_MOST_HARMS, result.harm_warnings)
    if result.harm.is_empty():
        return ["These students do not differ by subgroup, learning rate or starting score."]
    return [
        "No group clearly loses a margin or more, by subgroup, learning rate or starting score."
    ]


def _harm_charts(result: RunResult) -> Iterator[Chart]:
    outcome = result.criteria.outcome
    yield Chart("harm", lambda: charts.runs.harm(result, outcome, difference=True))
    if {population for population, _ in result.arms} - result.grounds.gradual:
        yield Chart(
            "false_mastery", lambda: charts.runs.harm(result, "false_mastery", difference=False)
        )


def _practice(result: RunResult) -> Iterator[Section]:
    curves = Chart("learning_curves", lambda: charts.runs.learning_curves(result))
    yield Section("Learning curves", [curves])

    typical = Chart(
        "typical_student",
        lambda: charts.runs.student(result, 0.5, "who needed a typical amount of practice"),
        otherwise=_NO_EVENTS,
    )
    struggling = Chart(
        "struggling_student",
        lambda: charts.runs.student(result, 0.95, "who needed more practice than about 19 in 20"),
    )
    yield Section("Example students", [typical, struggling])
