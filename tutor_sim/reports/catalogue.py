"""What is shipped, described from the parts' own docstrings."""

import ast
import inspect
import json
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any

from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.parts import Part
from tutor_sim.reports.document import Block, Section, Table
from tutor_sim.reports.terminal import show
from tutor_sim.scenario.library import shipped
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.mastery import MasteryRule
from tutor_sim.tutors.sequencers.sequencer import Sequencer

Sections = dict[str, list[dict[str, Any]]]
_ROLES: tuple[type[Part], ...] = (Population, Tracer, MasteryRule, Sequencer)


def describe(name: str | None = None) -> Sections:
    """Everything, or only what has this name."""
    sections: Sections = {
        "scenarios": [
            {"name": each, "about": path.read_text("utf-8").partition("\n")[0].lstrip("# ")}
            for each, path in shipped().items()
        ]
    }
    for role in _ROLES:
        sections[f"{role.role}s".replace(" ", "_")] = list(map(_describe, role.kinds().values()))
    if name is None:
        return sections
    names = sorted({entry["name"] for entries in sections.values() for entry in entries})
    if name not in names:
        raise InputError(unknown("kind", name, names))
    return {
        title: [entry for entry in entries if entry["name"] == name]
        for title, entries in sections.items()
    }


def _describe(part: type[Part]) -> dict[str, Any]:
    meanings = {
        name: text
        for base in reversed(part.__mro__)
        if issubclass(base, Part)
        for name, text in _meanings(base).items()
    }
    settings = [
        {
            "name": name,
            "default": "required"
            if field.is_required()
            else json.dumps(field.default, default=lambda settings: settings.model_dump()),
            "about": meanings.get(name, ""),
        }
        for name, field in part.model_fields.items()
        if name != "fitted"
    ]
    about = (inspect.getdoc(part) or "").partition("\n\nExamples\n")[0]
    return {"name": part.kind, "about": about, "settings": settings}


@cache
def _meanings(part: type[Part]) -> dict[str, str]:
    """The docstring under each setting. Pydantic would read them all at every command's start."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(part))).body
    meanings = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                meanings[name] = " ".join(text.split())
    return meanings


def show_catalogue(sections: Sections, with_settings: bool) -> None:
    for title, entries in sections.items():
        blocks: list[Block] = []
        if with_settings:
            for entry in entries:
                blocks += [entry["about"], ""]
                if rows := [list(setting.values()) for setting in entry.get("settings", ())]:
                    blocks.append(Table(["setting", "default", "meaning"], rows, labels=3))
        elif entries:
            rows = [[entry["name"], entry["about"].partition("\n")[0]] for entry in entries]
            blocks.append(Table(["name", "about"], rows, labels=2))
        show(Section(title.replace("_", " ").capitalize(), blocks))
    if not with_settings:
        show("\n`tutor-sim list NAME` shows a part's settings.")
