"""What happened to one student in a stored run."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from tutor_sim.core.errors import InputError
from tutor_sim.store.reader import StoredArm, StoredRun

_ARM_COLUMNS = ("run", "arm", "population", "tutor", "student")


@dataclass(frozen=True)
class Story:
    """One student under one tutor."""

    population: str
    tutor: str
    student: int
    responses: pl.DataFrame
    decisions: pl.DataFrame
    """Each was made once the student had given `step` answers."""

    @classmethod
    def load(cls, run: StoredRun, arm: StoredArm, student: int | str) -> "Story":
        recorded = run.details["recorded"]
        if not (str(student).isdecimal() and int(student) < recorded):
            kept = f"students 0 to {recorded - 1}" if recorded else "nobody (--record none)"
            raise InputError(f"{run} has no events for student {student}. It recorded {kept}")
        responses, decisions = (
            run.table(view, arm=arm.arm, student=int(student)).drop(_ARM_COLUMNS).sort(order)
            for view, order in (("named_responses", "step"), ("named_decisions", "number"))
        )
        return cls(arm.population, arm.tutor, int(student), responses, decisions)

    def to_dict(self) -> dict[str, Any]:
        return {
            "population": self.population,
            "tutor": self.tutor,
            "responses": self.responses.to_dicts(),
            "decisions": self.decisions.to_dicts(),
        }
