"""The SimPy side: sessions, tests and refits, and who may work between them.

Students are released ahead of `env.now`, with their own clocks, as soon as it is known when they
will next work. SimPy is stepped up to the earliest of them, and then all take one step
together.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from tutor_sim.core.arrays import Bools, Floats, Ints, kernel
from tutor_sim.core.draws import uniform_once
from tutor_sim.core.units import DAY, MINUTE
from tutor_sim.engine.clock import on_tick, until
from tutor_sim.engine.exams import sit
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.refits import refit
from tutor_sim.engine.teachers import Teachers
from tutor_sim.engine.world import Schedule, World
from tutor_sim.tracers.tracer import Tracer


class Calendar:
    def __init__(self, world: World, lesson: Lesson, classroom: Ints) -> None:
        self._world, self._lesson, self._env = world, lesson, simpy.Environment()
        count = len(classroom)
        self.teachers = Teachers(self._env, world, lesson, self._will_return)
        self.done = np.zeros(count, np.bool_)
        """Students who need no more sessions."""
        self.session_end = np.full(count, math.inf)
        self.course_end = np.zeros(count)
        self.scores: dict[str, Floats] = {}
        self.refits: list[dict[str, object]] = []
        self._ready, self._earliest = np.zeros(count, np.bool_), math.inf
        self._pauses = deque(sorted(self._shared_events(), key=lambda event: event[0]))
        self._env.process(self._pause_everyone())
        for index, timetable in enumerate(world.timetables):
            members = np.flatnonzero(classroom % len(world.timetables) == index)
            self._env.process(self._sessions(timetable, members))
        if not world.timetables:
            self.release(np.arange(count))

    def next_workers(self) -> Ints:
        """Move on until some students can work, and give them. Empty once the calendar is over."""
        env, lesson = self._env, self._lesson
        while True:
            self.teachers.settle()
            pause = self._pauses[0][0] if self._pauses else math.inf
            self._earliest, who = _workers(
                self._ready, lesson.dropped_out, lesson.clock, self.session_end, pause
            )
            if env.peek() >= self._earliest:
                self._ready[who] = False
                return who
            env.step()
            while env.peek() < self._earliest:
                env.step()

    def release(self, who: Ints) -> None:
        self._ready[who] = True

    def _will_return(self, student: int, time: float) -> None:
        self._ready[student] = True
        self._earliest = min(self._earliest, time)

    def _sessions(self, timetable: Schedule, members: Ints) -> ProcessGenerator:
        lesson, clock, length = self._lesson, self._lesson.clock, timetable.minutes * MINUTE
        self.course_end[members] = timetable.end
        test_time = timetable.end + self._world.post_test.days_after * DAY
        lateness = uniform_once(lesson.roster.keys, "enrolment") * timetable.enrolment_days
        joins = (timetable.start_day + lateness) * DAY
        for session in range(timetable.sessions):
            start = float(on_tick(timetable.start(session)))
            end = float(on_tick(start + length))
            members = members[~self.done[members] & ~lesson.dropped_out[members]]
            who = members[(joins[members] <= start) & (clock[members] < end)]
            who = who[lesson.population.attends(who, session)]
            began = clock[who] = np.maximum(clock[who], start)
            self._ready[members], self.session_end[who] = False, end
            lesson.tutor.plan(who, end, (timetable.sessions - session - 1) * length, test_time)
            self.release(who)
            self._earliest = min(self._earliest, start)
            yield until(self._env, end)
            self.teachers.dismiss(who, end)
            self.log_session(who, session, began)

    def log_session(self, who: Ints, session: int, began: Floats) -> None:
        seconds = self._lesson.clock[who] - began
        rows = np.flatnonzero(seconds)
        self._lesson.recorder.add(
            "sessions", who[rows], session=np.full_like(rows, session), time=began[rows],
            seconds=seconds[rows],
        )  # fmt: skip

    def _shared_events(self) -> list[tuple[float, Callable[[float], None]]]:
        world = self._world
        events: list[tuple[float, Callable[[float], None]]] = [
            (float(on_tick(test.day * DAY)), partial(self._test, name, test.items))
            for name, test in world.tests.items()
        ]
        if (plan := world.tutor.refit) and world.tutor.tracer and world.timetables:
            template = plan.tracer or world.tutor.tracer.for_refit()
            interval, end = plan.every_days * DAY, max(each.end for each in world.timetables)
            times = on_tick(np.arange(interval, end, interval))
            events += [(time, partial(self._refit, template)) for time in times.tolist()]
        return events

    def _pause_everyone(self) -> ProcessGenerator:
        while self._pauses:
            time, happen = self._pauses[0]
            yield until(self._env, time)
            self.teachers.settle()
            happen(time)
            self._pauses.popleft()
            self._earliest = time

    def _test(self, name: str, items: int | None, time: float) -> None:
        now = np.full(len(self.done), time)
        self.scores[name] = sit(self._lesson.population, f"test {name}", items, now)

    def _refit(self, template: Tracer, time: float) -> None:
        if not (self.done | self._lesson.dropped_out).all() and (
            record := refit(self._lesson, template, time)
        ):
            self.refits.append(record)


@kernel
def _workers(
    ready: Bools, dropped_out: Bools, clock: Floats, session_end: Floats, pause: float
) -> tuple[float, Ints]:
    """The students who can start something before the next pause, and the earliest of them."""
    who, count, earliest = np.empty(len(ready), np.int64), 0, np.inf
    for student in range(len(ready)):
        in_time = clock[student] < min(session_end[student], pause)
        works = ready[student] & in_time & (not dropped_out[student])
        who[count] = student
        count += works
        earliest = min(earliest, clock[student] if works else np.inf)
    return earliest, who[:count]
