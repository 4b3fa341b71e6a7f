"""A log's numbers for skills, items and reasons never change, but a tutor's do at an upgrade."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Ints
from tutor_sim.data.catalogue import item_places, places
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.tutors.view import Choices


@dataclass(frozen=True)
class Renumbering:
    """Each table gives the new number for an old one. It ends in −1, so that −1 is kept."""

    skill: Ints
    item: Ints
    reason: Ints

    @classmethod
    def between(
        cls, old: Curriculum, old_reasons: list[str], new: Curriculum, new_reasons: list[str]
    ) -> Self:
        tables = (
            places(old.skills, new.skills),
            item_places(old, new),
            places(old_reasons, new_reasons),
        )
        return cls(*(np.append(table, -1) for table in tables))

    def of(self, choices: Choices) -> Choices:
        return replace(
            choices,
            skill=self.skill[choices.skill],
            item=self.item[choices.item],
            reason=self.reason[choices.reason].astype(np.int16),
        )
