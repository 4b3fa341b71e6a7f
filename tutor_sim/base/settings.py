"""Validated settings, whose faults are all reported at once."""

import re
import reprlib
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.stored_values import encode, naming_unstorable

Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=1_000_000_000)]

Location = tuple[str | int, ...]
Fault = tuple[Location, str]
"""Where in some settings something is wrong, and what."""
KeyCheck = Callable[[Mapping[str, Any], str], None]


@dataclass
class Reading:
    """What validators may know about the document that they are reading."""

    folder: Path | None
    """Where files and plug-ins are found. Stored data has none, so it can open neither."""
    skills: tuple[str, ...] | None = field(default=None, init=False)
    """The curriculum's skills, once they are known."""

    @classmethod
    def of(cls, info: ValidationInfo) -> Reading:
        return info.context if isinstance(info.context, Reading) else cls(Path())

    def path(self, name: object) -> Path:
        if self.folder is None:
            raise InputError("stored settings cannot refer to other files")
        return self.folder / as_path(str(name))


class Settings(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True, extra="ignore")

    @classmethod
    def read(cls, data: object, source: object, reading: Reading | None = None) -> Self:
        """Validate `data`, or raise one InputError that lists every fault."""
        try:
            return cls.model_validate(data, context=reading or Reading(Path()))
        except ValidationError as error:
            raise as_input_error(error, source) from None

    def model_dump(self, *, mode: str = "python", **options: Any) -> dict[str, Any]:
        """Any settings may hold a plug-in, and so NumPy arrays or what cannot be stored at all."""
        with naming_unstorable(self):
            fallback = encode if mode == "json" else None
            return super().model_dump(mode=mode, fallback=fallback, **options)

    def model_dump_json(self, **options: Any) -> str:
        with naming_unstorable(self):
            return super().model_dump_json(fallback=encode, **options)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        faults: list[Fault] = [
            ((key,), unknown("key", key, cls.model_fields))
            for key in (data if isinstance(data, Mapping) else ())
            if key not in cls.model_fields
        ]
        # Pydantic would take true for 1.
        faults += [
            ((key,), f"must be a number, not {data[key]}")
            for key, setting in cls.model_fields.items()
            if setting.annotation in (int, float)
            and isinstance(data, Mapping)
            and isinstance(data.get(key), bool)
        ]
        try:
            settings = handler(data)
        except ValidationError as error:
            faults += [(detail["loc"], cls._explain(detail)) for detail in error.errors()]
        if faults:
            raise invalid(faults)
        return settings

    @classmethod
    def _explain(cls, detail: ErrorDetails) -> str:
        if detail["type"] in ("problem", "value_error"):
            return _message(detail)
        if detail["type"] == "missing":
            return "is required"
        rule = detail["msg"].replace("Input should", "must")
        if detail["type"] in ("model_type", "dict_type"):
            rule = "must be a table"
        elif detail["type"].startswith(("greater_than", "less_than")) and len(detail["loc"]) == 1:
            rule = _range_rule(cls.model_fields[str(detail["loc"][0])].metadata) or rule
        return f"{rule}, not {reprlib.repr(detail['input'])}"


def _message(detail: ErrorDetails) -> str:
    return detail["msg"].removeprefix("Value error, ")


def _range_rule(constraints: Iterable[object]) -> str | None:
    words = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    bounds = [
        f"{word} {getattr(constraint, name):,}"
        for constraint in constraints
        for name, word in words.items()
        if hasattr(constraint, name)
    ]
    return f"must be {' and '.join(bounds)}" if bounds else None


def invalid(faults: Iterable[Fault]) -> ValidationError:
    """An error for a validator to raise when it has found several faults, or one under a key."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("problem", "{text}", {"text": text}), loc=location, input=None
        )
        for location, text in faults
    ]
    return ValidationError.from_exception_data("settings", details, hide_input=True)


def as_input_error(error: ValidationError, source: object, most: int = 50) -> InputError:
    details = error.errors()
    lines = [
        f"  {'.'.join(map(str, detail['loc']))}: {_message(detail)}".replace("  : ", "  ", 1)
        for detail in details[:most]
    ]
    count = "1 problem" if len(details) == 1 else f"{len(details):,} problems"
    return InputError("\n".join([f"{source} has {count}:", *lines]))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` pairs. A value is TOML, and a bare word is text."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (piece.strip() for piece in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"expected KEY=VALUE, not {assignment!r}")
        try:
            changes[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = text
    return changes


def with_changes(
    data: Mapping[str, Any], changes: Mapping[str, Any], check: KeyCheck | None = None
) -> dict[str, Any]:
    """A copy of nested tables, with a value set at each dotted key. Its names may be quoted.

    `check` is shown each table on the way, with the key that is about to change in it.
    """
    changed = dict(data)
    for dotted, value in changes.items():
        if not dotted:
            raise InputError("a setting to change needs a name")
        try:
            changed = _with_change(changed, dotted, value, check)
        except InputError as error:
            raise InputError(f"cannot set {dotted}: {error}") from None
    return changed


def _with_change(data: Any, dotted: str, value: Any, check: KeyCheck | None) -> Any:
    if not dotted:
        return value
    if _lists_tables(data):
        place, _, rest = dotted.partition(".")
        if place not in map(str, range(len(data))):
            raise InputError(f"it needs a place from 0 to {len(data) - 1} before {dotted}")
        at = int(place)
        return [*data[:at], _with_change(data[at], rest, value, check), *data[at + 1 :]]
    if isinstance(data, BaseModel):
        data = data.model_dump()
    if not isinstance(data, Mapping):  # A bare name is short for a table with that kind.
        data = {"kind": data} if isinstance(data, str) else {}
    key, rest = _first_key(dotted, data)
    if check and (rest or _differs(data.get(key), value)):
        check(data, key)
    return {**data, key: _with_change(data.get(key), rest, value, check)}


def _differs(old: Any, new: Any) -> bool:
    try:
        return bool(old != new)
    except ValueError:  # A plug-in's arrays give no single answer.
        return True


def _first_key(dotted: str, keys: Iterable[str]) -> tuple[str, str]:
    """An existing key wins, so that names such as `bkt-0.95` and `5" nail` can be reached."""
    existing = [key for key in keys if f"{dotted}.".startswith(f"{key}.")]
    if not existing and (quoted := re.match(r'"([^"]+)"(\.|$)', dotted)):
        return quoted[1], dotted[quoted.end() :]
    key = max(existing, key=len, default=dotted.partition(".")[0])
    return key, dotted[len(key) + 1 :]


def _lists_tables(data: Any) -> bool:
    """Other lists go by skill, and a place in one could be taken for a skill's name."""
    return isinstance(data, list) and any(isinstance(each, str) or is_table(each) for each in data)


def is_table(value: Any) -> bool:
    """A distribution is also a mapping, but one whose only value is a list."""
    return isinstance(value, Mapping) and not (
        len(value) == 1 and isinstance(next(iter(value.values())), list | tuple)
    )
