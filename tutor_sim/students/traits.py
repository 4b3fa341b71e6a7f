"""How students come to differ: by subgroup, and by their quantile in each distribution."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator
from scipy import special

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim._utils.draws import uniform_once
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.parameters import Range
from tutor_sim.base.parts import Part, State
from tutor_sim.base.settings import Fault, invalid
from tutor_sim.data.roster import Roster

Correlation = tuple[str, str, Annotated[float, Field(ge=-1, le=1)]]


class WithTraits(Part):
    """Each setting that may vary by student appears in `state`, as a students × skills table."""

    groups: dict[str, dict[str, Any]] = {}
    """Named subgroups, each with its `share` of students and its own values for any traits."""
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

    def uses(self, trait: str) -> bool:
        """Whether anyone departs from the trait's default. If not, its cost can be spared."""
        return trait in self._in_use

    def prepare(self) -> None:
        fields = type(self).model_fields
        self._in_use = {
            name for name in self.traits() if getattr(self, name) != fields[name].default
        }
        self._in_use.update(*self.groups.values())

    def with_groups(self, roster: Roster) -> Roster:
        """The roster as a school would keep it, with each student's subgroup."""
        if not self.groups:
            return roster
        names = list(self.groups)
        return replace(roster, groups=[names[group] for group in self._group(roster).tolist()])

    def initial_state(self, roster: Roster) -> State:
        skills, group, state = self.curriculum.skills, self._group(roster), {}
        for name, quantile in self._quantiles(roster).items():
            allowed = self.traits()[name]
            state[name] = allowed.values(getattr(self, name), skills, quantile)
            for index, own in enumerate(self.groups.values()):
                if name in own:
                    theirs = allowed.values(own[name], skills, quantile)
                    state[name] = np.where((group == index)[:, None], theirs, state[name])
        return state

    def _group(self, roster: Roster) -> Ints:
        shares = np.cumsum([group["share"] for group in self.groups.values()])
        return np.searchsorted(shares[:-1], uniform_once(roster.keys, "group"))

    def _quantiles(self, roster: Roster) -> dict[str, Floats]:
        quantiles = {name: uniform_once(roster.keys, f"trait {name}") for name in self.traits()}
        names, mixing = self._mixing()
        scores = [special.ndtri(quantiles[name]) for name in names]
        for name, weights in zip(names, mixing, strict=True):
            mixed = sum(weight * score for weight, score in zip(weights, scores, strict=True))
            quantiles[name] = special.ndtr(np.asarray(mixed))
        return {name: each for name, each in quantiles.items() if getattr(self, name) is not None}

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

    @field_validator("groups")
    @classmethod
    def _check_groups(cls, groups: dict[str, dict[str, Any]], info: ValidationInfo) -> Any:
        allowed = {"share": Range(0, 1)} | cls.traits()
        problems: list[Fault] = []
        for name, group in groups.items():
            if not isinstance(group.get("share"), int | float):
                problems.append(((name, "share"), "is required, as a number from 0 to 1"))
            for key, value in group.items():
                try:
                    if key not in allowed:
                        raise InputError(unknown("trait", key, allowed))
                    allowed[key].check(value, info)
                except ValidationError as error:
                    problems += [
                        ((name, key, *each["loc"]), each["msg"]) for each in error.errors()
                    ]
                except InputError as error:
                    problems.append(((name, key), str(error)))
        if problems:
            raise invalid(problems)
        if groups and abs((total := sum(each["share"] for each in groups.values())) - 1) > 0.011:
            raise ValueError(f"the shares must add up to 1, not {total:g}")
        return groups

    @model_validator(mode="after")
    def _check_traits(self) -> Self:
        for first, second, _ in self.correlations:
            if strangers := sorted({first, second} - self.traits().keys()):
                raise ValueError(f"correlations: {unknown('trait', strangers[0], self.traits())}")
            if first == second:
                raise ValueError(f"correlations: {first} is paired with itself")
        self._mixing()
        for name in self.traits().keys() & set().union(*self.groups.values()):
            if getattr(self, name) is None:
                raise ValueError(f"a group sets {name}, so the population must set it too")
        return self
