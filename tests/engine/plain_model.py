"""The same classroom as a SimPy textbook would write it: one process per student, no waves.

It shares the parts with the engine, a student at a time, but none of its calendar.
"""

import math

import numpy as np
import simpy
from scipy import special

from tutor_sim._utils.draws import uniform_once
from tutor_sim.data.events import Action
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster

DAY = 86_400


def tick(time):
    return math.ceil(time * 1024) / 1024


class PlainSchool:
    def __init__(self, world, students):
        self.world, self.env = world, simpy.Environment()
        self.roster = Roster.numbered(range(students), world.seed)
        self.population = world.population.start(world.curriculum, self.roster)
        self.tutor = world.tutor.start(world.curriculum, self.roster)
        classes = math.ceil(students / world.classes.size)
        self.desks = [simpy.Resource(self.env, world.tutor.teachers) for _ in range(classes)]
        self.responses, self.visits = [], []
        self.env.process(self.refits())
        for student in range(students):
            self.env.process(self.student(student))
        self.env.run()

    def until(self, time):
        return self.env.timeout(max(time - self.env.now, 0))

    def student(self, student):
        who, now = np.array([student]), 0.0
        timetables = self.world.timetables
        timetable = timetables[student // self.world.classes.size % len(timetables)]
        lateness = uniform_once(self.roster.keys, "enrolment")[student] * timetable.enrolment_days
        for session in range(timetable.sessions):
            start = tick(timetable.start(session))
            end = tick(start + timetable.minutes * 60)
            enrolled = start >= (timetable.start_day + lateness) * DAY
            if not (enrolled and self.population.attends(who, session)[0]):
                continue
            now = max(now, start)
            while now < end:
                yield self.until(now)
                choices = self.tutor.choose(who, np.array([now]))
                if choices.action[0] == Action.DONE:
                    return
                if choices.action[0] == Action.WAIT:
                    break
                if choices.action[0] == Action.HELP:
                    now = yield from self.visit(who, choices, now, end)
                    continue
                correct, seconds = self.population.respond(who, choices.item, np.array([now]))
                p_correct = self.tutor.tracer.predict(who, choices.item, np.array([now]))
                row = student, now, choices.item[0], correct[0], seconds[0], p_correct[0]
                self.responses.append(row)
                self.tutor.observe(who, choices, correct, np.array([now]))
                now += seconds[0]
                if self.population.drops_out(who, choices.skill, correct).size:
                    return

    def visit(self, who, choices, now, end):
        classes = self.world.classes
        classroom, seat = divmod(int(who[0]), classes.size)
        yield self.until(tick(now) + (seat + 1) / 2**20)
        with self.desks[classroom].request() as turn:
            yield turn | self.until(end)
            granted = round(self.env.now * 2**20) / 2**20
            if granted >= end:
                self.visits.append((who[0], now, end - now, 0.0))
                return end
            attempts = self.tutor.view.attempts[who, choices.skill]
            luck = self.population.draw("help seconds", who, choices.skill, attempts)
            seconds = tick(
                classes.help_minutes * 60 * np.exp(classes.help_spread * special.ndtri(luck))[0]
            )
            self.population.receive_help(who, choices.skill, choices.item, np.array([granted]))
            self.tutor.observe_help(who)
            self.visits.append((who[0], now, granted - now, seconds))
            yield self.until(granted + seconds)
        return granted + seconds

    def refits(self):
        interval = self.world.tutor.refit.every_days * DAY
        for time in np.arange(interval, max(each.end for each in self.world.timetables), interval):
            yield self.until(tick(time) - 1e-7)
            finished = sorted(row for row in self.responses if row[1] + row[4] <= tick(time))
            student, times, item, correct, _, _ = map(np.array, zip(*finished, strict=True))
            present, student = np.unique(student, return_inverse=True)
            log = ResponseLog(
                self.world.curriculum,
                self.roster.select(present),
                student.astype(np.int32),
                item.astype(np.int32),
                correct,
                times,
            )
            tracer = self.world.tutor.refit.tracer.fit(log).start(log.curriculum, self.roster)
            for student, time, item, correct, *_ in sorted(self.responses):
                tracer.observe(*(np.array([each]) for each in (student, item, correct, time)))
            self.tutor.use_tracer(tracer)
