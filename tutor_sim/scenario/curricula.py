"""A scenario's `[curriculum]` table."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.settings import Fault, Reading, Settings, invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.logs.curricula import read_curriculum, with_prerequisites
from tutor_sim.logs.oatutor import read_oatutor
from tutor_sim.tracers.model_file import Model

MOST_SKILLS, MOST_ITEMS = 20_000, 2_000_000


class CurriculumSource(Settings):
    skills: Any = None
    """How many, or their names. With `file`, the names of those to keep."""
    items_per_skill: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 50
    file: str | None = None
    """An items file, a model file, or an OATutor content folder."""
    course: str | None = None
    """Of an OATutor folder."""
    lessons: list[str] | None = None
    """Of that course, if not all of them."""
    prerequisites: Any = None
    """A file, or a table that lists for any skill the skills that come before it."""
    encoding: str = "utf-8"
    """Of the items and prerequisites files."""

    def build(self, reading: Reading) -> Curriculum:
        curriculum = self._generated() if self.file is None else self._from_file(reading)
        if isinstance(self.prerequisites, str):
            with _under("prerequisites"):
                path = reading.path(self.prerequisites)
                curriculum = with_prerequisites(curriculum, path, self.encoding)
        elif self.prerequisites is not None:
            curriculum = self._with_listed_prerequisites(curriculum)
        return curriculum if self.file is None or self.skills is None else self._kept(curriculum)

    def _generated(self) -> Curriculum:
        self._refuse("course", "lessons", why="needs file, an OATutor folder")
        skills = self.skills
        if type(skills) is int and 1 <= skills <= MOST_SKILLS:
            skills = [f"skill-{number}" for number in range(1, skills + 1)]
        if not _are_names(skills):
            rule = f"must be a count from 1 to {MOST_SKILLS:,}, or a list of names"
            raise invalid([(("skills",), f"{rule}, not {reprlib.repr(skills)}")])
        if len(skills) * self.items_per_skill > MOST_ITEMS:
            raise InputError(f"has more than the limit of {MOST_ITEMS:,} items")
        return Curriculum.uniform(skills, self.items_per_skill)

    def _from_file(self, reading: Reading) -> Curriculum:
        self._refuse("items_per_skill", why="cannot be given together with file")
        if (path := reading.path(self.file)).is_dir():
            with _under("course"):
                return read_oatutor(path, self.course or "", self.lessons)
        self._refuse("course", "lessons", why=f"needs an OATutor folder, which {path} is not")
        if path.suffix.lower() == ".json":
            return load_model(self.file, reading).curriculum
        with _under("file"):
            return read_curriculum(path, encoding=self.encoding)

    def _with_listed_prerequisites(self, curriculum: Curriculum) -> Curriculum:
        if not isinstance(self.prerequisites, Mapping):
            raise invalid(
                [(("prerequisites",), 'must be a file, or a table such as { b = ["a"] }')]
            )
        index = {skill: number for number, skill in enumerate(curriculum.skills)}
        listed = {
            later: [str(each) for each in (earlier if isinstance(earlier, list) else [earlier])]
            for later, earlier in self.prerequisites.items()
        }
        problems: list[Fault] = [
            (("prerequisites", later), unknown("skill", skill, index))
            for later, earlier in listed.items()
            for skill in (later, *earlier)
            if skill not in index
        ]
        if problems:
            raise invalid(problems)
        numbered = [[index[each] for each in listed.get(skill, ())] for skill in index]
        return Curriculum.model_validate(dict(curriculum) | {"prerequisites": numbered})

    def _kept(self, curriculum: Curriculum) -> Curriculum:
        if not _are_names(self.skills):
            raise invalid([(("skills",), "must be a list of the names to keep, beside file")])
        if strangers := [name for name in self.skills if name not in curriculum.skills]:
            raise invalid(
                (("skills",), unknown("skill", each, curriculum.skills)) for each in strangers
            )
        return curriculum.restricted(self.skills)

    def _refuse(self, *keys: str, why: str) -> None:
        if given := [key for key in keys if key in self.model_fields_set]:
            raise invalid(((key,), why) for key in given)


def _are_names(skills: Any) -> bool:
    is_list = isinstance(skills, list | tuple) and 1 <= len(skills) <= MOST_SKILLS
    return is_list and all(isinstance(skill, str) for skill in skills)


@contextmanager
def _under(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise invalid([((key,), str(error))]) from None


def load_model(file: Any, reading: Reading) -> Model:
    with _under("file"):
        return Model.load(reading.path(file))
