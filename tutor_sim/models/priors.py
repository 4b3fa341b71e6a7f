"""What a student model assumes before it sees any answers."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats
from tutor_sim.base.errors import InputError

_FURTHEST = 25.0
"""On the free scale. It keeps a value clear of its bounds, and an exponential finite."""
_AT_BOUND = 0.001
"""The share that is left of the distance from the usual value."""


@dataclass(frozen=True)
class Prior:
    """A parameter of a student model: the values that it may take, and those that are likely.

    The fit works on a free scale, on which the prior is normal. That is the logit for a parameter
    with both bounds, the logarithm for one with `low` alone, and otherwise the value itself.

    Parameters
    ----------
    usual
        The prior's median, and where the fit starts.
    low, high
        Its bounds, if it has any.
    sd
        The prior's standard deviation, on the free scale.
    by_skill
        Whether each skill has a value of its own, which is shrunk towards that of all skills.
    skill_sd
        How much skills are expected to differ, on the free scale.
    off
        If given, the parameter is optional, and this is its value when it is left out.

    Examples
    --------
    >>> ts.Prior(0.15, low=0, high=1, by_skill=True).usual
    0.15
    """

    usual: float
    low: float = -math.inf
    high: float = math.inf
    sd: float = 1.5
    by_skill: bool = False
    skill_sd: float = 1.0
    off: float | None = None

    def __post_init__(self) -> None:
        if not self.low < self.usual < self.high or min(self.sd, self.skill_sd) <= 0:
            raise InputError(f"{self} needs a usual value between its bounds, and sds above 0")
        if math.isinf(self.low) and math.isfinite(self.high):
            raise InputError(f"{self} has a high bound, and so needs a low one")

    def value(self, free: Floats) -> Floats:
        if math.isinf(self.low):
            return free
        free = free.clip(-_FURTHEST, _FURTHEST)
        if math.isinf(self.high):
            return self.low + np.exp(free)
        return np.asarray(self.low + (self.high - self.low) * special.expit(free))

    @property
    def mean(self) -> float:
        """On the free scale."""
        if math.isinf(self.low):
            return self.usual
        return math.log(self.usual - self.low) - (
            0.0 if math.isinf(self.high) else math.log(self.high - self.usual)
        )

    def shifted(self, sds: float) -> Self:
        """The same prior, about a usual value that is so many standard deviations higher."""
        return replace(self, usual=float(self.value(np.array(self.mean + sds * self.sd))))

    def is_at_bound(self, value: float) -> bool:
        """Whether a value with two bounds has gone nearly all the way to one of them."""
        left = (
            min(
                (value - self.low) / (self.usual - self.low),
                (self.high - value) / (self.high - self.usual),
            )
            if math.isfinite(self.high)
            else 1
        )
        return left < _AT_BOUND

    def allows(self, value: float) -> bool:
        """A chance that was given, and not fitted, may lie beyond the bounds that a fit keeps."""
        is_chance = self.low == 0 and self.high <= 1
        return self.low <= value <= (1 if is_chance else self.high)


class Normal(NamedTuple):
    """Several priors on the free scale, side by side."""

    mean: Floats
    sd: Floats
    skill_sd: Floats

    @classmethod
    def of(cls, priors: dict[str, Prior]) -> Self:
        rows = [(prior.mean, prior.sd, prior.skill_sd) for prior in priors.values()]
        return cls(*np.reshape(rows, (-1, 3)).T)


class AbilityGrid(NamedTuple):
    """A standard normal ability, as a few evenly spaced levels."""

    levels: Floats
    shares: Floats
    """Of students, at each level."""

    @classmethod
    def normal(cls, count: int, reach: float) -> Self:
        """From −`reach` to `reach`, and then stretched so that the variance is exactly 1."""
        even = np.linspace(-reach, reach, count)
        shares = special.softmax(-(even**2) / 2)
        return cls(even / np.sqrt(np.sum(shares * even**2)), shares)


ALL_ALIKE = AbilityGrid(np.zeros(1), np.ones(1))
FIRST_WORTH = Prior(1.0, low=0, sd=1.0, off=1.0)
"""How many later attempts a skill's first one is worth. Real students often learn most from it."""
