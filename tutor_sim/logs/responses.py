"""A table with a row per response: reading its cells, and keeping each first attempt once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from tutor_sim.base.errors import argument, some_of, warn
from tutor_sim.data.log import JOINER
from tutor_sim.logs import design, stamps, times
from tutor_sim.logs.cells import answers
from tutor_sim.logs.cells.names import (
    MISSING,
    Coder,
    as_ids,
    as_text,
    check_lengths,
    enumerated,
    folded,
    joined_text,
    labels,
    listed_skills,
    map_names,
    without,
)
from tutor_sim.logs.cells.quantities import DURATIONS, NUMBERS, Quantity, time_ways
from tutor_sim.logs.columns import QUANTITIES, Columns
from tutor_sim.logs.formats.table import first_true, header_key
from tutor_sim.logs.marking import mark, translate
from tutor_sim.logs.omissions import Omitter
from tutor_sim.logs.repeats import merge_same_id, merge_same_moment, merge_samples, response_ids
from tutor_sim.logs.rows import Rows
from tutor_sim.logs.spellings import warn_of_lookalikes

ONE_LEARNER = "learner"
_SCIENTIFIC_NOTATION = r"^\d([.,]\d{1,5})?E\+\d\d$"


@dataclass(frozen=True)
class Rules:
    pass_mark: float | None
    dates: str | None
    all_attempts: bool
    alone: bool
    """Whether no other log is joined to this one."""


def read_responses(columns: Columns, rules: Rules, notes: Sequence[str] = ()) -> Rows:
    """In order of student and time. Some may still have no skill.

    `notes` describe the columns, if the table has been reshaped.
    """
    rows, quantities = Rows(columns.table.name), _quantities(columns, rules)
    omitter = _gather(rows, columns, quantities)
    translate(rows, columns.layout)
    _name(rows, columns)
    columns = _join_parts(rows, columns)
    rows.notes += notes or [f"Columns ({columns.layout.name}): {columns}"]
    if "student" not in columns.roles:
        rows.notes.append("No column names the students, so the log is taken for one learner's")
    if columns.unused and columns.layout.is_plain and not notes:
        unused = [columns.table.header[at][:60] for at in columns.unused]
        rows.notes.append(f"Columns not used: {some_of(unused, 20)}")
    times.attach(rows, columns, quantities)
    omitter.cancel()
    design.read_phases(rows, columns)
    design.group_by_condition(rows, columns)
    if "attempt" in rows:
        _drop_retries(rows, columns, rules)
    mark(rows, columns, rules.pass_mark)
    if "continues" in rows:
        starts = map_names(rows.columns.pop("continues"), folded).is_in(["1", "true"]).not_()
        rows["response"] = starts.fill_null(True).cum_sum().cast(pl.UInt64)
        merge_same_id(rows, "response")
        del rows.columns["response"]  # The numbers mean nothing in another file.
    elif "response" in rows:
        merge_same_id(rows, columns.name("response"))
    if "sample" in rows:
        merge_samples(rows)
    del rows.columns["row"]
    rows.require_some()
    times.put_in_order(rows, quantities, rules.alone)
    merge_same_moment(rows)
    if columns.layout.marks and not rules.all_attempts:  # A student's later rows are retakes.
        rows.leave_out(~rows.key("student", "item").is_first_distinct(), _retries())
    for role in ("attempt", "view", "order"):
        rows.columns.pop(role, None)
    stamps.judge(rows)
    return rows


def _quantities(columns: Columns, rules: Rules) -> dict[str, Quantity]:
    date = f"a {rules.dates} date" if rules.dates else "a date"
    kinds = {
        "time": (time_ways(rules.dates), f"{date} or a number"),
        "answered": (time_ways(rules.dates), f"{date} or a number"),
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


def _gather(rows: Rows, columns: Columns, quantities: dict[str, Quantity]) -> Omitter:
    """Keep a batch's text only as codes and numbers, which take a fraction of the room."""
    pieces, omitter = defaultdict(list), Omitter(columns, rows)
    coders = {role: Coder() for role in columns.roles.keys() - {"response", *QUANTITIES}}
    for batch in columns.table.batches(columns.needed):
        cells = _cells(omitter.kept(batch), columns, rows, coders)
        for column in cells:
            if column.name in quantities:
                quantities[column.name].add(column, cells["row"])
                continue
            if column.name in coders and coders[column.name].has_long_name:
                check_lengths(column.cast(pl.String), cells["row"], rows.source)
            pieces[column.name].append(column)
    for role in list(pieces):
        rows[role] = pl.concat(pieces.pop(role), rechunk=role != "row")
    rows.require_some()
    return omitter


def _cells(
    batch: pl.DataFrame, columns: Columns, rows: Rows, coders: dict[str, Coder]
) -> pl.DataFrame:
    """A column for each role, without the rows that are plainly not responses."""
    found = {"row": batch["row"]}
    for role in columns.roles:
        raw = columns.cells(batch, role)
        found[role] = coders[role](raw) if role in coders else raw
    if "seconds" in found and (separator := columns.layout.separators.get("seconds")):
        found["seconds"] = as_text(found["seconds"]).str.split(separator).list.first()
    if "time" in found:
        found["sent"] = stamps.may_be_sent(batch, columns)
    if "date" in found:
        found["time"] = times.on_date(found["time"], found.pop("date"))
    if "response" in found:
        found["response"] = response_ids(as_text(found["response"]))
    cells = pl.DataFrame(found)
    if "student" not in found:
        cells = cells.with_columns(student=pl.lit(ONE_LEARNER, pl.Enum([ONE_LEARNER])))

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
    if not cells.select(pl.any_horizontal(reasons.values()).any()).item():
        return cells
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
        if separator := columns.layout.separators.get("skill"):
            names = names.str.replace_all(separator, JOINER, literal=True)
        if not columns.layout.is_plain:
            return unless_missing(names)
        plural = header_key(columns.name("skill")).endswith("s")
        return listed_skills(as_ids(names), plural=True) if plural else as_ids(names)

    renames: dict[str, Callable[[pl.Series], pl.Series]]
    renames = dict.fromkeys(("student", "item", "part", "view"), as_ids) | {
        "skill": skills,
        "group": unless_missing,
        "unit": unless_missing,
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
    if "item" in rows and columns.layout.is_plain:  # A tutor's own export spells its items exactly.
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
            rows["item"] = enumerated(Coder()(joined_text(pairs.get_columns(), " / ")))
            roles["item"] = roles["item"] + positions
    return replace(columns, roles=roles)


def _retries() -> str:
    return f"retries ({argument('all_attempts', True)} keeps them)"


def _drop_retries(rows: Rows, columns: Columns, rules: Rules) -> None:
    attempt = map_names(rows.columns.pop("attempt"), answers.scores)
    if rules.all_attempts:
        rows["attempt"] = attempt  # Retries that were asked for are never taken for repeats.
        return
    first = 0 if (attempt == 0).sum() >= (attempt == 1).sum() and (attempt == 0).any() else 1
    retry = (attempt > first).fill_null(False)
    if "attempt" in columns.chosen or not retry.any() or _follow_first_attempts(rows, retry):
        rows.leave_out(retry, _retries())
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
