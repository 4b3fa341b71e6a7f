"""Fitting BKT to a log: all skills as one, then each skill, then any items and groups.

Each stage borrows from the one before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, Ints
from tutor_sim.base.settings import Probability, Settings
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.bkt.em import Constraints, Products, best_fit

Parameter = Literal["prior", "learn", "guess", "slip", "forget"]
PARAMETERS: tuple[Parameter, ...] = get_args(Parameter)

_TYPICAL = (0.3, 0.1, 0.2, 0.1, 0.02)
"""The first starting point, in the order of PARAMETERS."""
_START_RANGE, _START_SCALES = (0.02, 0.95), (1, 0.5, 0.5, 0.5, 0.25)
"""The others are uniform, clear of 0 and 1, and scaled to where each parameter is plausible."""
_ALL_ITEMS_ALIKE = np.array([[1, 2, 3, 4]])
"""The `slots` of a skill with one learn, guess, slip and forget. Its prior is in slot 0."""
_POOLED_RESTARTS = 3  # So much data leaves few peaks.


class BktParameters(Settings):
    prior: Probability
    learn: Probability
    guess: Probability
    slip: Probability
    forget: Probability = 0.0
    varying: dict[Parameter, dict[str, Probability]] = {}
    """The prior by group, and other parameters by item, where those were fitted."""

    @classmethod
    def of(cls, values: Floats) -> BktParameters:
        return cls.model_validate(dict(zip(PARAMETERS, values.tolist(), strict=True)))

    def value(self, name: Parameter, item_or_group: str) -> float:
        return self.varying.get(name, {}).get(item_or_group, getattr(self, name))


class BktFit(Settings):
    skills: dict[str, BktParameters]
    pooled: BktParameters
    """For skills that the fit never saw."""


@dataclass
class BktFitter:
    log: ResponseLog
    low: Floats
    """For each skill, the least value of each of PARAMETERS."""
    high: Floats
    varying: Sequence[Parameter]
    restarts: int
    shrinkage: float

    def fit(self) -> BktFit:
        seen = np.flatnonzero(np.diff(self.sequences.skill_starts)).tolist()
        products = [self._products(skill) for skill in seen]
        low, high = self.low.min(axis=0), self.high.max(axis=0)
        origins = np.random.default_rng(0).uniform(*_START_RANGE, (self.restarts, len(PARAMETERS)))
        origins *= _START_SCALES
        origins[0] = _TYPICAL
        everything = Constraints(_ALL_ITEMS_ALIKE, low, high, low, 0.0)
        pooled = best_fit(Products.joined(products), everything, origins[:_POOLED_RESTARTS])
        skills, fits = {}, {}
        for skill, own in zip(seen, products, strict=True):
            bounds = self.low[skill], self.high[skill]
            # Where skills are very many, most have few answers, and so the same ones as another.
            if (problem := tuple(each.tobytes() for each in (*own, *bounds))) not in fits:
                constraints = Constraints(_ALL_ITEMS_ALIKE, *bounds, pooled, self.shrinkage)
                values = best_fit(own, constraints, origins)
                fits[problem] = values, BktParameters.of(values)
            values, parameters = fits[problem]
            skills[self.log.curriculum.skills[skill]] = (
                self._vary(skill, values, pooled) if self.varying else parameters
            )
        return BktFit(skills=skills, pooled=BktParameters.of(pooled))

    @cached_property
    def sequences(self) -> Sequences:
        return Sequences.of(self.log)

    @cached_property
    def _items(self) -> tuple[list[str], Array]:
        return _coded(self.log.curriculum.items)

    @cached_property
    def _groups(self) -> tuple[list[str], Array]:
        return _coded(self.log.roster.groups or [""] * len(self.log.roster))

    def _of_skill(self, skill: int) -> tuple[Array, Ints]:
        """A skill's rows of the log, and where each student's start among them."""
        first, last = self.sequences.skill_starts[skill : skill + 2]
        starts = self.sequences.starts[first : last + 1]
        return self.sequences.rows[starts[0] : starts[-1]], starts - starts[0]

    def _products(self, skill: int) -> Products:
        rows, starts = self._of_skill(skill)
        return Products.of(self.log.correct[rows], starts, np.zeros(len(starts) - 1, np.int64))

    def _vary(self, skill: int, values: Floats, pooled: Floats) -> BktParameters:
        """Go on from a skill's fit, with a value for each item or group of what varies."""
        log, (rows, starts) = self.log, self._of_skill(skill)
        items, item = _present(*self._items, log.item[rows])
        groups, group = _present(*self._groups, log.student[rows[starts[:-1]]])
        varies = np.isin(PARAMETERS, self.varying)
        sizes = np.where(varies, [len(groups), *[len(items)] * 4], 1)
        offsets = sizes.cumsum() - sizes
        slots = offsets[1:] + np.outer(np.arange(sizes[1:].max()), varies[1:])
        low, high, centre, origin = (
            np.repeat(each, sizes)
            for each in (
                self.low[skill],
                self.high[skill],
                np.where(varies, values, pooled),
                values,
            )
        )
        symbols = 2 * item * varies[1:].any() + log.correct[rows]
        products = Products.of(symbols, starts, group * varies[0])
        fit = best_fit(
            products, Constraints(slots, low, high, centre, self.shrinkage), origin[None]
        )
        parameters = BktParameters.of(np.where(varies, values, fit[offsets]))
        for name, own in zip(PARAMETERS, np.split(fit, offsets[1:]), strict=True):
            if name in self.varying:
                keys = groups if name == "prior" else items
                parameters.varying[name] = dict(zip(keys, own.tolist(), strict=True))
        return parameters


def _coded(names: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct names, and the place among them of each of `names`."""
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(name, len(places)) for name in names], np.int32)
    return list(places), codes


def _present(names: list[str], codes: Array, which: Array) -> tuple[list[str], Ints]:
    """The same, for only the entries `which`."""
    present, places = np.unique(codes[which], return_inverse=True)
    return [names[code] for code in present], places
