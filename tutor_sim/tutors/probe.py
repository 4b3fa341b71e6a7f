"""Finding mastery rules that cannot do their job, before a run is spent on them."""

import numpy as np

from tutor_sim.core.curriculum import Curriculum
from tutor_sim.core.errors import some_of
from tutor_sim.core.events import Status
from tutor_sim.core.roster import Roster
from tutor_sim.tutors.tutor import Tutor

_MOST_SKILLS, _MOST_ATTEMPTS = 500, 200


def mastery_faults(tutor: Tutor, curriculum: Curriculum) -> list[str]:
    """Try each skill on a student who is always right, and on one who is always wrong."""
    skills = np.arange(min(len(curriculum.skills), _MOST_SKILLS))
    skill, correct = np.tile(skills, 2), np.repeat([True, False], len(skills))
    who = np.arange(len(skill))
    started = tutor.start(curriculum, Roster.numbered(range(len(who))))
    attempts = min(tutor.max_attempts, _MOST_ATTEMPTS)
    for _ in range(attempts):
        started.observe(who, started.view.practise(who, skill), correct, np.zeros(len(who)))
    mastered = started.view.status[who, skill] == Status.MASTERED
    faults = {
        f"mastery is not reached even by {attempts} right answers in a row": correct & ~mastered,
        "the threshold is below the belief's floor, so only wrong answers still reach mastery": (
            ~correct & mastered & tutor.mastery.needs_tracer
        ),
    }
    return [
        f"{fault}, on {some_of([curriculum.skills[each] for each in skill[rows]])}"
        for fault, rows in faults.items()
        if rows.any()
    ]
