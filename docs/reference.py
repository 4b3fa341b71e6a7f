"""Writes api.md from the docstrings. `make docs` runs it, and the tests run its examples."""

import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import tutor_sim

PAGE = Path(__file__).with_name("api.md")
SECTIONS = {
    "Logs": "api.logs",
    "Auditing content": "api.audit",
    "Fitting and scoring": "api.models",
    "Advice": "api.advice",
    "From a log to a decision": "api.decisions",
    "Experiments": "api.experiments",
    "Reports": "api.reports",
    "The live tutor": "api.live",
    "Written explanations": "api.explanations",
    "Tracers": "api.tracers",
    "Populations": "api.populations",
    "Mastery rules and sequencers": "api.tutors",
    "Your own parts": "api.parts",
    "Errors": "api.errors",
    "Gymnasium, in tutor_sim.gym": "gym",
}
INTERNAL = {
    "*": "anchors at_bounds estimate fitted homes kind model_config role",
    "AbilityBkt": "by_level",
    "Arm": "add number repeat settings students_per_refit summary",
    "Boosted": "accuracies features",
    "Choices": "by_action",
    "Chunk": "summary",
    "Curriculum": "changed",
    "Evaluation": "totals",
    "Explainer": "classifier domain",
    "LiveResult": "load",
    "Model": "fingerprints student_keys",
    "Part": "choose_kind of_kind read_any",
    "Population": "alike_items score_totals test_items drops_out explain habits uses with_groups",
    "RunResult": "by_arm every_arm fresh load resampled",
    "Scenario": "changed of_arm read_new refits variants",
    "Story": "load",
    "StudentModel": "arrival every_prior finish group_traits learner_settings likelihood "
    "parameters_of skills_now student_model takes_difficulty_from to_fit trait_tables",
    "Tracer": "evidence_refusal",
    "TutorVectorEnv": "metadata",
}
"""By class, the members that only the package itself uses."""

SETUP = """\
import numpy as np

import tutor_sim as ts

example = {
    "students": 100,
    "curriculum": {"skills": ["add", "carry", "multiply"], "items_per_skill": 12},
    "schedule": {"sessions": 20, "minutes": 3, "every_days": 2},
    "populations": {"mixed": {"kind": "ability-bkt"}},
    "tutors": {"ten": {"mastery": "fixed", "sequencer": "interleaved"}},
}
ts.run(example, "example.sqlite")
log = ts.read_log(ts.read_log("example.sqlite").to_frame())  # as a school has it, with no truth
"""
INTRODUCTION = f"""\
<!-- Written by `make docs`. Edit the docstrings, not this page. -->

# Python reference

Every name is found as `ts.NAME`, apart from Gymnasium's. The examples assume this set-up:

```python
{SETUP}```

`Ints`, `Floats`, `Bools` and `Array` are NumPy arrays, and `pl` is polars. A part's settings are
keyword arguments of its class, and keys in a scenario. They include those of the class it extends.
"""


@cache
def sections() -> dict[str, dict[str, Any]]:
    """The public objects by name, under each title. Functions come first."""
    found = {}
    for title, path in SECTIONS.items():
        module = importlib.import_module(f"tutor_sim.{path}")
        named = [(name, getattr(module, name)) for name in module.__all__]
        found[title] = dict(sorted(named, key=lambda pair: not inspect.isfunction(pair[1])))
    return found


@cache
def public() -> dict[str, Any]:
    return {name: value for named in sections().values() for name, value in named.items()}


def docstring(name: str) -> str:
    """An alias or a constant has the string that stands under it in the source."""
    value = public()[name]
    if inspect.isfunction(value) or inspect.isclass(value):
        return inspect.cleandoc(value.__doc__ or "")
    for file in sorted(Path(tutor_sim.__file__).parent.rglob("*.py")):
        if f"\n{name} = " in (source := file.read_text("utf-8")):
            return _attribute_docs(ast.parse(source).body).get(name, "")
    return ""


def members(cls: type) -> dict[str, Any]:
    """The documented methods and properties that a class adds to its public bases."""
    inherited = {name for base in cls.__mro__[1:] if _is_public(base) for name in dir(base)}
    # A built-in part's private bases hold only its workings.
    owners = [cls] if ":" not in getattr(cls, "kind", ":") else _own_classes(cls)
    return {
        name: member
        for owner in reversed(owners)
        for name, member in vars(owner).items()
        if name not in inherited and _is_shown(cls, name)
        if inspect.isfunction(function_of(member)) and function_of(member).__doc__
    }


def function_of(member: Any) -> Any:
    match member:
        case property():
            return member.fget
        case cached_property():
            return member.func
    return getattr(member, "__func__", member)


def split(doc: str) -> dict[str, str]:
    """A NumPy-style docstring's text under each heading. Its opening is under ""."""
    pieces = ["", *re.split(r"^(\w[\w ]*)\n-{3,}\n", doc, flags=re.MULTILINE)]
    return {title: text.strip("\n") for title, text in zip(pieces[::2], pieces[1::2], strict=True)}


def entries(text: str) -> list[tuple[str, str]]:
    """The names and meanings in a section such as Parameters."""
    found = re.findall(r"^(\S.*)((?:\n .*)*)", text, re.MULTILINE)
    return [(names.partition(" : ")[0], " ".join(meaning.split())) for names, meaning in found]


def described(doc: str) -> list[str]:
    """The names under a docstring's Parameters and Attributes."""
    texts = (split(doc).get(title, "") for title in ("Parameters", "Attributes"))
    listed = (names for text in texts for names, _ in entries(text))
    return [name.lstrip("*") for names in listed for name in names.split(", ")]


def page() -> str:
    contents = [
        (f"[{title}](#{_anchor(title)})", ", ".join(f"`{name}`" for name in named))
        for title, named in sections().items()
    ]
    blocks = [INTRODUCTION.strip(), _table(("Section", "Names"), contents)]
    for title, named in sections().items():
        blocks.append(f"## {title}")
        for name, value in named.items():
            blocks += _describe(name, value)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _describe(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`"
    texts = split(docstring(name))
    if inspect.isfunction(value):
        yield f"```py\n{_wrapped(_signature(name, value))}\n```"
    elif inspect.isclass(value):
        yield _lineage(value)
        if "Parameters" in texts and _initialiser(value):
            yield f"```py\n{_wrapped(_signature(name, value.__init__))}\n```"
    examples = texts.pop("Examples", None)
    for title, text in texts.items():
        if title in ("Parameters", "Attributes", "Returns"):
            rows = [(f"`{names}`", meaning) for names, meaning in entries(text)]
            yield _table((title, ""), rows)
        else:
            yield f"{title}: {text}" if title else text
    if inspect.isclass(value):
        yield from _field_tables(value, described(docstring(name)))
        yield "\n".join(_member(name, member) for name, member in members(value).items())
    if examples:
        yield f"```pycon\n{examples}\n```"


def _lineage(cls: type) -> str:
    base = next(filter(_is_public, cls.__mro__[1:]), None)
    kind = getattr(cls, "kind", ":")
    named = "" if ":" in kind else f" Its kind is `{kind}`."
    return f"Extends `{base.__name__}`.{named}" if base else ""


def _member(name: str, member: Any) -> str:
    function = function_of(member)
    is_property = isinstance(member, property | cached_property)
    label = name if is_property else _signature(name, function)
    texts = split(inspect.cleandoc(function.__doc__))
    parameters = [f"  - `{key}`: {text}" for key, text in entries(texts.get("Parameters", ""))]
    return "\n".join([f"- `{label}`: {' '.join(texts[''].split())}", *parameters])


class Field(NamedTuple):
    heading: str
    label: str
    """Its name, with any default."""
    meaning: str
    owner: type


def _field_tables(cls: type, in_docstring: list[str]) -> Iterator[str]:
    """Settings that several parts share are described under the first of them."""
    tables: dict[str, list[tuple[str, str]]] = {}
    shared: dict[str, list[str]] = {}
    for name, field in _fields(cls).items():
        if name in in_docstring:
            continue
        classes = filter(inspect.isclass, public().values())
        first = next(each for each in classes if _fields(each).get(name) == field)
        if first is cls:
            tables.setdefault(field.heading, []).append((f"`{field.label}`", field.meaning))
        else:
            shared.setdefault(first.__name__, []).append(f"`{name}`")
    yield from (_table((heading, ""), rows) for heading, rows in tables.items())
    yield from (f"As for `{first}`: {', '.join(names)}." for first, names in shared.items())


@cache
def _fields(cls: type) -> dict[str, Field]:
    """A class's settings, attributes or enumerated values, by name."""
    fields = {}
    settings = cls.model_fields if hasattr(cls, "kind") else {}
    for owner in reversed(_own_classes(cls)):
        body = _source(owner).body + _initialiser(owner)
        meanings = _attribute_docs(body)
        for node in body:
            if not ((name := _assigned(node)) and _is_shown(cls, name)):
                continue
            meaning = " ".join(meanings.get(name, "").split())
            if name in settings:
                default = settings[name].default
                is_plain = isinstance(default, int | float | str | list | tuple | dict | None)
                label = f"{name} = {default!r}" if is_plain else name
                fields[name] = Field("Settings", label, meaning, owner)
            elif meaning or not re.search(r"ClassVar|self\.", ast.unparse(node)):
                fields[name] = Field("Attributes", name, meaning, owner)
    return fields


def _signature(name: str, function: Any) -> str:
    """From the source, where aliases such as LogSource still have their names."""
    definition = _source(function)
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(definition.args))
    returns = ast.unparse(definition.returns) if definition.returns else "None"
    ending = "" if returns == "None" else f" -> {returns}"
    return f"{name}({parameters.replace('=', ' = ')}){ending}".replace("'", '"')


def _wrapped(signature: str) -> str:
    """Lines break only between parameters."""
    joined = re.sub(r"(?<!,) |(?<=,) (?![\w*]+[:,])", "\0", signature)
    return textwrap.fill(joined, 100, subsequent_indent="    ").replace("\0", " ")


def _table(header: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    first, *others = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---|---|", *others]) if rows else ""


def _anchor(title: str) -> str:
    return re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))


def _is_public(cls: type) -> bool:
    return public().get(cls.__name__) is cls


def _is_shown(cls: type, name: str) -> bool:
    internal = f"{INTERNAL['*']} {INTERNAL.get(cls.__name__, '')}"
    return not name.startswith("_") and name not in internal.split()


def _own_classes(cls: type) -> list[type]:
    """A class, and those of its bases in the package that no public base accounts for."""
    covered = {each for base in cls.__mro__[1:] if _is_public(base) for each in base.__mro__}
    ours = [each for each in cls.__mro__ if each.__module__.startswith("tutor_sim.")]
    return [each for each in ours if each not in covered and each.__name__ != "Settings"]


@cache
def _source(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _initialiser(cls: type) -> list[ast.stmt]:
    """The body of a hand-written `__init__`."""
    bodies = (node.body for node in _source(cls).body if getattr(node, "name", "") == "__init__")
    return next(bodies, [])


def _assigned(node: ast.AST) -> str | None:
    match node:
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
        case ast.AnnAssign(target=ast.Attribute(attr=name)):
            return name
        case ast.Assign(targets=[ast.Attribute(attr=name)]):
            return name
    return None


def _attribute_docs(body: list[ast.stmt]) -> dict[str, str]:
    docs = {}
    for node, following in pairwise(body):
        match _assigned(node), following:
            case str(name), ast.Expr(ast.Constant(str(text))):
                docs[name] = inspect.cleandoc(text)
    return docs


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
