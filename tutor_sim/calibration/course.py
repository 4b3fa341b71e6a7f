"""Cutting a log down to the course that will be simulated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.data.curriculum import NO_SKILL, Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences

MOST_SKILLS = 5000


def choose_skills(log: ResponseLog, skills: int | Sequence[str] | None) -> list[str]:
    """Those named, or so many with the most students, or all, in the order that they are met."""
    names = log.curriculum.skills
    skills = len(names) if skills is None else skills
    if not isinstance(skills, int) and (
        strangers := [each for each in skills if each not in names]
    ):
        raise InputError(f"{argument('skills')}: {unknown('skill', strangers[0], names)}")
    count = skills if isinstance(skills, int) else len(skills)
    if count < 1 or min(count, len(names)) > MOST_SKILLS:
        raise InputError(
            f"{argument('skills')} must give from 1 to {MOST_SKILLS} skills, not {count:,}"
        )
    if not isinstance(skills, int):
        return list(dict.fromkeys(skills))
    sequences = Sequences.of(log)
    students = np.diff(sequences.skill_starts)
    earlier = sequences.rows[sequences.starts[:-1]] - log.starts[sequences.student]
    place = sequences.skill_totals(earlier) / students.clip(min=1)
    common = sorted(np.flatnonzero(students), key=lambda skill: (-students[skill], names[skill]))
    return [names[skill] for skill in sorted(common[:count], key=lambda skill: place[skill])]


def course_log(log: ResponseLog, skills: Sequence[str]) -> ResponseLog:
    """The responses on these skills. One that has several of them is listed once for each."""
    places = {name: place for place, name in enumerate(skills)}
    renumbered = np.array([*(places.get(name, NO_SKILL) for name in log.curriculum.skills), -1])
    tags = renumbered[log.curriculum.skill_table]
    item, slot = np.nonzero(tags != NO_SKILL)
    entries = [
        (skill, log.curriculum.items[each])
        for skill, each in zip(tags[item, slot].tolist(), item.tolist(), strict=True)
    ]
    if not entries:
        raise InputError("the log has no responses on the course's skills")
    numbers = {entry: number for number, entry in enumerate(sorted(set(entries)))}
    tags[item, slot] = [numbers[entry] for entry in entries]
    trials, studied = log.trials
    rows, slot = np.nonzero(tags[trials.item] != NO_SKILL)
    course = Curriculum(
        skills=tuple(skills),
        items=tuple(name for _, name in numbers),
        item_skills=tuple((skill,) for skill, _ in numbers),
    )
    # The times become those that models are given, before the rows between them are gone.
    trials = replace(trials, time=trials.shown, sent=None, skill=None, known=None)
    entry = tags[trials.item[rows], slot].astype(np.int32)
    cut = replace(trials.take(rows), curriculum=course, item=entry).setting_aside(studied[rows])
    return cut.select(np.diff(cut.starts) > 0)


def chances_of_meeting(found: Sequences) -> list[float]:
    """For each skill, the share of students who met it."""
    return [float(f"{share:.3g}") for share in np.diff(found.skill_starts) / len(found.log.roster)]
