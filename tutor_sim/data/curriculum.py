"""What there is to learn: skills, and the items that exercise them."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, read_only
from tutor_sim.base.settings import Positive, Settings

NO_SKILL = -1
"""Stands in place of a skill's index where there is none.

Examples
--------
>>> np.where([True, False], 2, ts.NO_SKILL).tolist()
[2, -1]
"""
Rows = slice | Ints


def padded(rows: Sequence[Sequence[int]]) -> Ints:
    counts = np.fromiter(map(len, rows), np.int64)
    table = np.full((len(counts), counts.max()), NO_SKILL)
    table[np.arange(table.shape[1]) < counts[:, None]] = list(chain.from_iterable(rows))
    return table


def skill_key(name: str) -> str:
    """Skills that differ only in letter case or spacing are one. But `1 2` is not `12`."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(name.casefold().split()))


def _respelt(
    names: Sequence[str], others: Sequence[str], key: Callable[[str], str]
) -> tuple[str, ...]:
    """Each of `names` as `others` spell it, unless either list has both spellings."""
    own, theirs = set(names), set(others)
    spelling = {key(name): name for name in others if name not in own}
    new = {name: spelling.pop(key(name), name) for name in sorted(own - theirs)}
    return tuple(new.get(name, name) for name in names)


def _firsts(entries: Sequence[Hashable]) -> Ints:
    """For each entry, the place of the first that equals it."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(entry, place) for place, entry in enumerate(entries)])


class Curriculum(Settings):
    """The skills of a course, and the items that exercise them.

    Everywhere else, a skill or an item is its index in `skills` or `items`. A log may tag one item
    differently in different rows. Each tagging is then an entry of `items`, under the same name.

    Examples
    --------
    >>> course = ts.Curriculum(
    ...     skills=["add", "carry"], items=["2 + 3", "17 + 8"], item_skills=[[0], [0, 1]]
    ... )
    >>> [course.skills[skill] for skill in course.item_skills[1]]
    ['add', 'carry']
    >>> course.q_matrix.tolist()
    [[True, False], [True, True]]
    >>> course.pool(1).tolist()
    [1]
    """

    skills: tuple[str, ...] = Field(min_length=1)
    """The skills' names, in the order of the course."""
    items: tuple[str, ...] = Field(min_length=1)
    """The items' names."""
    item_skills: tuple[tuple[int, ...], ...]
    """For each item, the one or more skills that it needs."""
    difficulty: tuple[float, ...] | None = None
    """For each item, in logits."""
    seconds: tuple[Positive, ...] | None = None
    """For each item, the median time that an answer takes."""
    problems: tuple[str, ...] | None = None
    """For each item, the problem that it is a step of."""
    prerequisites: tuple[tuple[int, ...], ...] | None = None
    """For each skill, the skills that come before it."""
    retired: tuple[int, ...] | None = None
    """The items that are in no pool, and so are never offered. Answers to them still count."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.skills)) < len(self.skills):
            raise ValueError("two skills have the same name")
        for name in ("item_skills", "difficulty", "seconds", "problems"):
            if (entries := getattr(self, name)) is not None and len(entries) != len(self.items):
                raise ValueError(f"{name} must have one entry for each item")
        for skills in set(self.item_skills):
            if not 0 < len(set(skills)) == len(skills):
                raise ValueError("an item must list one or more skills, each once")
            if min(skills) < 0 or max(skills) >= len(self.skills):
                raise ValueError("an item needs a skill that is not listed")
        if self.retired and not set(self.retired) < set(range(len(self.items))):
            raise ValueError("retired must list some of the items, and not all")
        return self

    @model_validator(mode="after")
    def _check_prerequisites(self) -> Self:
        if self.prerequisites is None:
            return self
        named = set(chain(*self.prerequisites))
        if len(self.prerequisites) != len(self.skills) or named - set(range(len(self.skills))):
            raise ValueError("prerequisites must have a list of skills for each skill")
        try:
            TopologicalSorter(dict(enumerate(self.prerequisites))).prepare()
        except CycleError as error:
            cycle = " → ".join(self.skills[skill] for skill in error.args[1])
            raise ValueError(f"prerequisites form a cycle: {cycle}") from None
        return self

    @classmethod
    def uniform(cls, skills: Sequence[str], items_per_skill: int) -> Self:
        """A course in which each skill has this many items of its own."""
        numbers = range(1, items_per_skill + 1)
        return cls(
            skills=tuple(skills),
            items=tuple(f"{skill}.{number}" for skill in skills for number in numbers),
            item_skills=tuple((skill,) for skill in range(len(skills)) for _ in numbers),
        )

    def restricted(self, skills: Sequence[str]) -> Self:
        """A course of only these skills, in this order, with every item that needs any of them."""
        old = {name: index for index, name in enumerate(self.skills)}
        new = {old[name]: index for index, name in enumerate(skills)}

        def kept(tags: Sequence[int]) -> tuple[int, ...]:
            return tuple(new[tag] for tag in tags if tag in new)

        rows = [item for item, tags in enumerate(self.item_skills) if kept(tags)]
        by_item = {
            name: [entries[item] for item in rows]
            for name in ("items", "difficulty", "seconds", "problems")
            if (entries := getattr(self, name)) is not None
        }
        earlier = self.prerequisites and [kept(self.prerequisites[skill]) for skill in new]
        item_skills = [kept(self.item_skills[item]) for item in rows]
        return self.model_validate(
            {"skills": skills, "item_skills": item_skills, "prerequisites": earlier, **by_item}
            | {"retired": np.flatnonzero(~self.is_offered[rows]).tolist() or None}
        )

    def changed(self, **settings: object) -> Self:
        """Unlike `model_copy`, this checks the result, and takes over no cached table."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(own | settings)

    def spelt_as(self, other: Curriculum) -> Self:
        """With another's spelling of the names that they share. A model may have `7.0` for `7`."""
        skills = _respelt(
            self.skills, other.skills, lambda name: skill_key(name).removesuffix(".0")
        )
        items = _respelt(self.items, other.items, lambda name: name.removesuffix(".0"))
        if (skills, items) == (self.skills, self.items):
            return self
        return self.changed(skills=skills, items=items)

    @cached_property
    def skill_table(self) -> Ints:
        """A row of skills for each item, padded with NO_SKILL."""
        return padded(self.item_skills)

    @cached_property
    def q_matrix(self) -> Bools:
        """Items × skills: whether the item needs the skill."""
        needs = np.zeros((len(self.items), len(self.skills)), np.bool_)
        item, slot = np.nonzero(self.skill_table != NO_SKILL)
        needs[item, self.skill_table[item, slot]] = True
        return read_only(needs)

    @cached_property
    def prerequisite_table(self) -> Ints:
        """A row of prerequisites for each skill, padded with NO_SKILL."""
        return padded(self.prerequisites or [()] * len(self.skills))

    @cached_property
    def first_with_same_skills(self) -> Ints:
        return _firsts(self.item_skills)

    @cached_property
    def first_with_same_name(self) -> Ints:
        return _firsts(self.items)

    @cached_property
    def first_skill(self) -> Ints:
        """For each item, the first of its skills."""
        return self.skill_table[:, 0].copy()

    @cached_property
    def is_offered(self) -> Bools:
        return np.isin(np.arange(len(self.items)), self.retired or (), invert=True)

    @cached_property
    def pool_sizes(self) -> Ints:
        """For each skill, how many items need it, apart from retired ones."""
        tags = self.skill_table[(self.skill_table != NO_SKILL) & self.is_offered[:, None]]
        return np.bincount(tags, minlength=len(self.skills))

    @cached_property
    def pool_starts(self) -> Ints:
        return np.cumulative_sum(self.pool_sizes[:-1], include_initial=True)

    @cached_property
    def pool_items(self) -> Ints:
        """Every skill's items, one pool after another."""
        item, slot = np.nonzero((self.skill_table != NO_SKILL) & self.is_offered[:, None])
        return np.asarray(item[np.argsort(self.skill_table[item, slot], kind="stable")])

    def pool(self, skill: int) -> Ints:
        """The items that need a skill."""
        return self.pool_items[self.pool_starts[skill] :][: self.pool_sizes[skill]]

    def pool_item(self, skill: Ints, place: Ints) -> Ints:
        return self.pool_items.take(self.pool_starts.take(skill) + place)

    @cached_property
    def skill_counts(self) -> Floats:
        """For each item, how many skills it needs."""
        return self.item_sums(np.ones(len(self.skills)))

    def item_sums(self, by_skill: Array) -> Floats:
        """For each item, the sum of a value over its skills."""
        with_zero = np.append(by_skill, 0.0)  # NO_SKILL, being -1, finds the 0.
        return sum((with_zero[skill] for skill in self.skill_table.T), np.zeros(()))

    def item_means(self, by_skill: Array) -> Floats:
        return self.item_sums(by_skill) / self.skill_counts

    def skill_sums(self, by_item: Array) -> Floats:
        """For each skill, the sum of a value over its items."""
        sums = np.zeros(len(self.skills) + 1)
        for skill in self.skill_table.T:
            sums += np.bincount(skill - NO_SKILL, by_item, len(sums))
        return sums[1:]

    def mean_over_skills(self, item: Ints, value: Callable[[Rows, Ints], Floats]) -> Floats:
        """For each of some items, the mean of a value that is asked for as `skills_of` gives."""
        total = np.zeros(len(item))
        for rows, skill in self.skills_of(item):
            total[rows] += value(rows, skill)
        return total / self.skill_counts.take(item)

    def skills_of(self, item: Ints) -> Iterator[tuple[Rows, Ints]]:
        """Each item's first skill, then the second of those that have one, and so on.

        Gives the rows of `item` concerned with their skills, so a student is in each batch once.
        """
        yield slice(None), self.first_skill.take(item)
        for slot in range(1, self.skill_table.shape[1]):
            skill = self.skill_table[item, slot]
            rows = np.flatnonzero(skill != NO_SKILL)
            if not rows.size:
                return
            yield rows, skill[rows]
