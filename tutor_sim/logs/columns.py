"""Which columns of one table hold what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property

import polars as pl

from tutor_sim.base.errors import InputError, argument, some_of
from tutor_sim.data.log import JOINER
from tutor_sim.logs.cells.names import first_filled, joined_text
from tutor_sim.logs.formats.table import InputTable, header_key
from tutor_sim.logs.layouts import USUAL_NAMES, Layout, layout_of

QUANTITIES = ("time", "date", "answered", "order", "seconds")
"""The roles that are not text."""


@dataclass(frozen=True)
class Columns:
    """The positions in one table of the columns for each role."""

    table: InputTable
    layout: Layout
    roles: dict[str, list[int]]
    chosen: frozenset[str]
    """The roles that the user or the layout named, which need no second opinion."""
    alternatives: dict[str, list[list[int]]] = field(default_factory=dict)
    """For the layout's own roles: the sets of columns, of which a row's first filled one counts."""

    def name(self, role: str) -> str:
        header = self.table.header
        names = (dict.fromkeys(header[at] for at in each) for each in self._sets(role))
        return " or ".join(map(" + ".join, names))

    def _sets(self, role: str) -> list[list[int]]:
        return self.alternatives.get(role) or [self.roles[role]]

    def cells(self, batch: pl.DataFrame, role: str) -> pl.Series:
        """One column for the role. If the table has only one, that is left as it stands."""
        sets = [[batch[str(at)] for at in each] for each in self._sets(role)]
        for part in (part for each in sets for part in each):
            kind = getattr(part.dtype, "inner", part.dtype)
            if kind.is_nested() or kind == pl.Object:
                raise InputError(
                    f"{self.table.name}: {self.name(role)} holds objects, not plain values"
                )
        if len(self.roles[role]) == 1:
            return sets[0][0]
        joiner = JOINER if role == "skill" else " " if role in QUANTITIES else " / "
        joined = [joined_text(each, joiner) for each in sets]
        return joined[0] if len(joined) == 1 else first_filled(joined)

    @cached_property
    def needed(self) -> list[int]:
        """Those of the roles, and those that say which rows to leave out."""
        names = [name for each in self.layout.leave_out for name in (each.column, each.cancels)]
        tested = [at for name in names if name for at in named_columns(self.table, name)]
        return sorted({*tested, *(at for each in self.roles.values() for at in each)})

    @property
    def unused(self) -> list[int]:
        used = set(self.needed)
        return [at for at, name in enumerate(self.table.header) if name and at not in used]

    def __str__(self) -> str:
        return ", ".join(
            role if header_key(self.name(role)) == role else f"{role} = {self.name(role)}"
            for role in self.roles
        )


def find_columns(
    table: InputTable, layout: Layout | None, choices: Mapping[str, str], needs_skills: bool
) -> Columns:
    """`layout` is the user's, if they gave one."""
    if layout is not None:
        _check_fit(layout, table)
    layout = layout or layout_of(table.header)
    given = {role: _chosen(table, role, name) for role, name in choices.items()}
    named = {role: {header_key(table.header[at]) for at in each} for role, each in given.items()}
    # A condition may be the group as well.
    taken = (named.pop("group", set()) - {"condition"}).union(*named.values())
    if given.get("order"):  # An order that is asked for must not be overruled by a time.
        given.setdefault("time", [])
    for role, companion in (("item", "unit"), ("time", "answered"), ("seconds", "answered")):
        if role in given:
            given.setdefault(companion, [])
    roles, alternatives, chosen = {}, {}, set(given)
    for role, usual in USUAL_NAMES.items():
        names = layout.columns.get(role, ())
        own = [found for name in names if (found := named_columns(table, name))]
        if role in given:
            found = given[role]
            if own and found not in own:
                layout = _without(layout, role)
        elif own or names == ("",):
            found, alternatives[role] = [at for each in own for at in each], own
            chosen.add(role)
        else:
            layout = _without(layout, role) if names else layout
            found = table.find([name for name in usual if header_key(name) not in taken])
            if role == "skill" and not found:
                found = _skill_columns(table, needs_skills)
            elif role != "skill" and len(found) > 1 and not layout.marks:
                raise InputError(
                    f"{table.name}: {len(found)} columns are named {table.header[found[0]]!r}. "
                    "If each row is one response, rename all but one. If it is a student's, with "
                    f"columns for each question, {argument('layout')} can say which hold the marks"
                )
        if found:
            roles[role] = found
    answer = "".join(table.header[at] for at in roles.get("correct", ()))
    if "possible" not in chosen and not re.search("score|point|mark|grade", answer, re.IGNORECASE):
        roles.pop("possible", None)
    date, time = table.find(["date"]), roles.get("time", [])
    if date and time and header_key(table.header[time[0]]).endswith("time"):
        roles["date"] = date[:1]
    return Columns(table, layout, roles, frozenset(chosen), alternatives)


def named_columns(table: InputTable, name: str) -> list[int]:
    """Those that a layout means. `+` joins names, and `*` in one stands for any text."""
    if not name:
        return []
    if exact := [at for at, cell in enumerate(table.header) if cell == name]:
        return exact
    if " + " in name:
        return [at for part in name.split(" + ") for at in named_columns(table, part)]
    if "*" in name:
        pattern = name.casefold().replace("[", "[[]")
        return [at for at, cell in enumerate(table.header) if fnmatchcase(cell.casefold(), pattern)]
    found = table.find([name])
    return [at for at in found if table.header[at] == table.header[found[0]]]


def _check_fit(layout: Layout, table: InputTable) -> None:
    """A misspelt name must not pass in silence. What came with `like` may be absent."""
    lacking = [
        names
        for names in layout.required
        if names != ("",) and not any(named_columns(table, name) for name in names)
    ]
    if lacking:
        raise table.lacks(f"column {' or '.join(map(repr, lacking[0]))}", f"{layout.name} names it")


def _without(layout: Layout, role: str) -> Layout:
    """What a layout says of its own column for a role does not hold of another."""
    kept = {
        key: {name: value for name, value in getattr(layout, key).items() if name != role}
        for key in ("values", "units", "separators")
    }
    return layout.model_copy(update=kept | ({"full_marks": None} if role == "correct" else {}))


def with_part(columns: Columns) -> Columns:
    """`question` beside `problem` may number a problem's parts. It gets the role `part`."""
    table, item = columns.table, columns.roles.get("item")
    if not item or "item" in columns.chosen or header_key(table.header[item[0]]).startswith("item"):
        return columns
    stem = re.sub("(id|name)$", "", header_key(table.header[item[0]]))
    others = [name for name in USUAL_NAMES["item"] if not name.startswith(stem)]
    part = [at for at in table.find(others)[:1] if at in columns.unused]
    return replace(columns, roles=columns.roles | {"part": part}) if part else columns


def _chosen(table: InputTable, role: str, name: str) -> list[int]:
    if not name:
        return []
    exact = [position for position, cell in enumerate(table.header) if cell == name]
    if found := exact or table.find([name]):
        return found if role == "skill" else found[:1]
    raise table.lacks(f"column {name!r}", f"Check the {role} in {argument('columns')}")


def numbered_skill_columns(table: InputTable) -> list[int]:
    keys = map(header_key, table.header)
    return [at for at, key in enumerate(keys) if re.fullmatch(r"(skill|kc)\d+", key)]


def _skill_columns(table: InputTable, needed: bool) -> list[int]:
    """DataShop heads each of its skill models `KC (name)`, and repeats that for more skills."""
    models: dict[str, list[int]] = {}
    for position, cell in enumerate(table.header):
        if re.fullmatch(r"KC ?[(\uff08].*[)\uff09]", cell, re.IGNORECASE):
            models.setdefault(cell, []).append(position)
    if len(models) > 1:
        if not needed:
            return []
        raise InputError(
            f"{table.name}: has {len(models)} skill models. Choose one, as in "
            f"{argument('columns', {'skill': next(iter(models))})}. "
            f"They are: {some_of(list(models), 100)}"
        )
    if models:
        return next(iter(models.values()))
    # With no answer column, `Skill 1` and `Skill 2` are a gradebook's items.
    return numbered_skill_columns(table) if table.find(USUAL_NAMES["correct"]) else []
