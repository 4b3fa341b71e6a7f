"""Bayesian Knowledge Tracing, online."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, kernel
from tutor_sim.base.errors import InputError, argument
from tutor_sim.base.parameters import OTHER_SKILLS, SkillProbability, by_skill
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability, invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.bkt.em import MARGIN
from tutor_sim.tracers.bkt.fit import PARAMETERS, BktFit, BktFitter, BktParameters, Parameter
from tutor_sim.tracers.tracer import Outlook, Tracer

Restarts = Annotated[int, Field(ge=1, le=10_000)]
Shrinkage = Annotated[float, Field(ge=0, le=1_000_000)]
SHRINKAGE = 5.0

_UNDER_HALF = ("guess", "slip", "forget")  # Or "known" and "unknown" could trade places.
_AT_BOUND = 0.001  # EM nears a bound slowly, and stops short of it.


class Bkt(Tracer):
    """A two-state hidden Markov model per skill (Corbett & Anderson).

    Belief is the probability that the skill is known. A parameter that is given stays fixed, and
    the rest are fitted. An item with several skills gets the mean of their predictions.

    Examples
    --------
    >>> model = ts.fit(log, ts.Bkt(guess=0.25, forgets=True))
    >>> model.parameters.columns
    ['skill', 'prior', 'learn', 'guess', 'slip', 'forget', 'flags']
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
    forget: SkillProbability | None = None
    """The chance of losing it after one attempt. If not given it is 0, or fitted with `forgets`."""
    forgets: bool = False
    """Whether to fit `forget`."""
    by_item: list[Literal["learn", "guess", "slip", "forget"]] = []
    """The parameters to fit for each item, such as ["guess", "slip"]."""
    by_group: list[Literal["prior"]] = []
    """The parameters to fit for each group of students: ["prior"]."""
    bounds: dict[Parameter, tuple[Probability, Probability]] = {}
    """Such as { guess = [0, 0.3] }. Otherwise guess, slip and forget stay under 0.5."""
    shrinkage: Shrinkage = SHRINKAGE
    """How many observations' worth each skill borrows from the fit of all skills, and each item or
    group from its skill. 0 gives maximum likelihood."""
    restarts: Restarts = 10
    """Starting points for the fit."""
    fitted: BktFit | None = None

    @field_validator("by_item", "by_group", mode="before")
    @classmethod
    def _accept_text(cls, names: Any) -> Any:
        """A shell strips the quotes from --set by_item=["guess","slip"]."""
        return names.strip("[]").replace(",", " ").split() if isinstance(names, str) else names

    @model_validator(mode="after")
    def _check(self) -> Self:
        problems = [
            (("bounds", name), "must be [low, high], in that order")
            for name, (low, high) in self.bounds.items()
            if low > high
        ]
        for name in dict.fromkeys([*self._varying, *self.bounds]):
            if isinstance(self._given(name), int | float):
                advice = "Set forgets = true" if getattr(self, name) is None else "Leave it out"
                fault = f"is fixed, so it cannot vary or have bounds. {advice} to fit it"
                problems.append(((name,), fault))  # type: ignore[arg-type]
        if problems:
            raise invalid(problems)
        return self

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None and any(self._given(name) is None for name in PARAMETERS)

    def fit(self, log: ResponseLog) -> Self:
        if self.by_group and log.roster.groups is None:
            raise InputError(
                "by_group needs a log with groups. "
                f"Read it with {argument('columns', {'group': 'NAME'})}"
            )
        low, high = self._limits(log.curriculum.skills)
        fitter = BktFitter(log, low, high, self._varying, self.restarts, self.shrinkage)
        return self.model_copy(update={"fitted": fitter.fit()})

    def for_refit(self) -> Self:
        if self.needs_fit or self.fitted:
            return self
        freed = dict.fromkeys(map(str, PARAMETERS)) | {"forgets": bool(self.forget)}
        return self.model_copy(update=freed)

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        shown = PARAMETERS if self._given("forget") != 0 else PARAMETERS[:-1]
        return {
            skill: {name: getattr(row, name) for name in shown}
            | {
                f"{name}_by_{'group' if name == 'prior' else 'item'}": values
                for name, values in row.varying.items()
            }
            for skill, row in (self.fitted.skills if self.fitted else {}).items()
        }

    def at_bounds(self, curriculum: Curriculum) -> dict[str, list[str]]:
        """By skill, the fitted parameters that ended at one of their bounds."""
        low, high = self._limits(curriculum.skills)
        values = self._table(curriculum)
        ended = (low < high) & (np.minimum(values - low, high - values) < _AT_BOUND)
        return {
            curriculum.skills[skill]: [PARAMETERS[index] for index in np.flatnonzero(ended[skill])]
            for skill in np.flatnonzero(ended.any(axis=1))
        }

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        if self._varying:
            return super().as_population(curriculum)
        settings = dict(zip(PARAMETERS, self._table(curriculum).T.tolist(), strict=True))
        if not any(settings["forget"]):
            del settings["forget"]
        return {"kind": "bkt", **{str(name): values for name, values in settings.items()}}

    @property
    def _varying(self) -> list[Parameter]:
        return [*self.by_group, *self.by_item]

    def _given(self, name: Parameter) -> Any:
        value = getattr(self, name)
        return 0 if name == "forget" and value is None and not self.forgets else value

    def _limits(self, skills: Sequence[str]) -> tuple[Floats, Floats]:
        """For each skill, the least and greatest value of each parameter. Equal if it is given."""
        fixed, ranges = [], []
        for name in PARAMETERS:
            given = self._given(name)
            # A table may fix some skills, and leave the others to be fitted.
            given = {OTHER_SKILLS: None, **given} if isinstance(given, Mapping) else given
            fixed.append(by_skill(given, skills))
            ranges.append(self.bounds.get(name, (0, 0.5 - MARGIN if name in _UNDER_HALF else 1)))
        table, (low, high) = np.array(fixed, float).T.copy(), np.clip(ranges, MARGIN, 1 - MARGIN).T
        return np.where(np.isnan(table), low, table), np.where(np.isnan(table), high, table)

    def _fits(self, curriculum: Curriculum) -> list[BktParameters]:
        assert self.fitted is not None
        return [self.fitted.skills.get(skill, self.fitted.pooled) for skill in curriculum.skills]

    def _table(self, curriculum: Curriculum) -> Floats:
        """A row of PARAMETERS for each skill."""
        if self.fitted is None:
            columns = [by_skill(self._given(name), curriculum.skills) for name in PARAMETERS]
            return np.array(columns, float).T.copy()
        table = np.array(
            [[getattr(fit, name) for name in PARAMETERS] for fit in self._fits(curriculum)]
        )
        for index, name in enumerate(PARAMETERS):
            if isinstance(given := self._given(name), Mapping):  # For skills that had no answers.
                for row, skill in zip(table, curriculum.skills, strict=True):
                    row[index] = given.get(skill, given.get(OTHER_SKILLS, row[index]))
        return table

    def prepare(self) -> None:
        curriculum = self.curriculum
        self.table = self._table(curriculum)
        self.priors = self.table[:, 0].copy()
        # For each skill of each item, its row of the table.
        self.table_rows = tags = curriculum.skill_table
        if self.by_item and self.fitted:
            fits, (item, slot) = self._fits(curriculum), np.nonzero(tags >= 0)
            self.table, self.table_rows = self.table[tags[item, slot]], tags.copy()
            self.table_rows[item, slot] = np.arange(len(item))
            for name in self.by_item:
                self.table[:, PARAMETERS.index(name)] = [
                    fits[skill].value(name, curriculum.items[each])
                    for each, skill in zip(item.tolist(), tags[item, slot].tolist(), strict=True)
                ]

    def initial_state(self, roster: Roster) -> State:
        belief = self.per_skill(roster, self.priors)
        if self.by_group and self.fitted and roster.groups:
            fits = self._fits(self.curriculum)
            priors = {
                group: [fit.value("prior", group) for fit in fits] for group in set(roster.groups)
            }
            belief[:] = [priors[group] for group in roster.groups]
        # 1 − belief would round to 0 in a long run of right answers, and then never rise again.
        return {"belief": belief, "doubt": 1 - belief}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        tags = self.curriculum.skill_table
        return _predict(self.state["belief"], self.table, self.table_rows, tags, who, item)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return cells(self.state["belief"], who, skill)

    def beliefs(self, who: Ints, now: Floats) -> Floats:
        return self.state["belief"].take(who, axis=0)

    def weigh(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        known, unknown = self.state["belief"][who, skill] * odds, self.state["doubt"][who, skill]
        self.state["belief"][who, skill] = np.minimum(known / (known + unknown), _MOST_BELIEF)
        self.state["doubt"][who, skill] = unknown / (known + unknown)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        if self.by_item:
            return super().outlook(who, skills, now, then)
        _, learn, guess, slip, forget = self.table.T.take(skills, axis=1)
        doubt = self.state["doubt"][who[:, None], skills]
        gain = (doubt * learn - (1 - doubt) * forget) * (1 - slip - guess)
        return Outlook(gain, doubt, learn, guess, slip)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        belief, doubt, tags = self.state["belief"], self.state["doubt"], self.curriculum.skill_table
        _observe(belief, doubt, self.table, self.table_rows, tags, who, item, correct)


_MOST_BELIEF, _LEAST_DOUBT = 1 - 1e-12, 1e-200
"""Short of certainty, from which no answer could move the belief."""


@kernel
def _predict(
    belief: Floats, table: Floats, table_rows: Ints, skill_table: Ints, who: Ints, item: Ints
) -> Floats:
    p_correct = np.empty(len(who))
    for row in range(len(who)):
        # Unsigned, so that Numba need not allow for indices that count from the end.
        student, shown = np.uint64(who[row]), np.uint64(item[row])
        total, count = 0.0, 0
        for slot in range(skill_table.shape[1]):
            if skill_table[shown, slot] >= 0:
                skill, own = np.uint64(skill_table[shown, slot]), np.uint64(table_rows[shown, slot])
                known, guess, slip = belief[student, skill], table[own, 2], table[own, 3]
                total += known * (1 - slip) + (1 - known) * guess
                count += 1
        p_correct[row] = total / count
    return p_correct


@kernel
def _observe(
    belief: Floats,
    doubt: Floats,
    table: Floats,
    table_rows: Ints,
    skill_table: Ints,
    who: Ints,
    item: Ints,
    correct: Bools,
) -> None:
    """Bayes' rule, and then the chance to learn or forget, for each of the item's skills.

        known ∝ belief × (1 − slip if right, or else slip)
        unknown ∝ doubt × (guess if right, or else 1 − guess)
        belief = known × (1 − forget) + unknown × learn

    `abs` picks each chance with no branch, which random answers would make costly.
    """
    for row in range(len(who)):
        student, shown, right = np.uint64(who[row]), np.uint64(item[row]), np.float64(correct[row])
        for slot in range(skill_table.shape[1]):
            if skill_table[shown, slot] >= 0:
                skill, own = np.uint64(skill_table[shown, slot]), np.uint64(table_rows[shown, slot])
                learn, forget = table[own, 1], table[own, 4]
                known, unknown = belief[student, skill], doubt[student, skill]
                if_known = known * abs(right - table[own, 3])
                if_unknown = unknown * abs(1 - right - table[own, 2])
                either_way = if_known + if_unknown
                if either_way > 1e-300:  # An answer that the model rules out tells it nothing.
                    scale = 1 / either_way
                    known, unknown = if_known * scale, if_unknown * scale
                belief[student, skill] = min(known * (1 - forget) + unknown * learn, _MOST_BELIEF)
                doubt[student, skill] = max(unknown * (1 - learn) + known * forget, _LEAST_DOUBT)
