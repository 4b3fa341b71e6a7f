"""A chunk of students goes through the calendar, in waves."""

import numpy as np
import polars as pl

from tutor_sim._utils.arrays import Floats, Ints, collecting_afterwards
from tutor_sim.data.events import TEST_PREFIX, Action, Chunk
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.engine.calendar import Calendar
from tutor_sim.engine.exams import sit
from tutor_sim.engine.lesson import Lesson
from tutor_sim.engine.recorder import Recorder
from tutor_sim.engine.sample import Sample
from tutor_sim.engine.world import World

_DONE, _WAIT, _HELP = Action.DONE.value, Action.WAIT.value, Action.HELP.value
"""An enum's value is slow to look up."""


@collecting_afterwards()
def simulate(
    world: World, students: range, *, record: int = 0, wave_width: int = 32_768, prefix: str = ""
) -> Chunk:
    """Simulate whole cohorts of students, keeping the events of those numbered below `record`.

    A cohort's result is the same whatever `wave_width` is, and whoever else is there.
    """
    recorder = Recorder(students.start, record - students.start)
    sample = Sample(len(students))
    lesson = Lesson(world, Roster.numbered(students, world.seed, prefix), recorder, sample)
    classroom = np.arange(students.start, students.stop) // world.classes.size
    calendar = Calendar(world, lesson, classroom)
    start_score = sit(lesson.population, "start", None, lesson.clock, lesson.is_set)
    while (who := calendar.next_workers()).size:
        for first in range(0, len(who), wave_width):
            _wave(lesson, calendar, who[first : first + wave_width])
    if not world.timetables:
        calendar.log_session(np.arange(len(students)), 0, np.zeros(len(students)))
    sharing = world.tutor.sequencer.needs_teacher
    outcomes = pl.DataFrame(
        {
            "student": np.arange(students.start, students.stop),
            **_outcomes(world, lesson, calendar),
            "start_score": start_score,
            "learning_rate": lesson.population.learning_rates(),
            "subgroup": pl.Series(lesson.roster.groups or [None] * len(students), dtype=pl.String),
            "classroom": pl.Series(classroom).set(
                pl.Series(np.full(len(students), not sharing)), None
            ),
            **{TEST_PREFIX + name: score for name, score in calendar.scores.items()},
        },
        nan_to_null=True,
    )
    events = recorder.tables()
    if calendar.refits:
        events["refits"] = pl.DataFrame(calendar.refits).with_columns(first_student=students.start)
    return Chunk(students, outcomes, events, sample.summary(lesson.tutor, lesson.clock, outcomes))


def _wave(lesson: Lesson, calendar: Calendar, who: Ints) -> None:
    """One action from each student, each on their own clock."""
    choices = lesson.choose(who)
    answering = (choices.action > _WAIT) & (choices.action != _HELP)
    if (others := (~answering).nonzero()[0]).size:
        action = choices.action.take(others)
        calendar.hold(who.take(others))
        calendar.done[who.take(others[action == _DONE])] = True
        if (rows := others[action == _HELP]).size:
            calendar.teachers.ask(who[rows], choices[rows], calendar.session_end[who[rows]])
        rows = answering.nonzero()[0]
        who, choices = who.take(rows), choices[rows]
    lesson.step(who, choices)


def _outcomes(world: World, lesson: Lesson, calendar: Calendar) -> dict[str, Floats]:
    # The tutor has the last word, so that finishing on the very last answer counts as finishing.
    stopped, undecided = (
        lesson.dropped_out.copy(),
        np.flatnonzero(~calendar.done & ~lesson.dropped_out),
    )
    if undecided.size:
        stopped[undecided] = lesson.choose(undecided).action > _WAIT
    end = np.maximum(lesson.clock, calendar.course_end)
    post_test = world.post_test
    score = sit(
        lesson.population, "post", post_test.items, end + post_test.days_after * DAY, lesson.is_set
    )
    return lesson.tally.outcomes(
        lesson.population, end, stopped | lesson.tutor.state["stopped"], lesson.is_set
    ) | {
        "test_score": score,
        "dropped_out": lesson.dropped_out.astype(np.int8),
    }
