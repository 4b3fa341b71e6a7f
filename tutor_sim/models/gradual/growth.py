"""Students whose ability in a skill grows steadily with practice."""

from typing import Any, ClassVar

import numpy as np

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.models.gradual.model import Gradual
from tutor_sim.models.priors import FIRST_WORTH, Prior
from tutor_sim.models.step import Traits


class Growth(Gradual):
    """Ability in a skill grows by the same amount with every attempt.

    P(correct) = 1 / (1 + e^(difficulty − ability − gained)), where each attempt adds `growth` to
    what is gained, and that fades with time. Belief is the probability that P(correct) on an
    average item has reached 0.8. These are the students of the population `irt`.

    Examples
    --------
    >>> ts.fit(log, ts.Growth()).parameters.columns[:3]
    ['skill', 'ability', 'growth']
    """

    kind: ClassVar[str] = "growth"
    in_logits: ClassVar[bool] = True
    has_difficulty: ClassVar[bool] = True
    shares_difficulty: ClassVar[bool] = True
    priors: ClassVar[dict[str, Prior]] = {
        "ability": Prior(0.0, by_skill=True),
        "growth": Prior(0.08, low=0, by_skill=True),
        "ability_loading": Prior(1.0, low=0),
        "growth_loading": Prior(0.0),
        "first_worth": FIRST_WORTH,
    }

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        growth = parameters.growth * np.exp((parameters.growth_loading * ability).clip(-10, 10))
        return {
            "start": parameters.ability + parameters.ability_loading * ability,
            "step": growth,
            "first_step": growth * parameters.first_worth,
            "slip": np.zeros(1),
        }

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        """`irt` students take their items' difficulties from the curriculum, if it has them."""
        if not self.takes_difficulty_from(curriculum):
            return super().as_population(curriculum)
        values = self.parameters_of(curriculum.skills)
        spread, slope = (float(values[f"{name}_loading"][0]) for name in ("ability", "growth"))
        return {
            "kind": "irt",
            "ability": [{"normal": [mean, spread]} for mean in values["ability"].tolist()],
            "growth": [
                {"lognormal": [each, abs(slope) + 1e-6]} for each in values["growth"].tolist()
            ],
            "correlations": [["ability", "growth", 1 if slope > 0 else -1]],
            "guess": 0,
        } | self.learner_settings(values)
