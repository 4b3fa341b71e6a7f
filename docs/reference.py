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
from typing import Any

import tutor_sim

PAGE = Path(__file__).with_name("api.md")
SECTIONS = {
    "Logs": "api.logs",
    "Fitting and scoring": "api.models",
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
INTERNAL = set(
    """
    fitted anchors fingerprints student_keys totals
    """.split()
)
"""Members that only the package itself uses: `name` on any class, or `Class.name`."""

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
keyword arguments of its class, and keys in a scenario. It also has those of the class that it extends.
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
            return _attribute_docs(ast.parse(source)).get(name, "")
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
        if "Parameters" in texts and "__init__" in _definitions(value):
            yield f"```py\n{_wrapped(_signature(name, value.__init__))}\n```"
    examples = texts.pop("Examples", None)
    for title, text in texts.items():
        if title in ("Parameters", "Attributes", "Returns"):
            rows = [(f"`{names}`", meaning) for names, meaning in entries(text)]
            yield _table((title, ""), rows)
        else:
            yield f"{title}: {text}" if title else text
    if inspect.isclass(value):
        heading = "Settings" if hasattr(value, "kind") else "Attributes"
        yield _table((heading, ""), _fields(value))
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
    words = [texts[""], *(f"`{key}`: {text}" for key, text in entries(texts.get("Parameters", "")))]
    return f"- `{label}`: {' '.join(' '.join(words).split())}"


def _fields(cls: type) -> list[tuple[str, str]]:
    """The settings, attributes or enumerated values, each with any default and docstring."""
    rows = {}
    for owner in reversed(_own_classes(cls)):
        definition = _source(owner)
        meanings = _attribute_docs(definition)
        for node in definition.body:
            name = _assigned(node)
            if not name or not _is_shown(cls, name) or name in ("kind", "role", "model_config"):
                continue
            meaning = " ".join(meanings.get(name, "").split())
            if "ClassVar" in ast.unparse(node) and (not meaning or name == "homes"):
                continue
            default = _default(cls, name, node)
            rows[name] = f"`{name}{default}`", meaning or rows.get(name, ("", ""))[1]
    return list(rows.values())


def _default(cls: type, name: str, node: ast.Assign | ast.AnnAssign) -> str:
    if not hasattr(cls, "kind") or node.value is None:
        return ""
    if setting := getattr(cls, "model_fields", {}).get(name):
        is_plain = isinstance(setting.default, int | float | str | list | tuple | dict | None)
        return f" = {setting.default!r}" if is_plain else ""
    return f" = {ast.unparse(node.value)}"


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
    return not name.startswith("_") and INTERNAL.isdisjoint({name, f"{cls.__name__}.{name}"})


def _own_classes(cls: type) -> list[type]:
    """A class, and those of its bases in the package that no public base accounts for."""
    covered = {each for base in cls.__mro__[1:] if _is_public(base) for each in base.__mro__}
    ours = [each for each in cls.__mro__ if each.__module__.startswith("tutor_sim.")]
    return [each for each in ours if each not in covered and each.__name__ != "Settings"]


@cache
def _source(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _definitions(cls: type) -> set[str]:
    return {node.name for node in _source(cls).body if isinstance(node, ast.FunctionDef)}


def _assigned(node: ast.AST) -> str | None:
    match node:
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def _attribute_docs(scope: ast.Module | ast.ClassDef) -> dict[str, str]:
    docs = {}
    for node, following in pairwise(scope.body):
        match _assigned(node), following:
            case str(name), ast.Expr(ast.Constant(str(text))):
                docs[name] = inspect.cleandoc(text)
    return docs


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
