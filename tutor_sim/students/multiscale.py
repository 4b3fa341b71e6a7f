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
from tutor_sim.models.multiscale.step import BLANK, POWER
from tutor_sim.students.bands import alike_in_difficulty
from tutor_sim.students.population import Population

_USUAL = Estimates.of([], {}, {name: each.usual for name, each in Multiscale.priors.items()}, {})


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
    even_teaching: Probability | None = None
    """If given, right and wrong answers teach alike: as the mean answer does when this share is
    right. It shows whether a result rests on `wrong`, which a log can only observe."""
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
        if (right := self.even_teaching) is not None:
            values["gain"] *= right + (1 - right) * values["wrong"]
            values["wrong"][:] = 1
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

    def alike_items(self) -> Ints:
        """To a student who has met neither."""
        return alike_in_difficulty(self.curriculum, self.difficulty)

    def score_totals(self, who: Ints, now: Floats, is_set: Bools) -> Floats:
        """All items are scored as if unmet, and then what meeting them adds is counted."""

        def as_unmet(rows: Ints, item: Ints) -> Floats:
            trials = self.trials(who[rows], item, now[rows])
            return self.played(trials._replace(item_row=np.full_like(item, BLANK)))[:, 0]

        totals, curriculum = np.zeros(len(who)), self.curriculum
        for rows, item, share in self.test_items(is_set):
            totals += np.bincount(rows, share * as_unmet(rows, item), len(who))
        rows, topic, _ = self.store.rows_of(who, self.state["newest"])
        is_item = topic >= len(curriculum.skills)
        rows, item = rows[is_item], topic[is_item] - len(curriculum.skills)
        added = self.p_correct(who[rows], item, now[rows]) - as_unmet(rows, item)
        for some, skill in curriculum.skills_of(item):
            share = is_set[rows[some], skill] / curriculum.pool_sizes[skill]
            totals += np.bincount(rows[some], share * added[some], len(who))
        return totals
