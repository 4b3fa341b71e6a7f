"""The simple models that any other should beat. Belief is P(correct) on the skill."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, cells, count_in
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability, Settings
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.tracer import Tracer


class _Baseline(Tracer):
    """An item with several skills gets the mean of their predictions."""

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self.curriculum.mean_over_skills(
            item, lambda rows, skill: self.belief(who[rows], skill, now[rows])
        )

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        pass


class AlwaysCorrect(_Baseline):
    """Predicts that every answer is right.

    Examples
    --------
    >>> model = ts.fit(log, ts.AlwaysCorrect())
    >>> model.predict(log)["p_correct"].min()
    1.0
    """

    kind: ClassVar[str] = "always-correct"

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return np.ones(len(who))


class Shares(Settings):
    skills: dict[str, Probability]
    pooled: Probability
    """For skills that the fit never saw."""


class Bernoulli(_Baseline):
    """Predicts the skill's share of right answers in training, whatever the student does.

    Examples
    --------
    >>> model = ts.fit(log, ts.Bernoulli())
    >>> model.predict(log)["p_correct"].n_unique()  # one for each skill
    3
    """

    kind: ClassVar[str] = "bernoulli"

    fitted: Shares | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None

    def fit(self, log: ResponseLog) -> Self:
        sequences = Sequences.of(log)
        rights = sequences.skill_totals(sequences.rights()).tolist()
        counts = sequences.skill_totals(sequences.lengths).tolist()
        totals = zip(log.curriculum.skills, rights, counts, strict=True)
        shares = {skill: _share(right, count) for skill, right, count in totals if count}
        fitted = Shares(skills=shares, pooled=_share(int(log.correct.sum()), len(log)))
        return self.model_copy(update={"fitted": fitted})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: {"share_right": share} for skill, share in skills.items()}

    def prepare(self) -> None:
        assert self.fitted is not None
        skills, pooled = self.fitted.skills, self.fitted.pooled
        self.shares: Floats = np.array(
            [skills.get(each, pooled) for each in self.curriculum.skills]
        )

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self.shares[skill]


def _share(right: float, count: float) -> float:
    """Answers that were all alike do not make the next one certain."""
    return right / count if 0 < right < count else (right + 0.5) / (count + 1)


class Average(Bernoulli):
    """Predicts the student's own share right so far on the skill, and at first the skill's.

    Examples
    --------
    >>> model = ts.fit(log, ts.Average())
    >>> first, second, *_ = model.predict(log).filter(student="0", skill="add").to_dicts()
    >>> second["p_correct"] == first["correct"]
    True
    """

    kind: ClassVar[str] = "average"

    def initial_state(self, roster: Roster) -> State:
        return {name: self.per_skill(roster, 0, np.int32) for name in ("attempts", "rights")}

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        attempts = cells(self.state["attempts"], who, skill)
        rights, belief = cells(self.state["rights"], who, skill), self.shares[skill]
        np.divide(rights, attempts, out=belief, where=attempts > 0)
        return belief

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for rows, skill in self.curriculum.skills_of(item):
            count_in(self.state["attempts"], who[rows], skill)
            count_in(self.state["rights"], who[rows][correct[rows]], skill[correct[rows]])


class Line(Settings):
    intercept: Annotated[float, Field(ge=-1e6, le=1e6)]
    """Logits at the first attempt."""
    slope: Annotated[float, Field(ge=-1e6, le=1e6)]
    """Logits gained from each attempt."""


class Lines(Settings):
    skills: dict[str, Line]
    pooled: Line
    """For skills that the fit never saw."""


_MOST_LOGITS = 15.0  # A line that is followed far enough would give certainty.
_RIDGE = 0.01  # Enough to keep a line finite where it separates right from wrong perfectly.


class LearningCurve(_Baseline):
    """For each skill, a logistic regression on the number of earlier attempts at it.

    Examples
    --------
    >>> model = ts.fit(log, ts.LearningCurve())
    >>> model.parameters.columns
    ['skill', 'intercept', 'slope', 'flags']
    """

    kind: ClassVar[str] = "logistic"

    fitted: Lines | None = None

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None

    def fit(self, log: ResponseLog) -> Self:
        sequences = Sequences.of(log)
        longest = np.zeros(len(log.curriculum.skills), np.int64)
        np.maximum.at(longest, sequences.skill, sequences.lengths)
        # The regression needs only the totals for each skill and attempt number.
        offsets, skill = longest.cumsum() - longest, np.repeat(np.arange(len(longest)), longest)
        cell = sequences.attempt + sequences.spread(offsets[sequences.skill])
        attempt = np.arange(len(skill)) - offsets[skill]
        totals = attempt, np.bincount(cell, log.correct[sequences.rows]), np.bincount(cell)
        lines = _regress(skill, *totals)
        skills = {log.curriculum.skills[each]: lines[each] for each in np.flatnonzero(longest)}
        fitted = Lines(skills=skills, pooled=_regress(0 * skill, *totals)[0])
        return self.model_copy(update={"fitted": fitted})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills = self.fitted.skills if self.fitted else {}
        return {skill: line.model_dump() for skill, line in skills.items()}

    def prepare(self) -> None:
        assert self.fitted is not None
        lines = [
            self.fitted.skills.get(each, self.fitted.pooled) for each in self.curriculum.skills
        ]
        self.intercept, self.slope = np.array([(line.intercept, line.slope) for line in lines]).T

    def initial_state(self, roster: Roster) -> State:
        return {"attempts": self.per_skill(roster, 0, np.int32)}

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        attempts = cells(self.state["attempts"], who, skill)
        return _chance(self.intercept[skill] + self.slope[skill] * attempts)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for rows, skill in self.curriculum.skills_of(item):
            count_in(self.state["attempts"], who[rows], skill)


def _chance(logits: Floats) -> Floats:
    chance: Floats = special.expit(np.minimum(np.maximum(logits, -_MOST_LOGITS), _MOST_LOGITS))
    return chance


def _regress(group: Ints, x: Ints, rights: Array, counts: Array) -> list[Line]:
    """Newton's method, for every group at once."""
    line = np.zeros((2, group.max() + 1))
    for _ in range(100):
        p = special.expit(line[0, group] + line[1, group] * x)
        residual, variance = rights - counts * p, counts * p * (1 - p)
        rise, tilt = (np.bincount(group, residual * x**n) - _RIDGE * line[n] for n in (0, 1))
        a, b, c = (np.bincount(group, variance * x**n) + _RIDGE * (n != 1) for n in (0, 1, 2))
        step = np.array([c * rise - b * tilt, a * tilt - b * rise]) / (a * c - b * b)
        # Far from the answer, a full step can overshoot it.
        line += step / np.maximum(1, abs(step).max(axis=0) / 2)
        if abs(step).max() < 1e-9:
            break
    return [Line(intercept=intercept, slope=slope) for intercept, slope in line.T.tolist()]
