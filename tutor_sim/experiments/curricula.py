"""A scenario's `[curriculum]` table."""

import reprlib
from typing import Annotated, Any

from pydantic import Field

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import InputError, unknown
from tutor_sim.core.settings import Reading, Settings, invalid
from tutor_sim.tracers.model import Model

MOST_SKILLS, MOST_ITEMS = 20_000, 2_000_000


class CurriculumSource(Settings):
    skills: Any = None
    """How many, or their names. With `file`, the names of those to keep."""
    items_per_skill: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 50
    file: str | None = None
    """A model file, whose curriculum is used."""
    prerequisites: dict[str, list[str]] | None = None
    """For any skill, the skills that come before it."""

    def build(self, reading: Reading) -> Curriculum:
        curriculum = self._generated() if self.file is None else self._from_file(reading)
        if self.prerequisites is None:
            return curriculum
        index = {skill: number for number, skill in enumerate(curriculum.skills)}
        problems = [
            (("prerequisites", later), unknown("skill", skill, index))
            for later, earlier in self.prerequisites.items()
            for skill in (later, *earlier)
            if skill not in index
        ]
        if problems:
            raise invalid(problems)
        earlier = [[index[each] for each in self.prerequisites.get(skill, ())] for skill in index]
        return Curriculum.model_validate(dict(curriculum) | {"prerequisites": earlier})

    def _generated(self) -> Curriculum:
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
        if "items_per_skill" in self.model_fields_set:
            raise invalid([(("items_per_skill",), "cannot be given together with file")])
        curriculum = load_model(self.file, reading).curriculum
        if self.skills is None:
            return curriculum
        if not _are_names(self.skills):
            raise invalid([(("skills",), "must be a list of the names to keep, beside file")])
        if strangers := [name for name in self.skills if name not in curriculum.skills]:
            raise invalid(
                (("skills",), unknown("skill", each, curriculum.skills)) for each in strangers
            )
        return curriculum.restricted(self.skills)


def _are_names(skills: Any) -> bool:
    is_list = isinstance(skills, list | tuple) and 1 <= len(skills) <= MOST_SKILLS
    return is_list and all(isinstance(skill, str) for skill in skills)


def load_model(file: Any, reading: Reading) -> Model:
    try:
        return Model.load(reading.path(file))
    except InputError as error:
        raise invalid([(("file",), str(error))]) from None
