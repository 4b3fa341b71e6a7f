"""What `growth` and `memory` have in common."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.data.roster import Roster
from tutor_sim.models.forgetting import first_clocks
from tutor_sim.models.gradual import online, passes, step
from tutor_sim.models.levels import share_knowing
from tutor_sim.models.likelihood import Likelihood, SkillSets
from tutor_sim.models.step import Answer, Traits
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.tracer import Outlook

_NO_CLOCKS, _NO_ANSWERS = np.empty((0, 0, 0)), np.empty(0, np.bool_)


class Gradual(StudentModel):
    """Every attempt teaches a little. `step.py` states the step, and the order of the traits."""

    in_logits: ClassVar[bool]

    def arrive(self, traits: Traits) -> State:
        return {"learnt": np.zeros_like(traits.start)}

    def fade(self, traits: Traits, state: State, retention: Floats) -> State:
        return {"learnt": state["learnt"] * retention}

    def ready(self, traits: Traits, state: State) -> Floats:
        difficulty = traits.difficulty
        return np.asarray(step.ready(traits.start, state["learnt"], difficulty, self.in_logits))

    def p_correct(self, traits: Traits, ready: Floats) -> Floats:
        return np.asarray((1 - traits.slip) * ready)

    def update(self, traits: Traits, state: State, answer: Answer) -> State:
        size = np.where(answer.first, traits.first_step, traits.step)
        return {"learnt": step.practised(state["learnt"], size, self.in_logits)}

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        return {}

    # What follows gives the results of StudentModel's own methods, several times as fast.

    def likelihood(self) -> Likelihood:
        scale = self.in_logits
        return Likelihood(partial(passes.forward, scale), partial(passes.backward, scale))

    def prepare(self) -> None:
        super().prepare()
        self._spacing = float(self.values["spacing"][0]) if self.forgets else 0.0
        self._compiled = SkillSets.of(self.curriculum).tables(
            self.tables, self.difficulty, (), self.grid.levels
        )

    def initial_state(self, roster: Roster) -> State:
        state = {
            "learnt": np.zeros((len(roster), *self.tables["start"].shape), np.float32),
            "practised": self.per_skill(roster, False, np.bool_),
            "weights": np.tile(self.grid.shares, (len(roster), 1)),
        }
        if self.forgets:
            state["clock"] = first_clocks(len(roster), self.values["half_life_days"])
        return state

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._play(online.ASK, who, item, _NO_ANSWERS, now)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        scores = online.scores(self._beliefs(), self._compiled, who, skill, now)
        return np.minimum(self._expected(who, share_knowing(scores, self.known_at)), 1)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        self._play(online.ANSWER, who, item, correct, now)

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        self._play(online.STUDY, who, item, _NO_ANSWERS, now)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        model, skills = (self._compiled, self.usual_items), np.ascontiguousarray(skills)
        return Outlook.of_gradual(
            *online.look_ahead(self._beliefs(), *model, who, skills, now, then)
        )

    def _play(self, trial: int, who: Ints, item: Ints, correct: Bools, now: Floats) -> Floats:
        model = self._compiled, self.curriculum.skill_table
        return online.play(self._beliefs(), *model, trial, who, item, correct, now)

    def _beliefs(self) -> online.Beliefs:
        state = self.state
        arrays = (
            state["learnt"],
            state["weights"],
            state.get("clock", _NO_CLOCKS),
            state["practised"],
        )
        return online.Beliefs(*arrays, self.in_logits, self.power_law, self._spacing)
