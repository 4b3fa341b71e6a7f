"""Everything that was flagged, in the order in which it is worth fixing."""

import polars as pl

from tutor_sim.auditing.items import (
    LEAST_STUDENTS,
    MIS_KEYED,
    TOO_EASY,
    TOO_HARD,
    UNINFORMATIVE,
    wilson_bounds,
)
from tutor_sim.auditing.skills import LITTLE_LEARNING

STUCK = "students stuck"
STUCK_ABOVE = 1 / 3
"""The share of a skill's students. Even where practice works, a fifth may take that long."""
HARM = {MIS_KEYED: 100, STUCK: 30, LITTLE_LEARNING: 10, TOO_HARD: 10, UNINFORMATIVE: 3, TOO_EASY: 1}
"""To each student affected. These are judgements: a wrong key teaches what is false, being stuck
costs a lesson, and an easy item costs seconds."""
_ODDS_AGAINST_WRONG_KEY = 50
"""Before any answers are seen. So a key that is only just flagged ranks well below a sure one."""


def fix_table(items: pl.DataFrame, skills: pl.DataFrame) -> pl.DataFrame:
    """An item or a skill is listed once, for its worst problem."""
    students, stuck = skills["students"].to_numpy(), skills["stuck"].to_numpy()
    least_stuck, _ = wilson_bounds(stuck / students, students)
    with_many_stuck = skills.filter((least_stuck > STUCK_ABOVE) & (students >= LEAST_STUDENTS))
    is_wrong_key = 1 / (1 + _ODDS_AGAINST_WRONG_KEY * (-pl.col("key_evidence")).exp())

    def flagged(flag: str) -> pl.DataFrame:
        return items.filter(pl.col("flags").list.contains(flag))

    found = [
        _listed(flagged(MIS_KEYED), "item", MIS_KEYED, chance=is_wrong_key),
        _listed(with_many_stuck, "skill", STUCK, affected="stuck"),
        _listed(skills.filter(finding=LITTLE_LEARNING), "skill", LITTLE_LEARNING),
        _listed(flagged(TOO_HARD), "item", TOO_HARD, affected="students_wrong"),
        _listed(flagged(UNINFORMATIVE), "item", UNINFORMATIVE),
        _listed(flagged(TOO_EASY), "item", TOO_EASY),
    ]
    ranked = pl.concat(found).sort("harm", descending=True, maintain_order=True).drop("harm")
    return ranked.unique(["kind", "name"], keep="first", maintain_order=True)


def _listed(
    rows: pl.DataFrame,
    kind: str,
    problem: str,
    affected: str = "students",
    chance: pl.Expr | float = 1.0,
) -> pl.DataFrame:
    harm = pl.col(affected) * chance * HARM[problem]
    return rows.select(
        kind=pl.lit(kind), name=kind, problem=pl.lit(problem), students=affected, harm=harm
    )
