"""A live log's students and their events, read and written for many students at a time."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from tutor_sim.store import postgres
from tutor_sim.store.logbook import Logbook, Row, placeholders

EVENTS = {
    "responses": "step, time, skill, item, correct, seconds, p_correct, belief, reason, "
    "probability, version, action",
    "response_ids": "response_id, step",
    "tests": "test, score",
    "decisions": "step, time, skill, status, attempts, belief",
    "visits": "step, time, skill, seconds",
    "explanations": "step, time, skill, seconds, odds, belief",
}
"""By table, the columns of a row that follow `arm` and `student`."""
_NUMBERED = ("decisions", "visits", "explanations")
_ON_CONFLICT = {
    "tests": "ON CONFLICT (arm, student, test) DO UPDATE SET score = excluded.score",
    "students": "ON CONFLICT (arm, student) DO UPDATE "
    "SET state = excluded.state, revision = excluded.revision, arrived = excluded.arrived",
}
_OWN = "arm = ? AND student = ?"


class StudentRow(NamedTuple):
    arm: int
    student: int
    name: str
    subgroup: str | None
    state: bytes | None
    revision: int
    """Of the log, as `state` has it. If it is not the tutor's, the events must be replayed."""
    randomised: int
    """1 if the log's A/B test chose the arm."""
    arrived: int
    """0 for a student who is known only from an imported history."""


def find(
    log: Logbook, arms: Sequence[int], wanted: Sequence[tuple[str, str | None]]
) -> dict[str, tuple[StudentRow, bool]]:
    """By name, each student who is there, and whether they have used the response id.

    One who is in several arms is taken from the first.
    """
    # Each name must be looked up. SQLite keeps the order of a CROSS JOIN, but PostgreSQL would
    # read a whole arm until it has statistics, unless a subquery stands in its way.
    own = f"WHERE s.arm IN ({', '.join(map(str, arms))}) AND s.name = wanted.name"
    students = f"students AS s {own}"
    if log.is_postgres:
        students = f"LATERAL (SELECT * FROM {students} OFFSET 0) AS s"
    query = f"""WITH wanted (name, response_id) AS (VALUES {placeholders(len(wanted), 2)})
        SELECT s.*, (SELECT 1 FROM response_ids AS r
            WHERE r.arm = s.arm AND r.student = s.student AND r.response_id = wanted.response_id)
        FROM wanted CROSS JOIN {students}"""
    rows = sorted(log.rows(query, *chain(*wanted)), key=lambda row: -arms.index(row[0]))
    return {row[2]: (StudentRow._make(row[:-1]), bool(row[-1])) for row in rows}


def next_number(log: Logbook, arm: int) -> int:
    postgres.lock_enrolment(log.connection)
    query = "SELECT coalesce(max(student) + 1, 0) FROM students WHERE arm = ?"
    return int(log.rows(query, arm)[0][0])


def write(log: Logbook, students: Sequence[StudentRow], events: Mapping[str, list[Row]]) -> None:
    log.insert("students", ", ".join(StudentRow._fields), students, _ON_CONFLICT["students"])
    for table, rows in events.items():
        columns = f"arm, student, {EVENTS[table]}"
        if table not in _NUMBERED:
            log.insert(table, columns, rows, _ON_CONFLICT.get(table, ""))
            continue
        for row in rows:
            log.run(
                f"INSERT INTO {table} (number, {columns}) "
                f"SELECT coalesce(max(number) + 1, 0), {', '.join('?' * len(row))} "
                f"FROM {table} WHERE {_OWN}",
                *row,
                *row[:2],
            )


def events_of(log: Logbook, student: StudentRow, table: str, columns: str) -> list[Row]:
    """In the order in which they happened. Imported answers come before the others."""
    order = "version IS NOT NULL, CASE WHEN version IS NULL THEN time ELSE 0 END, step"
    order = "number" if table in _NUMBERED else order
    return log.rows(f"SELECT {columns} FROM {table} WHERE {_OWN} ORDER BY {order}", *student[:2])


def mend_milliseconds(log: Logbook, student: StudentRow, beyond: float) -> None:
    for table in ("responses", *_NUMBERED):
        update = f"UPDATE {table} SET time = time / 1000 WHERE {_OWN} AND time > ?"
        log.run(update, *student[:2], beyond)


def forget(log: Logbook, name: str) -> bool:
    """From every tutor of the log. Gives whether the student has ever been named before."""
    query = "SELECT arm, student FROM students WHERE arm IN (SELECT arm FROM arms) AND name = ?"
    found = log.rows(query, name)
    for key in found:
        for table in (*EVENTS, "students"):
            log.run(f"DELETE FROM {table} WHERE {_OWN}", *key)
    mark = "INSERT INTO forgotten VALUES (?) ON CONFLICT DO NOTHING"
    return not log.run(mark, _digest(log, name)).rowcount or bool(found)


def forgotten_among(log: Logbook, names: Collection[str]) -> list[str]:
    digests = {digest for (digest,) in log.rows("SELECT digest FROM forgotten")}
    return [name for name in names if _digest(log, name) in digests] if digests else []


def _digest(log: Logbook, name: str) -> str:
    return log.digest(name, b"forgotten").hex()
