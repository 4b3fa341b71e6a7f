"""Students as the multiscale model imagines them."""

from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import field_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, inline, kernel
from tutor_sim.base.parameters import StudentNumber
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.roster import Roster
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.multiscale.memory import bytes_per_row
from tutor_sim.models.multiscale.model import Multiscale
from tutor_sim.models.multiscale.remembering import Remembering
from tutor_sim.models.multiscale.step import POWER, Outcomes, Tape, ready
from tutor_sim.models.step import chance_from
from tutor_sim.students.bands import Scored, alike_in_difficulty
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
        self.make_room(levels=1)

    @cached_property
    def _difficulty(self) -> Floats:
        return self._model.difficulty_of(self.curriculum)

    def bytes_per_item_met(self) -> int:
        return bytes_per_row(levels=1)

    def item_difficulty(self) -> Floats:
        return self._difficulty

    def initial_state(self, roster: Roster) -> State:
        """Traits too are kept by student, so that refits can be simulated side by side."""
        state, model = super().initial_state(roster), self._model
        values = model.parameters_of(self.curriculum.skills)
        if (right := self.even_teaching) is not None:
            values["gain"] *= right + (1 - right) * values["wrong"]
            values["wrong"][:] = 1
        traits = model.trait_tables(values, state["ability"][:, 0])
        by_skill = model.stacked(dict(list(traits.items())[:POWER]), np.float32)
        shared = model.stacked({name: table[:1] for name, table in traits.items()}, np.float32)
        tables = {"traits": by_skill.transpose(2, 0, 1), "shared": shared[0].T}
        tables = {name: np.ascontiguousarray(table)[..., None] for name, table in tables.items()}
        return state | self.newcomers(len(roster)) | tables

    def step_traits(self) -> tuple[Array, Array, tuple[float, ...]]:
        return self.state["traits"], self.state["shared"], (0.0,)

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self.chances(who, item, now)[:, 0]

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return self.lasting_chances(who, skill, now)[:, 0] >= self.known_at

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        self.take_in(who, item, Outcomes.of(correct), now)

    def _attempt(self, who: Ints, item: Ints, luck: Floats, now: Floats) -> Bools:
        """One step both answers and learns."""
        if not self.is_built_in():
            return super()._attempt(who, item, luck, now)
        outcomes = Outcomes(np.empty(len(who), np.bool_), np.zeros(len(who), np.bool_), luck)
        self.take_in(who, item, outcomes, now)
        return outcomes.correct

    def read_answer(self, who: Ints, item: Ints, now: Floats) -> None:
        self.take_in(who, item, Outcomes.of_study(len(who)), now)

    def alike_items(self) -> Ints:
        """To a student who has met neither."""
        return alike_in_difficulty(self.curriculum, self._difficulty)

    def score_totals(self, who: Ints, now: Floats, is_set: Bools) -> Floats:
        """All items are scored as if unmet, and then what meeting them adds is counted."""
        curriculum, unmet = self.curriculum, self._unmet(who, now, is_set)
        rows, skill = np.divmod(np.flatnonzero(is_set), is_set.shape[1])
        totals = np.zeros(len(who))
        np.add.at(totals, rows, _unmet_means(unmet, self._scored, rows, skill))
        rows, topic, _ = self.store.rows_of(who, self.state["newest"])
        is_item = topic >= len(curriculum.skills)
        rows, item = rows[is_item], topic[is_item] - len(curriculum.skills)
        tested = (is_set[rows[:, None], curriculum.skill_table[item]]).any(axis=1)
        rows, item = rows[tested], item[tested]
        added = self.p_correct(who[rows], item, now[rows]) - _unmet_chances(unmet, rows, item)
        for some, skill in curriculum.skills_of(item):
            share = is_set[rows[some], skill] * self.item_shares[skill]
            totals += np.bincount(rows[some], share * added[some], len(who))
        return totals

    def _unmet(self, who: Ints, now: Floats, is_set: Bools) -> _Unmet:
        curriculum = self.curriculum
        joint = curriculum.skill_sums(curriculum.skill_counts > 1) > 0
        rows, skill = np.nonzero(is_set | joint)
        trials = self.on_average(who[rows], skill, now[rows], 0.0)
        self.played(trials, tape=(tape := Tape.of(len(skill), levels=1)))
        low, high, doubt = tape.attempts[:, 2:, 0].T
        place = np.zeros(is_set.shape, np.int32)
        place[rows, skill] = np.arange(len(rows))
        odds = np.column_stack([low / (1 - low), high / (1 - high), doubt])
        return _Unmet(place, odds, np.exp(-self._difficulty), curriculum.skill_table)


class _Unmet(NamedTuple):
    """Items that a student has not met differ only in difficulty, so one step serves a skill."""

    place: Array
    """Students × skills: a row of `odds`."""
    odds: Floats
    """At difficulty 0, without the insight and with it, and then the doubt."""
    ease: Floats
    skill_table: Ints


@kernel
def _unmet_chances(unmet: _Unmet, student: Ints, item: Ints) -> Floats:
    chances = np.empty(len(item))
    for row in range(len(item)):
        chances[row] = _unmet_chance(unmet, student[row], item[row])
    return chances


@kernel
def _unmet_means(unmet: _Unmet, scored: Scored, student: Ints, skill: Ints) -> Floats:
    """For each student and skill, the mean chance over its pool."""
    means = np.zeros(len(student))
    for row in range(len(student)):
        for at in range(scored.starts[skill[row]], scored.starts[skill[row] + 1]):
            means[row] += scored.share[at] * _unmet_chance(unmet, student[row], scored.item[at])
    return means


@inline
def _unmet_chance(unmet: _Unmet, student: int, item: int) -> float:
    chance, odds, ease = 1.0, unmet.odds, unmet.ease[item]
    for slot in range(unmet.skill_table.shape[1]):
        skill = unmet.skill_table[item, slot]
        if skill != NO_SKILL:
            own = unmet.place[student, skill]
            low, high = chance_from(odds[own, 0] * ease), chance_from(odds[own, 1] * ease)
            chance *= ready(low, high, odds[own, 2])
    return chance
