"""Students as the multiscale model imagines them."""

from typing import ClassVar

import numpy as np
from pydantic import field_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parameters import StudentNumber
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.roster import Roster
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.multiscale.model import Multiscale
from tutor_sim.models.multiscale.remembering import Remembering
from tutor_sim.models.multiscale.step import POWER
from tutor_sim.students.population import Population

_USUAL = Estimates.of([], {}, {name: each.usual for name, each in Multiscale.priors.items()}, {})
_SAME_DIFFICULTY = 0.4
"""In logits. Scoring items this close at their mean moves a score by under 0.1 points."""
_TRIALS_AT_ONCE = 2**16


class MultiscaleStudents(Remembering, Population):
    """Practice leaves memory traces at several timescales, of both the skill and the item.

    A skill is known when P(correct) on its average item would still be `known_at` a day later.

    Examples
    --------
    >>> students = ts.MultiscaleStudents(ability={"normal": [-0.5, 1]})
    >>> scenario = ts.load_scenario("quickstart", {"populations": {"mine": students}})
    >>> ts.run(scenario, students=25).outcomes["population"][0]
    'mine'
    """

    kind: ClassVar[str] = "multiscale"

    fitted: Estimates = _USUAL
    """The parameters, as `fit --model multiscale` finds them. By default, the priors' medians."""
    ability: StudentNumber = {"normal": [0.0, 1.0]}
    """In standard deviations from the average."""
    known_at: Probability = 0.8
    """The lasting P(correct) that counts as knowing a skill."""

    @field_validator("fitted")
    @classmethod
    def _check(cls, fitted: Estimates) -> Estimates:
        Multiscale(fitted=fitted)
        return fitted

    def prepare(self) -> None:
        super().prepare()
        self._model = Multiscale.model_construct(fitted=self.fitted)
        self.make_room(self._model.difficulty_of(self.curriculum), levels=1)

    def initial_state(self, roster: Roster) -> State:
        """Traits too are kept by student, so that refits can be simulated side by side."""
        state, model = super().initial_state(roster), self._model
        values = model.parameters_of(self.curriculum.skills)
        traits = model.trait_tables(values, state["ability"][:, 0])
        by_skill = model.stacked(dict(list(traits.items())[:POWER]))
        shared = model.stacked({name: table[:1] for name, table in traits.items()})
        return (
            state
            | self.newcomers(len(roster))
            | {
                "traits": by_skill.transpose(2, 0, 1)[..., None].astype(np.float32, order="C"),
                "shared": shared[0].T[..., None].astype(np.float32, order="C"),
            }
        )

    def step_traits(self) -> tuple[Array, Array, tuple[float, ...]]:
        return self.state["traits"], self.state["shared"], (0.0,)

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self.chances(who, item, now)[:, 0]

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return self.lasting_chances(who, skill, now)[:, 0] >= self.known_at

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        self.take_in(who, item, correct, now)

    def read_answer(self, who: Ints, item: Ints, now: Floats) -> None:
        self.take_in(who, item, None, now)

    def score_by_skill(self, who: Ints, now: Floats) -> Floats:
        """Unmet items of like difficulty are scored together, and then the met ones corrected."""
        curriculum, skills = self.curriculum, len(self.curriculum.skills)
        band = np.rint(self.difficulty / _SAME_DIFFICULTY)
        kinds = np.column_stack([curriculum.first_with_same_skills, band])
        _, first, kind, sizes = np.unique(kinds, True, True, True, axis=0)
        difficulty = np.bincount(kind, self.difficulty) / sizes

        def as_unmet(place: Ints, item: Ints, difficulty: Floats) -> Floats:
            trials = self.trials(who[place], item, now[place])
            unmet = trials._replace(difficulty=difficulty, item_row=np.zeros_like(item))
            return self.played(unmet)[:, 0]

        def add(place: Ints, item: Ints, amount: Floats) -> None:
            for rows, skill in curriculum.skills_of(item):
                np.add.at(totals.ravel(), place[rows] * skills + skill, amount[rows])

        totals, step = np.zeros((len(who), skills)), max(1, _TRIALS_AT_ONCE // len(first))
        for start in range(0, len(who), step):
            place, each = np.divmod(
                np.arange(start * len(first), min(start + step, len(who)) * len(first)), len(first)
            )
            add(place, first[each], sizes[each] * as_unmet(place, first[each], difficulty[each]))
        place, topic, _ = self.store.rows_of(who, self.state["newest"])
        place, item = place[topic >= skills], topic[topic >= skills] - skills
        truly = self.p_correct(who[place], item, now[place])
        add(place, item, truly - as_unmet(place, item, self.difficulty[item]))
        return np.asarray(totals / curriculum.pool_sizes.clip(min=1))

    def expected_score(self, who: Ints, now: Floats) -> Floats:
        return np.asarray(
            self.score_by_skill(who, now).sum(axis=1) / np.count_nonzero(self.curriculum.pool_sizes)
        )
