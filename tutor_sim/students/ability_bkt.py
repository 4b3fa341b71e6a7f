"""Students as ability-BKT imagines them."""

from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutor_sim._utils.arrays import Floats, Ints, cells
from tutor_sim.base.parameters import StudentNumber, StudentProbability
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Settings
from tutor_sim.data.curriculum import Rows
from tutor_sim.data.roster import Roster
from tutor_sim.students.all_or_none import AllOrNone
from tutor_sim.students.bands import alike_in_difficulty
from tutor_sim.students.population import Population
from tutor_sim.tracers.fitting import Logit, by_name

Loading = Annotated[float, Field(ge=-5, le=5)]


class Loadings(Settings):
    """What one standard deviation of ability adds, in logits."""

    prior: Loading = 0.8
    learn: Loading = 0.5
    answer: Loading = 0.5
    """Added to guess and taken from slip, so knowing a skill helps at every ability."""


class WithAbility(Population):
    """Shifts `prior` and `learn` before AllOrNone, which comes above it, draws what is known."""

    ability: StudentNumber = {"normal": [0.0, 1.0]}
    """In standard deviations from the average."""
    loadings: Loadings = Loadings()
    """The logits that one unit of ability adds to prior, learn and the chance of a right answer."""

    def initial_state(self, roster: Roster) -> State:
        state = super().initial_state(roster)
        for name in ("prior", "learn"):
            shift = getattr(self.loadings, name) * state["ability"]
            state[name] = special.expit(special.logit(state[name]) + shift)
        return state


class AbilityBktStudents(AllOrNone, WithAbility):
    """Know a skill or not, and have one ability that shifts prior, learn, guess and slip.

    Those four are for an ability of 0. An item with several skills needs them all, and has the
    mean of their guesses and slips, in logits.

    Examples
    --------
    >>> students = ts.AbilityBktStudents(prior=0.3, loadings={"learn": 1.0})
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "ability-bkt"

    guess: StudentProbability = 0.2
    """The chance of a right answer without the skill, on an item of difficulty 0."""
    slip: StudentProbability = 0.1
    """The chance of a wrong answer with it."""
    difficulty: dict[str, Logit] = {}
    """By item, in logits. Any other item has the curriculum's difficulty, or else 0."""

    @cached_property
    def item_difficulty(self) -> Floats:
        curriculum = self.curriculum
        listed = dict(zip(curriculum.items, curriculum.difficulty or (), strict=False))
        return by_name(listed | self.difficulty, curriculum.items)

    def initial_state(self, roster: Roster) -> State:
        state = super().initial_state(roster)
        shift = self.loadings.answer * state["ability"]
        guess, slip = (
            special.logit(state[name].clip(1e-15, 1 - 1e-15)) for name in ("guess", "slip")
        )
        return state | {"logit_without": shift + guess, "logit_with": shift - slip}

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        chance: Floats = special.expit(self._logit(who, item, now) - self.item_difficulty[item])
        return chance

    def alike_items(self) -> Ints:
        return alike_in_difficulty(self.curriculum, self.item_difficulty)

    def _logit(self, who: Ints, item: Ints, now: Floats) -> Floats:
        """Of a right answer, were the item's difficulty 0."""
        knows = self.knows_all(who, item, now)

        def logit(rows: Rows, skill: Ints) -> Floats:
            within = cells(self.state["logit_with"], who[rows], skill)
            without = cells(self.state["logit_without"], who[rows], skill)
            return np.where(knows[rows], within, without)

        return self.curriculum.mean_over_skills(item, logit)
