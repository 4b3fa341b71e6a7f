"""A tutor puts its three parts together, and keeps the records that they share."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, count_in
from tutor_sim.base.errors import InputError
from tutor_sim.base.guards import guard
from tutor_sim.base.parts import State, Stateful
from tutor_sim.base.settings import Count, Settings
from tutor_sim.data.curriculum import NO_SKILL
from tutor_sim.data.events import Action, Status
from tutor_sim.data.evidence import Explaining
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.tracer import AnyTracer, Tracer
from tutor_sim.tutors import records
from tutor_sim.tutors.mastery import AnyMasteryRule, Threshold
from tutor_sim.tutors.sequencers.chain import AnySequencer
from tutor_sim.tutors.sequencers.sequencer import Blocked
from tutor_sim.tutors.view import Choices, View

_PRACTISE = Action.PRACTISE.value
"""An enum's value is slow to look up, for a live tutor's batch of one."""


class Decision(NamedTuple):
    """A new status for one skill of each of some students."""

    who: Ints
    skill: Ints
    status: Array


class Refit(Settings):
    """The tracer is fitted again, at intervals, on a cohort's answers so far."""

    every_days: Annotated[float, Field(ge=0.01)]
    cohort: Annotated[int, Field(ge=1, le=100_000)] = 5000
    """How many students share a tracer."""
    tracer: AnyTracer | None = None
    """What to fit, if not the tutor's own tracer."""


class BatchTutor(Stateful):
    """A tutor's settings and, once started, the tutor itself, for a batch of students at a time.

    The engine calls it directly. The live `tutor_sim.Tutor` calls it with a batch of one.
    """

    tracer: AnyTracer | None = None
    mastery: AnyMasteryRule = Threshold()
    sequencer: AnySequencer = Blocked()
    max_attempts: Count = 200
    """Per skill. A skill that reaches it is left, and is not declared mastered."""
    reuse_items: bool = True
    """Whether a pool that is used up starts again. If not, its skill is left."""
    teachers: Annotated[int, Field(ge=1, le=1000)] = 1
    """In each class, for a sequencer that sends students to one."""
    explaining: Explaining = Explaining()
    """What the tutor assumes of explanations, for a sequencer that asks for them."""
    refit: Refit | None = None

    @field_validator("mastery", mode="before")
    @classmethod
    def _adjust_default(cls, rule: Any) -> Any:
        """The default rule's settings need no kind, so that `mastery.at` can be set by itself."""
        is_default = isinstance(rule, Mapping) and rule.keys() <= Threshold.model_fields.keys()
        return {"kind": Threshold.kind, **rule} if is_default else rule

    @model_validator(mode="after")
    def _check_tracer(self) -> Self:
        parts = (self.mastery, self.sequencer)
        needy = [f'the {part.role} "{part.kind}"' for part in parts if part.needs_tracer]
        if self.tracer is None and (needy or self.refit):
            who_needs = needy[0] if needy else "refit"
            raise ValueError(f'{who_needs} needs a tracer, such as tracer = {{ kind = "bkt" }}')
        if self.tracer and self.sequencer.needs_explanations:
            if self.refit:
                raise ValueError(
                    "a refit rebuilds beliefs from answers, and would lose explanations"
                )
            if self.tracer.evidence_refusal:
                raise ValueError(self.tracer.evidence_refusal)
        return self

    @property
    def unfit_to_decide(self) -> str:
        """Why the tracer cannot serve the mastery rule. Empty if it can."""
        if self.tracer is None or self.tracer.follows_learning or not self.mastery.needs_tracer:
            return ""
        return (
            f"the tracer {self.tracer.kind} allows for no learning, so about half of what its "
            "belief declares mastered is not. Use a rule that needs no belief, such as "
            'mastery = "streak", or a tracer such as "ability-bkt"'
        )

    def prepare(self) -> None:
        self.decisions: list[Decision] = []
        most_attempts = np.full(len(self.curriculum.skills), self.max_attempts)
        most_served = most_attempts if self.reuse_items else self.curriculum.pool_sizes
        most_served = most_served * (self.curriculum.pool_sizes > 0)
        self.limits = np.column_stack([most_attempts, most_served])

    def initial_state(self, roster: Roster) -> State:
        has_items = self.curriculum.pool_sizes > 0
        status = np.where(has_items, Status.OPEN, Status.OUT_OF_ITEMS)
        per_student = {
            "steps": 0,
            "first_open": has_items.argmax(),
            "last_skill": NO_SKILL,
            "helped_at": -1,
            "stopped": False,
            "answered_at": -np.inf,
            "session_end": np.inf,
            "later_seconds": 0.0,
            "test_time": np.nan,
            "explained_at": -1,
            "all_wrong": False,
        }
        return {
            "status": self.per_skill(roster, status, np.int8),
            "attempts": self.per_skill(roster, 0, np.int32),
            "missed": self.per_skill(roster, False, np.bool_),
            "explanations": self.per_skill(roster, 0, np.int16),
            "served": self.per_skill(roster, 0, np.int32),
            **{name: np.full(len(roster), value) for name, value in per_student.items()},
        }

    def enrol(self, roster: Roster) -> None:
        super().enrol(roster)
        state = self.state
        self._progress = records.Progress(
            state["status"], state["attempts"], state["served"], state["first_open"], self.limits
        )
        self._walk = records.Walk(state["steps"], state["last_skill"], state["stopped"])
        self.use_tracer(self.tracer)

    def restore(self, who: Ints, saved: State, prefix: str = "") -> None:
        # Students who were saved by release 0.1.0 have neither.
        unrecorded = {prefix + name: np.array(False) for name in ("missed", "all_wrong")}
        super().restore(who, unrecorded | saved, prefix)

    def use_tracer(self, started: Tracer | None) -> None:
        self.tracer = started
        self.view = View(self.curriculum, started, self.state, self.limits, self.explaining)
        if self.has_plug_in():
            guard(self.view, self, optional=("skill", "item"))

    def guard(self, allow_no_skill: bool) -> None:
        """Plug-ins can reach only its parts and its view."""
        for _, member in self._members():
            member.guard(allow_no_skill)

    def set_only(self, skills: Bools) -> None:
        """Before any practice, set aside the skills that are not part of each student's course."""
        self.state["status"][~skills] = Status.SET_ASIDE
        self.state["first_open"][:] = skills.argmax(axis=1)

    def plan(self, who: Ints, session_end: float, later_seconds: float, test_time: float) -> None:
        """Learn of the calendar, at the start of a session."""
        self.state["session_end"][who] = session_end
        self.state["later_seconds"][who] = later_seconds
        self.state["test_time"][who] = test_time

    def choose(self, who: Ints, now: Floats) -> Choices:
        """What to do next. A skill that proves to be mastered already is skipped."""
        if self.mastery.can_lapse:
            back = np.flatnonzero(self.view.is_returning(who, now))
            self._judge_each(who[back], self.view.has_status(who[back], Status.MASTERED), now[back])
        choices, rows = self._propose(who, now)
        # Judge each skill that a student turns to. Where that closes it, ask the sequencer again.
        while rows.size:
            rows = rows[self._judge(who[rows], choices.skill[rows], now[rows])]
            if rows.size:
                choices[rows], unjudged = self._propose(who[rows], now[rows])
                rows = rows[unjudged]
        if self.mastery.can_lapse:
            choices.action[choices.action == Action.DONE.value] = Action.WAIT
        return choices

    def observe(self, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        """Update on answers to items shown at `now`, and then judge the skills practised."""
        if self.tracer is not None:
            self.tracer.observe(who, choices.item, correct, now)
        state, all_wrong = self.state, self.state["all_wrong"]
        records.note_answer(state["steps"], state["answered_at"], all_wrong, who, correct, now)
        for action, rows, chosen in choices.by_action():
            if action == _PRACTISE:
                self._note_practice(who[rows], chosen, correct[rows], now[rows])
        found_known = self.sequencer.observe(self.view, who, choices, correct, now)
        if found_known is not None:
            found_known = found_known & ~all_wrong[who, None]
            self._judge_each(who, found_known, now, Status.MASTERED)

    def observe_help(self, who: Ints) -> None:
        self.state["helped_at"][who] = self.state["steps"][who]

    def observe_explanation(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        """Update on what an explanation says of a skill, and then judge the skill."""
        self.view.tracer.weigh(who, skill, odds, now)
        self._overlook_wrong_answers(who[odds > 1], skill[odds > 1])
        self.state["explained_at"][who] = self.state["steps"][who]
        count_in(self.state["explanations"], who, skill)
        self._judge(who, skill, now)

    def judge_by_belief(self, who: Ints, skill: Ints, now: Floats) -> None:
        """Judge the skills as if their latest answers had not been wrong."""
        self._overlook_wrong_answers(who, skill)
        self._judge(who, skill, now)

    def take_decisions(self) -> list[Decision]:
        """The changes of status since this was last called."""
        decisions, self.decisions = self.decisions, []
        return decisions

    def _overlook_wrong_answers(self, who: Ints, skill: Ints) -> None:
        self.state["missed"][who, skill] = self.state["all_wrong"][who] = False

    def _note_practice(self, who: Ints, choices: Choices, correct: Bools, now: Floats) -> None:
        records.note_practice(self.state["served"], self.state["last_skill"], who, choices.skill)
        for rows, skill in self.curriculum.skills_of(choices.item):
            own, right, at = who[rows], correct[rows], now[rows]
            records.note_attempt(self.state["attempts"], self.state["missed"], own, skill, right)
            self.mastery.observe(own, skill, right, at)
            self._judge(own, skill, at)

    def _propose(self, who: Ints, now: Floats) -> tuple[Choices, Ints]:
        """The sequencer's checked choices, and the rows in which it turns to another skill."""
        choices = self.sequencer.choose(self.view, who, now)
        if isinstance(choices, Choices):
            action, skill, item = choices.action, choices.skill, choices.item
            if action.shape == skill.shape == item.shape == who.shape:
                state = self._progress, self._walk, self.curriculum.skill_table
                are_valid, turning = records.vet(*state, who, action, skill, item)
                if are_valid:
                    return choices, turning
        raise InputError(
            f"the sequencer {self.sequencer.kind} must give each student a skill of the "
            "curriculum and one of its items, as view.practise(who, skill) and "
            "view.practise_item(who, item) do"
        )

    def _judge_each(self, who: Ints, skills: Bools, now: Floats, as_: Status | None = None) -> None:
        for skill in np.flatnonzero(skills.any(axis=0)):
            rows = np.flatnonzero(skills[:, skill])
            self._judge(who[rows], np.full_like(rows, skill), now[rows], as_)

    def _judge(self, who: Ints, skill: Ints, now: Floats, as_: Status | None = None) -> Ints:
        """Apply the mastery rule's verdict, or a given one. Gives the rows that changed."""
        if as_ is None:
            verdict = np.array(self.mastery.status(self.view, who, skill, now), np.int8)
        else:
            verdict = np.full(len(who), as_, np.int8)
        if verdict.shape != who.shape:
            raise InputError(f"the mastery rule {self.mastery.kind} must give a status per student")
        rows = records.apply_verdicts(self._progress, who, skill, verdict, self.mastery.can_lapse)
        if rows.size:
            self.decisions.append(Decision(who[rows], skill[rows], verdict[rows]))
        return rows
