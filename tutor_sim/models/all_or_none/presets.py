"""The two built-in kinds of the all-or-none model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parameters import SkillProbability
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import Curriculum, Rows
from tutor_sim.data.log import ResponseLog
from tutor_sim.models.all_or_none.model import AllOrNone, skewed
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.forgetting import FORGETTING
from tutor_sim.models.priors import ALL_ALIKE, AbilityGrid, Prior

CHANCES = ("prior", "learn", "guess", "slip")
_QUANTILES = 50
_MOST_LOADING = 5.0
"""What the population allows."""


class AbilityBkt(AllOrNone):
    """BKT in which one hidden ability per student shifts every skill's parameters.

    Answers on one skill thus inform the others, and items have difficulties. Belief is the
    probability that the skill is known, averaged over what the student's ability may be. An item
    with several skills needs them all.

    Parameters
    ----------
    leave_out
        Of "skew", "first_worth" and "forgetting", those that are not to be fitted. By default, all.

    Examples
    --------
    >>> ts.fit(log, ts.AbilityBkt(leave_out=["skew", "forgetting"])).parameters.columns
    ['skill', 'prior', 'learn', 'guess', 'slip', 'first_worth', 'flags']
    """

    kind: ClassVar[str] = "ability-bkt"

    leave_out: list[str] = ["skew", "first_worth", "forgetting"]
    """Which of those three not to fit. `calibrate` fits them all."""

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        assert self.fitted
        values = self.parameters_of(curriculum.skills)
        loadings = {
            name: float(np.clip(value, -_MOST_LOADING, _MOST_LOADING))
            for name, value in self.fitted.loadings
        }
        settings = {"kind": "ability-bkt"} | {name: values[name].tolist() for name in CHANCES}
        settings |= {"loadings": loadings} | self.learner_settings(values)
        if "skew" in values:
            settings |= self.group_traits(0, 1)
        if not self.takes_difficulty_from(curriculum):
            settings["difficulty"] = self.difficulties_in(curriculum)
        return settings

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        assert self.fitted
        normal = mean + sd * special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        return {"ability": {"choice": skewed(normal, self.fitted.shared.get("skew", 0)).tolist()}}

    def expected(self, parameter: str, who: Ints, skill: Ints) -> Floats:
        """A student's "learn", "guess" or "slip" on a skill's average item, given their answers.

        Each is weighted by the state in which it applies: learn and guess to a student who still
        lacks the skill, which is itself a sign of their ability, and slip to one who has it.
        """
        doubt = self.state["doubt"][who, skill]
        applies = (
            self.state["weights"][who] * (1 - doubt if parameter == "slip" else doubt) + 1e-200
        )
        values = self.by_level()[CHANCES.index(parameter), skill]
        return np.asarray((applies * values).sum(axis=1) / applies.sum(axis=1))

    def by_level(self) -> Floats:
        """CHANCES × skills × levels, on an average item."""
        guess, slip = special.expit([self.tables["unaided"], -self.tables["aided"]])
        return np.array([self.tables["prior"], self.tables["learn"], guess, slip])


class MemoryBkt(AllOrNone):
    """BKT with forgetting in real time, which spaced practice slows.

    Belief is the probability that the skill is known now. What was known on arrival is never
    forgotten. A parameter that is given stays fixed. All skills share the half-life and spacing.

    Parameters
    ----------
    prior, learn, guess, slip
        As for `Bkt`: a number, a list by skill, or a table by skill name.
    half_life_days
        The time in which half of those who learnt a skill lose it.
    spacing
        Practice multiplies the half-life by 1 + spacing × the share lost since the last.

    Examples
    --------
    >>> ts.fit(log, ts.MemoryBkt(spacing=0)).parameters["spacing"][0]
    0.0
    """

    kind: ClassVar[str] = "memory-bkt"
    grid: ClassVar[AbilityGrid] = ALL_ALIKE
    has_difficulty: ClassVar[bool] = False
    priors: ClassVar[dict[str, Prior]] = {
        name: replace(prior, sd=3.0, skill_sd=1.0, off=None)
        for name, prior in (AllOrNone.priors | FORGETTING).items()
        if name in CHANCES or name in FORGETTING
    }

    prior: SkillProbability | None = None
    learn: SkillProbability | None = None
    guess: SkillProbability | None = None
    slip: SkillProbability | None = None
    half_life_days: Annotated[float, Field(ge=0.001, le=100_000)] | None = None
    """The time in which half of those who learnt a skill lose it."""
    spacing: Annotated[float, Field(ge=0)] | None = None
    """Practice multiplies the half-life by 1 + spacing × the share lost since the last."""
    needs_all_skills: bool = False
    """Whether an item needs all its skills, as after any fit. If not, it gets the mean of their
    predictions, as in bkt."""

    def with_estimates(self, estimates: Estimates) -> MemoryBkt:
        return self.model_copy(update={"fitted": estimates, "needs_all_skills": True})

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        values = self.parameters_of(curriculum.skills)
        return {"kind": "bkt"} | {name: values[name].tolist() for name in self.priors}

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        return {}

    def prepare(self) -> None:
        super().prepare()
        curriculum = self.curriculum
        self._apart = not self.needs_all_skills and curriculum.skill_table.shape[1] > 1
        if self._apart:
            # Each skill then stands as an item of its own.
            skills = np.arange(len(curriculum.skills))
            self.item_skills = skills[:, None]
            self.compiled = self.compiled._replace(skill_set=skills, ease=np.ones(len(skills)))

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        of_items = super().predict
        if not self._apart:
            return of_items(who, item, now)
        return self.curriculum.mean_over_skills(
            item, lambda rows, skill: of_items(who[rows], skill, now[rows])
        )

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for rows, each in self._as_items(item):
            super().observe(who[rows], each, correct[rows], now[rows])

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        for rows, each in self._as_items(item):
            super().observe_study(who[rows], each, now[rows])

    def predictions(self, log: ResponseLog) -> Floats | None:
        is_apart = not self.needs_all_skills and log.curriculum.skill_table.shape[1] > 1
        return None if is_apart else super().predictions(log)

    def _as_items(self, item: Ints) -> Iterable[tuple[Rows, Ints]]:
        return self.curriculum.skills_of(item) if self._apart else [(slice(None), item)]

    def outlook_items(self) -> Ints:
        return np.arange(len(self.curriculum.skills)) if self._apart else self.usual_items

    def restore(self, who: Ints, saved: State, prefix: str = "") -> None:
        if (memory := saved.get(f"{prefix}memory")) is not None:  # As release 0.1.0 saved it.
            lasting, learnt = memory[..., :1], memory[..., 1:2]
            state = {"doubt": 1 - lasting - learnt, "fragile": learnt, "clock": memory[..., [3, 2]]}
            state["weights"] = np.ones(1)
            saved = saved | {prefix + name: values for name, values in state.items()}
        super().restore(who, saved, prefix)
