"""Three accounts of how students learn. In each, one hidden level per student shifts every trait.

Parameters are unbounded: `own` has a column for each skill, and `shared` holds for all skills.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Floats
from tutor_sim.calibration import likelihoods

ABILITIES = np.linspace(-3.2, 3.2, 12)
LEVEL_SHARES = special.softmax(-(ABILITIES**2) / 2)
"""A standard normal level, on an even grid."""
_QUANTILES = 50


class Family(ABC):
    kind: str
    """The kind of population that it fits."""
    story: str
    usual_own: tuple[float, ...]
    usual_shared: tuple[float, ...]
    likelihood: Callable[..., tuple[Floats, Floats]]
    chances: int
    """How many of its first traits are chances. The rest are odds or amounts."""
    power_law = False
    """Whether forgetting follows a power law, and not an exponential."""

    @abstractmethod
    def traits(self, own: Floats, shared: Floats) -> Floats:
        """Those that `likelihood` takes, by skill and level: logits, or else logarithms."""

    def tables(self, traits: Floats) -> Floats:
        tables: Floats = np.exp(traits)
        tables[: self.chances] /= 1 + tables[: self.chances]
        return tables

    @abstractmethod
    def settings(self, own: Floats, shared: Floats) -> dict[str, Any]:
        """The population that has those traits."""


class AllOrNone(Family):
    kind = "ability-bkt"
    story = "A skill is known or not, and is learnt all at once."
    usual_own, usual_shared = (-0.4, -1.7, -0.9, -1.4), (0.8, 0.3, 0.5, 0.0)
    likelihood, chances = staticmethod(likelihoods.all_or_none), 2

    def traits(self, own: Floats, shared: Floats) -> Floats:
        logits = special.logit(self._chances(own))
        logits[3] *= -1
        shifts = np.outer(shared[[0, 1, 2, 2]], self._skewed(ABILITIES, shared))
        return np.asarray(logits[..., None] + shifts[:, None])

    def settings(self, own: Floats, shared: Floats) -> dict[str, Any]:
        traits = zip(("prior", "learn", "guess", "slip"), self._chances(own).tolist(), strict=True)
        loadings = zip(("prior", "learn", "answer"), shared[:3].clip(-5, 5).tolist(), strict=True)
        return dict(traits) | {"loadings": dict(loadings), "ability": self.ability(shared)}

    def ability(self, shared: Floats, mean: float = 0, sd: float = 1) -> dict[str, list[float]]:
        """The abilities of students whose levels are normal."""
        levels = mean + sd * special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        return {"choice": self._skewed(levels, shared).tolist()}

    @staticmethod
    def _skewed(levels: Floats, shared: Floats) -> Floats:
        """Real classes often have a long tail of very weak students."""
        return np.asarray(levels * special.exprel(np.tanh(shared[3]) / 2 * levels))

    @staticmethod
    def _chances(own: Floats) -> Floats:
        """Knowing a skill must help, or "known" and "unknown" could trade places."""
        prior, learn, guess, slip = special.expit(own)
        return np.array([prior, learn, guess * (1 - slip / 2), slip / 2])


class Steady(Family):
    kind = "irt"
    story = "Ability in a skill grows by the same amount with every attempt."
    usual_own, usual_shared = (0.0, -2.5), (0.0, 0.0)
    likelihood, chances = staticmethod(likelihoods.steady), 0

    def traits(self, own: Floats, shared: Floats) -> Floats:
        ability = own[0, :, None] + np.exp(shared[0]) * ABILITIES
        return np.array([ability, own[1, :, None] + shared[1] * ABILITIES])

    def settings(self, own: Floats, shared: Floats) -> dict[str, Any]:
        spread, slope = float(np.exp(shared[0])), float(shared[1])
        return {
            "ability": [{"normal": [mean, spread]} for mean in own[0].tolist()],
            "growth": [
                {"lognormal": [each, abs(slope) + 1e-6]} for each in np.exp(own[1]).tolist()
            ],
            "correlations": [["ability", "growth", 1 if slope > 0 else -1]],
            "guess": 0,
        }


class Diminishing(Family):
    kind = "memory"
    story = "Recall is a matter of degree, and each attempt adds less than the one before."
    usual_own, usual_shared = (0.0, -1.7, -2.0), (2.0, 2.0, 2.0)
    likelihood, chances = staticmethod(likelihoods.diminishing), 3
    power_law = True

    def traits(self, own: Floats, shared: Floats) -> Floats:
        shapes = zip(*self._shapes(own, shared).tolist(), strict=True)
        prior, learn, slip = (_beta_logits(tuple(a), tuple(b)) for a, b in shapes)
        return np.array([prior, learn, slip[:, ::-1]])

    def settings(self, own: Floats, shared: Floats) -> dict[str, Any]:
        pairs = np.moveaxis(self._shapes(own, shared), 0, -1).tolist()
        return {
            name: [{"beta": pair} for pair in by_skill]
            for name, by_skill in zip(("prior", "learn", "slip"), pairs, strict=True)
        } | {
            "correlations": [["prior", "learn", 1], ["prior", "slip", -1], ["learn", "slip", -1]],
            "guess": 0,
            "half_life_days": 100_000,
        }

    @staticmethod
    def _shapes(own: Floats, shared: Floats) -> Floats:
        return np.asarray(special.expit([own, -own]) * np.exp(shared)[:, None])


@lru_cache(8)
def _beta_logits(a: tuple[float, ...], b: tuple[float, ...]) -> Floats:
    """By skill and level. They are slow, and a fit changes one trait at a time."""
    by_level = special.betaincinv(a, b, special.ndtr(ABILITIES)[:, None])
    return np.asarray(special.logit(by_level.T))


FAMILIES = {family.kind: family for family in (AllOrNone(), Steady(), Diminishing())}
