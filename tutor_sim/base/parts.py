"""The base of every population, tracer, mastery rule and sequencer."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import (
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from tutor_sim._utils import draws
from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim._utils.discovery import import_modules
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.guards import guard
from tutor_sim.base.plugins import import_plug_in
from tutor_sim.base.settings import Reading, Settings, as_input_error, invalid
from tutor_sim.base.stored_values import decode
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster

State = dict[str, Array]

MOST_CELLS = 2**22
"""Students × skills that one started part should hold. Callers split larger jobs."""


class Stateful(Settings):
    """Settings that can be started: a started copy keeps one row of state per student.

    Methods take arrays, and `who` is a row of the state. A method that changes anything is given
    each student at most once.
    Settings that are themselves stateful are started, enrolled and saved along with their owner.
    """

    # Pydantic would refuse attributes that are not settings, and slows the ones that it allows.
    __setattr__ = object.__setattr__

    def prepare(self) -> None:
        """Work out whatever depends only on the settings and `self.curriculum`."""

    def initial_state(self, roster: Roster) -> State:
        """Named arrays with a row for each new student, to be found in `self.state`."""
        return {}

    def start(self, curriculum: Curriculum, roster: Roster, *, checked: bool = True) -> Self:
        """A working copy for these students. The original is left as it was.

        Its methods check their indices. Only a caller that cannot get them wrong may spare that
        cost, and not where a plug-in could make calls of its own.
        """
        started = self._prepared(curriculum)
        started.enrol(roster)
        if checked or self.has_plug_in():
            started.guard(allow_no_skill=not checked)
        return started

    def guard(self, allow_no_skill: bool) -> None:
        guard(self, self, ("skill",) if allow_no_skill else ())
        for _, member in self._members():
            member.guard(allow_no_skill)

    def bytes_per_item_met(self) -> int:
        """What is kept for each item that a student answers, so that batches can be made to fit."""
        return sum(member.bytes_per_item_met() for _, member in self._members())

    def has_plug_in(self) -> bool:
        return not self.is_built_in() or any(each.has_plug_in() for _, each in self._members())

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("tutor_sim.")

    def enrol(self, roster: Roster) -> None:
        """Add rows for more students."""
        for _, member in self._members():
            member.enrol(roster)
        count = len(self.state.get("key", ()))
        total = count + len(roster)
        for name, rows in {"key": roster.keys, **self.initial_state(roster)}.items():
            self.buffers[name] = _appended(self.buffers[name], count, rows) if count else rows
            self.state[name] = self.buffers[name][:total]

    def snapshot(self, who: Ints) -> State:
        """A copy of everything that is held about these students."""
        saved = {name: array[who] for name, array in self.state.items()}
        for label, member in self._members():
            saved |= {f"{label}.{name}": rows for name, rows in member.snapshot(who).items()}
        return saved

    def restore(self, who: Ints, saved: State, prefix: str = "") -> None:
        for name, array in self.state.items():
            if array.flags.writeable:
                array[who] = saved[prefix + name]
        for label, member in self._members():
            member.restore(who, saved, f"{prefix}{label}.")

    def draw(self, purpose: str, who: Ints, key: Array, counter: Array) -> Floats:
        """A uniform number for each student, always the same for the same address."""
        return draws.uniform(self.state["key"], purpose, who, key, counter)

    def per_skill(self, roster: Roster, value: Any, dtype: type = np.float64) -> Array:
        """A new students × skills table, filled with `value`."""
        return np.full((len(roster), len(self.curriculum.skills)), value, dtype)

    def _prepared(self, curriculum: Curriculum) -> Self:
        def fresh(value: Any) -> Any:
            if isinstance(value, list) and value and isinstance(value[0], Stateful):
                return [fresh(each) for each in value]
            return value._prepared(curriculum) if isinstance(value, Stateful) else value

        settings = {name: fresh(getattr(self, name)) for name in type(self).model_fields}
        prepared = self.model_construct(self.model_fields_set, **settings)
        if not self.is_built_in() and "buffers" not in vars(self):
            self._refuse_to_lose(vars(self).keys() - vars(prepared).keys())
        prepared._reset(curriculum)
        return prepared

    def _refuse_to_lose(self, attributes: set[str]) -> None:
        """Only settings reach a started copy, so whatever else `fit` had set would vanish."""
        cls = type(self)
        lost = [
            name for name in attributes if not isinstance(getattr(cls, name, None), cached_property)
        ]
        if lost:
            name = min(lost)
            raise InputError(
                f"{cls.__name__}.{name} is not a setting, so it would be lost when the part is "
                f"started or saved. Declare it in the class, as `{name.strip('_')}: Any = None`, "
                f"and have fit return self.model_copy(update={{{name.strip('_')!r}: ...}})"
            )

    def _reset(self, curriculum: Curriculum) -> None:
        self.curriculum = curriculum
        self.state: State = {}
        self.buffers: State = {}
        self.prepare()

    def _members(self) -> Iterator[tuple[str, Stateful]]:
        for name in type(self).model_fields:
            value = getattr(self, name)
            if isinstance(value, Stateful):
                yield name, value
            elif isinstance(value, list) and value and isinstance(value[0], Stateful):
                yield from ((f"{name}.{index}", each) for index, each in enumerate(value))


def _appended(buffer: Array, count: int, rows: Array) -> Array:
    """Spare room doubles, so that enrolling students one at a time takes linear time."""
    if len(buffer) < count + len(rows):
        grown = np.empty((2 * count + len(rows), *buffer.shape[1:]), buffer.dtype)
        grown[:count] = buffer[:count]
        buffer = grown
    buffer[count : count + len(rows)] = rows
    return buffer


_DEFINED: dict[tuple[str, str], type[Part]] = {}


class Part(Stateful):
    """The base of every population, tracer, mastery rule and sequencer.

    A scenario chooses a part by its `kind`. A class that sets none is known as "module:Class".

    A part is only settings until it is started. The started copy has a `curriculum`, and keeps a
    row for each student in the arrays of `state`. Its methods take arrays, in which `who` holds
    those rows' numbers, and `now` each student's time in seconds.

    Examples
    --------
    >>> tracer = ts.Bkt(prior=0.5, learn=0.2, guess=0.2, slip=0.1).start(log.curriculum, log.roster)
    >>> tracer.predict(who=[0, 1], item=0, now=0.0).round(2).tolist()
    [0.55, 0.55]
    """

    # So that a plug-in's setting can be annotated as an array or an estimator.
    model_config = ConfigDict(arbitrary_types_allowed=True)

    role: ClassVar[str] = "part"
    kind: ClassVar[str]
    homes: ClassVar[tuple[str, ...]] = ()
    """The packages that hold the built-in parts of this role."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" not in vars(cls):
            cls.kind = f"{cls.__module__}:{cls.__qualname__}"
        if not cls.is_built_in():
            cls._import_built_ins()
        taken = _DEFINED.get((cls.role, cls.kind), cls)
        # A notebook or a script may define its own class again.
        is_same = taken.__module__ == cls.__module__ or (
            taken.__name__ == cls.__name__ and not taken.is_built_in()
        )
        if not is_same:
            raise InputError(
                f"{cls.__name__} cannot have the kind {cls.kind!r}, which is that of the "
                f"{cls.role} {taken.__module__}.{taken.__name__}. Give it another, or none"
            )
        _DEFINED[cls.role, cls.kind] = cls

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """The parts of this role that have a short name."""
        cls._import_built_ins()
        return {
            kind: part
            for (_, kind), part in sorted(_DEFINED.items())
            if issubclass(part, cls) and ":" not in kind
        }

    @classmethod
    def of_kind(cls, kind: str, folder: Path | None = None) -> type[Self]:
        """Find a part's class. A user's module is imported only if given a folder to look in."""
        cls._import_built_ins()
        part: object = _DEFINED.get((cls.role, kind))
        if part is None and ":" not in kind:
            raise InputError(unknown(cls.role, kind, cls.kinds()))
        if part is None:
            part = import_plug_in(kind, folder)
        if not (isinstance(part, type) and issubclass(part, cls)):
            raise InputError(f"{kind} must be a subclass of tutor_sim.{cls.__name__}")
        return part

    @classmethod
    def _import_built_ins(cls) -> None:
        for package in cls.homes:
            import_modules(f"tutor_sim.{package}")

    @classmethod
    def choose_kind(cls, data: Any, info: ValidationInfo) -> Self:
        """The validator of a setting that holds a part: an instance, a kind or a table."""
        return cls._of_any_kind(data, Reading.of(info))

    @classmethod
    def read_any(cls, data: Any, source: object, reading: Reading) -> Self:
        """Like `read`, for whichever kind `data` names."""
        try:
            return cls._of_any_kind(data, reading)
        except ValidationError as error:
            raise as_input_error(error, source) from None

    @classmethod
    def _of_any_kind(cls, data: Any, reading: Reading) -> Self:
        if isinstance(data, cls):
            return data
        table = dict(data) if isinstance(data, Mapping) else {"kind": data}
        if "kind" not in table:
            raise invalid([(("kind",), f"is required. Allowed: {', '.join(cls.kinds())}")])
        try:
            part = cls.of_kind(str(table.pop("kind")), reading.folder)
        except InputError as error:
            raise invalid([(("kind",), str(error))]) from None
        return part.model_validate(table, context=reading)

    @model_validator(mode="before")
    @classmethod
    def _restore_arrays(cls, data: Any) -> Any:
        return data if cls.is_built_in() else decode(data)

    @model_serializer(mode="wrap")
    def _with_kind(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"kind": self.kind, **handler(self)}
