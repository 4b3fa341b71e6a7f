"""Students whose ability in a skill grows steadily with practice."""

from typing import Any, ClassVar

import numpy as np

from tutor_sim._utils.arrays import Array, Floats, inline, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.models.likelihood import Block, Gradient, Likelihood, Tables
from tutor_sim.models.priors import FIRST_WORTH, Prior
from tutor_sim.models.step import LEAST_CHANCE, Answer, Traits
from tutor_sim.models.student_model import StudentModel

_START, _GROWTH, _FIRST_GROWTH = range(3)


class Growth(StudentModel):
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
            "growth": growth,
            "first_growth": growth * parameters.first_worth,
        }

    def arrive(self, traits: Traits) -> State:
        return {"gained": np.zeros_like(traits.start)}

    def fade(self, traits: Traits, state: State, retention: Floats) -> State:
        return {"gained": state["gained"] * retention}

    def ready(self, traits: Traits, state: State) -> Floats:
        return np.asarray(_solves(traits.start + state["gained"] - traits.difficulty))

    def update(self, traits: Traits, state: State, answer: Answer) -> State:
        growth = np.where(answer.first, traits.first_growth, traits.growth)
        return {"gained": state["gained"] + growth}

    def likelihood(self) -> Likelihood:
        return Likelihood(_forward, _backward)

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

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        return {}


@inline
def _solves(logit: Any) -> Any:
    return 1 / (1 + np.exp(-np.maximum(logit, -30.0)))


@kernel
def _forward(block: Block, tables: Tables, retention: Floats | None) -> tuple[Floats, Any]:
    levels, traits = tables.levels, lanes(tables.traits, tables.levels)
    p_correct = np.empty((len(block.item), len(levels)))
    tape = np.empty((2, len(block.skill) + 1, len(levels)))
    gained, ready = lanes(tape[0], levels), lanes(tape[1], levels)
    gained[-1] = 0.0  # Row −1 stands for the state before a first attempt.
    for answer, item in enumerate(block.item):
        all_ready = 1.0
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            now = gained[previous] * (1.0 if retention is None else retention[attempt])
            ready[attempt] = _solves(traits[skill, _START] + now - tables.difficulty[item])
            all_ready *= ready[attempt]
            gained[attempt] = now + traits[skill, _FIRST_GROWTH if previous < 0 else _GROWTH]
        all_ready = np.minimum(np.maximum(all_ready, LEAST_CHANCE), 1 - LEAST_CHANCE)
        lanes(p_correct, levels)[answer] = all_ready
    return p_correct, (p_correct, tape)


@kernel
def _backward(
    block: Block, tables: Tables, retention: Floats | None, tape: Any, by_p: Floats, by: Gradient
) -> None:
    """`by_x` is the gradient in x. A logit moves P(correct) by P(correct) × (1 − ready)."""
    levels, by_traits = tables.levels, lanes(by.traits, tables.levels)
    gained, ready = lanes(tape[1][0], levels), lanes(tape[1][1], levels)
    by_gained = lanes(np.zeros(tape[1].shape[1:]), levels)
    for answer in range(len(block.item) - 1, -1, -1):
        by_log_p, by.difficulty[answer] = (
            lanes(by_p, levels)[answer] * lanes(tape[0], levels)[answer],
            0,
        )
        for attempt in range(block.first_attempt[answer], block.first_attempt[answer + 1]):
            skill, previous = block.skill[attempt], block.previous[attempt]
            by_logit = by_log_p * (1 - ready[attempt])
            by_now = by_logit + by_gained[attempt]
            by_traits[skill, _START] += by_logit
            by_traits[skill, _FIRST_GROWTH if previous < 0 else _GROWTH] += by_gained[attempt]
            by_gained[previous] = by_now * (1.0 if retention is None else retention[attempt])
            by.difficulty[answer] -= total(by_logit)
            by.retention[attempt] = total(by_now * gained[previous])
