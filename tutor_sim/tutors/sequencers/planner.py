"""A sequencer that spends each attempt where it adds most to the test.

gittins.py derives the index that it ranks skills by. This file keeps each student's plan fresh.
"""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from tutor_sim._utils.arrays import Bools, Floats, Ints, cells
from tutor_sim.base.parts import State
from tutor_sim.base.settings import Positive, Probability
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import BREAK, USUAL_ANSWER
from tutor_sim.tracers.tracer import Outlook
from tutor_sim.tutors.records import Progress
from tutor_sim.tutors.sequencers.gittins import Plan, Skills, Tuning, most_urgent, priorities
from tutor_sim.tutors.sequencers.selection import padded_columns
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View

_CELLS_AT_ONCE = 2**14
"""Students × skills. An outlook makes dozens of tables of this size, which then stay in cache."""
_SMALL_COURSE = 40
"""For each skill past these, a plan starts to age one answer later, unless the student takes a
break. Otherwise planning would cost the square of the course's size."""


class Planner(Sequencer):
    """Practise what adds most to the expected test score, for as long as that pays for its time.

    Skills are ranked by their Gittins index. It allows for prerequisites, for the sessions that are
    left and, as far as the tracer does, for ability and forgetting. It may go on with a mastered
    skill or leave an open one, and declares nothing itself.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": ts.Planner(price=0.005)}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "planner"
    heeds_mastery: ClassVar[bool] = False
    why: ClassVar[str] = "adds most to the test"

    price: Probability = 0.002
    """What an attempt must add to its skill's expected score. Higher saves effort; 0 uses all
    the time that there is."""
    equity: Annotated[float, Field(ge=0, le=10)] = 1.0
    """How much lower the price is for a student who is more often wrong: it is divided by that
    ratio to this power. 0 gives everyone the same price."""
    gain_floor: Probability = 0.02
    """The least that a first attempt at an unknown skill is assumed to add to its score, so that
    a skill gets a fair try even if the tracer expects no learning. 0 trusts the tracer."""
    gain_floor_halved_after: Positive = 5.0
    """In attempts. After n attempts at a skill, the floor is divided by 1 + n / this."""
    early_start: Probability = 0.25
    """The most that is added to the index of a skill not yet practised, if there are later
    sessions. Meeting a skill early lets its practice be spaced. 0 turns this off."""
    catch_up: Annotated[float, Field(ge=0, le=1000)] = 2.0
    """How far a skill is put off for being quick to learn in later sessions. Its priority is
    divided by 1 + this × learn × the attempts that they have room for. 0 turns this off."""
    without_prerequisites: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The share of its priority that a skill keeps if a prerequisite is surely unknown. 1 ignores
    prerequisites."""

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
        self._relative_time = seconds / seconds.mean()
        self._seconds = seconds

    def initial_state(self, roster: Roster) -> State:
        """The plan, and when it was made. It is kept, because asking the tracer is costly."""
        return {
            "priority": self.per_skill(roster, 0),
            "doubt": self.per_skill(roster, 1),
            "planned_at": np.full(len(roster), -np.inf),
            "planned_step": np.zeros(len(roster), np.int64),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        skill = self._pick(view, who, Plan(self.state["priority"], self.state["doubt"]), who)
        # Nobody is sent away on an old plan: time and other answers may have changed it. Choosing
        # may change nothing, so the new plan is not kept until `observe` makes it again.
        if (rows := np.flatnonzero(self._is_old(view, who, now) | (skill == NO_SKILL))).size:
            plan = self._whole_plan(view, who[rows], now[rows])
            skill[rows] = self._pick(view, who[rows], plan, np.arange(len(rows)))
        choices = view.practise(who, skill, otherwise=Action.WAIT)
        # With no date for the test, there is no later session to wait for.
        choices.action[(skill == NO_SKILL) & np.isnan(view.test_time[who])] = Action.DONE
        return choices

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        """An answer revises only its own skills, unless the plan is old or was not followed."""
        priority, doubt = self.state["priority"], self.state["doubt"]
        off_plan = self.chose(choices) & (cells(priority, who, choices.skill) == 0)
        if (old := np.flatnonzero(self._is_old(view, who, now) | off_plan)).size:
            priority[who[old]], doubt[who[old]] = self._whole_plan(view, who[old], now[old])
            self.state["planned_at"][who[old]] = now[old]
            self.state["planned_step"][who[old]] = view.steps[who[old]]
        if (put_off := len(self._skills) - _SMALL_COURSE) > 0:
            young = view.steps[who] - self.state["planned_step"][who] < put_off
            self.state["planned_at"][who[young]] = now[young]
        for rows, skill in self.curriculum.skills_of(choices.item):
            students, skills = who[rows], skill[:, None]
            cell = students[:, None], skills
            priority[cell], doubt[cell] = self._plan(view, students, skills, now[rows])

    def _is_old(self, view: View, who: Ints, now: Floats) -> Bools:
        # `explained_at` counts steps, and `planned_at` seconds.
        explained = view.explained_at[who] >= self.state["planned_step"][who]
        is_old: Bools = explained | (now - self.state["planned_at"][who] > BREAK)
        return is_old

    def _pick(self, view: View, who: Ints, plan: Plan, rows: Ints) -> Ints:
        """`rows` are the students' rows of `plan`."""
        progress = Progress(view.status, view.attempts, view.served, view.first_open, view.limits)
        prerequisites = self.curriculum.prerequisite_table
        return most_urgent(plan, rows, progress, who, prerequisites, self.without_prerequisites)

    def _whole_plan(self, view: View, who: Ints, now: Floats) -> Plan:
        """A skill outside the student's course has no priority, and holds up no other."""
        in_course = self._in_course(view, who)
        priority, doubt = np.zeros((2, *in_course.shape))
        own = padded_columns(in_course)
        step = max(1, _CELLS_AT_ONCE // own.shape[1])
        for first in range(0, len(who), step):
            rows = np.arange(first, min(first + step, len(who)))
            cell = rows[:, None], own[rows]
            priority[cell], doubt[cell] = self._plan(view, who[rows], own[rows], now[rows])
        return Plan(priority, doubt)

    @staticmethod
    def _in_course(view: View, who: Ints) -> Bools:
        return ~view.has_status(who, Status.SET_ASIDE) | (view.attempts.take(who, axis=0) > 0)

    def _turns(self, view: View, who: Ints, now: Floats) -> Floats:
        """How many attempts at every skill each student's later sessions have room for."""
        # By the test this session is over, so what is left then is the time in later sessions.
        # Endless time means that there is no schedule, and so no later session.
        later = view.seconds_left(who, np.fmax(view.test_time[who], now))
        later[later == np.inf] = 0
        if not later.any():
            return later
        return np.asarray(later / (self._in_course(view, who) * self._seconds).sum(axis=1))

    def _plan(self, view: View, who: Ints, skills: Ints, now: Floats) -> Plan:
        """For only some skills, of which there is a row for each student."""
        test_time, turns = np.fmax(view.test_time[who], now), self._turns(view, who, now)
        # What is learnt now has to last until the skill's next turn, or if it has none, the test.
        # The turns are taken to be evenly spread.
        then = now + (test_time - now) / (1 + turns)
        outlook = Outlook(*map(np.ascontiguousarray, view.tracer.outlook(who, skills, now, then)))
        course = Skills(self._relative_time, view.tracer.first_outlook.guess[0].copy())
        attempts = view.attempts[who[:, None], skills]
        tuning = Tuning(*(getattr(self, name) for name in Tuning._fields))
        priority = priorities(tuning, course, outlook, skills, attempts, turns)
        return Plan(priority, outlook.doubt)
