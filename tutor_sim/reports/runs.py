"""The document of a run: the verdict, and the evidence for it."""

from collections.abc import Iterator

from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import NOT_CLEAR, listed
from tutor_sim.reports import charts, run_tables
from tutor_sim.reports.document import Block, Chart, Document, Section, at_most

_MOST_FINDINGS, _MOST_FLIPS = 8, 3
"""So that the summary fits on a screen, however many tutors there are."""
_NO_EVENTS = "No answers were kept. A run into a database, with --record 100, keeps some."


def run_document(result: RunResult) -> Document:
    # A sweep is judged on the fresh students, who had no part in choosing its winner.
    judged = result.confirmation or result
    compared = not result.verdicts.is_empty()
    headline, findings = _verdict(result)
    harms = at_most(_MOST_FINDINGS, judged.harm_warnings)
    means = list(run_tables.means(result))
    every_harm = [] if result.harm_warnings == harms else result.harm_warnings
    return Document(
        subject=_subject(result),
        headline=headline,
        findings=[*at_most(_MOST_FINDINGS, findings), *_remedies(judged)],
        cautions=[*harms, *result.caveats, *at_most(_MOST_FINDINGS, _faults(result))],
        sections=[
            *(_comparisons(result) if compared else means),
            _harm(result, any_found=bool(harms)),
            *_practice(result),
        ],
        details=[
            *(means if compared else ()),
            *run_tables.differences(result),
            *([run_tables.sweep_verdicts(result)] if result.confirmation else ()),
            Section("Every warning of harm", every_harm),
        ],
        summary_title="Verdict",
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


def _remedies(result: RunResult) -> list[str]:
    if NOT_CLEAR not in result.verdicts["verdict"]:
        return []
    remedy = "A longer log" if result.resampled else "A run with more --students"
    return [f"Where a verdict is not clear, an interval spans a margin. {remedy} would narrow it."]


def _faults(result: RunResult) -> list[str]:
    return [
        f"{arm.name}: {fault}. Skills: {listed(skills)}."
        for arm in result.arms.values()
        for fault, skills in arm.faults.items()
    ]


def _comparisons(result: RunResult) -> Iterator[Section]:
    judged = result.confirmation or result
    criteria, verdicts = judged.criteria, judged.verdicts
    whom = "fresh" if result.confirmation else "the same"
    fit = ", and include the error in fitting the log" if judged.resampled else ""
    yield Section(
        f"On {whom} students, against {verdicts['baseline'][0]}",
        [
            Chart("differences", lambda: charts.runs.differences(judged)),
            run_tables.verdicts(judged),
            f"These {2 * len(verdicts)} intervals hold together with 95% confidence{fit}.",
            f"Margins: {criteria.outcome} ±{criteria.outcome_margin:g}, {criteria.effort} "
            f"±{criteria.effort_margin:g}%. Better means that one interval clears its margin, and "
            "the other rules out a loss beyond its own.",
        ],
    )
    frontier: list[Block] = [Chart("frontier", lambda: charts.runs.frontier(result))]
    if result.confirmation:
        frontier += [
            run_tables.frontier(result),
            "* marks the frontier: no other tutor beats it on both.",
        ]
    yield Section("Frontier", frontier)
    yield _robustness(result)


def _robustness(result: RunResult) -> Section:
    chart = Chart("robustness", lambda: charts.runs.robustness(result))
    if result.robustness["population"].n_unique() == 1:
        alone = "With one population, nothing shows whether the ranking holds for other students."
        return Section("Robustness", [chart, alone])
    steady = "No two tutors clearly change places between populations."
    flips = [
        f"The ranking flips: {tutor} beats {other} on {listed(ahead)}, "
        f"and loses on {listed(behind)}."
        for tutor, other, ahead, behind in result.flips.rows()
    ]
    return Section(
        f"Robustness: {result.criteria.outcome} % (and rank) on each population",
        [
            chart,
            run_tables.robustness(result),
            "Regret is the points lost to a population's best tutor, whatever the effort.",
            *at_most(_MOST_FLIPS, flips or [steady]),
        ],
    )


def _harm(result: RunResult, any_found: bool) -> Section:
    if any_found:
        finding = "The clearest harms are listed under the verdict."
    elif result.harm.is_empty():
        finding = "These students do not differ by subgroup, learning rate or starting score."
    else:
        finding = "No group stands out, by subgroup, learning rate or starting score."
    outcome = result.criteria.outcome
    blocks: list[Block] = [
        finding,
        Chart("harm", lambda: charts.runs.harm(result, outcome, difference=True)),
        Chart("false_mastery", lambda: charts.runs.harm(result, "false_mastery", difference=False)),
    ]
    return Section("Who is harmed", blocks)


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
