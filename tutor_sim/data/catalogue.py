"""Joining curricula whose skills and items are the same by name, and not by number."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from statistics import median

import numpy as np

from tutor_sim._utils.arrays import Ints
from tutor_sim.data.curriculum import Curriculum

ABSENT = -1


def places(entries: Iterable[Hashable], among: Iterable[Hashable]) -> Ints:
    """Where each entry is, or ABSENT. The second of two equal entries needs a second place."""
    found = {entry: place for place, entry in enumerate(_counted(among))}
    return np.array([found.get(entry, ABSENT) for entry in _counted(entries)], np.int64)


def joined_names(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """All of `first`, and then what only `second` has."""
    return [*first, *compress(second, places(second, first) == ABSENT)]


def item_places(curriculum: Curriculum, among: Curriculum) -> Ints:
    """An item that is tagged with other skills is another item."""
    return places(_taggings(curriculum), _taggings(among))


def extended(course: Curriculum, other: Curriculum, *, offered: bool = False) -> Curriculum:
    """The course, followed by what only `other` has. That is retired, unless `offered`."""
    new = np.flatnonzero(item_places(other, course) == ABSENT).tolist()
    skills = joined_names(course.skills, other.skills)
    if not new and len(skills) == len(course.skills):
        return course
    number = places(other.skills, skills).tolist()
    retired = [
        place
        for place, item in enumerate(new, len(course.items))
        if not (offered and other.is_offered[item])
    ]
    details = {}
    for name in ("difficulty", "seconds", "problems"):
        if (own := getattr(course, name)) is not None:
            theirs = getattr(other, name) or _usual(name, own, other)
            details[name] = [*own, *(theirs[item] for item in new)]
    unordered = [()] * (len(skills) - len(course.skills))
    return course.changed(
        skills=skills,
        items=[*course.items, *(other.items[item] for item in new)],
        item_skills=[
            *course.item_skills,
            *([number[skill] for skill in other.item_skills[item]] for item in new),
        ],
        prerequisites=course.prerequisites and [*course.prerequisites, *unordered],
        retired=[*(course.retired or ()), *retired] or None,
        **details,
    )


def revised(course: Curriculum, listed: Curriculum) -> Curriculum:
    """The course with the listed items on offer, and its others retired.

    Its skills keep their order, which a list of items seldom has, and new ones come last.
    """
    listed = listed.spelt_as(course)
    whole = extended(course, listed)
    offered = item_places(listed, whole)[listed.is_offered]
    return whole.changed(retired=np.setdiff1d(range(len(whole.items)), offered).tolist() or None)


def _usual(detail: str, known: Sequence[float], other: Curriculum) -> Sequence[object]:
    """For items that lack it. Each is a problem of its own."""
    return other.items if detail == "problems" else [median(known)] * len(other.items)


def _taggings(curriculum: Curriculum) -> Iterable[Hashable]:
    skills = curriculum.skills
    tags = {each: frozenset(skills[at] for at in each) for each in set(curriculum.item_skills)}
    return zip(curriculum.items, map(tags.get, curriculum.item_skills), strict=True)


def _counted(entries: Iterable[Hashable]) -> Iterable[Hashable]:
    seen: Counter[Hashable] = Counter()
    for entry in entries:
        seen[entry] += 1
        yield entry, seen[entry]
