"""How students come to differ: each has a quantile in every parameter's distribution."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from tutor_sim.core.arrays import Floats
from tutor_sim.core.draws import uniform_once
from tutor_sim.core.errors import unknown
from tutor_sim.core.parameters import Range
from tutor_sim.core.parts import Part, State
from tutor_sim.core.roster import Roster

Correlation = tuple[str, str, Annotated[float, Field(ge=-1, le=1)]]


class WithTraits(Part):
    """Each setting that may vary by student appears in `state`, as a students × skills table."""

    correlations: list[Correlation] = []
    """Such as [["prior", "learn", 0.8]]: how two distributions' normal scores go together."""

    @classmethod
    def traits(cls) -> dict[str, Range]:
        return {
            name: allowed
            for name, field in cls.model_fields.items()
            for allowed in field.metadata
            if isinstance(allowed, Range) and allowed.by_student
        }

    @model_validator(mode="after")
    def _check_correlations(self) -> Self:
        for first, second, _ in self.correlations:
            for name in {first, second} - self.traits().keys():
                raise ValueError(f"correlations: {unknown('trait', name, self.traits())}")
            if first == second:
                raise ValueError(f"correlations: {first} is paired with itself")
        self._mixing()
        return self

    def initial_state(self, roster: Roster) -> State:
        quantiles = {name: uniform_once(roster.keys, f"trait {name}") for name in self.traits()}
        names, mixing = self._mixing()
        scores = [special.ndtri(quantiles[name]) for name in names]
        for name, weights in zip(names, mixing, strict=True):
            mixed = sum(weight * score for weight, score in zip(weights, scores, strict=True))
            quantiles[name] = special.ndtr(np.asarray(mixed))
        return {
            name: allowed.values(getattr(self, name), self.curriculum.skills, quantiles[name])
            for name, allowed in self.traits().items()
        }

    def _mixing(self) -> tuple[list[str], Floats]:
        """The correlated traits, and the square root of their correlation matrix."""
        names = sorted({name for first, second, _ in self.correlations for name in (first, second)})
        matrix = np.eye(len(names))
        for first, second, correlation in self.correlations:
            pair = [names.index(first), names.index(second)]
            matrix[pair, pair[::-1]] = correlation
        variances, axes = np.linalg.eigh(matrix)
        if (variances < -1e-9).any():
            raise ValueError("correlations: these cannot all hold at once")
        return names, axes * np.sqrt(variances.clip(min=0)) @ axes.T
