"""Sequencers that bring mastered skills back. Put one in a chain, before the one that teaches."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells, set_cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Count, Probability
from tutor_sim.data.events import Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.tutors.sequencers.selection import columns_of, lowest
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class _Reviewer(Sequencer):
    """Reviews open a sitting, and go on until nothing is due."""

    @abstractmethod
    def margin(self, view: View, who: Ints, skill: Ints, now: Floats) -> Floats:
        """Below 0 for a skill that is due. The lowest comes first."""

    def initial_state(self, roster: Roster) -> State:
        return {"reviewing": np.zeros(len(roster), np.bool_)}

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        choices = Choices.idle(len(who), Action.WAIT)
        rows = np.flatnonzero(self.state["reviewing"][who] | view.is_returning(who, now))
        if rows.size:
            who, now = who[rows], now[rows]
            mastered = view.has_status(who, Status.MASTERED) & view.can_practise(who)
            row, skill = columns_of(mastered)
            margins = np.zeros(mastered.shape)
            set_cells(margins, row, skill, self.margin(view, who[row], skill, now[row]))
            choices[rows] = view.practise(who, lowest(margins, margins < 0), otherwise=Action.WAIT)
        return choices

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        self.state["reviewing"][who] = self.chose(choices)


class Review(_Reviewer):
    """Review mastered skills whose belief has fallen. Use it with a tracer that forgets.

    Examples
    --------
    >>> sequencer = [ts.Review(below=0.9), ts.Blocked()]
    >>> tutor = {"tracer": {"kind": "bkt", "forgets": True}, "sequencer": sequencer}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "review"
    why: ClassVar[str] = "recall has fallen"

    below: Probability = 0.8
    """The belief under which a skill is due."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def margin(self, view: View, who: Ints, skill: Ints, now: Floats) -> Floats:
        return view.tracer.belief(who, skill, now) - self.below


class Leitner(_Reviewer):
    """Review at growing intervals: a right answer moves a skill up a box, a wrong one to the first.

    A skill enters the first box when practice masters it.

    Examples
    --------
    >>> tutor = {"mastery": "streak", "sequencer": [ts.Leitner(days=[1, 3, 7]), ts.Blocked()]}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "leitner"
    why: ClassVar[str] = "its box is due"

    days: list[Count] = Field(default=[1, 2, 4, 8, 16], min_length=1, max_length=100)
    """Each box's interval, to the nearest day. No midnight is involved, and so no time zone."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {
            "box": self.per_skill(roster, 0, np.int8),
            "due_day": self.per_skill(roster, np.inf),
        }

    def margin(self, view: View, who: Ints, skill: Ints, now: Floats) -> Floats:
        return np.asarray(np.ceil(cells(self.state["due_day"], who, skill) - now / DAY) - 1)

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        super().observe(view, who, choices, correct, now)
        reviewed, practised = self.chose(choices), choices.action == Action.PRACTISE.value
        for rows, skill in self.curriculum.skills_of(choices.item):
            student = who[rows]
            is_review = reviewed[rows] & (skill == choices.skill[rows])
            is_new = np.isinf(cells(self.state["due_day"], student, skill))
            mastered = cells(view.status, student, skill) == Status.MASTERED.value
            box = (cells(self.state["box"], student, skill) + 1) * (is_review & correct[rows])
            box = box.clip(max=len(self.days) - 1)
            due_day = np.where(mastered, now[rows] / DAY + np.take(self.days, box) - 0.5, np.inf)
            moved = np.flatnonzero(practised[rows] & (is_review | is_new | ~mastered))
            self.state["box"][student[moved], skill[moved]] = box[moved]
            self.state["due_day"][student[moved], skill[moved]] = due_day[moved]
