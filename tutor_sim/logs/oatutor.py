"""A curriculum from a folder of OATutor's content."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from tutor_sim._utils.files import as_path
from tutor_sim.base.errors import InputError, naming_file, some_of, unknown, warn
from tutor_sim.base.settings import as_input_error
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.logs.curricula import tagged


class _Lesson(BaseModel):
    id: str
    name: str
    objectives: dict[str, Any] = Field(alias="learningObjectives")


class _Course(BaseModel):
    name: str = Field(alias="courseName")
    lessons: list[_Lesson]


def read_oatutor(
    folder: str | Path, course: str, lessons: Sequence[str] | None = None
) -> Curriculum:
    """Read a course of OATutor's content as a curriculum.

    The skills are the lessons' objectives, in order, and an item is a step tagged with any of them.
    A step's id is its problem's, with one more character.

    Parameters
    ----------
    folder
        A copy of the OATutor-Content repository.
    course
        The course's name.
    lessons
        Only these lessons, by id or by name.

    Examples
    --------
    >>> import json, pathlib
    >>> lesson = {"id": "1", "name": "Sums", "learningObjectives": {"adding": 0.85}}
    >>> plans = [{"courseName": "Algebra", "lessons": [lesson]}]
    >>> _ = pathlib.Path("coursePlans.json").write_text(json.dumps(plans))
    >>> _ = pathlib.Path("skillModel.json").write_text(json.dumps({"sum1a": ["adding"]}))
    >>> ts.read_oatutor(".", "Algebra").items
    ('sum1a',)
    """
    plans = as_path(folder) / "coursePlans.json"
    courses = {each.name: each.lessons for each in _load(plans, TypeAdapter(list[_Course]))}
    if course not in courses:
        raise InputError(f"{plans}: {unknown('course', course, courses)}")
    chosen = courses[course]
    if lessons is not None:
        names = [lessons] if isinstance(lessons, str) else lessons
        chosen = [_lesson(name, chosen, f"{plans}: {course}") for name in names]
    objectives = dict.fromkeys(skill for lesson in chosen for skill in lesson.objectives)
    steps = _load(as_path(folder) / "skillModel.json", TypeAdapter(dict[str, list[str]]))
    tags = {
        step: taught
        for step, skills in steps.items()
        if (taught := [skill for skill in skills if skill in objectives])
    }
    if not tags:
        raise InputError(f"{folder}: no step is tagged with an objective of those lessons")
    used = {skill for skills in tags.values() for skill in skills}
    empty = [skill for skill in objectives if skill not in used]
    warn(
        f"OATutor's files give {course} only approximately: a skill's pool is every step tagged "
        "with it, in any lesson, and there are no prerequisites, difficulties or times"
        + (f". Left out, with no steps: {some_of(empty)}" if empty else "")
    )
    tags = dict(sorted(tags.items()))
    fields = tagged(tags, [skill for skill in objectives if skill in used])
    return Curriculum.read(fields | {"problems": [step[:-1] for step in tags]}, folder)


def _lesson(name: str, lessons: Sequence[_Lesson], source: str) -> _Lesson:
    matches = [lesson for lesson in lessons if name in (lesson.id, lesson.name)]
    if len(matches) == 1:
        return matches[0]
    listing = ", ".join(f"{lesson.name} ({lesson.id})" for lesson in matches or lessons)
    problem = f"several lessons named {name!r}. Give an id" if matches else f"no lesson {name!r}"
    raise InputError(f"{source} has {problem}. Choose from: {listing}")


def _load[Content](path: Path, shape: TypeAdapter[Content]) -> Content:
    with naming_file(path):
        text = path.read_text("utf-8-sig")
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        raise as_input_error(error, path, most=5) from None
