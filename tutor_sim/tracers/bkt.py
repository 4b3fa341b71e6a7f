"""Bayesian Knowledge Tracing, online."""

from typing import Any, ClassVar, Self

import numpy as np

from tutor_sim.core.arrays import Bools, Floats, Ints, cells, kernel
from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.log import ResponseLog
from tutor_sim.core.parameters import SkillProbability, by_skill
from tutor_sim.core.parts import State
from tutor_sim.core.roster import Roster
from tutor_sim.core.settings import Count, Probability, Settings
from tutor_sim.tracers.bkt_fit import PARAMETERS, fit_bkt
from tutor_sim.tracers.tracer import Tracer


class BktParameters(Settings):
    prior: Probability
    learn: Probability
    guess: Probability
    slip: Probability


class BktFit(Settings):
    skills: dict[str, BktParameters]
    pooled: BktParameters
    """For skills that the fit never saw."""


class Bkt(Tracer):
    """A two-state hidden Markov model per skill (Corbett & Anderson).

    Belief is the probability that the skill is known. A parameter that is given stays fixed, and
    the rest are fitted. An item with several skills gets the mean of their predictions.
    """

    kind: ClassVar[str] = "bkt"

    prior: SkillProbability | None = None
    """The chance of knowing the skill before any practice."""
    learn: SkillProbability | None = None
    """The chance of learning it from one attempt."""
    guess: SkillProbability | None = None
    """The chance of a right answer without it."""
    slip: SkillProbability | None = None
    """The chance of a wrong answer with it."""
    restarts: Count = 10
    """Starting points for the fit."""
    fitted: BktFit | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None and any(getattr(self, name) is None for name in PARAMETERS)

    def fit(self, log: ResponseLog) -> Self:
        skills = log.curriculum.skills
        given = np.array([by_skill(getattr(self, name), skills) for name in PARAMETERS], float)
        table, pooled = fit_bkt(log, given.T, self.restarts)
        rows = [
            BktParameters(**dict(zip(PARAMETERS, row, strict=True))) for row in [pooled, *table]
        ]
        fitted = BktFit(pooled=rows[0], skills=dict(zip(skills, rows[1:], strict=True)))
        return self.model_copy(update={"fitted": fitted})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: row.model_dump() for skill, row in skills.items()}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        return {"kind": "bkt"} | {name: self._values(name, curriculum) for name in PARAMETERS}

    def _values(self, name: str, curriculum: Curriculum) -> list[float]:
        if self.fitted is None:
            return by_skill(getattr(self, name), curriculum.skills)
        skills, pooled = self.fitted.skills, self.fitted.pooled
        return [getattr(skills.get(skill, pooled), name) for skill in curriculum.skills]

    def prepare(self) -> None:
        columns = [self._values(name, self.curriculum) for name in PARAMETERS]
        self.table = np.column_stack(columns).astype(np.float64)

    def initial_state(self, roster: Roster) -> State:
        return {"belief": self.per_skill(roster, self.table[:, 0])}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return _predict(self.state["belief"], self.table, self.curriculum.skill_table, who, item)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return cells(self.state["belief"], who, skill)

    def beliefs(self, who: Ints, now: Floats) -> Floats:
        return self.state["belief"].take(who, axis=0)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        _observe(self.state["belief"], self.table, self.curriculum.skill_table, who, item, correct)


# A belief that rounds to 1 could never fall again, whatever the student went on to do.
_MOST_CERTAIN = 1 - 1e-12


@kernel
def _predict(belief: Floats, table: Floats, skill_table: Ints, who: Ints, item: Ints) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        total, count = 0.0, 0
        for slot in range(skill_table.shape[1]):
            skill = skill_table[item[row], slot]
            if skill >= 0:
                known, guess, slip = belief[who[row], skill], table[skill, 2], table[skill, 3]
                total += known * (1 - slip) + (1 - known) * guess
                count += 1
        p_correct[row] = total / count
    return p_correct


@kernel
def _observe(
    belief: Floats, table: Floats, skill_table: Ints, who: Ints, item: Ints, correct: Bools
) -> None:
    for row in range(len(who)):
        right = np.float64(correct[row])
        for slot in range(skill_table.shape[1]):
            skill = skill_table[item[row], slot]
            if skill >= 0:
                known = belief[who[row], skill]
                learn, guess, slip = table[skill, 1], table[skill, 2], table[skill, 3]
                if_known = known * abs(right - slip)
                either_way = if_known + (1 - known) * abs(1 - right - guess)
                if either_way > 0:  # An answer that the model rules out tells it nothing.
                    known = if_known / either_way
                belief[who[row], skill] = min(known + (1 - known) * learn, _MOST_CERTAIN)
