"""The first schema. Migrations are its only definition; `make schema` prints the result."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TYPES: dict[type, Any] = {int: sa.Integer, float: sa.REAL, str: sa.Text, bytes: sa.BLOB}
_PARENTS = {"run": "runs.run", "arm": "arms.arm"}


def _table(name: str, key: dict[str, type], /, **columns: type) -> None:
    def column(label: str, kind: type, is_key: bool) -> sa.Column[Any]:
        parent = _PARENTS.get(label, name)
        links = [] if parent.startswith(name) else [sa.ForeignKey(parent)]
        return sa.Column(label, _TYPES[kind], *links, primary_key=is_key)

    op.create_table(
        name,
        *(column(label, kind, label in key) for label, kind in (key | columns).items()),
        sqlite_with_rowid=len(key) == 1,
    )


def upgrade() -> None:
    _table(
        "runs", {"run": int}, name=str, started_at=str, finished_at=str, version=str, seed=int,
        students=int, recorded=int, scenario=str, live=int,
    )  # fmt: skip
    _table("skills", {"run": int, "skill": int}, name=str)
    _table("items", {"run": int, "item": int}, name=str)
    _table(
        "arms", {"arm": int}, run=int, population=str, tutor=str, settings=str, faults=str,
        repeat=str, students_per_refit=int,
    )  # fmt: skip
    _table("reasons", {"arm": int, "reason": int}, name=str)
    _table("chunks", {"arm": int, "first_student": int}, students=int, responses=int, summary=str)
    _table(
        "outcomes", {"arm": int, "student": int}, attempts=int, minutes=float, known=float,
        test_score=float, declared=int, falsely_declared=int, over_practice=int, skipped=float,
        unfinished=int, dropped_out=int, waiting=float, start_score=float, learning_rate=float,
        subgroup=str, classroom=int,
    )  # fmt: skip
    _table(
        "responses", {"arm": int, "student": int, "step": int}, time=float, skill=int, item=int,
        correct=int, seconds=float, p_correct=float, belief=float, true_p_correct=float, known=int,
        reason=int, probability=float,
    )  # fmt: skip
    _table(
        "decisions", {"arm": int, "student": int, "number": int}, step=int, time=float, skill=int,
        status=int, attempts=int, belief=float, known=int,
    )  # fmt: skip
    _table("sessions", {"arm": int, "student": int, "session": int}, time=float, seconds=float)
    _table(
        "visits", {"arm": int, "student": int, "number": int}, step=int, time=float, skill=int,
        waited=float, seconds=float,
    )  # fmt: skip
    _table(
        "explanations", {"arm": int, "student": int, "number": int}, step=int, time=float,
        skill=int, seconds=float, odds=float, belief=float, known=int,
    )  # fmt: skip
    _table("tests", {"arm": int, "student": int, "test": str}, score=float)
    _table("refits", {"arm": int, "first_student": int, "time": float}, responses=int, tracer=str)
    _table("students", {"arm": int, "student": int}, name=str, subgroup=str, state=bytes)
    op.create_index("students_by_name", "students", ["arm", "name"], unique=True)
    _table("response_ids", {"arm": int, "student": int, "response_id": str}, step=int)
    op.execute(
        """CREATE VIEW named_responses AS
SELECT a.run, r.arm, a.population, a.tutor, r.student, r.step, r.time, s.name AS skill,
    i.name AS item, r.correct, r.seconds, r.p_correct, r.belief, r.true_p_correct, r.known,
    w.name AS reason, r.probability
FROM responses AS r
JOIN arms AS a ON a.arm = r.arm
JOIN skills AS s ON s.run = a.run AND s.skill = r.skill
JOIN items AS i ON i.run = a.run AND i.item = r.item
LEFT JOIN reasons AS w ON w.arm = r.arm AND w.reason = r.reason"""
    )
    op.execute(
        """CREATE VIEW named_decisions AS
SELECT a.run, d.arm, a.population, a.tutor, d.student, d.number, d.step, d.time, s.name AS skill,
    CASE d.status
        WHEN 0 THEN 'reopened'
        WHEN 1 THEN CASE d.attempts WHEN 0 THEN 'skipped' ELSE 'mastered' END
        WHEN 2 THEN 'set aside'
        WHEN 3 THEN 'capped'
        WHEN 4 THEN 'out of items'
    END AS decision,
    d.attempts, d.belief, d.known
FROM decisions AS d
JOIN arms AS a ON a.arm = d.arm
JOIN skills AS s ON s.run = a.run AND s.skill = d.skill"""
    )
    for table, columns in (
        ("visits", "e.waited, e.seconds"),
        ("explanations", "e.seconds, e.odds, e.belief, e.known"),
    ):
        op.execute(
            f"""CREATE VIEW named_{table} AS
SELECT a.run, e.arm, a.population, a.tutor, e.student, e.number, e.step, e.time, s.name AS skill,
    {columns}
FROM {table} AS e
JOIN arms AS a ON a.arm = e.arm
JOIN skills AS s ON s.run = a.run AND s.skill = e.skill"""
        )
    op.execute(
        """CREATE VIEW named_outcomes AS
SELECT a.run, a.population, a.tutor, o.*
FROM outcomes AS o
JOIN arms AS a ON a.arm = o.arm
WHERE a.repeat IS NULL"""
    )
    op.execute(
        """CREATE VIEW named_tests AS
SELECT a.run, a.population, a.tutor, t.*
FROM tests AS t
JOIN arms AS a ON a.arm = t.arm
WHERE a.repeat IS NULL"""
    )
    op.execute(
        """CREATE VIEW named_sessions AS
SELECT a.run, a.population, a.tutor, s.*
FROM sessions AS s
JOIN arms AS a ON a.arm = s.arm"""
    )
