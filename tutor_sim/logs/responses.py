"""A table with a row per response: reading its cells, and keeping each first attempt once."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from tutor_sim.core.errors import InputError, warn
from tutor_sim.core.log import JOINER, categorical
from tutor_sim.logs import answers, times
from tutor_sim.logs.layouts import ASSISTMENTS, PLAIN, Columns
from tutor_sim.logs.names import (
    MISSING,
    as_text,
    by_name,
    check_lengths,
    enumerated,
    joined_text,
    labels,
    listed_skills,
    tidy,
    without,
)
from tutor_sim.logs.quantities import DURATIONS, NUMBERS, Quantity, time_ways
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.table import header_key

_TEXT = ("student", "item", "skill", "correct", "group", "attempt")


@dataclass(frozen=True)
class Rules:
    pass_mark: float | None
    dates: str | None
    all_attempts: bool
    alone: bool
    """Whether no other log is joined to this one."""


def read_responses(columns: Columns, rules: Rules) -> Rows:
    """In order of student and time. Some may still have no skill."""
    rows = Rows(columns.table.name, notes=[f"Columns ({columns.layout.title}): {columns}"])
    quantities = _quantities(columns, rules)
    _gather(rows, columns, quantities)
    _name(rows, columns)
    times.attach(rows, columns, quantities)
    if "attempt" in rows:
        _drop_retries(rows, columns, rules)
    mark(rows, rules.pass_mark)
    if "response" in rows:
        _merge_repeats(rows, columns)
    del rows.columns["row"]
    rows.require_some()
    times.put_in_order(rows, quantities, rules.alone)
    return rows


def _quantities(columns: Columns, rules: Rules) -> dict[str, Quantity]:
    date = f"a {rules.dates} date" if rules.dates else "a date"
    kinds = {
        "time": (time_ways(rules.dates), f"{date} or a number"),
        "order": (NUMBERS, "a number"),
        "seconds": (DURATIONS, "a duration"),
    }
    return {
        role: Quantity(
            columns.table,
            ways,
            columns.name(role),
            f"{kind}, written like those above it. To read without it, give --column {role}=",
        )
        for role, (ways, kind) in kinds.items()
        if role in columns.roles
    }


def _gather(rows: Rows, columns: Columns, quantities: dict[str, Quantity]) -> None:
    """Keep a batch's text only as codes and numbers, which take a fraction of the room."""
    pieces = defaultdict(list)
    coded = {role: categorical() for role in _TEXT}
    for batch in columns.table.batches([at for each in columns.roles.values() for at in each]):
        cells = _cells(batch, columns, rows)
        for column in cells:
            if column.name in quantities:
                quantities[column.name].add(column, cells["row"])
            elif column.name in coded:
                check_lengths(column, cells["row"], rows.source)
                pieces[column.name].append(column.rechunk().cast(coded[column.name]))
            else:
                pieces[column.name].append(column)
    for role in list(pieces):
        rows[role] = pl.concat(pieces.pop(role), rechunk=True)
    rows.require_some()


def _cells(batch: pl.DataFrame, columns: Columns, rows: Rows) -> pl.DataFrame:
    """A column for each role, without the rows that are plainly not responses."""
    found = {"row": batch["row"]}
    for role, positions in columns.roles.items():
        parts = [batch[str(position)] for position in positions]
        kind = getattr(parts[0].dtype, "inner", parts[0].dtype)
        if kind.is_nested() or kind == pl.Object:
            raise InputError(f"{rows.source}: {columns.name(role)} holds objects, not plain values")
        if role in (*_TEXT, "response"):
            found[role] = joined_text(parts, JOINER if role == "skill" else " / ")
        else:
            found[role] = parts[0] if len(parts) == 1 else times.first_filled(parts)
    if "date" in found:
        found["time"] = times.on_date(found["time"], found.pop("date"))
    cells = pl.DataFrame(found)
    if "response" in found:
        response = pl.col("response")
        cells = cells.with_columns(response=pl.when(response.is_not_null()).then(response.hash()))

    topic = [role for role in ("item", "skill") if role in found]
    no_topic = pl.all_horizontal(pl.col(topic).is_null())
    no_student, no_answer = pl.col("student").is_null(), pl.col("correct").is_null()
    reasons = {
        "": no_student & no_answer & no_topic,
        "with no student": no_student,
        f"with no {' or '.join(topic)}": no_topic,
        "repeating the header": (pl.col("student") == columns.name("student"))
        & (pl.col("correct") == columns.name("correct")),
    }
    for reason, test in reasons.items():
        unwanted = cells.select(test.fill_null(False)).to_series()
        if count := int(unwanted.sum()):
            cells = cells.filter(~unwanted)
            rows.left_out[reason] += count if reason else 0
    return cells


def _name(rows: Rows, columns: Columns) -> None:
    def unless_missing(names: pl.Series) -> pl.Series:
        return tidy(without(names, names.str.to_lowercase().is_in(MISSING)))

    def skills(names: pl.Series) -> pl.Series:
        if columns.layout is PLAIN:
            plural = header_key(columns.name("skill")).endswith("s")
            return listed_skills(tidy(names), plural=True) if plural else tidy(names)
        if columns.layout is ASSISTMENTS:  # Its collapsed files join ids, as in 1_13.
            joined = names.str.replace_all("_", JOINER)
            names = joined.zip_with(names.str.contains(r"^[\d_]+$"), names)
        return unless_missing(names)

    renames = {"student": tidy, "item": tidy, "skill": skills, "group": unless_missing}
    for role, rename in renames.items():
        if role in rows:
            rows[role] = enumerated(rows[role], rename)
    students = labels(rows["student"])
    for name in students.filter(students.str.contains(r"^\d([.,]\d{1,5})?E\+\d\d$")).head(1):
        warn(f"{rows.source}: a spreadsheet rounded ids such as {name}, which may merge students")
    if "item" in rows and rows["item"].null_count() == len(rows):
        del rows.columns["item"]


def mark(rows: Rows, pass_mark: float | None) -> None:
    """Turn the text of answers into right and wrong."""
    rows.leave_out(by_name(rows["correct"], answers.is_blank).fill_null(True), "with no answer")
    correct = by_name(rows["correct"], lambda cells: answers.verdicts(cells, pass_mark))
    for index in correct.is_null().arg_true().head(1):
        item = f", item {rows['item'][index]}" if "item" in rows else ""
        problem = answers.why_not(rows["correct"][index])
        raise InputError(f"{rows.source}: row {rows['row'][index]}{item}: {problem}")
    if pass_mark is not None:
        rows.notes.append(f"A score of {pass_mark:g} or more is right")
        if correct.n_unique() == 1:
            verdict = "right" if correct[0] else "wrong"
            warn(f"{rows.source}: a pass mark of {pass_mark:g} makes every answer {verdict}")
    rows["correct"] = correct


def _drop_retries(rows: Rows, columns: Columns, rules: Rules) -> None:
    attempt = by_name(rows.columns.pop("attempt"), answers.scores)
    if rules.all_attempts:
        return
    first = 0 if (attempt == 0).sum() >= (attempt == 1).sum() and (attempt == 0).any() else 1
    retry = (attempt > first).fill_null(False)
    if "attempt" in columns.chosen or not retry.any() or _follow_first_attempts(rows, retry):
        rows.leave_out(retry, "retries (--all-attempts keeps them)")
    else:
        rows.notes.append(
            f"{columns.name('attempt')} does not seem to number the tries at an item, so every "
            f'row is kept. If it does, give --column attempt="{columns.name("attempt")}"'
        )


def _follow_first_attempts(rows: Rows, retry: pl.Series) -> bool:
    """A column named `attempt` may instead count a student's responses, or the tries used."""
    if "item" not in rows:
        return False
    pair = _key(rows, "student", "item")
    return 2 * int(pair.filter(retry).is_in(pair.filter(~retry).implode()).sum()) > retry.sum()


def _key(rows: Rows, *roles: str) -> pl.Series:
    return pl.DataFrame(
        {role: rows[role].to_physical() for role in roles if role in rows}
    ).hash_rows()


def _merge_repeats(rows: Rows, columns: Columns) -> None:
    """Rows that share a response id are one response, with all of their skills."""
    key = _key(rows, "student", "item", "response")
    has_id = rows.columns.pop("response").is_not_null()
    ordered = key.sort()
    shared = ordered.filter(ordered == ordered.shift())
    del ordered
    index = (key.is_in(shared.implode()) & has_id).arg_true()
    if index.is_empty():
        return
    roles = [role for role in ("row", "correct", "skill") if role in rows]
    repeats = pl.DataFrame({role: rows[role].gather(index) for role in roles})
    repeats = repeats.with_columns(index=index, key=key.gather(index))
    differs = pl.col("correct") != pl.col("correct").first().over("key")
    for row in repeats.filter(differs)["row"].head(1):
        raise InputError(
            f"{rows.source}: row {row} has the {columns.name('response')} of an earlier row, but "
            "another answer. If that column does not identify responses, give --column response="
        )
    if "skill" in rows:
        skills = pl.col("skill").drop_nulls().cast(pl.String).str.join(JOINER)
        merged = repeats.group_by("key").agg(pl.col("index").first(), skills).sort("index")
        coded = categorical()
        skill = by_name(rows["skill"], lambda names: names.cast(coded))
        rows["skill"] = enumerated(skill.scatter(merged["index"], as_text(merged["skill"])))
    later = index.filter(~repeats["key"].is_first_distinct())
    rows.keep(pl.repeat(True, len(rows), eager=True).scatter(later, False))
    rows.notes.append(
        f"Rows merged into one with the same {columns.name('response')}: {len(later):,}"
    )
