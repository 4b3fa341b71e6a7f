"""The heuristic of OATutor, a deployed open-source tutor."""

from typing import ClassVar

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, kernel
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import NO_SKILL, padded
from tutor_sim.data.events import Action
from tutor_sim.data.roster import Roster
from tutor_sim.tutors.sequencers.selection import MOST_USES
from tutor_sim.tutors.sequencers.sequencer import Sequencer
from tutor_sim.tutors.view import Choices, View


class Oatutor(Sequencer):
    """The unfinished problem with the lowest product of beliefs over its steps' skills.

    Ties are broken at random, and problems are recycled when none is left. A problem's steps come
    in order. Where the curriculum has no problems, each item is one.

    Examples
    --------
    >>> tutor = {"tracer": "bkt", "sequencer": ts.Oatutor()}
    >>> result = ts.run(ts.load_scenario("quickstart", {"tutors": {"mine": tutor}}), students=20)
    """

    kind: ClassVar[str] = "oatutor"

    @property
    def needs_tracer(self) -> bool:
        return True

    @property
    def reasons(self) -> list[str]:
        return ["least mastered problem", "next step of the problem"]

    def prepare(self) -> None:
        curriculum, steps = self.curriculum, dict[object, list[int]]()
        for item, problem in enumerate(curriculum.problems or range(len(curriculum.items))):
            steps.setdefault(problem, []).append(item)
        self._problem_of = np.empty(len(curriculum.items), np.int64)
        for problem, items in enumerate(steps.values()):
            self._problem_of[items] = problem
            items[:] = [item for item in items if curriculum.is_offered[item]]
        self._steps = padded(list(steps.values()))
        # Problems with the same skills have the same product, which is then worked out once.
        sorts: dict[tuple[int, ...], int] = {}
        tags = (
            sorted(skill for item in items for skill in curriculum.item_skills[item])
            for items in steps.values()
        )
        self._sort = np.array(
            [sorts.setdefault(tuple(each), len(sorts)) for each in tags], np.uint32
        )
        self._tags = np.array([skill for sort in sorts for skill in sort])
        self._tag_ends = np.cumsum(list(map(len, sorts)))

    def initial_state(self, roster: Roster) -> State:
        return {
            "uses": np.zeros((len(roster), len(self._steps)), np.uint8),
            "last_item": np.full(len(roster), -1),
        }

    def choose(self, view: View, who: Ints, now: Floats) -> Choices:
        is_open, allowed = view.is_open(who), view.can_practise(who)
        last, skill_table = self.state["last_item"][who], self.curriculum.skill_table
        skill, item = _next_step(
            self._steps, self._problem_of[last], last, skill_table, is_open, allowed
        )
        skill[last < 0] = NO_SKILL
        choices = Choices.of(Action.PRACTISE, skill, item, reason=1)
        if (rows := np.flatnonzero(skill == NO_SKILL)).size:
            who, is_open = who[rows], is_open[rows]
            problem, ties = _least_mastered(
                view.tracer.beliefs(who, now[rows]),
                is_open,
                self.state["uses"],
                who,
                self._sort,
                self._tags,
                self._tag_ends,
                self.draw("tie", who, is_open.sum(axis=1), view.steps[who]),
            )
            before = np.full_like(who, -1)
            skill, item = _next_step(
                self._steps, problem, before, skill_table, is_open, allowed[rows]
            )
            choices[rows] = Choices.of(Action.PRACTISE, skill, item, 1 / ties)
        return choices

    def observe(self, view: View, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        own, uses, problem = self.chose(choices), self.state["uses"], self._problem_of[choices.item]
        uses[who, problem] += (choices.reason == 0) & (uses[who, problem] < MOST_USES)
        self.state["last_item"][who[own]] = choices.item[own]


@kernel
def _next_step(
    steps: Ints, problem: Ints, after: Ints, skill_table: Ints, is_open: Bools, allowed: Bools
) -> tuple[Ints, Ints]:
    """The problem's next step that may be practised, under an open skill if it has one."""
    skills, items = np.full(len(after), NO_SKILL), np.zeros(len(after), np.int64)
    for row in np.flatnonzero(problem >= 0):
        for item in steps[problem[row]]:
            if item > after[row] and skills[row] == NO_SKILL:
                for skill in skill_table[item]:
                    if skill >= 0 and (
                        is_open[row, skill] or (allowed[row, skill] and skills[row] < 0)
                    ):
                        skills[row], items[row] = skill, item
    return skills, items


@kernel
def _least_mastered(
    beliefs: Floats,
    is_open: Bools,
    uses: Array,
    who: Ints,
    sort: Array,
    tags: Ints,
    ends: Ints,
    luck: Floats,
) -> tuple[Ints, Ints]:
    """Among the least used problems that have an open skill. Also gives how many were tied."""
    chosen, ties = np.full(len(who), -1), np.ones(len(who), np.int64)
    products, ranks, tied = (
        np.empty(len(ends)),
        np.empty(len(sort)),
        np.empty(len(sort) + 1, np.int64),
    )
    for row, student in enumerate(who):
        start = 0
        for each, end in enumerate(ends):
            product, useful = 1.0, False
            for tag in range(start, end):
                product *= beliefs[row, tags[tag]]
                useful |= is_open[row, tags[tag]]
            products[each], start = product if useful else np.inf, end
        best, count, own = np.inf, 0, uses[student]
        for problem in range(len(sort)):
            # A product is at most 1, so one more use outweighs any difference in it.
            ranks[problem] = products[sort[problem]] + 2.0 * own[problem]
            if ranks[problem] < best:
                best = ranks[problem]
        if best < np.inf:
            for problem in range(len(sort)):
                tied[count] = problem
                count += ranks[problem] == best
            chosen[row], ties[row] = tied[int(luck[row] * count)], count
    return chosen, ties
