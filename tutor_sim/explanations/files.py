"""Tables of problems and of labelled answers."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.explanations.domain import Domain
from tutor_sim.explanations.problem import Answer, Problem, Statement
from tutor_sim.logs.formats.files import open_table
from tutor_sim.logs.formats.table import count_roles, header_key

MOST_ROWS = 200_000
MOST_LABELS = 20

_PROBLEM = ("problem", "problem_id")
_PROBLEMS = {
    "problem": _PROBLEM,
    "question": ("question",),
    "class": ("class", "class_id"),
    "reference": ("reference", "reference_answer"),
}
_ANSWERS = {
    "problem": _PROBLEM,
    "student": ("student", "student_id", "user_id"),
    "text": ("text", "answer", "explanation"),
    "classes": ("classes", "class"),
    "label": ("label",),
}
_OPTIONAL = "label"


def read_problems(path: str | Path, domain: Domain, encoding: str = "utf-8") -> dict[str, Problem]:
    """A row for each class. A problem's question need only be on one of its rows."""
    questions: dict[str, str] = {}
    spellings: dict[str, str] = {}
    classes: dict[str, dict[str, Statement]] = {}
    for where, row in _rows(as_path(path), _PROBLEMS, encoding, ("problem", "class", "reference")):
        name, statement = row["problem"], Statement(row["reference"])
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (first := spellings.setdefault(key, name)) != name:
            raise InputError(f"{where}: problem {name!r} is spelled {first!r} on an earlier row")
        if row["question"] and questions.setdefault(name, row["question"]) != row["question"]:
            raise InputError(f"{where}: problem {name!r} has another question on an earlier row")
        if classes.setdefault(name, {}).setdefault(row["class"], statement) != statement:
            raise InputError(f"{where}: class {row['class']!r} already has another reference")
    return {name: domain.problem(name, questions.get(name, ""), classes[name]) for name in classes}


def read_answers(
    path: str | Path, problems: Mapping[str, Problem], encoding: str = "utf-8"
) -> list[Answer]:
    answers = []
    labels: dict[str, str] = {}
    for where, row in _rows(as_path(path), _ANSWERS, encoding, ("problem", "student", "label")):
        if row["problem"] not in problems:
            fault = unknown("problem", row["problem"], problems)
            raise InputError(
                f"{where}: {fault}. Give a file of more problems with {argument('problems')}"
            )
        problem, cell = problems[row["problem"]], row["classes"]
        names = [each.name for each in problem.classes]
        listed = [cell] if cell in names else map(str.strip, re.split(r"[;,|]|~~", cell))
        classes = frozenset(filter(None, listed))
        if strangers := sorted(classes.difference(names)):
            raise InputError(f"{where}: in {problem.name}, {unknown('class', strangers[0], names)}")
        label = row.get("label")
        label = label and labels.setdefault(header_key(label), label)
        if len(labels) > MOST_LABELS:
            raise InputError(f"{where}: the file has more than the limit of {MOST_LABELS} labels")
        answers.append(Answer(problem.read(row["text"]), row["student"], classes, label))
    return answers


def _rows(
    path: Path, roles: Mapping[str, Sequence[str]], encoding: str, filled: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not blank, and how to name it in a message."""
    recognise = partial(count_roles, roles=roles)
    table = open_table(path, recognise, encoding)
    found = {role: table.find(names) for role, names in roles.items()}
    for role, positions in found.items():
        if not positions and role != _OPTIONAL:
            raise table.lacks(f"{role} column", f"Head one {role!r}")
        if len(positions) > 1:
            raise InputError(f"{table.name}: has {len(positions)} {role} columns. Keep one")
    columns = {role: positions[0] for role, positions in found.items() if positions}
    count = 0
    for batch in table.batches(list(columns.values())):
        if (batch["row"] > MOST_ROWS).any():
            raise InputError(f"{table.name}: has more than the limit of {MOST_ROWS:,} rows")
        texts = (pl.col(str(at)).cast(pl.String).fill_null("") for at in columns.values())
        for number, *cells in batch.select("row", *texts).iter_rows():
            if not any(cells := list(map(_tidy, cells))) or recognise(cells) == len(columns):
                continue
            where, row = f"{table.name}: row {number}", dict(zip(columns, cells, strict=True))
            for role in filled:
                if row.get(role) == "":
                    raise InputError(f"{where} has no {role}")
            count += 1
            yield where, row
    if not count:
        raise InputError(f"{table.name}: has no rows")


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())
