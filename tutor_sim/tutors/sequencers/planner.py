"""A sequencer that spends each attempt where it adds most to the test."""

from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Probability
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import BREAK, USUAL_ANSWER
from tutor_sim.tutors.sequencers.gittins import most_urgent, priorities
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View

_CELLS_AT_ONCE = 2**18
"""Students × skills. An outlook makes over a dozen tables of this size."""


class Planner(Sequencer):
    """Practise what adds most to the expected test score, for as long as that is worth its time.

    It allows for prerequisites, for the sessions that are left and, as far as the tracer does, for
    ability and forgetting. It may go on with a mastered skill or leave an open one, and declares
    nothing itself.
    """

    kind: ClassVar[str] = "planner"
    why: ClassVar[str] = "adds most to the test"

    price: Probability = 0.002
    """What an attempt must add to its skill's expected score. Higher saves effort; 0 uses all
    the time that there is."""

    @property
    def needs_tracer(self) -> bool:
        return True

    def prepare(self) -> None:
        curriculum = self.curriculum
        self._skills = np.arange(len(curriculum.skills))
        seconds = np.full(len(self._skills), USUAL_ANSWER)
        if curriculum.seconds is not None:
            totals = curriculum.skill_sums(np.array(curriculum.seconds))
            np.divide(totals, curriculum.pool_sizes, out=seconds, where=totals > 0)
        self._length, self._turn_seconds = seconds / seconds.mean(), seconds.sum()

    def initial_state(self, roster: Roster) -> State:
        """The plan. An answer revises only its own skills, so the tracer is asked about few."""
        return {
            "priority": self.per_skill(roster, 0),
            "doubt": self.per_skill(roster, 1),
            "planned_at": np.full(len(roster), -np.inf),
            "planned_step": np.zeros(len(roster), np.int64),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        skill = self._pick(view, who, self.state["priority"], self.state["doubt"], who)
        # Nobody is sent away on an old plan: time and other answers may have changed it.
        if (rows := np.flatnonzero(self._is_old(view, who, now) | (skill == NO_SKILL))).size:
            plan = self._plan(view, who[rows], now[rows])
            skill[rows] = self._pick(view, who[rows], *plan, np.arange(len(rows)))
        choices = view.practise(who, skill, otherwise=Action.WAIT)
        choices.action[(skill == NO_SKILL) & np.isnan(view.test_time[who])] = Action.DONE
        return choices

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        priority, doubt = self.state["priority"], self.state["doubt"]
        off_plan = self.chose(choices) & (cells(priority, who, choices.skill) == 0)
        if (old := np.flatnonzero(self._is_old(view, who, now) | off_plan)).size:
            priority[who[old]], doubt[who[old]] = self._plan(view, who[old], now[old])
            self.state["planned_at"][who[old]] = now[old]
            self.state["planned_step"][who[old]] = view.steps[who[old]]
        for rows, skill in self.curriculum.skills_of(choices.item):
            cell = who[rows, None], skill[:, None]
            priority[cell], doubt[cell] = self._appraise(view, who[rows], cell[1], now[rows])

    def _is_old(self, view: View, who: Ints, now: Floats) -> Bools:
        explained = view.explained_at[who] >= self.state["planned_step"][who]
        is_old: Bools = explained | (now - self.state["planned_at"][who] > BREAK)
        return is_old

    def _pick(self, view: View, who: Ints, priority: Floats, doubt: Floats, rows: Ints) -> Ints:
        allowed, earlier = view.can_practise(who), self.curriculum.prerequisite_table
        return most_urgent(priority, doubt, view.status, rows, who, allowed, earlier)

    def _plan(self, view: View, who: Ints, now: Floats) -> tuple[Floats, Floats]:
        priority, doubt = np.empty((2, len(who), len(self._skills)))
        block = 1 + _CELLS_AT_ONCE // len(self._skills)
        for first in range(0, len(who), block):
            rows = slice(first, first + block)
            skills = np.tile(self._skills, (len(who[rows]), 1))
            priority[rows], doubt[rows] = self._appraise(view, who[rows], skills, now[rows])
        return priority, doubt

    def _appraise(self, view: View, who: Ints, skills: Ints, now: Floats) -> tuple[Floats, Floats]:
        """The priority of some skills, and the doubt in them, with a row for each student."""
        test_time = np.fmax(view.test_time[who], now)
        turns = np.nan_to_num(view.seconds_left(who, test_time), posinf=0) / self._turn_seconds
        # What is learnt now has to last until the skill's next turn, or if it has none, the test.
        outlook = view.tracer.outlook(who, skills, now, now + (test_time - now) / (1 + turns))
        gain, doubt, learn, guess, slip = map(np.ascontiguousarray, outlook)
        priority = priorities(
            gain,
            doubt,
            learn,
            guess,
            slip,
            view.attempts[who[:, None], skills],
            skills,
            turns,
            self._length,
            view.tracer.first_outlook.guess[0].copy(),
            self.price,
        )
        return priority, doubt
