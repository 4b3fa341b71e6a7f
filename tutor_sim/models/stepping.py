"""Students' states, moved on by a model's step. The tracer and the population share this."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parts import State, Stateful
from tutor_sim.models import forgetting
from tutor_sim.models.step import Step, Traits, attempts_of
lazy from tutor_sim.models.student_model import StudentModel

_OWN = "skill "
"""Begins the names of the model's own state, so that it may use any."""


def rows_at(table: Array, who: Ints, skill: Ints) -> Array:
    """`table[who, skill]`, for a contiguous table with a third axis, several times as fast."""
    rows: Array = table.reshape(-1, table.shape[2]).take(who * table.shape[1] + skill, axis=0)
    return rows


class Attempts(NamedTuple):
    """Some students' skills as they stand at some time, with a row for each."""

    student: Ints
    skill: Ints
    time: Floats
    traits: dict[str, Array]
    state: State
    retention: Floats | None


class Stepping(Stateful):
    """A tracer has a column for each level of ability. A population has each student's own."""

    @property
    @abstractmethod
    def student_model(self) -> StudentModel:
        """Whose step it is. It has been prepared."""

    @abstractmethod
    def traits_of(self, who: Ints, skill: Ints) -> dict[str, Array]: ...

    def arrival(self, traits: dict[str, Floats]) -> State:
        """The state of new students, from their traits as students × skills × columns."""
        model, shape = self.student_model, next(iter(traits.values())).shape
        own = model.arrive(Traits(**traits))
        state: State = {_OWN + name: np.full(shape, each, np.float64) for name, each in own.items()}
        state["practised"] = np.zeros(shape[:2], np.bool_)
        if model.forgets:
            state["clock"] = forgetting.first_clocks(shape[0], model.values["half_life_days"])
            state["spacing"] = np.full(shape[0], model.values["spacing"][0])
        return state

    def skills_now(
        self, who: Ints, skill: Ints, now: Floats, difficulty: Floats | None = None
    ) -> Attempts:
        """On items of some `difficulty`, or else on average ones."""
        model, traits, retention = self.student_model, self.traits_of(who, skill), None
        traits["difficulty"] = (
            np.zeros((len(who), 1)) if difficulty is None else difficulty[:, None]
        )
        state = {
            name.removeprefix(_OWN): rows_at(table, who, skill)
            for name, table in self.state.items()
            if name.startswith(_OWN)
        }
        if model.forgets:
            retention = forgetting.retentions(self.state["clock"], who, skill, now, model.power_law)
            state |= model.fade(Traits(**traits), state, retention[:, None])
        return Attempts(who, skill, now, traits, state, retention)

    def chance_known(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        skills = self.skills_now(who, skill, now)
        return self.student_model.known(Traits(**skills.traits), skills.state)

    def step(self, who: Ints, item: Ints, now: Floats) -> tuple[Step, Attempts]:
        model, (answer, skill) = self.student_model, attempts_of(self.curriculum, item)
        attempts = self.skills_now(who[answer], skill, now[answer], model.difficulty[item[answer]])
        return Step(model, attempts.traits, attempts.state, answer), attempts

    def look_ahead(
        self, who: Ints, skill: Ints, now: Floats, then: Floats, item: Ints
    ) -> list[Floats]:
        """What one attempt now would do, at an item as hard as these. Changes nothing.

        It gives the expected gain in P(correct) `then`, and that P(correct) without the attempt,
        and now. Where a skill is known or not, it also gives the chance that it is, and each
        answer's chance times the doubt after it.
        """
        model, alone = self.student_model, np.arange(len(who))
        here, later = (
            self.skills_now(who, skill, time, model.difficulty[item]) for time in (now, then)
        )
        traits, step = Traits(**here.traits), Step(model, here.traits, here.state, alone)
        score, first = (
            Step(model, here.traits, later.state, alone).p_correct,
            ~self.state["practised"][who, skill],
        )
        gain, unknown = -score, []
        for correct in (np.zeros_like(first), np.ones_like(first)):
            after = step.state_after(correct, np.zeros_like(first), first)
            if not model.is_gradual():
                unknown.append(step.chance_of(correct) * (1 - model.known(traits, after)))
            if here.retention is not None:
                clock = self.state["clock"][who, skill][:, None]
                forgetting.note_attempt(
                    clock, alone, 0, now, self.state["spacing"][who], here.retention
                )
                retention = forgetting.retentions(clock, alone, 0 * alone, then, model.power_law)
                after |= model.fade(traits, after, retention[:, None])
            gain = gain + step.chance_of(correct) * Step(model, here.traits, after, alone).p_correct
        beliefs = [] if model.is_gradual() else [model.known(traits, here.state), *unknown]
        return [gain, score, step.p_correct, *beliefs]

    def finish(self, step: Step, attempts: Attempts, correct: Bools | None) -> None:
        """Write the state that the answers leave. With none, these are study trials."""
        studied = np.full(len(step.starts), correct is None)
        student, skill = attempts.student, attempts.skill
        first = ~self.state["practised"][student, skill]
        for name, values in step.state_after(
            studied if correct is None else correct, studied, first
        ).items():
            self.state[_OWN + name][student, skill] = values
        self.state["practised"][student, skill] = True
        if attempts.retention is not None:
            clock, spacing = self.state["clock"], self.state["spacing"][student]
            forgetting.note_attempt(
                clock, student, skill, attempts.time, spacing, attempts.retention
            )
