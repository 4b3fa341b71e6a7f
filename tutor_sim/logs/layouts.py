"""How a table says what it says: the usual names of columns, and the exports with their own."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from tutor_sim._utils.files import as_path
from tutor_sim.base.documents import read_toml
from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.base.settings import Positive, Settings
from tutor_sim.logs.formats.table import header_key


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


USUAL_NAMES = {
    "student": _names(
        "student_id student user_id anon_student_id learner_id pupil_id participant_id user uid "
        "learner pupil participant username student_number student_name"
    ),
    "item": _names(
        "item item_id problem_id question_id exercise_id task_id problem question exercise task "
        "item_name problem_name question_name qid"
    ),
    "skill": _names(
        "skill skills skill_id skill_ids skill_name kc kcs kc_id knowledge_component concept "
        "concepts concept_id topic topics topic_id objective learning_objective standard"
    ),
    "correct": _names(
        "correct is_correct correctness answered_correctly correct_first_attempt first_attempt "
        "outcome result success right score"
    ),
    "time": _names(
        "timestamp datetime start_time started_at answered_at submitted_at created_at time date"
    ),
    "order": _names("order order_id sequence_number seq"),
    "seconds": _names(
        "seconds duration duration_s duration_sec duration_seconds response_time time_taken "
        "time_spent duration_ms response_time_ms ms_first_response milliseconds"
    ),
    "group": _names("group group_id class class_id cohort condition section"),
    "phase": _names("phase"),
    "condition": _names("condition"),
    "attempt": _names("attempt attempt_number attempt_no attempt_num attempt_at_step"),
    "view": _names("problem_view"),
    "response": _names("response_id order_id log_id problem_log_id interaction_id"),
    "possible": _names("points_possible possible_points max_points max_score max_marks out_of"),
    **dict.fromkeys(("unit", "zone", "answered", "sample", "continues"), ()),
}
"""For each role, the best name first."""
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0xA0: 0x20}
_USUAL_KEYS = {role: set(map(header_key, names)) for role, names in USUAL_NAMES.items()}


def _known_role(role: str) -> str:
    if role not in USUAL_NAMES:
        raise InputError(unknown("role", role, USUAL_NAMES))
    return role


def _item_pattern(pattern: str) -> str:
    try:
        if pattern and "item" not in re.compile(pattern).groupindex:
            raise InputError("needs a group named item, as in '(?P<item>Q.+)'")
    except re.error as error:
        raise InputError(f"is not a regular expression: {error}") from None
    return pattern


_Text = Annotated[str, BeforeValidator(lambda x: str(x) if isinstance(x, int | float) else x)]
_Texts = Annotated[
    tuple[_Text, ...], BeforeValidator(lambda x: x if isinstance(x, list | tuple) else [x])
]


class Omission(Settings):
    """Rows whose `column` has one of `values`, or has none of `unless`."""

    column: str
    values: _Texts = ()
    unless: _Texts = ()
    cancels: str = ""
    """A column in which such a row gives the id of a response that is left out too."""
    reason: str = "by the layout"

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if bool(self.values) == bool(self.unless):
            raise InputError("needs either values or unless")
        return self


class Layout(Settings):
    """An entry of layouts.toml, or a user's file. docs/layouts.md explains the keys."""

    name: str
    like: str = ""
    known_by: tuple[_Texts, ...] = ()
    columns: dict[Annotated[str, AfterValidator(_known_role)], _Texts] = {}
    values: dict[Literal["correct", "skill", "phase", "condition"], dict[_Text, _Text]] = {}
    units: dict[
        Literal["time", "seconds"], Literal["seconds", "milliseconds", "minutes", "days"]
    ] = {}
    separators: dict[Literal["skill", "seconds"], str] = {}
    full_marks: Positive | None = None
    leave_out: tuple[Omission, ...] = ()
    lists: _Texts = ()
    marks: Annotated[str, AfterValidator(_item_pattern)] = ""
    marks_follow: bool = False
    numbered: bool = False

    @property
    def required(self) -> list[tuple[str, ...]]:
        """The names of columns that this layout adds to those of the one that it is like."""
        base = built_in().get(self.like, Layout(name=""))
        names = [each for role, each in self.columns.items() if each != base.columns.get(role)]
        return names + [(each.column,) for each in self.leave_out if each not in base.leave_out]

    @property
    def is_plain(self) -> bool:
        """Whether people may have made the table, so that its names need a second look."""
        return not self.columns

    def is_known_in(self, keys: set[str]) -> bool:
        return all(not keys.isdisjoint(map(header_key, names)) for names in self.known_by)

    def mark_header(self, name: str) -> re.Match[str] | None:
        name = name.translate(_FULL_WIDTH)
        return re.fullmatch(self.marks, name, re.IGNORECASE | re.DOTALL) if self.marks else None


@cache
def built_in() -> dict[str, Layout]:
    path, layouts = Path(__file__).with_suffix(".toml"), dict[str, Layout]()
    for name, entry in read_toml(path).items():
        layouts[name] = _layout(name, entry, layouts)
    return layouts


def read_layout(source: str | Path | Mapping[str, Any]) -> Layout:
    """A user's layout, from a TOML file or as the keys of one."""
    if isinstance(source, Mapping):
        return _layout("the given layout", source, built_in())
    return _layout(str(source), read_toml(as_path(source)), built_in())


def _layout(name: str, entry: Mapping[str, Any], earlier: Mapping[str, Layout]) -> Layout:
    keys = {"name": name, **entry}
    if (like := keys.get("like")) is not None:
        if str(like) not in earlier:
            raise InputError(f"{name}: like: {unknown('layout', like, earlier)}")
        for key, inherited in earlier[like].model_dump(exclude_defaults=True).items():
            own = keys.setdefault(key, inherited)
            if isinstance(own, dict) and isinstance(inherited, dict):
                keys[key] = inherited | own
    return Layout.read(keys, name)


def layout_of(header: Sequence[str]) -> Layout:
    keys = set(map(header_key, header))
    for layout in built_in().values():
        if layout.is_known_in(keys) and (not layout.marks or any(map(layout.mark_header, header))):
            return layout
    return Layout(name="a row per response")


def recognise(row: Sequence[str], choices: Mapping[str, str], layout: Layout | None) -> int:
    """How much a row looks like the header."""
    keys = {header_key(cell) for cell in row if len(cell) < 200} - {""}
    own = {} if layout is None else layout.columns
    named = {
        role
        for role, names in _USUAL_KEYS.items()
        if keys & {*names, *map(header_key, (choices.get(role, ""), *own.get(role, ())))}
    }
    known = [len(each.known_by) for each in built_in().values() if each.is_known_in(keys)]
    # One name alone may be a title's word or an answer, unless it heads a gradebook's students.
    return max(known, default=0) + (len(named) if len(named) > 1 or "student" in named else 0)


def check_roles(choices: Mapping[str, str]) -> None:
    for role in choices:
        if role not in USUAL_NAMES:
            raise InputError(f"{argument('columns')}: {unknown('role', role, USUAL_NAMES)}")
