"""Which columns of a log hold what: their usual names, and the exports that have their own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tutor_sim.base.errors import InputError, argument, some_of, unknown
from tutor_sim.logs.formats.table import InputTable, header_key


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
}
"""For each role, the best name first."""


@dataclass(frozen=True)
class Layout:
    """An export is known by the columns in `marks`, and has its own `names` for some roles."""

    title: str
    marks: tuple[str, ...] = ()
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """An item is named by all of its columns together. A time is the first that is filled."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """What its own ways of writing an answer mean."""
    milliseconds: bool = False


_STEP = {
    "item": ("Problem Name", "Step Name"),
    "time": ("Step Start Time", "First Transaction Time", "Step End Time"),
    "seconds": ("Step Duration (sec)",),
}
PLAIN = Layout("a row per response")
ASSISTMENTS = Layout(
    "ASSISTments",
    ("user_id", "problem_id", "assistment_id"),
    {"skill": ("skill_id",), "seconds": ("ms_first_response",), "group": ("student_class_id",)},
)
LAYOUTS = (
    ASSISTMENTS,
    Layout("KDD Cup", ("Anon Student Id", "Correct First Attempt"), _STEP),
    Layout("DataShop steps", ("Anon Student Id", "First Attempt"), _STEP),
    Layout(
        "DataShop transactions",
        ("Anon Student Id", "Outcome"),
        {"item": _STEP["item"], "attempt": ("Attempt At Step",), "condition": ("Condition Name",)},
    ),
    Layout(
        "Anki",
        ("card_id", "review_rating"),
        {
            "item": ("card_id",),
            "correct": ("review_rating",),
            "time": ("review_time",),
            "seconds": ("review_duration",),
        },
        {"0": "-", "1": "0", "2": "1", "3": "1", "4": "1"},
        milliseconds=True,
    ),
    PLAIN,
)


@dataclass(frozen=True)
class Columns:
    """The positions in one table of the columns for each role."""

    table: InputTable
    layout: Layout
    roles: dict[str, list[int]]
    chosen: frozenset[str]
    """The roles that the user or the layout named, which need no second opinion."""

    def name(self, role: str) -> str:
        return " + ".join(dict.fromkeys(self.table.header[at] for at in self.roles[role]))

    @property
    def unused(self) -> list[int]:
        used = {at for positions in self.roles.values() for at in positions}
        return [at for at, name in enumerate(self.table.header) if name and at not in used]

    def __str__(self) -> str:
        return ", ".join(
            role if header_key(self.name(role)) == role else f"{role} = {self.name(role)}"
            for role in self.roles
        )


def recognise(row: Sequence[str], choices: Mapping[str, str]) -> int:
    keys = {header_key(cell) for cell in row if len(cell) < 200} - {""}
    named = {
        role
        for role, names in _USUAL_KEYS.items()
        if keys & names or header_key(choices.get(role, "")) in keys
    }
    # One name alone may be a title's word or an answer, unless it heads a gradebook's students.
    return len(named) if len(named) > 1 or "student" in named else 0


_USUAL_KEYS = {role: set(map(header_key, names)) for role, names in USUAL_NAMES.items()}


def check_roles(choices: Mapping[str, str]) -> None:
    for role in choices:
        if role not in USUAL_NAMES:
            raise InputError(f"{argument('columns')}: {unknown('role', role, USUAL_NAMES)}")


def find_columns(table: InputTable, choices: Mapping[str, str], needs_skills: bool) -> Columns:
    layout = next(each for each in LAYOUTS if all(table.find([mark]) for mark in each.marks))
    given = {role: _chosen(table, role, name) for role, name in choices.items()}
    # A condition may be the group as well.
    named = [at for role, found in given.items() if role != "group" for at in found]
    taken = {header_key(table.header[at]) for at in named + given.get("group", [])}
    taken -= {"condition"} - {header_key(table.header[at]) for at in named}
    if given.get("order"):  # An order that is asked for must not be overruled by a time.
        given.setdefault("time", [])
    roles, chosen = {}, set(given)
    for role, usual in USUAL_NAMES.items():
        own = [at for name in layout.names.get(role, ()) for at in table.find([name])]
        if role in given:
            found = given[role]
        elif own:
            found = own
            chosen.add(role)
        else:
            found = table.find([name for name in usual if header_key(name) not in taken])
            if role == "skill" and not found:
                found = _skill_columns(table, needs_skills)
            elif role != "skill" and len(found) > 1:
                raise InputError(
                    f"{table.name}: {len(found)} columns are named {table.header[found[0]]!r}. "
                    "Rename all but one"
                )
        if found:
            roles[role] = found
    date, time = table.find(["date"]), roles.get("time", [])
    if date and time and header_key(table.header[time[0]]).endswith("time"):
        roles["date"] = date[:1]
    return Columns(table, layout, roles, frozenset(chosen))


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
        if re.fullmatch(r"KC ?\(.*\)", cell, re.IGNORECASE):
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
