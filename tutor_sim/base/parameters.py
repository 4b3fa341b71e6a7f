"""Parameters that may vary by skill and, through distributions, by student."""

import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import ValidationInfo
from pydantic_core import core_schema
from scipy import special
lazy from scipy.interpolate import CubicSpline

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError, some_of, unknown
from tutor_sim.base.settings import Fault, Reading, Settings, invalid, is_table

OTHER_SKILLS = "*"
_SCORES = 2 * np.sinh(np.linspace(-2.14, 2.14, 65))
"""Closest together in the middle, and out to ±8.4, which is further than any draw goes."""
_DISTRIBUTIONS = {
    "beta": "[a, b], both above 0",
    "uniform": "[low, high]",
    "normal": "[mean, sd], with sd above 0",
    "lognormal": "[median, sd of the log], both above 0",
    "choice": "a list of equally likely values",
}


@dataclass(frozen=True)
class Range:
    """The values that a parameter may take, and whether students may differ in it."""

    low: float = -math.inf
    high: float = math.inf
    by_student: bool = False
    optional: bool = False

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_after_validator_function(self.check, handler(source))

    def check(self, value: Any, info: ValidationInfo) -> Any:
        """Accept one value, a list with one for each skill, or a table by skill name."""
        if value is None and self.optional:
            return None
        if isinstance(value, np.ndarray | tuple):
            value = np.asarray(value).tolist()
        entries: Mapping[Any, Any] = {None: value}
        if isinstance(value, list):
            entries = dict(enumerate(value))
        elif is_table(value):
            entries = value
        faults: list[Fault] = [
            (() if key is None else (key,), fault)
            for key, entry in entries.items()
            if (fault := self._fault(entry))
        ]
        if faults:
            raise invalid(faults)
        if skills := Reading.of(info).skills:
            by_skill(value, skills)
        return value

    def values(self, value: Any, skills: Sequence[str], quantile: Floats) -> Floats:
        """A students × skills table, for students at these quantiles of any distribution."""
        entries = by_skill(value, skills) if isinstance(value, list) or is_table(value) else [value]
        varies = any(isinstance(entry, Mapping) for entry in entries)
        score = special.ndtri(quantile) if varies else quantile
        columns = [self._at(entry, quantile, score) for entry in entries]
        table = np.column_stack(np.broadcast_arrays(*columns))
        return np.broadcast_to(table, (len(quantile), len(skills)))

    def _fault(self, entry: Any) -> str | None:
        if not (self.by_student and isinstance(entry, Mapping) and len(entry) == 1):
            return None if self._holds(entry) else f"must be {self}, not {reprlib.repr(entry)}"
        ((name, numbers),) = entry.items()
        if name not in _DISTRIBUTIONS:
            return unknown("distribution", name, _DISTRIBUTIONS)
        if not self._suits(name, numbers):
            return f"{name} takes {_DISTRIBUTIONS[name]}, and must give {self}; not {numbers!r}"
        return None

    def _suits(self, name: str, numbers: Any) -> bool:
        if not (isinstance(numbers, list | tuple) and all(map(Range()._holds, numbers))):
            return False
        match name, numbers:
            case "choice", [_, *_]:
                return all(map(self._holds, numbers))
            case "uniform", [low, high]:
                return bool(self.low <= low <= high <= self.high)
            case "beta", [a, b]:
                return bool(a > 0 and b > 0)
            case "normal", [mean, sd]:
                return bool(self._holds(mean) and sd > 0)
            case "lognormal", [median, sd]:
                return bool(self._holds(median) and median > 0 and sd > 0)
        return False

    def _holds(self, entry: Any) -> bool:
        is_number = isinstance(entry, int | float) and not isinstance(entry, bool)
        return is_number and math.isfinite(entry) and self.low <= entry <= self.high

    def _at(self, entry: Any, quantile: Floats, score: Floats) -> Floats:
        """`score` is the quantile's in a standard normal distribution."""
        if not isinstance(entry, Mapping):
            return np.array([entry], np.float64)
        values: Floats
        match next(iter(entry.items())):
            case "beta", [a, b]:
                values = special.expit(_beta_logits(a, b)(score))
            case "uniform", [low, high]:
                values = low + (high - low) * quantile
            case "normal", [mean, sd]:
                values = _cut_normal(mean, sd, self.low, self.high, quantile, score)
            case "lognormal", [median, sd]:
                low, high = math.log(self.low) if self.low > 0 else -math.inf, math.log(self.high)
                values = np.exp(_cut_normal(math.log(median), sd, low, high, quantile, score))
            case _, choices:
                values = np.sort(np.array(choices, float))[(quantile * len(choices)).astype(int)]
        return values.clip(self.low, self.high)

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"a number from {self.low:g} to {self.high:g}"
        return f"a number of at least {self.low:g}" if self.low > -math.inf else "a number"


@lru_cache(maxsize=2**14)
def _beta_logits(a: float, b: float) -> Callable[[Floats], Floats]:
    """A spline from normal scores to the logits of a beta distribution's quantiles.

    It is twenty times as quick as the exact inverse, and within 10⁻⁴ if a and b are over 0.1.
    """
    low = special.betaincinv(a, b, special.ndtr(_SCORES))
    rest = special.betaincinv(b, a, special.ndtr(-_SCORES))  # 1 − low would lose its digits.
    logits = np.log(low + 1e-300) - np.log(rest + 1e-300)
    found = np.isfinite(logits)  # SciPy gives up on some shapes, far out in their tails.
    spline: Callable[[Floats], Floats] = CubicSpline(_SCORES[found], logits[found])
    return spline


def _cut_normal(
    mean: float, sd: float, low: float, high: float, quantile: Floats, score: Floats
) -> Floats:
    below, within = special.ndtr((low - mean) / sd), special.ndtr((high - mean) / sd)
    if within - below < 1:
        score = special.ndtri(below + (within - below) * quantile)
    return mean + sd * score


def by_skill(value: Any, skills: Sequence[str]) -> list[Any]:
    """A parameter's entry for each skill, in order."""
    if isinstance(value, list):
        if len(value) != len(skills):
            raise InputError(f"the list has {len(value)} values for {len(skills)} skills")
        return value
    if not is_table(value):
        return [value] * len(skills)
    if strangers := sorted(value.keys() - {*skills, OTHER_SKILLS}):
        raise InputError(unknown("skill", strangers[0], skills))
    missing = [skill for skill in skills if skill not in value]
    if missing and OTHER_SKILLS not in value:
        raise InputError(f'no value for {some_of(missing)}. Add them, or "*" for all other skills')
    return [value.get(skill, value.get(OTHER_SKILLS)) for skill in skills]


def with_other_skills[SomeSettings: Settings](
    part: SomeSettings, skills: Sequence[str]
) -> SomeSettings:
    """A part whose given parameters suit any course. Other skills get the mean of these."""
    tables = {}
    for name, setting in type(part).model_fields.items():
        value = getattr(part, name)
        if SkillProbability in (setting.annotation, *get_args(setting.annotation)):
            value = dict(zip(skills, value, strict=True)) if isinstance(value, list) else value
            if is_table(value) and value.keys() >= set(skills):
                tables[name] = {OTHER_SKILLS: fmean(value.values()), **value}
    return part.model_copy(update=tables) if tables else part


SkillProbability = Annotated[Any, Range(0, 1)]
SkillNumber = Annotated[Any, Range()]
StudentProbability = Annotated[Any, Range(0, 1, by_student=True)]
StudentNumber = Annotated[Any, Range(by_student=True)]
StudentAmount = Annotated[Any, Range(0, by_student=True)]
