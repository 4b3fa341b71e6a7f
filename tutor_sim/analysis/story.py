"""What happened to one student in a stored run."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.data.arm import Arm
from tutor_sim.store.reader import StoredRun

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
    """One student under one tutor. A live student's truth is null."""

    population: str
    tutor: str
    student: int | str
    responses: pl.DataFrame
    decisions: pl.DataFrame
    """Each was made once the student had given `step` answers."""
    visits: pl.DataFrame
    """To the teacher, likewise."""
    explanations: pl.DataFrame

    @classmethod
    def load(cls, run: StoredRun, arm: Arm, student: int | str) -> "Story":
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
            _WHY[decision].format(rule=rule, attempts=f"{count:,} attempt{'s' * (count != 1)}")
            for decision, count in decisions["decision", "attempts"].rows()
        ]
        decisions = decisions.with_columns(reason=pl.Series(reasons, dtype=pl.String))
        name = str(student) if run.status == "live" else number
        return cls(arm.population, arm.tutor, name, responses, decisions, visits, explanations)

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: getattr(self, name).to_dicts()
            for name in ("responses", "decisions", "visits", "explanations")
        }
        return {"population": self.population, "tutor": self.tutor, **tables}


def _number(run: StoredRun, arm: Arm, student: str) -> int:
    if run.status == "live":
        found = run.table("students", "student", arm=arm.number, name=student)
        if found.is_empty():
            raise InputError(f"{run} has no student {student!r}")
        return int(found.item())
    recorded = arm.recorded
    if not (student.isdecimal() and int(student) < recorded):
        kept = f"students 0 to {recorded - 1}" if recorded else "nobody (--record none)"
        raise InputError(f"{run} has no events for student {student}. It recorded {kept}")
    return int(student)
