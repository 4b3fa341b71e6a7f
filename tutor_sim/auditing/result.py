"""The audit of a log."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from tutor_sim.auditing.fixes import fix_table
from tutor_sim.auditing.items import item_table, names_items
from tutor_sim.auditing.skills import is_one_quiz, skill_tables
from tutor_sim.auditing.taggings import tagging_table
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog


@dataclass(frozen=True, repr=False)
class Audit:
    """What seems wrong with a course's items and skills, from `audit`.

    [Auditing content](audit.md) explains each column.

    Examples
    --------
    >>> result = ts.audit(log)
    >>> result.skills["finding"].to_list()
    ['learning', 'learning', 'learning']
    >>> result.fixes.columns
    ['kind', 'name', 'problem', 'students']
    """

    students: int
    """The number in the log."""
    answers: int
    """The number in the log."""
    is_quiz: bool
    """Whether the log is one quiz, which cannot show learning."""
    fixes: pl.DataFrame
    """Each item or skill with a `problem`, and the `students` affected. The worst come first."""
    items: pl.DataFrame
    """A row per item, with its `accuracy`, `discrimination` and `flags`."""
    skills: pl.DataFrame
    """A row per skill, with its learning curve's `slope`, the `finding`, and who is `stuck`."""
    curves: pl.DataFrame
    """A row per skill and attempt: the share right, as `observed` and as `fitted`."""
    tagging: str
    """The name of the tagging that `skills` is about."""
    taggings: pl.DataFrame
    """A row per tagging, best first, if there were rivals."""

    def to_dict(self) -> dict[str, Any]:
        """What `tutor-sim audit --json` prints."""
        return {
            name: value.to_dicts() if isinstance(value, pl.DataFrame) else value
            for name, value in vars(self).items()
        }

    def __repr__(self) -> str:
        return f"<audit of {self.answers:,} answers: {len(self.fixes):,} to fix>"


def audit(logs: Mapping[str, ResponseLog]) -> Audit:
    """`logs` has the same answers under each tagging. The first is audited."""
    tagging, log = next(iter(logs.items()))
    if not len(log):
        raise InputError("the log has no answers to audit")
    items, (skills, curves) = item_table(log), skill_tables(log)
    if not names_items(log):
        items = items.clear()
    return Audit(
        students=len(log.roster),
        answers=len(log),
        is_quiz=is_one_quiz(log),
        fixes=fix_table(items, skills),
        items=items,
        skills=skills,
        curves=curves,
        tagging=tagging,
        taggings=tagging_table(logs),
    )
