"""Students whose recall of a skill is a matter of degree."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
from scipy import special
lazy from scipy.interpolate import NdBSpline, make_interp_spline

from tutor_sim._utils.arrays import Array, Floats
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.models.forgetting import FORGETTING
from tutor_sim.models.gradual.model import Gradual
from tutor_sim.models.priors import FIRST_WORTH, Prior
from tutor_sim.models.step import LEAST_CHANCE, Traits

_DRAWN = ("prior", "learn", "slip")
_LOG_SHAPES = np.linspace(-10, 10, 81)


class Recall(Gradual):
    """Recall is a matter of degree, and each attempt adds less than the one before.

    P(correct) = (1 − slip) × (prior + (1 − prior) × learnt). An attempt closes the share `learn` of
    what is left to learn, which then fades by a power law. Across students, prior, learn and slip
    each have a beta distribution, with a mean and a concentration, and ability is the quantile in
    all three. Belief is the probability that P(correct) has reached 0.8. These are the students of
    the population `memory`.

    Examples
    --------
    >>> ts.fit(log, ts.Recall()).parameters.columns[:4]
    ['skill', 'prior', 'learn', 'slip']
    """

    kind: ClassVar[str] = "memory"
    in_logits: ClassVar[bool] = False
    power_law: ClassVar[bool] = True
    priors: ClassVar[dict[str, Prior]] = {
        "prior": Prior(0.5, low=0, high=1, by_skill=True),
        "learn": Prior(0.15, low=0, high=1, by_skill=True),
        "slip": Prior(0.12, low=0, high=1, by_skill=True),
        **{f"{name}_concentration": Prior(7.0, low=0) for name in _DRAWN},
        "first_worth": FIRST_WORTH,
    }

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        prior, learn = (
            _beta_quantiles(*_shapes(vars(parameters), name), ability) for name in _DRAWN[:2]
        )
        slip = 1 - _beta_quantiles(*_shapes(vars(parameters), "slip")[::-1], ability)
        first_learn = np.minimum(learn * parameters.first_worth, 1)
        return {"start": prior, "step": learn, "first_step": first_learn, "slip": slip}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        values = self.parameters_of(curriculum.skills)
        shapes = {name: np.column_stack(_shapes(values, name)).tolist() for name in _DRAWN}
        return {
            "kind": "memory",
            **{name: [{"beta": pair} for pair in pairs] for name, pairs in shapes.items()},
            "correlations": [["prior", "learn", 1], ["prior", "slip", -1], ["learn", "slip", -1]],
            "guess": 0,
            "half_life_days": FORGETTING["half_life_days"].high,
        } | self.learner_settings(values)


def _shapes(parameters: dict[str, Floats], name: str) -> tuple[Floats, Floats]:
    mean, concentration = parameters[name], parameters[f"{name}_concentration"]
    return mean * concentration, (1 - mean) * concentration


def _beta_quantiles(a: Floats, b: Floats, ability: Floats) -> Floats:
    """They are slow, so those at the levels, which a fit asks for at every step, are tabled."""
    if np.array_equal(ability, Recall.grid.levels):
        # A fit asks for the same shapes many times over in one call.
        shapes, which = np.unique((a + 1j * b)[..., 0], return_inverse=True)
        logs = np.log(np.column_stack([shapes.real, shapes.imag]))
        logits = _table()(logs.clip(_LOG_SHAPES[0], _LOG_SHAPES[-1]))
        return np.asarray(special.expit(logits)[which])
    return _exact_quantiles(a, b, ability)


def _exact_quantiles(a: Floats, b: Floats, ability: Floats) -> Floats:
    quantiles = special.betaincinv(a, b, special.ndtr(ability))
    return np.asarray(quantiles.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))


@cache
def _table() -> Callable[[Floats], Floats]:
    """A spline from log a and log b to the quantiles' logits.

    Quantiles are within 10⁻⁴ where a + b is over 0.5, and within 10⁻³ where it is over 0.2.
    """
    shapes = np.exp(_LOG_SHAPES)[:, None]
    logits = special.logit(_exact_quantiles(shapes[:, None], shapes, Recall.grid.levels))
    along_b = make_interp_spline(_LOG_SHAPES, logits, axis=1)
    along_both = make_interp_spline(_LOG_SHAPES, along_b.c, axis=1)
    spline: Callable[[Floats], Floats] = NdBSpline((along_b.t, along_b.t), along_both.c, 3)
    return spline
