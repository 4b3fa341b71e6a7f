"""A curriculum from an items file and a prerequisites file."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.data.curriculum import Curriculum, skill_key
from tutor_sim.data.log import JOINER
from tutor_sim.logs.cells.names import (
    as_ids,
    check_lengths,
    joined_text,
    listed_skills,
    split_skills,
    tidy,
)
from tutor_sim.logs.cells.quantities import DURATIONS, NUMBERS, Quantity
from tutor_sim.logs.columns import numbered_skill_columns
from tutor_sim.logs.formats.files import open_table
from tutor_sim.logs.formats.table import InputTable, count_roles, first_true, header_key
from tutor_sim.logs.layouts import USUAL_NAMES

_ITEMS = {
    "item": (*USUAL_NAMES["item"], "items", "id"),
    "skill": USUAL_NAMES["skill"],
    "difficulty": ("difficulty",),
    "seconds": ("seconds", "duration", "duration_sec", "time"),
}
_PREREQUISITES = {
    "skill": USUAL_NAMES["skill"],
    "prerequisite": ("prerequisite", "prerequisites", "prereq", "prereqs", "requires"),
}
_QUANTITIES = {"difficulty": NUMBERS, "seconds": DURATIONS}


def read_curriculum(
    items: str | Path, prerequisites: str | Path | None = None, encoding: str = "utf-8"
) -> Curriculum:
    r"""Read a curriculum. Items and skills keep the order in which the file first names them.

    Parameters
    ----------
    items
        A file with the columns item and skills, and optionally difficulty (in logits) and seconds.
        Several skills go in one cell or on several rows.
    prerequisites
        A file with the columns skill and prerequisite.
    encoding
        The encoding of both files.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("items.csv").write_text("item,skills\nq1,adding\nq2,adding; fractions")
    >>> ts.read_curriculum("items.csv").skills
    ('adding', 'fractions')
    """
    table, rows = _read(as_path(items), _ITEMS, encoding)
    rows = rows.with_columns(listed_skills(rows["skill"], _is_plural(table, _ITEMS["skill"])))
    if (index := first_true(rows["item"].is_null())) is not None:
        raise InputError(f"{table.name}: row {rows['row'][index]} has no item")
    tags: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for item, cell in rows["item", "skill"].iter_rows():
        skills = [spellings.setdefault(skill_key(name), name) for name in split_skills(cell or "")]
        tags.setdefault(item, []).extend(skills)
    for row, item in rows["row", "item"].iter_rows():
        if not tags[item]:
            raise InputError(f"{table.name}: row {row}: item {item!r} has no skill")
    if not tags:
        raise InputError(f"{table.name}: has no items")
    fields = tagged(tags, [skill for skills in tags.values() for skill in skills])
    fields |= {role: _per_item(rows, role, table) for role in _QUANTITIES if role in rows}
    curriculum = Curriculum.read(fields, items)
    if prerequisites:
        return with_prerequisites(curriculum, as_path(prerequisites), encoding)
    return curriculum


def with_prerequisites(curriculum: Curriculum, path: Path, encoding: str = "utf-8") -> Curriculum:
    earlier = _prerequisites(path, curriculum.skills, encoding)
    return Curriculum.read(dict(curriculum) | {"prerequisites": earlier}, path)


def tagged(tags: Mapping[str, Sequence[str]], order: Sequence[str]) -> dict[str, Any]:
    """A curriculum's settings, from each item's skills and the order of the skills."""
    skills = {name: code for code, name in enumerate(dict.fromkeys(order))}
    item_skills = [tuple(skills[name] for name in dict.fromkeys(each)) for each in tags.values()]
    return {"skills": tuple(skills), "items": tuple(tags), "item_skills": item_skills}


def _is_plural(table: InputTable, names: Sequence[str]) -> bool:
    return any(header_key(table.header[at]).endswith("s") for at in table.find(names))


def _read(
    path: Path, roles: Mapping[str, Sequence[str]], encoding: str
) -> tuple[InputTable, pl.DataFrame]:
    """A column for each role that the file has. Only quantities may be absent."""
    table = open_table(path, partial(count_roles, roles=roles), encoding)
    found = {role: table.find(names) for role, names in roles.items()}
    found["skill"] = found["skill"] or numbered_skill_columns(table)
    for role in roles:
        if not found[role] and role not in _QUANTITIES:
            raise table.lacks(f"{role} column", f"Head one {role!r}")
    batches = [
        pl.DataFrame(
            {"row": batch["row"]}
            | {
                role: joined_text([batch[str(at)] for at in positions], JOINER)
                for role, positions in found.items()
                if positions
            }
        )
        for batch in table.batches([at for positions in found.values() for at in positions])
    ]
    if not batches:
        raise InputError(f"{table.name}: has no rows")
    rows = pl.concat(batches).filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
    for column in rows.drop("row"):
        check_lengths(column, rows["row"], table.name)
    cleaned = (
        tidy(each) if each.name in _QUANTITIES else as_ids(each) for each in rows.drop("row")
    )
    return table, rows.with_columns(cleaned)


def _per_item(rows: pl.DataFrame, role: str, table: InputTable) -> list[float] | None:
    quantity = Quantity(table, _QUANTITIES[role], role, "a number, written like those above it")
    quantity.add(rows[role], rows["row"])
    (values,) = quantity.finish().values()
    if values.null_count() == len(values):
        return None
    value = pl.col(role)
    first = value.drop_nulls().first().over("item")
    rows = rows.with_columns(values.alias(role))
    faults = {
        f"has no {role}. Give one for every item, or for none": first.is_null(),
        f"has another {role} on an earlier row": value != first,
        "must take more than 0 seconds": (value <= 0) & (role == "seconds"),
    }
    for fault, test in faults.items():
        if (index := first_true(rows.select(test).to_series())) is not None:
            row, item = rows["row", "item"].row(index)
            raise InputError(f"{table.name}: row {row}: item {item!r} {fault}")
    return rows.select(first.filter(pl.col("item").is_first_distinct()))[role].to_list()


def _prerequisites(path: Path, skills: Sequence[str], encoding: str) -> list[list[int]]:
    table, rows = _read(path, _PREREQUISITES, encoding)
    rows = rows.with_columns(listed_skills(rows["prerequisite"], plural=True, known=skills))
    # An exact name wins, since a model's curriculum may have both `Area` and `area`.
    codes = {spell(name): code for spell in (skill_key, str) for code, name in enumerate(skills)}
    before: list[set[int]] = [set() for _ in skills]
    for row, skill, cell in rows["row", "skill", "prerequisite"].iter_rows():
        if skill is None:
            raise InputError(f"{table.name}: row {row} has no skill")
        found = []
        for name in (skill, *split_skills(cell or "")):
            if (code := codes.get(name, codes.get(skill_key(name)))) is None:
                raise InputError(f"{table.name}: row {row}: {unknown('skill', name, skills)}")
            found.append(code)
        before[found[0]].update(found[1:])
    return [sorted(each) for each in before]
