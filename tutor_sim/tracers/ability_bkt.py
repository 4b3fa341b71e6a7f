"""Bayesian Knowledge Tracing in which students differ in ability, and items in difficulty."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Settings
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.tracers import ability_bkt_filter as levels
from tutor_sim.tracers.ability_bkt_filter import ABILITIES, LEVEL_SHARES, LEVELS, Tables
from tutor_sim.tracers.ability_bkt_fit import fit_ability_bkt
from tutor_sim.tracers.fitting import FittedItems, Logit, by_name
from tutor_sim.tracers.tracer import Outlook, Tracer

_PARAMETERS = ("prior", "learn", "guess", "slip")
_NO_TAPE = np.empty((0, LEVELS))
Chance = Annotated[float, Field(ge=1e-6, le=1 - 1e-6)]
Loading = Annotated[float, Field(ge=-5, le=5)]


class SkillChances(Settings):
    """For a student of average ability, on an item of average difficulty."""

    prior: Chance
    learn: Chance
    guess: Chance
    slip: Chance


class Loadings(Settings):
    """What one standard deviation of ability adds, in logits."""

    prior: Loading = 0.8
    learn: Loading = 0.5
    answer: Loading = 0.5
    """Added to guess and taken from slip, so knowing a skill helps at every ability."""


class AbilityBktFit(Settings):
    skills: dict[str, SkillChances]
    pooled: SkillChances
    """For skills that the fit never saw."""
    loadings: Loadings
    difficulty: dict[str, Logit]
    """By item: logits taken from guess and added to slip. Any other item has 0."""


class AbilityBkt(Tracer):
    """BKT in which one hidden ability per student shifts every skill's parameters.

    Answers on one skill thus inform the others, and items have difficulties. Belief is the
    probability that the skill is known, averaged over what the student's ability may be. An item
    with several skills needs them all.
    """

    kind: ClassVar[str] = "ability-bkt"

    fitted: AbilityBktFit | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None

    def fit(self, log: ResponseLog) -> Self:
        return self.model_copy(update={"fitted": self.estimate(log)})

    def estimate(self, log: ResponseLog) -> AbilityBktFit:
        rated = FittedItems.of(log)
        pooled, loadings, skills, difficulty = fit_ability_bkt(log, rated)
        rows = [SkillChances(**_named(special.expit(row))) for row in [pooled, *skills.T]]
        return AbilityBktFit(
            skills=dict(zip(log.curriculum.skills, rows[1:], strict=True)),
            pooled=rows[0],
            loadings=Loadings(prior=loadings[0], learn=loadings[1], answer=loadings[2]),
            difficulty=rated.named(difficulty),
        )

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: row.model_dump() for skill, row in skills.items()}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        assert self.fitted
        difficulty = self.fitted.difficulty
        return {
            "kind": "ability-bkt",
            **_named(self._chances(curriculum)),
            "loadings": self.fitted.loadings.model_dump(),
            "difficulty": {
                item: difficulty[item] for item in curriculum.items if item in difficulty
            },
        }

    def _chances(self, curriculum: Curriculum) -> Floats:
        assert self.fitted
        rows = [self.fitted.skills.get(skill, self.fitted.pooled) for skill in curriculum.skills]
        return np.array([[getattr(row, name) for row in rows] for name in _PARAMETERS])

    def prepare(self) -> None:
        assert self.fitted
        logits = special.logit(self._chances(self.curriculum))
        loadings = np.array(list(self.fitted.loadings.model_dump().values()))
        self.difficulty = by_name(self.fitted.difficulty, self.curriculum.items)
        self.tables = Tables.of(self.curriculum, logits, loadings, self.difficulty)
        shifts = np.outer([*loadings, -loadings[2]], ABILITIES)
        self.by_level = special.expit(logits[..., None] + shifts[:, None])

    def initial_state(self, roster: Roster) -> State:
        doubt = (1 - self.tables.prior).astype(np.float32)
        return {
            "doubt": np.tile(doubt, (len(roster), 1, 1)),
            "weights": np.tile(LEVEL_SHARES, (len(roster), 1)),
        }

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        doubt, weights = self.state["doubt"], self.state["weights"]
        return levels.p_correct(doubt, weights, *self.tables[:2], who, item)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return levels.beliefs(self.state["doubt"], self.state["weights"], who, skill)

    def beliefs(self, who: Ints, now: Floats) -> Floats:
        skills = np.arange(len(self.curriculum.skills))
        flat = self.belief(
            who.repeat(len(skills)), np.tile(skills, len(who)), now.repeat(len(skills))
        )
        return flat.reshape(len(who), len(skills))

    def weigh(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        doubt = self.state["doubt"][who, skill].astype(np.float64)
        by_level = doubt + (1 - doubt) * odds[:, None]
        weights = self.state["weights"][who] * by_level
        self.state["doubt"][who, skill] = doubt / by_level
        self.state["weights"][who] = weights / np.einsum("wl->w", weights)[:, None]

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        doubt, weights = self.state["doubt"], self.state["weights"]
        levels.observe(doubt, weights, *self.tables[:3], who, item, correct, _NO_TAPE)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        weights, learn = self.state["weights"][who, None], self.tables.learn[skills]
        without, within = np.moveaxis(self.tables.right[self.usual_items[skills]], 2, 0)
        lacks = weights * self.state["doubt"][who[:, None], skills]
        stays, has = lacks * (1 - learn), weights - lacks + 1e-200

        def mean(shares: Floats, values: Floats) -> Floats:
            return np.asarray(np.einsum("wsl,wsl->ws", shares, values) / shares.sum(axis=2))

        doubt = lacks.sum(axis=2)
        gain = doubt * mean(lacks, learn * (within - without))
        return Outlook(gain, doubt, mean(lacks, learn), mean(stays, without), 1 - mean(has, within))

    def ability(self, who: Ints) -> Floats:
        """Each student's expected ability, in standard deviations from the average."""
        expected: Floats = np.einsum("wl,l->w", self.state["weights"][who], ABILITIES)
        return expected

    def expected(self, parameter: str, who: Ints, skill: Ints) -> Floats:
        """A student's "learn", "guess" or "slip" on a skill's average item, given their answers.

        Each is weighted by the state in which it applies: learn and guess to a student who still
        lacks the skill, which is itself a sign of their ability, and slip to one who has it.
        """
        doubt = self.state["doubt"][who, skill]
        applies = (
            self.state["weights"][who] * (1 - doubt if parameter == "slip" else doubt) + 1e-200
        )
        values = self.by_level[_PARAMETERS.index(parameter), skill]
        expected: Floats = np.einsum("wl,wl->w", applies, values) / applies.sum(axis=1)
        return expected


def _named(values: Floats) -> dict[str, Any]:
    return dict(zip(_PARAMETERS, values.tolist(), strict=True))
