"""Some students who go through the course, each at the pace of their own episode."""

from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.engine.calendar import Calendar
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.world import World
from tutor_sim.gym.agent import Agent, Observations
from tutor_sim.tutors.view import Choices, View

_PLAN = ("session_end", "later_seconds", "test_time")
"""What a tutor is told at the start of a session."""


class Steered(Agent):
    """Does what the environment's caller has asked for."""

    def initial_state(self, roster: Roster) -> State:
        return super().initial_state(roster) | {"action": np.zeros(len(roster), np.int64)}

    def act(self, observations: Observations) -> Ints:
        raise NotImplementedError("its actions come from outside")

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        return self.carry_out(view, who, self.state["action"][who])


class Episodes:
    """A batch of students, each in an episode of their own.

    An agent cannot change when sessions are, or who attends them. So the calendar is run first,
    with nobody working, and no episode then has to wait for another.
    """

    def __init__(self, world: World, numbers: Ints, prefixes: Array) -> None:
        self._world, self.numbers, self.prefixes = world, numbers, prefixes
        names = zip(prefixes.tolist(), numbers.tolist(), strict=True)
        roster = Roster([f"{prefix}{number}" for prefix, number in names], seed=world.seed)
        self._lesson = lesson = Lesson(world, roster, Recorder(0, 0))
        assert isinstance(lesson.tutor.sequencer, Steered)
        self._agent = lesson.tutor.sequencer
        everyone = np.arange(len(numbers))
        self._start_score = lesson.population.expected_score(everyone, lesson.clock, lesson.is_set)
        self._read_calendar(Calendar(world, lesson, numbers // world.classes.size))
        self._begun = np.zeros(len(numbers), np.int64)
        self.attends = self._begin_session(everyone)
        """Whether each student comes to at least one session."""

    def take_over(self, earlier: Self, rows: Ints) -> None:
        """Carry on with some of another batch's students, who are the first of this one."""
        who, lesson = np.arange(len(rows)), self._lesson
        lesson.population.restore(who, earlier._lesson.population.snapshot(rows))
        lesson.tutor.restore(who, earlier._lesson.tutor.snapshot(rows))
        lesson.clock[who], self._begun[who] = earlier._lesson.clock[rows], earlier._begun[rows]

    def observations(self, who: Ints) -> Observations:
        return self._agent.observations(self._lesson.tutor.view, who, self._lesson.clock[who])

    def step(self, who: Ints, actions: Ints) -> tuple[Floats, Bools]:
        """Gives the seconds that each student worked, and whose course is over."""
        lesson, began = self._lesson, self._lesson.clock[who]
        self._agent.state["action"][who] = actions
        choices = lesson.choose(who)
        working = np.flatnonzero(choices.action > Action.WAIT.value)
        lesson.step(who[working], choices[working])
        clock = lesson.clock[who]
        over = (choices.action == Action.DONE.value) | lesson.dropped_out[who]
        resting = choices.action == Action.WAIT.value
        home = np.flatnonzero((resting | (clock >= lesson.tutor.state["session_end"][who])) & ~over)
        over[home] = ~self._begin_session(who[home])
        return clock - began, over

    def gain(self, who: Ints) -> Floats:
        """The expected score on the post-test, less that at the start."""
        end = np.maximum(self._lesson.clock[who], self._course_end[who])
        test_time = end + self._world.post_test.days_after * DAY
        is_set = self._lesson.is_set
        score = self._lesson.population.expected_score(
            who, test_time, None if is_set is None else is_set[who]
        )
        return score - self._start_score[who]

    def _read_calendar(self, calendar: Calendar) -> None:
        """Keep a row for each session that a student attends: its start, and then _PLAN."""
        lesson, sessions = self._lesson, [np.empty((0, 2 + len(_PLAN)))]
        while (who := calendar.next_workers()).size:
            plan = [lesson.tutor.state[name][who] for name in _PLAN]
            sessions.append(np.column_stack([who, lesson.clock[who], *plan]))
            calendar.hold(who)
        table = np.concatenate(sessions)
        self._sessions = table[np.argsort(table[:, 0], kind="stable"), 1:]
        self._counts = np.bincount(table[:, 0].astype(np.int64), minlength=len(self.numbers))
        self._firsts = self._counts.cumsum() - self._counts
        self._course_end, lesson.clock[:] = calendar.course_end, 0

    def _begin_session(self, who: Ints) -> Bools:
        """Move on to the next session that each student is in time for, if there is one."""
        clock, found = self._lesson.clock, np.zeros(len(who), np.bool_)
        while (rows := np.flatnonzero(~found & (self._begun[who] < self._counts[who]))).size:
            own = who[rows]
            start, end, *later = self._sessions[self._firsts[own] + self._begun[own]].T
            self._begun[own] += 1
            clock[own] = np.maximum(clock[own], start)
            self._lesson.tutor.plan(own, end, *later)
            found[rows] = clock[own] < end
        return found
