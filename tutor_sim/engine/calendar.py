"""The SimPy side: sessions, tests and refits, and who may work between them.

Students are released ahead of `env.now`, with their own clocks, as soon as it is known when they
will next work. SimPy is stepped up to the earliest of them, and then all take one step together.

Classes on different timetables share only tests and refits. So each timetable has its own
environment, which lets their sessions share waves, and the school's environment pauses them all.
"""

import math

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from tutor_sim._utils.arrays import Bools, Floats, Ints, kernel
from tutor_sim._utils.draws import uniform_once
from tutor_sim.data.units import DAY, MINUTE
from tutor_sim.engine.clock import on_tick, until
from tutor_sim.engine.exams import sit
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.refits import refit
from tutor_sim.engine.teachers import Teachers
from tutor_sim.engine.world import Schedule, Test, World
from tutor_sim.tracers.tracer import Tracer


class Calendar:
    def __init__(self, world: World, lesson: Lesson, classroom: Ints) -> None:
        self._world, self._lesson, count = world, lesson, len(classroom)
        self.done = np.zeros(count, np.bool_)
        """Students who need no more sessions."""
        self.session_end = np.full(count, math.inf)
        self.course_end = np.zeros(count)
        self.scores: dict[str, Floats] = {}
        self.refits: list[dict[str, object]] = []

        self._envs = [simpy.Environment() for _ in range(len(world.timetables) or 1)]
        self._timetable = classroom % len(self._envs)
        self._ready = np.full(count, not world.timetables)
        self._horizons = [math.inf] * len(self._envs)
        for index, timetable in enumerate(world.timetables):
            self._envs[index].process(self._sessions(index, timetable))
        class_envs = [
            self._envs[index] for index in self._timetable[:: world.classes.size].tolist()
        ]
        self.teachers = Teachers(class_envs, world, lesson, self._will_return)

        self._school = simpy.Environment()
        for name, test in world.tests.items():
            self._school.process(self._test(name, test))
        if (plan := world.tutor.refit) and world.tutor.tracer:
            template = plan.tracer or world.tutor.tracer.for_refit()
            self._school.process(self._refits(template, plan.every_days * DAY))

    def next_workers(self) -> Ints:
        """Move on until some students can work, and give them. Empty once the calendar is over.

        They will be given again, for as long as their session lasts, unless they are held.
        """
        lesson = self._lesson
        while True:
            self.teachers.settle()
            pause = self._school.peek()
            horizons, who = _workers(
                self._ready,
                lesson.dropped_out,
                lesson.clock,
                self.session_end,
                self._timetable,
                np.full(len(self._envs), float(pause)),
            )
            self._horizons = horizons.tolist()
            if self._step_to_horizons():
                continue
            if who.size or pause == math.inf:
                return who
            self._school.step()

    def hold(self, who: Ints) -> None:
        """Until their next session, or until a teacher has helped them."""
        self._ready[who] = False

    def log_session(self, who: Ints, session: int, began: Floats) -> None:
        seconds = self._lesson.clock[who] - began
        rows = np.flatnonzero(seconds)
        self._lesson.recorder.add(
            "sessions",
            who[rows],
            session=np.full_like(rows, session),
            time=began[rows],
            seconds=seconds[rows],
        )

    def _step_to_horizons(self) -> bool:
        """Process what no student can still affect. An event may bring its horizon nearer."""
        horizons, stepped = self._horizons, False
        for index, env in enumerate(self._envs):
            while env.peek() < horizons[index]:
                env.step()
                stepped = True
        return stepped

    def _will_return(self, student: int, time: float) -> None:
        self._ready[student], index = True, self._timetable[student]
        self._horizons[index] = min(self._horizons[index], time)

    def _sessions(self, index: int, timetable: Schedule) -> ProcessGenerator:
        lesson, clock, length = self._lesson, self._lesson.clock, timetable.minutes * MINUTE
        members = np.flatnonzero(self._timetable == index)
        self.course_end[members] = timetable.end
        test_time = timetable.end + self._world.post_test.days_after * DAY
        lateness = uniform_once(lesson.roster.keys, "enrolment") * timetable.enrolment_days
        joins = (timetable.start_day + lateness) * DAY
        for session in range(timetable.sessions):
            members = members[~self.done[members] & ~lesson.dropped_out[members]]
            if not members.size:
                return
            start = float(on_tick(timetable.start(session)))
            end = float(on_tick(start + length))
            who = members[(joins[members] <= start) & (clock[members] < end)]
            who = who[lesson.population.attends(who, session)]
            began = clock[who] = np.maximum(clock[who], start)
            lesson.tutor.plan(who, end, (timetable.sessions - session - 1) * length, test_time)
            self.hold(members)
            self._ready[who], self.session_end[who] = True, end
            self._horizons[index] = min(self._horizons[index], start)
            yield until(self._envs[index], end)
            self.teachers.dismiss(who, end)
            self.log_session(who, session, began)

    def _test(self, name: str, test: Test) -> ProcessGenerator:
        yield until(self._school, float(on_tick(test.day * DAY)))
        now = np.full(len(self.done), float(self._school.now))
        self.scores[name] = sit(
            self._lesson.population, f"test {name}", test.items, now, self._lesson.is_set
        )

    def _refits(self, template: Tracer, interval: float) -> ProcessGenerator:
        end = max((timetable.end for timetable in self._world.timetables), default=0)
        for time in on_tick(np.arange(interval, end, interval)).tolist():
            yield until(self._school, time)
            if (self.done | self._lesson.dropped_out).all():
                return
            if record := refit(self._lesson, template, time):
                self.refits.append(record)


@kernel
def _workers(
    ready: Bools,
    dropped_out: Bools,
    clock: Floats,
    session_end: Floats,
    timetable: Ints,
    horizons: Floats,
) -> tuple[Floats, Ints]:
    """The students who can start something, and each timetable's earliest such start.

    `horizons` comes in holding the time of the next pause, at or after which nobody may start.
    """
    works, pause = np.empty(len(ready), np.bool_), horizons[0]
    for student in range(len(ready)):  # By itself, this loop is vectorised.
        in_time = (clock[student] < session_end[student]) & (clock[student] < pause)
        works[student] = ready[student] & in_time & (not dropped_out[student])
    who, count = np.empty(len(ready), np.int64), np.uint64(0)
    for student in range(len(ready)):
        who[count] = student
        count += np.uint64(works[student])
    for at in range(count):
        worker = np.uint64(who[at])
        if clock[worker] < horizons[np.uint64(timetable[worker])]:
            horizons[timetable[worker]] = clock[worker]
    return horizons, who[:count]
