"""A table with a row per response: reading its cells, and keeping each first attempt once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of, warn
from tutor_sim.data.log import JOINER, categorical
from tutor_sim.logs import design, stamps, times
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import (
    MISSING,
    as_ids,
    check_lengths,
    enumerated,
    joined_text,
    labels,
    listed_skills,
    map_names,
    without,
)
from tutor_sim.logs.cells.quantities import DURATIONS, NUMBERS, Quantity, time_ways
from tutor_sim.logs.formats.table import first_true, header_key
from tutor_sim.logs.layouts import ASSISTMENTS, PLAIN, Columns
from tutor_sim.logs.repeats import merge_same_id, merge_same_moment
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.spellings import warn_of_lookalikes

ONE_LEARNER = "learner"
_TEXT = (
    "student",
    "item",
    "part",
    "skill",
    "correct",
    "group",
    "attempt",
    "view",
    "phase",
    "condition",
)
_SCIENTIFIC_NOTATION = r"^\d([.,]\d{1,5})?E\+\d\d$"


@dataclass(frozen=True)
class Rules:
    pass_mark: float | None
    dates: str | None
    all_attempts: bool
    alone: bool
    """Whether no other log is joined to this one."""


def read_responses(columns: Columns, rules: Rules) -> Rows:
    """In order of student and time. Some may still have no skill."""
    rows, quantities = Rows(columns.table.name), _quantities(columns, rules)
    _gather(rows, columns, quantities)
    _name(rows, columns)
    columns = _join_parts(rows, columns)
    rows.notes.append(f"Columns ({columns.layout.title}): {columns}")
    if "student" not in columns.roles:
        rows.notes.append("No column names the students, so the log is taken for one learner's")
    if columns.unused and columns.layout is PLAIN:
        unused = [columns.table.header[at][:60] for at in columns.unused]
        rows.notes.append(f"Columns not used: {some_of(unused, 20)}")
    times.attach(rows, columns, quantities)
    if spelt := dict(columns.layout.answers):
        rows["correct"] = enumerated(rows["correct"], lambda cells: as_ids(cells).replace(spelt))
    design.read_phases(rows, columns)
    design.group_by_condition(rows, columns)
    if "attempt" in rows:
        _drop_retries(rows, columns, rules)
    mark(rows, rules.pass_mark)
    if "response" in rows:
        merge_same_id(rows, columns.name("response"))
    del rows.columns["row"]
    rows.require_some()
    times.put_in_order(rows, quantities, rules.alone)
    merge_same_moment(rows)
    for role in ("attempt", "view", "order"):
        rows.columns.pop(role, None)
    stamps.judge(rows)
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
            f"{kind}, written like those above it. "
            f"To read without it, give {argument('columns', {role: None})}",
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
    if "time" in found:
        found["sent"] = stamps.may_be_sent(batch, columns)
    if "date" in found:
        found["time"] = times.on_date(found["time"], found.pop("date"))
    cells = pl.DataFrame(found)
    if "student" not in found:
        cells = cells.with_columns(student=pl.lit(ONE_LEARNER))
    if "response" in found:
        response = pl.col("response").str.strip_suffix(".0")
        cells = cells.with_columns(response=pl.when(response.is_not_null()).then(response.hash()))

    topic = [role for role in ("item", "skill") if role in found]
    no_topic = pl.all_horizontal(pl.col(topic).is_null())
    no_student, no_answer = pl.col("student").is_null(), pl.col("correct").is_null()
    reasons = {
        "": (no_student | ("student" not in found)) & no_answer & no_topic,
        "with no student": no_student,
        f"with no {' or '.join(topic)}": no_topic,
        "repeating the header": pl.all_horizontal(
            pl.col(role) == columns.name(role) for role in ("student", "correct") if role in found
        ),
    }
    for reason, test in reasons.items():
        unwanted = cells.select(test.fill_null(False)).to_series()
        if count := int(unwanted.sum()):
            cells = cells.filter(~unwanted)
            rows.left_out[reason] += count if reason else 0
    return cells


def _name(rows: Rows, columns: Columns) -> None:
    def unless_missing(names: pl.Series) -> pl.Series:
        return as_ids(without(names, names.str.to_lowercase().is_in(MISSING)))

    def skills(names: pl.Series) -> pl.Series:
        if columns.layout is PLAIN:
            plural = header_key(columns.name("skill")).endswith("s")
            return listed_skills(as_ids(names), plural=True) if plural else as_ids(names)
        if columns.layout is ASSISTMENTS:  # Its collapsed files join ids, as in 1_13.
            joined = names.str.replace_all("_", JOINER)
            names = joined.zip_with(names.str.contains(r"^[\d_]+$"), names)
        return unless_missing(names)

    renames: dict[str, Callable[[pl.Series], pl.Series]]
    renames = dict.fromkeys(("student", "item", "part", "view"), as_ids) | {
        "skill": skills,
        "group": unless_missing,
        "condition": lambda names: as_ids(without(names, names.is_in(design.NO_CONDITION))),
    }
    for role, rename in renames.items():
        if role in rows:
            rows[role] = enumerated(rows[role], rename)
    students = labels(rows["student"])
    if (index := first_true(students.str.contains(_SCIENTIFIC_NOTATION))) is not None:
        name = students[index]
        warn(f"{rows.source}: a spreadsheet rounded ids such as {name}, which may merge students")
    if "item" in rows and rows["item"].null_count() == len(rows):
        del rows.columns["item"]
    if "item" in rows and columns.layout is PLAIN:  # A tutor's own export spells its items exactly.
        warn_of_lookalikes(rows, "item")


def _join_parts(rows: Rows, columns: Columns) -> Columns:
    """If a second column tells an item's rows apart, the two name the item together."""
    if "part" not in rows:
        return columns
    roles = dict(columns.roles)
    positions, part = roles.pop("part"), rows.columns.pop("part")
    if "item" in rows:
        pairs = pl.DataFrame({"item": rows["item"], "part": part})
        if pairs.drop_nulls().unique()["item"].is_duplicated().any():
            rows["item"] = enumerated(joined_text(pairs.get_columns(), " / ").cast(categorical()))
            roles["item"] = roles["item"] + positions
    return replace(columns, roles=roles)


def mark(rows: Rows, pass_mark: float | None) -> None:
    """Turn the text of answers into right and wrong."""
    blank = map_names(rows["correct"], answers.is_blank).fill_null(True)
    rows.leave_out(blank & ~rows["studied"] if "studied" in rows else blank, "with no answer")
    correct = map_names(rows["correct"], lambda cells: answers.verdicts(cells, pass_mark))
    if "studied" in rows:
        correct &= ~rows["studied"]
    if (index := first_true(correct.is_null())) is not None:
        item = f", item {rows['item'][index]}" if "item" in rows else ""
        problem = answers.why_not(rows["correct"][index])
        raise InputError(f"{rows.source}: row {rows['row'][index]}{item}: {problem}")
    if pass_mark is not None:
        rows.notes.append(f"A score of {pass_mark:g} or more is right")
        if (
            answered := correct.filter(~rows["studied"]) if "studied" in rows else correct
        ).n_unique() == 1:
            verdict = "right" if answered[0] else "wrong"
            warn(f"{rows.source}: a pass mark of {pass_mark:g} makes every answer {verdict}")
    rows["correct"] = correct


def _drop_retries(rows: Rows, columns: Columns, rules: Rules) -> None:
    attempt = map_names(rows.columns.pop("attempt"), answers.scores)
    if rules.all_attempts:
        rows["attempt"] = attempt  # Retries that were asked for are never taken for repeats.
        return
    first = 0 if (attempt == 0).sum() >= (attempt == 1).sum() and (attempt == 0).any() else 1
    retry = (attempt > first).fill_null(False)
    if "attempt" in columns.chosen or not retry.any() or _follow_first_attempts(rows, retry):
        rows.leave_out(retry, f"retries ({argument('all_attempts', True)} keeps them)")
    else:
        rows.notes.append(
            f"{columns.name('attempt')} does not seem to number the tries at an item, so every "
            "row is kept. If it does, "
            f"give {argument('columns', {'attempt': columns.name('attempt')})}"
        )


def _follow_first_attempts(rows: Rows, retry: pl.Series) -> bool:
    """A column named `attempt` may instead count a student's responses, or the tries used."""
    if "item" not in rows:
        return False
    pair = rows.key("student", "item")
    return 2 * int(pair.filter(retry).is_in(pair.filter(~retry).implode()).sum()) > retry.sum()
