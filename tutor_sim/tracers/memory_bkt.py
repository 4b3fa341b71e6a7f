"""BKT in which what was learnt fades with time."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parameters import SkillProbability, by_skill
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability, Settings
from tutor_sim.data.curriculum import Curriculum, Rows
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY
from tutor_sim.stats.optimiser import maximise
from tutor_sim.tracers.tracer import Outlook, Tracer

HalfLife = Annotated[float, Field(ge=0.001, le=100_000)]
Spacing = Annotated[float, Field(ge=0)]
Memory = tuple[float, float, float, float]
"""P(known since arrival), P(learnt since and still known), the half-life, the latest study."""

_NAMES = ("prior", "learn", "guess", "slip", "half_life_days", "spacing")
_BY_SKILL = 4
_START = np.array([-0.5, -1.5, 0.0, -1.5, 2.5, 0.5])
_LOWEST, _HIGHEST = np.array([[-12, -12, -12, -12, -6, -5], [12, 12, 12, 12, 11, 4]], float)
_SKILL_SPREAD, _POOLED_SPREAD = 1.0, 3.0
"""Normal priors on the free scale: of skills about the pooled value, and of that about _START."""


class MemoryParameters(Settings):
    prior: Probability
    learn: Probability
    guess: Probability
    slip: Probability
    half_life_days: HalfLife
    spacing: Spacing


class MemoryFit(Settings):
    skills: dict[str, MemoryParameters]
    pooled: MemoryParameters


class MemoryBkt(Tracer):
    """BKT with forgetting in real time, which spaced practice slows.

    Belief is the probability that the skill is known now. What was known on arrival is never
    forgotten. A parameter that is given stays fixed. All skills share the half-life and spacing.
    """

    kind: ClassVar[str] = "memory-bkt"

    prior: SkillProbability | None = None
    learn: SkillProbability | None = None
    guess: SkillProbability | None = None
    slip: SkillProbability | None = None
    half_life_days: HalfLife | None = None
    """The time in which half of those who learnt a skill lose it."""
    spacing: Spacing | None = None
    """Practice multiplies the half-life by 1 + spacing × the share lost since the last."""
    fitted: MemoryFit | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None and any(getattr(self, name) is None for name in _NAMES)

    def fit(self, log: ResponseLog) -> Self:
        table, pooled = _fit(log, self._given(log.curriculum))
        rows = [MemoryParameters(**dict(zip(_NAMES, row, strict=True))) for row in [pooled, *table]]
        skills = dict(zip(log.curriculum.skills, rows[1:], strict=True))
        return self.model_copy(update={"fitted": MemoryFit(pooled=rows[0], skills=skills)})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: row.model_dump() for skill, row in skills.items()}

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        return {"kind": "bkt", **dict(zip(_NAMES, self._table(curriculum).T.tolist(), strict=True))}

    def prepare(self) -> None:
        self.table = self._table(self.curriculum)

    def initial_state(self, roster: Roster) -> State:
        fresh = np.array([_unseen(self.table, skill) for skill in range(len(self.table))])
        return {"memory": np.tile(fresh, (len(roster), 1, 1))}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        def p_correct(rows: Rows, skill: Ints) -> Floats:
            known = self.belief(who[rows], skill, now[rows])
            guess, slip = self.table[skill, 2], self.table[skill, 3]
            return np.asarray(known * (1 - slip) + (1 - known) * guess)

        return self.curriculum.mean_over_skills(item, p_correct)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return _belief(self.state["memory"], who, skill, now)

    def weigh(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        # What was learnt is held as of the latest study. Fading scales it, and so does this.
        known = self.belief(who, skill, now)
        self.state["memory"][who, skill, :2] *= (odds / (known * odds + 1 - known))[:, None]

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for rows, skill in self.curriculum.skills_of(item):
            _observe(self.state["memory"], self.table, who[rows], skill, correct[rows], now[rows])

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        gain, doubt = _outlook(self.state["memory"], self.table, who, skills, now, then)
        return Outlook(gain, doubt, *self.table[:, 1:4].T.take(skills, axis=1))

    def _given(self, curriculum: Curriculum) -> Floats:
        """A row per skill, with NaN for what is to be fitted."""
        columns = [by_skill(getattr(self, name), curriculum.skills) for name in _NAMES]
        return np.array(columns, np.float64).T.copy()

    def _table(self, curriculum: Curriculum) -> Floats:
        if self.fitted is None:
            return self._given(curriculum)
        rows = [self.fitted.skills.get(skill, self.fitted.pooled) for skill in curriculum.skills]
        return np.array([[getattr(row, name) for name in _NAMES] for row in rows])


def _fit(log: ResponseLog, given: Floats) -> tuple[Floats, Floats]:
    """The posterior mode. Skills are independent, so one pass gives a slope for all of them."""
    sequences = Sequences.of(log)
    rows, skill = sequences.rows, sequences.spread(sequences.skill)
    time = np.zeros(len(rows)) if log.shown is None else log.shown[rows]
    answers = skill, log.student[rows], log.correct[rows], time

    def split(vector: Floats) -> tuple[Floats, Floats]:
        pooled, own = np.split(vector, [len(_NAMES)])
        free = np.tile(pooled, (len(given), 1))
        free[:, :_BY_SKILL] = own.reshape(-1, _BY_SKILL)
        return pooled, free

    def table(free: Floats) -> Floats:
        return np.where(np.isnan(given), _natural(free), given)

    def posterior(vector: Floats) -> tuple[float, Floats]:
        pooled, free = split(vector)
        fit = _log_likelihoods(table(free), *answers)
        nudged = [
            _log_likelihoods(table(free + 1e-6 * unit), *answers) for unit in np.eye(len(_NAMES))
        ]
        apart, drift = (free - pooled) / _SKILL_SPREAD, (pooled - _START) / _POOLED_SPREAD
        slope = (np.array(nudged) - fit).T / 1e-6 - apart / _SKILL_SPREAD
        pooled_slope = apart.sum(axis=0) / _SKILL_SPREAD - drift / _POOLED_SPREAD
        pooled_slope[_BY_SKILL:] += slope[:, _BY_SKILL:].sum(axis=0)
        value = fit.sum() - ((apart**2).sum() + (drift**2).sum()) / 2
        return value, np.append(pooled_slope, slope[:, :_BY_SKILL])

    def everywhere(values: Floats) -> Floats:
        return np.append(values, np.tile(values[:_BY_SKILL], len(given)))

    by_skill = np.repeat(1 + 0.03 * np.bincount(skill, minlength=len(given)), _BY_SKILL)
    shared = [len(given)] * _BY_SKILL + [1 + 0.002 * len(rows)] * 2
    bounds = everywhere(_LOWEST), everywhere(_HIGHEST)
    best = maximise(
        posterior, everywhere(_START), np.append(shared, by_skill), 2e-6 * len(rows), bounds
    )
    pooled, free = split(best)
    fixed = given.mean(axis=0)
    return table(free), np.where(np.isnan(fixed), _natural(pooled[None])[0], fixed)


def _natural(free: Floats) -> Floats:
    """Guess and slip stay under a half, or "known" and "unknown" could trade places."""
    chances = special.expit(free[:, :_BY_SKILL]) * [1, 1, 0.5, 0.5]
    return np.hstack([chances, np.exp(free[:, _BY_SKILL:])])


@kernel
def _unseen(table: Floats, skill: int) -> Memory:
    return table[skill, 0], 0.0, table[skill, 4] * DAY, 1e300


@kernel
def _retention(half_life: float, studied_at: float, now: float) -> float:
    return float(np.exp2(min(studied_at - now, 0.0) / half_life))


@kernel
def _strengthened(half_life: float, spacing: float, retention: float) -> float:
    return half_life * (1 + spacing * (1 - retention))


@kernel
def _updated(
    memory: Memory, table: Floats, skill: int, correct: bool, now: float
) -> tuple[Memory, float]:
    """The memory after an answer, and the chance that the answer had."""
    lasting, learnt, half_life, studied_at = memory
    retention = _retention(half_life, studied_at, now)
    learnt *= retention
    unknown = max(1 - lasting - learnt, 1e-12)
    if_known, if_unknown = abs(correct - table[skill, 3]), abs(1 - correct - table[skill, 2])
    chance = (lasting + learnt) * if_known + unknown * if_unknown
    if chance > 0:
        learnt = (learnt * if_known + unknown * if_unknown * table[skill, 1]) / chance
        lasting *= if_known / chance
    return (lasting, learnt, _strengthened(half_life, table[skill, 5], retention), now), chance


@kernel
def _belief(memory: Floats, who: Ints, skill: Ints, now: Floats) -> Floats:
    belief = np.empty(len(who))
    for row in range(len(who)):
        own = memory[who[row], skill[row]]
        belief[row] = min(own[0] + own[1] * _retention(own[2], own[3], now[row]), 1.0)
    return belief


@kernel
def _outlook(
    memory: Floats, table: Floats, who: Ints, skills: Ints, now: Floats, then: Floats
) -> tuple[Floats, Floats]:
    gain, doubt = np.empty(skills.shape), np.empty(skills.shape)
    for row in range(len(who)):
        for place, skill in enumerate(skills[row]):
            lasting, learnt, half_life, studied_at = memory[who[row], skill]
            _, learn, guess, slip, _, spacing = table[skill]
            retention = _retention(half_life, studied_at, now[row])
            doubt[row, place] = max(1 - lasting - learnt * retention, 0.0)
            kept = _retention(_strengthened(half_life, spacing, retention), now[row], then[row])
            practised = (learnt * retention + doubt[row, place] * learn) * kept
            left_alone = learnt * _retention(half_life, studied_at, then[row])
            gain[row, place] = (practised - left_alone) * (1 - slip - guess)
    return gain, doubt


@kernel
def _observe(
    memory: Floats, table: Floats, who: Ints, skill: Ints, correct: Bools, now: Floats
) -> None:
    for row in range(len(who)):
        own = memory[who[row], skill[row]]
        before = own[0], own[1], own[2], own[3]
        (own[0], own[1], own[2], own[3]), _ = _updated(
            before, table, skill[row], correct[row], now[row]
        )


@kernel
def _log_likelihoods(
    table: Floats, skill: Ints, student: Array, correct: Bools, time: Floats
) -> Floats:
    """For each skill, of answers that are ordered by skill, student and time."""
    totals, memory = np.zeros(len(table)), _unseen(table, 0)
    for row in range(len(skill)):
        if row == 0 or skill[row] != skill[row - 1] or student[row] != student[row - 1]:
            memory = _unseen(table, skill[row])
        memory, chance = _updated(memory, table, skill[row], correct[row], time[row])
        totals[skill[row]] += np.log(max(chance, 1e-300))
    return totals
