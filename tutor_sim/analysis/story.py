"""What happened to one student in a stored run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tutor_sim.analysis.result import RunResult
from tutor_sim.base.errors import InputError, warn
from tutor_sim.data.arm import Arm
from tutor_sim.data.summary import Summary
from tutor_sim.store.listing import run_details
from tutor_sim.store.reader import StoredRun, open_run

_ARM_COLUMNS = ("run", "arm", "population", "tutor", "student")
_WHY = {
    "skipped": "judged known before any practice",
    "mastered": "{rule} met after {attempts}",
    "set aside": "{rule} gave up after {attempts}",
    "reopened": "{rule} no longer met",
    "capped": "at the cap of {attempts}",
    "out of items": "no fresh item after {attempts}",
}


@dataclass(frozen=True)
class Story:
    """One student under one tutor, as `replay` gives it. A live student's truth is null.

    Parameters
    ----------
    population, tutor
        The names of the arm.
    student
        A simulated student's number, or a live student's id.
    responses
        A row per answer. The prediction, the belief and the truth are from before it.
    decisions
        A row per change of a skill's status, made once the student had given `step` answers.
    visits, explanations
        A row per visit to the teacher, and per skill that an explanation bore on, likewise.

    Examples
    --------
    >>> result = ts.run("quickstart", "runs.sqlite", students=10)
    >>> (story,) = ts.replay("runs.sqlite", 3, population="bkt", tutor="ten-each")
    >>> len(story.responses)
    80
    """

    population: str
    tutor: str
    student: int | str
    responses: pl.DataFrame
    decisions: pl.DataFrame
    visits: pl.DataFrame
    explanations: pl.DataFrame

    @classmethod
    def load(cls, run: StoredRun, arm: Arm, student: int | str) -> Story:
        """Read a student's events from a stored run."""
        number = _number(run, arm, str(student))
        responses, decisions, visits, explanations = (
            run.table(view, arm=arm.number, student=number).drop(_ARM_COLUMNS).sort(order)
            for view, order in (
                ("named_responses", "step"),
                ("named_decisions", "number"),
                ("named_visits", "number"),
                ("named_explanations", "number"),
            )
        )
        rule = f"rule {arm.settings['mastery']['kind']}"
        reasons = [
            _WHY[decision].format(rule=rule, attempts=_attempts(count))
            for decision, count in decisions["decision", "attempts"].rows()
        ]
        decisions = decisions.with_columns(reason=pl.Series(reasons, dtype=pl.String))
        name = str(student) if run.status == "live" else number
        return cls(arm.population, arm.tutor, name, responses, decisions, visits, explanations)

    def to_dict(self) -> dict[str, Any]:
        """One of the arms that `tutor-sim replay --json` prints."""
        tables = {
            name: getattr(self, name).to_dicts()
            for name in ("responses", "decisions", "visits", "explanations")
        }
        return {"population": self.population, "tutor": self.tutor, **tables}


def example_stories(result: RunResult, quantile: float) -> list[Story]:
    """One student of the first population, under the baseline and then under its chief rival.

    They are at this quantile of attempts under the baseline, among those whose events were kept.
    There are no stories if nobody's were.
    """
    baseline, *others = result.arms.values()
    recorded = result.by_arm[baseline.key].head(baseline.recorded).filter(pl.col("attempts") > 0)
    if result.db is None or recorded.is_empty():
        return []
    if not _is_stored(result, result.db):
        warn(f"{result.db} no longer holds run {result.run}, so its example students are left out")
        return []
    student = recorded.sort("attempts", "student")["student"][int(quantile * len(recorded))]
    tutors = dict.fromkeys([baseline.tutor, result.winner, *(arm.tutor for arm in others)])
    arms = [result.arms[baseline.population, tutor] for tutor in list(tutors)[:2]]
    with open_run(result.db, result.run) as run:
        stories = [Story.load(run, arm, student) for arm in arms]
    # Events may be deleted from a database.
    return stories if len(stories[0].responses) else []


def _is_stored(result: RunResult, db: Path) -> bool:
    """Since the result was made, its database may have been deleted, or begun again."""
    finished = {(run["run"], run["seed"]) for run in run_details(db) if run["finished_at"]}
    if (result.run, result.seed) not in finished:
        return False

    def marks(arm: Arm, summary: Summary | None) -> tuple[object, ...]:
        return arm.key, arm.number, arm.settings, summary and summary.responses

    with open_run(db, result.run) as run:
        stored = [marks(arm, run.summary(arm)) for arm in run.arms()]
    return stored == [marks(arm, arm.summary) for arm in result.arms.values()]


def _attempts(count: int) -> str:
    return "1 attempt" if count == 1 else f"{count:,} attempts"


def _number(run: StoredRun, arm: Arm, student: str) -> int:
    if run.status != "live":
        return int(student)
    found = run.table("students", "student", arm=arm.number, name=student)
    if found.is_empty():
        raise InputError(f"{run} has no student {student!r}")
    return int(found.item())
