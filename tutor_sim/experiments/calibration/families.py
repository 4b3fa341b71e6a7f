"""Three accounts of how students learn. In each, one hidden level per student shifts every trait.

Parameters are unbounded: `own` has a column for each skill, and `shared` holds for all skills.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from tutor_sim.core.arrays import Floats
from tutor_sim.experiments.calibration import likelihoods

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
    likelihood: Callable[..., Floats]
    power_law = False
    """Whether forgetting follows a power law, and not an exponential."""

    @abstractmethod
    def tables(self, own: Floats, shared: Floats) -> Floats:
        """The traits that `likelihood` takes, by skill and level."""

    @abstractmethod
    def settings(self, own: Floats, shared: Floats) -> dict[str, Any]:
        """The population that has those traits."""


class AllOrNone(Family):
    kind = "ability-bkt"
    story = "A skill is known or not, and is learnt all at once."
    usual_own, usual_shared = (-0.4, -1.7, -0.9, -1.4), (0.8, 0.3, 0.5, 0.0)
    likelihood = staticmethod(likelihoods.all_or_none)

    def tables(self, own: Floats, shared: Floats) -> Floats:
        logits = special.logit(self._chances(own))
        logits[3] *= -1
        shifts = np.outer(shared[[0, 1, 2, 2]], self._skewed(ABILITIES, shared))
        odds = np.exp((logits[..., None] + shifts[:, None]).clip(-25, 25))
        return np.concatenate([odds[:2] / (1 + odds[:2]), odds[2:]])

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
    likelihood = staticmethod(likelihoods.steady)

    def tables(self, own: Floats, shared: Floats) -> Floats:
        ability = own[0, :, None] + np.exp(shared[0]) * ABILITIES
        return np.stack([ability, np.exp(own[1, :, None] + shared[1] * ABILITIES)])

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
    likelihood = staticmethod(likelihoods.diminishing)
    power_law = True

    def tables(self, own: Floats, shared: Floats) -> Floats:
        quantiles = special.ndtr(np.outer([1, 1, -1], ABILITIES))[:, None]
        a, b = self._shapes(own, shared)[..., None]
        return np.asarray(special.betaincinv(a, b, quantiles))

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


FAMILIES = {family.kind: family for family in (AllOrNone(), Steady(), Diminishing())}
