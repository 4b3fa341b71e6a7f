"""Students whose recall of a skill is a matter of degree."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Floats, inline, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.models.forgetting import FORGETTING
from tutor_sim.models.likelihood import Block, Gradient, Likelihood, Tables
from tutor_sim.models.priors import FIRST_WORTH, Prior
from tutor_sim.models.step import LEAST_CHANCE, Answer, Traits
from tutor_sim.models.student_model import StudentModel

_PRIOR, _LEARN, _FIRST_LEARN, _SLIP = range(4)
_DRAWN = ("prior", "learn", "slip")


class Recall(StudentModel):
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
    power_law: ClassVar[bool] = True
    priors: ClassVar[dict[str, Prior]] = {
        "prior": Prior(0.5, low=0, high=1, by_skill=True),
        "learn": Prior(0.15, low=0, high=1, by_skill=True),
        "slip": Prior(0.12, low=0, high=1, by_skill=True),
        **{f"{name}_concentration": Prior(7.0, low=0) for name in _DRAWN},
        "first_worth": FIRST_WORTH,
    }

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        prior, learn, slip = (
            _beta_quantiles(*_shapes(vars(parameters), name), direction * ability)
            for name, direction in zip(_DRAWN, (1, 1, -1), strict=True)
        )
        first_learn = np.minimum(learn * parameters.first_worth, 1)
        return {"prior": prior, "learn": learn, "first_learn": first_learn, "slip": slip}

    def arrive(self, traits: Traits) -> State:
        return {"learnt": np.zeros_like(traits.prior)}

    def fade(self, traits: Traits, state: State, retention: Floats) -> State:
        return {"learnt": state["learnt"] * retention}

    def ready(self, traits: Traits, state: State) -> Floats:
        return np.asarray(_closed(traits.prior, state["learnt"]))

    def p_correct(self, traits: Traits, ready: Floats) -> Floats:
        return np.asarray((1 - traits.slip) * ready)

    def update(self, traits: Traits, state: State, answer: Answer) -> State:
        learn = np.where(answer.first, traits.first_learn, traits.learn)
        return {"learnt": _closed(state["learnt"], learn)}

    def likelihood(self) -> Likelihood:
        return Likelihood(_forward, _backward)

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

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        return {}


def _shapes(parameters: dict[str, Floats], name: str) -> tuple[Floats, Floats]:
    mean, concentration = parameters[name], parameters[f"{name}_concentration"]
    return mean * concentration, (1 - mean) * concentration


def _beta_quantiles(a: Floats, b: Floats, ability: Floats) -> Floats:
    """They are slow, and a fit asks for the same shapes many times over in one call."""
    shapes, which = np.unique((a + 1j * b)[..., 0], return_inverse=True)
    quantiles = special.betaincinv(
        shapes.real[:, None], shapes.imag[:, None], special.ndtr(ability)
    )
    return np.asarray(quantiles.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)[which])


@inline
def _closed(level: Any, share: Any) -> Any:
    """`level`, with that share of its gap to 1 closed."""
    return level + (1 - level) * share


@kernel
def _forward(block: Block, tables: Tables, retention: Floats | None) -> tuple[Floats, Any]:
    levels, traits = tables.levels, lanes(tables.traits, tables.levels)
    p_correct = np.empty((len(block.item), len(levels)))
    tape = np.empty((len(block.skill) + 1, len(levels)))
    learnt = lanes(tape, levels)
    learnt[-1] = 0.0  # Row −1 stands for the state before a first attempt.
    for answer, item in enumerate(block.item):
        chance = 1 - traits[tables.skill_set[item], _SLIP]
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            now = learnt[previous] * (1.0 if retention is None else retention[attempt])
            chance *= _closed(traits[skill, _PRIOR], now)
            learnt[attempt] = _closed(now, traits[skill, _FIRST_LEARN if previous < 0 else _LEARN])
        lanes(p_correct, levels)[answer] = np.maximum(chance, LEAST_CHANCE)
    return p_correct, (p_correct, tape)


@kernel
def _backward(
    block: Block, tables: Tables, retention: Floats | None, tape: Any, by_p: Floats, by: Gradient
) -> None:
    """`by_x` is the gradient in x. That of `_closed(a, b)` is (1 − b, 1 − a)."""
    levels = tables.levels
    traits, by_traits = lanes(tables.traits, levels), lanes(by.traits, levels)
    learnt, by_learnt = lanes(tape[1], levels), lanes(np.zeros(tape[1].shape), levels)
    for answer in range(len(block.item) - 1, -1, -1):
        own, by.difficulty[answer] = tables.skill_set[block.item[answer]], 0.0
        by_log_p = lanes(by_p, levels)[answer] * lanes(tape[0], levels)[answer]
        by_traits[own, _SLIP] -= by_log_p / (1 - traits[own, _SLIP])
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            kept = 1.0 if retention is None else retention[attempt]
            learn = _FIRST_LEARN if previous < 0 else _LEARN
            prior, now = traits[skill, _PRIOR], learnt[previous] * kept
            by_ready, onward = by_log_p / _closed(prior, now), by_learnt[attempt]
            by_now = by_ready * (1 - prior) + onward * (1 - traits[skill, learn])
            by_traits[skill, _PRIOR] += by_ready * (1 - now)
            by_traits[skill, learn] += onward * (1 - now)
            by_learnt[previous] = by_now * kept
            by.retention[attempt] = total(by_now * learnt[previous])
