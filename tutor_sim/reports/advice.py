"""The document of advice: what to do, in one screen, and then the run that it rests on."""

import shlex
from dataclasses import replace
from pathlib import Path

import polars as pl

from tutor_sim.advice.candidates import in_words
from tutor_sim.advice.result import ADVISED, CURRENT, KEEP, SIMPLE, SWITCH, TEST_FIRST, Advice
from tutor_sim.analysis import verdict
from tutor_sim.reports.calibration import calibration_document
from tutor_sim.reports.document import Document, Section
from tutor_sim.reports.formatting import points
from tutor_sim.reports.runs import run_document


def advice_document(advice: Advice, folder: Path | None = None) -> Document:
    """`folder` is where the tutors are, for the command that starts the test."""
    run = run_document(advice.result)
    losers, *evidence = run.sections
    return replace(
        run,
        headline=_headline(advice),
        findings=_findings(advice),
        sections=[
            Section(
                losers.title, [*_weakest(advice), *losers.blocks] if _is_offered(advice) else []
            ),
            Section("The real test", _real_test(advice, folder or Path())),
            *evidence,
        ],
        details=[*run.details, *calibration_document(advice.calibration).sections],
    )


def _is_offered(advice: Advice) -> bool:
    return advice.tutors[ADVISED] != advice.tutors[CURRENT]


def _headline(advice: Advice) -> str:
    advised, current = (in_words(advice.tutors[name]) for name in (ADVISED, CURRENT))
    return {
        SWITCH: f"Switch to {advised}.",
        TEST_FIRST: f"Test first: {advised} is promising, but not proven.",
        KEEP: f"Keep {current}.",
    }.get(advice.advice, "The log cannot say which tutor to use.")


def _findings(advice: Advice) -> list[str]:
    criteria, tutors = advice.result.criteria, advice.tutors
    found = advice.verdicts(ADVISED)["reason"].drop_nulls().to_list()[:1]
    if advice.calibration.support.doubts:
        return found
    if not _is_offered(advice):
        lost = f"with no more than {points(criteria.outcome_margin)} lost"
        aim = (
            f"safely takes less time {lost}"
            if advice.goal == "effort"
            else "scores higher in the same time"
        )
        return [*found, f"No tutor that was tried {aim}."]
    if advice.advice not in (SWITCH, TEST_FIRST):
        found.append(f"The best that was found is {in_words(tutors[ADVISED])}.")
    found += [
        verdict.in_words(advice.verdicts(ADVISED), criteria),
        f"That is against today's tutor: {in_words(tutors[CURRENT])}.",
    ]
    if tutors[SIMPLE] == tutors[ADVISED]:
        return [*found, "It needs no model, and no tutor with one did better."]
    if tutors[SIMPLE] == tutors[CURRENT]:
        return [*found, "No rule without a model improves on today's."]
    simple = f"The best rule without a model is {in_words(tutors[SIMPLE])}."
    return [
        *found,
        f"{simple} {verdict.in_words(advice.verdicts(SIMPLE), criteria)}",
        _beyond_simple(advice),
    ]


def _beyond_simple(advice: Advice) -> str:
    """On the closest population."""
    best, simple = (advice.verdicts(name).row(0, named=True) for name in (ADVISED, SIMPLE))
    effort, outcome = (
        (1 + best["effort"]) / (1 + simple["effort"]) - 1,
        best["outcome"] - simple["outcome"],
    )
    what = "time" if advice.result.criteria.effort == "minutes" else "practice"
    return (
        f"Against that rule, the advised tutor takes about {abs(effort):.0%} "
        f"{'less' if effort < 0 else 'more'} {what}, and scores about {100 * abs(outcome):.1f} "
        f"points {'lower' if outcome < 0 else 'higher'}."
    )


def _weakest(advice: Advice) -> list[str]:
    rows = advice.weakest_third(ADVISED).select(
        outcome_low=pl.col("difference_low"), outcome_high=pl.col("difference_high")
    )
    change = verdict.between(rows, "outcome", ".1f", " points", ("lower", "higher"))
    return [f"The weakest third score {change} under the advised tutor."] if change else []


def _real_test(advice: Advice, folder: Path) -> list[str]:
    if not _is_offered(advice) or advice.advice == KEEP:
        return []
    size, design = advice.test_size, advice.power.design
    files = " ".join(shlex.quote(str(folder / f"{name}.json")) for name in (CURRENT, ADVISED))
    return [
        f"It needs {size:,} students in each arm, and a test of {design.items} items. Plan for "
        "twice that if you will look every day."
        if size
        else "No test of a practical size would settle it.",
        f"tutor-sim serve {files} --log live.sqlite",
    ]
