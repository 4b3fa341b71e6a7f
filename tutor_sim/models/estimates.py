"""A student model's fitted parameters, as a model file holds them."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.settings import Settings
from tutor_sim.tracers.fitting import Logit

LOADING = "_loading"
"""A parameter whose name ends so says what one standard deviation of ability adds."""


class Values(BaseModel):
    """Numbers by name, which are also attributes."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    __pydantic_extra__: dict[str, float] = Field(init=False)


class Estimates(Settings):
    skills: dict[str, Values]
    """For a student of average ability, on an item of average difficulty."""
    pooled: Values
    """For skills that the fit never saw, with the parameters that all skills share."""
    loadings: Values = Values()
    difficulty: dict[str, Logit] = {}
    """By item. Any other item has 0."""

    @classmethod
    def of(
        cls,
        skills: Sequence[str],
        by_skill: Mapping[str, Floats],
        pooled: Mapping[str, float],
        difficulty: dict[str, float],
    ) -> Self:
        rows = np.reshape(list(by_skill.values()), (len(by_skill), len(skills))).T.tolist()
        loadings = {name: value for name, value in pooled.items() if name.endswith(LOADING)}
        return cls.model_validate(
            {
                "skills": {
                    skill: dict(zip(by_skill, row, strict=True))
                    for skill, row in zip(skills, rows, strict=True)
                },
                "pooled": {name: value for name, value in pooled.items() if name not in loadings},
                "loadings": {name.removesuffix(LOADING): loadings[name] for name in loadings},
                "difficulty": difficulty,
            }
        )

    @property
    def shared(self) -> dict[str, float]:
        """Every parameter's pooled value, by its name in the model."""
        return dict(self.pooled) | {name + LOADING: value for name, value in self.loadings}

    def by_skill(self, name: str, skills: Sequence[str]) -> Floats:
        # Pydantic's attributes and iteration are slow, and every refit asks for every parameter.
        pooled, own = self.shared[name], (self.skills.get(skill, self.pooled) for skill in skills)
        return np.array([each.__pydantic_extra__.get(name, pooled) for each in own])
