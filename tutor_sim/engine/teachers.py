"""Each class's teachers, and the queue for them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import simpy
from scipy import special

from tutor_sim._utils.arrays import Floats, Ints
from tutor_sim.base.errors import InputError
from tutor_sim.data.units import MINUTE
from tutor_sim.engine.clock import TICK, on_tick
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.world import World
from tutor_sim.tutors.view import Choices

_SEAT = TICK / 1024
"""Students who ask at the same moment arrive this far apart, in the order of their seats."""


class Teachers:
    """First come, first served. `returns` is told when a student will be back, once it is known.

    `envs` has the environment of each class.
    """

    def __init__(
        self,
        envs: Sequence[simpy.Environment],
        world: World,
        lesson: Lesson,
        returns: Callable[[int, float], None],
    ) -> None:
        self._envs, self._lesson, self._returns = envs, lesson, returns
        self._classes, students = world.classes, len(lesson.clock)
        staffed = envs if world.tutor.sequencer.needs_teacher else ()
        self._desks = [simpy.Resource(env, world.tutor.teachers) for env in staffed]
        self._asked = Choices.idle(students)
        self._queuing = np.zeros(students, np.bool_)
        self._seconds = np.zeros(students)
        self._granted: list[tuple[int, float, float]] = []

    def ask(self, who: Ints, choices: Choices, session_end: Floats) -> None:
        lesson, view = self._lesson, self._lesson.tutor.view
        if not self._desks or (view.helped_at[who] == view.steps[who]).any():
            raise InputError(
                f"the sequencer {lesson.tutor.sequencer.kind} may ask for help only if its "
                "needs_teacher is true, and only once between two answers"
            )
        self._asked[who], self._queuing[who] = choices, True
        arrival = on_tick(lesson.clock[who]) + (who % self._classes.size + 1) * _SEAT
        luck = lesson.population.draw(
            "help seconds", who, choices.skill, view.attempts[who, choices.skill]
        )
        slowness = np.exp(self._classes.help_spread * special.ndtri(luck))
        self._seconds[who] = on_tick(self._classes.help_minutes * MINUTE * slowness)
        in_time, join_queue = arrival < session_end, self._join_queue
        for student, time in zip(who[in_time].tolist(), arrival[in_time].tolist(), strict=True):
            env = self._envs[student // self._classes.size]
            env.timeout(time - env.now, student).callbacks.append(join_queue)

    def settle(self) -> None:
        """Let the help that has been granted take effect, all in one batch."""
        if self._granted:
            who, time, seconds = map(np.array, zip(*self._granted, strict=True))
            self._granted.clear()
            self._leave(who, time, seconds)

    def dismiss(self, members: Ints, session_end: float) -> None:
        """At the end of a session, those who are still queuing go home."""
        self.settle()
        if (who := members[self._queuing[members]]).size:
            for classroom in np.unique(who // self._classes.size).tolist():
                self._desks[classroom].queue.clear()
            self._leave(who, np.full(len(who), session_end), np.zeros(len(who)))

    def _leave(self, who: Ints, time: Floats, seconds: Floats) -> None:
        self._queuing[who] = False
        self._lesson.visit(who, self._asked[who], time, seconds)

    # A visit is three callbacks, which cost SimPy about half as much as a process would.

    def _join_queue(self, arrival: Any) -> None:
        turn: Any = self._desks[arrival.value // self._classes.size].request()
        turn.student = arrival.value
        turn.callbacks.append(self._be_helped)

    def _be_helped(self, turn: Any) -> None:
        now, seconds = turn.env.now, self._seconds.item(turn.student)
        self._granted.append((turn.student, now, seconds))
        self._returns(turn.student, now + seconds)
        turn.env.timeout(seconds, turn).callbacks.append(_free_teacher)


def _free_teacher(end_of_help: Any) -> None:
    end_of_help.value.resource.release(end_of_help.value)
