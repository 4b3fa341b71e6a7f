"""A tutor puts its three parts together, and keeps the records that they share."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from tutor_sim.core.arrays import Array, Bools, Floats, Ints, count_in, kernel
from tutor_sim.core.curriculum import NO_SKILL
from tutor_sim.core.errors import InputError
from tutor_sim.core.events import Action, Status
from tutor_sim.core.parts import State, Stateful
from tutor_sim.core.roster import Roster
from tutor_sim.core.settings import Count
from tutor_sim.tracers.tracer import AnyTracer
from tutor_sim.tutors.mastery import AnyMasteryRule, Threshold
from tutor_sim.tutors.sequencers import AnySequencer, Blocked
from tutor_sim.tutors.view import Choices, View


class Decision(NamedTuple):
    """A new status for one skill of each of some students."""

    who: Ints
    skill: Ints
    status: Array


class Tutor(Stateful):
    tracer: AnyTracer | None = None
    mastery: AnyMasteryRule = Threshold()
    sequencer: AnySequencer = Blocked()
    max_attempts: Count = 200
    """Per skill. A skill that reaches it is left, and is not declared mastered."""

    @model_validator(mode="after")
    def _check_tracer(self) -> Self:
        for part in (self.mastery, self.sequencer):
            if self.tracer is None and part.needs_tracer:
                raise ValueError(
                    f'the {part.role} "{part.kind}" needs a tracer, '
                    'such as tracer = { kind = "bkt" }'
                )
        return self

    def prepare(self) -> None:
        self.decisions: list[Decision] = []

    def initial_state(self, roster: Roster) -> State:
        return {
            "status": self.per_skill(roster, Status.OPEN, np.int8),
            "attempts": self.per_skill(roster, 0, np.int32),
            "served": self.per_skill(roster, 0, np.int32),
            "steps": np.zeros(len(roster), np.int64),
            "last_skill": np.full(len(roster), NO_SKILL),
            "capped": np.zeros(len(roster), np.bool_),
        }

    def enrol(self, roster: Roster) -> None:
        super().enrol(roster)
        self.view = View(self.curriculum, self.tracer, self.state)

    def choose(self, who: Ints, now: Floats) -> Choices:
        """What to do next. A skill that proves to be mastered already is skipped."""
        choices, rows = self._propose(who, now)
        while rows.size:
            rows = rows[self._review(who[rows], choices.skill[rows], now[rows])]
            if rows.size:
                choices[rows], unreviewed = self._propose(who[rows], now[rows])
                rows = rows[unreviewed]
        return choices

    def observe(self, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        """Update on answers to items shown at `now`, and then judge their skills."""
        state = self.state
        if self.tracer is not None:
            self.tracer.observe(who, choices.item, correct, now)
        _note_step(state["steps"], state["served"], state["last_skill"], who, choices.skill)
        for rows, skill in self.curriculum.skills_of(choices.item):
            count_in(state["attempts"], who[rows], skill)
            self.mastery.observe(who[rows], skill, correct[rows], now[rows])
            self._review(who[rows], skill, now[rows])
        self.sequencer.observe(self.view, who, choices, correct, now)

    def take_decisions(self) -> list[Decision]:
        """The changes of status since this was last called."""
        decisions, self.decisions = self.decisions, []
        return decisions

    def _propose(self, who: Ints, now: Floats) -> tuple[Choices, Ints]:
        """The sequencer's checked choices, and the rows in which it turns to another skill."""
        choices, state = self.sequencer.choose(self.view, who, now), self.state
        valid = isinstance(choices, Choices) and all(
            len(column) == len(who) for column in (choices.action, choices.skill, choices.item)
        )
        if valid:
            valid, turning = _screen(
                choices.action, choices.skill, choices.item, who, self.curriculum.skill_table,
                state["attempts"], state["last_skill"], state["capped"], self.max_attempts,
            )  # fmt: skip
        if not valid:
            raise InputError(
                f"the sequencer {self.sequencer.kind} must give each student a skill of the "
                "curriculum and one of its items, as view.practise(who, skill) does"
            )
        return choices, turning

    def _review(self, who: Ints, skill: Ints, now: Floats) -> Ints:
        """Ask the mastery rule, and give the rows whose status changed."""
        verdict = np.array(self.mastery.status(self.view, who, skill, now), np.int8)
        if verdict.shape != who.shape:
            raise InputError(f"the mastery rule {self.mastery.kind} must give a status per student")
        state = self.state
        rows = _close(state["status"], state["attempts"], who, skill, verdict, self.max_attempts)
        if rows.size:
            self.decisions.append(Decision(who[rows], skill[rows], verdict[rows]))
        return rows


@kernel
def _note_step(steps: Ints, served: Array, last_skill: Ints, who: Ints, skill: Ints) -> None:
    for row in range(len(who)):
        steps[who[row]] += 1
        served[who[row], skill[row]] += 1
        last_skill[who[row]] = skill[row]


@kernel
def _screen(
    action: Array,
    skill: Ints,
    item: Ints,
    who: Ints,
    skill_table: Ints,
    attempts: Array,
    last_skill: Ints,
    capped: Bools,
    most: int,
) -> tuple[bool, Ints]:
    turning, count = np.empty(len(who), np.int64), 0
    for row in range(len(who)):
        if action[row] == Action.DONE.value:
            continue
        needed = False
        if 0 <= item[row] < len(skill_table) and skill[row] >= 0:
            for slot in range(skill_table.shape[1]):
                needed |= skill_table[item[row], slot] == skill[row]
        if not needed:
            return False, turning
        if attempts[who[row], skill[row]] >= most:  # Or a sequencer could go on for ever.
            action[row], capped[who[row]] = Action.DONE.value, True
            continue
        turning[count] = row
        count += skill[row] != last_skill[who[row]]
    return True, turning[:count]


@kernel
def _close(
    status: Array, attempts: Array, who: Ints, skill: Ints, verdict: Array, most: int
) -> Ints:
    changed, count = np.empty(len(who), np.int64), 0
    for row in range(len(who)):
        if attempts[who[row], skill[row]] >= most and not verdict[row]:
            verdict[row] = Status.CAPPED.value
        changed[count] = row
        count += (verdict[row] != 0) & (status[who[row], skill[row]] == 0)
    for row in changed[:count]:
        status[who[row], skill[row]] = verdict[row]
    return changed[:count]
