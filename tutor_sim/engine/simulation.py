"""A chunk of students goes through the calendar, in waves."""

import math

import numpy as np
import polars as pl
import simpy
from simpy.events import ProcessGenerator

from tutor_sim.core.arrays import Ints
from tutor_sim.core.events import Action, Chunk
from tutor_sim.core.roster import Roster
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.world import World


def simulate(
    world: World, students: range, *, record: int = 0, wave_width: int = 16_384, prefix: str = ""
) -> Chunk:
    """Simulate these students, keeping the events of those numbered below `record`.

    The result for a student is the same whatever `wave_width` is, and whoever else is there.
    """
    recorder = Recorder(students.start, record - students.start)
    lesson = Lesson(world, Roster.numbered(students, world.seed, prefix), recorder)
    simulation = _Simulation(world, lesson, wave_width)
    outcomes = simulation.run().insert_column(0, pl.Series("student", students))
    return Chunk(students, outcomes, recorder.tables())


class _Simulation:
    def __init__(self, world: World, lesson: Lesson, wave_width: int) -> None:
        self.lesson, self.wave_width, self.schedule = lesson, wave_width, world.schedule
        self.env = simpy.Environment()
        self.done = np.zeros(len(lesson.clock), np.bool_)

    def run(self) -> pl.DataFrame:
        lesson = self.lesson
        self.env.run(self.env.process(self._sessions()))
        stopped = ~self.done | lesson.tutor.state["capped"]
        test_time = np.maximum(lesson.clock, self.env.now)
        return lesson.tally.outcomes(lesson.population, test_time, stopped)

    def _sessions(self) -> ProcessGenerator:
        clock = self.lesson.clock
        times = self.schedule.times() if self.schedule else [(0.0, math.inf)]
        for session, (start, end) in enumerate(times):
            yield self.env.timeout(start - self.env.now)
            who = np.flatnonzero(~self.done & (clock < end))
            began = clock[who] = np.maximum(clock[who], start)
            for first in range(0, len(who), self.wave_width):
                self._advance(who[first : first + self.wave_width], end)
            self.lesson.recorder.add(
                "sessions", who, session=np.full_like(who, session), time=began,
                seconds=clock[who] - began,
            )  # fmt: skip
            if self.schedule:
                yield self.env.timeout(end - self.env.now)

    def _advance(self, who: Ints, end: float) -> None:
        """Students share nothing during a session, so each runs ahead on their own clock."""
        lesson = self.lesson
        while who.size:
            # Asked even when time is up, so that finishing on the last answer counts as finishing.
            choices = lesson.choose(who)
            going = (choices.action != Action.DONE.value) & (lesson.clock[who] < end)
            if not going.all():
                self.done[who] = choices.action == Action.DONE.value
                rows = np.flatnonzero(going)
                who, choices = who[rows], choices[rows]
            if who.size:
                lesson.step(who, choices)
