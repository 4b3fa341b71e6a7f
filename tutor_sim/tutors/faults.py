"""Finding mastery rules that cannot do their job, before a run is spent on them."""

import numpy as np

from tutor_sim._utils.arrays import Ints
from tutor_sim.base.parts import MOST_CELLS
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.events import Status
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.sequencer import Blocked
from tutor_sim.tutors.tutor import BatchTutor

SMALL_POOL = "the pool is too small to reach mastery without repeating an item"
_RARE = 0.05
_MOST_ATTEMPTS = 200
"""A rule that needs more right answers in a row than this is as good as unreachable."""


def mastery_faults(
    tutor: BatchTutor, curriculum: Curriculum, assigned: list[float] | None = None
) -> dict[str, list[str]]:
    """The skills with each fault, found with students who are always right or always wrong.

    A skill that few students are `assigned` is left out: a log has only a few of its items.
    """
    skills = np.flatnonzero(np.array(assigned or [1] * len(curriculum.skills)) >= _RARE)
    if not (tutor.sequencer.heeds_mastery and skills.size):
        return {}
    limit = min(tutor.max_attempts, _MOST_ATTEMPTS)
    bare = BatchTutor(
        tracer=tutor.tracer, mastery=tutor.mastery, sequencer=Blocked(), max_attempts=limit
    )
    students = 2 * len(skills)  # For each skill, one who is always right and one always wrong.
    blocks = np.array_split(skills, 1 + students * len(curriculum.skills) // MOST_CELLS)
    if_right, if_wrong = np.hstack([_attempts_needed(bare, curriculum, each) for each in blocks])
    faults = {
        f"mastery is not reached even by {limit} right answers in a row": if_right == 0,
        "the threshold is below the belief's floor, so any right answer may bring mastery": (
            (if_wrong > 0) & tutor.mastery.needs_tracer
        ),
        SMALL_POOL: (if_right > curriculum.pool_sizes[skills]),
    }
    return {
        fault: [curriculum.skills[skill] for skill in skills[found]]
        for fault, found in faults.items()
        if found.any()
    }


def _attempts_needed(tutor: BatchTutor, curriculum: Curriculum, skills: Ints) -> Ints:
    """A row for all-right answers and one for all-wrong, with 0 where mastery never comes.

    The rule is asked as if the latest answer had been right, to see where the belief stands.
    """
    skill, correct = np.tile(skills, 2), np.repeat([True, False], len(skills))
    who = everyone = np.arange(len(skill))
    started = tutor.start(curriculum, Roster.numbered(range(len(who))), checked=False)
    view = started.view
    while who.size:
        now = np.zeros(len(who))
        started.observe(who, view.practise(who, skill[who]), correct[who], now)
        started.judge_by_belief(who, skill[who], now)
        who = who[view.status[who, skill[who]] == Status.OPEN]
    mastered = view.status[everyone, skill] == Status.MASTERED
    return np.reshape(view.attempts[everyone, skill] * mastered, (2, -1))
