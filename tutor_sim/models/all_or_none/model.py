"""The model behind `ability-bkt` and `memory-bkt`."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.data.roster import Roster
from tutor_sim.models.all_or_none import online, passes, step
from tutor_sim.models.forgetting import first_clocks, retentions
from tutor_sim.models.likelihood import Likelihood, SkillSets
from tutor_sim.models.priors import FIRST_WORTH, Prior
from tutor_sim.models.step import LEAST_CHANCE, Answer, Traits, chance_from
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.tracer import Outlook

_MOST_LOGITS = 35.0
"""Keeps a guess or slip that was given as 0 finite."""
_LOG_ODDS = ("unaided", "aided")
_NO_NUMBERS, _NO_FLAGS = np.empty((0, 0, 0)), np.empty((0, 0), np.bool_)


class AllOrNone(StudentModel):
    """A skill is known or not, and is learnt all at once.

    This is Bayesian Knowledge Tracing, in which ability shifts every parameter in logits, items
    have difficulties, and what was learnt can be forgotten. `step.py` states the step.
    """

    has_difficulty: ClassVar[bool] = True
    priors: ClassVar[dict[str, Prior]] = {
        "prior": Prior(0.4, low=0, high=1, sd=1.0, by_skill=True),
        "learn": Prior(0.15, low=0, high=1, sd=1.0, by_skill=True),
        # Past a half, "known" and "unknown" could trade places.
        "guess": Prior(0.25, low=0, high=0.5, by_skill=True, skill_sd=1.5),
        "slip": Prior(0.1, low=0, high=0.5, by_skill=True),
        "prior_loading": Prior(0.5, low=0),
        "learn_loading": Prior(0.5, low=0),
        "answer_loading": Prior(0.5, low=0),
        "skew": Prior(0.0, low=-0.5, high=0.5, sd=3.0, off=0.0),
        "first_worth": FIRST_WORTH,
    }

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        def shifted(chance: Floats, loading: str) -> Floats:
            shift = getattr(parameters, f"{loading}_loading", 0.0) * ability
            return np.asarray((special.logit(chance) + shift).clip(-_MOST_LOGITS, _MOST_LOGITS))

        ability = skewed(ability, getattr(parameters, "skew", 0.0))
        learn = special.expit(shifted(parameters.learn, "learn"))
        prior = special.expit(shifted(parameters.prior, "prior"))
        return {
            "prior": prior.clip(LEAST_CHANCE, 1 - LEAST_CHANCE),
            "learn": learn,
            "first_learn": np.minimum(learn * getattr(parameters, "first_worth", 1.0), 1),
            "unaided": shifted(parameters.guess, "answer"),
            "aided": shifted(1 - parameters.slip, "answer"),
        }

    def arrive(self, traits: Traits) -> State:
        return {"doubt": 1 - traits.prior, "fragile": np.zeros_like(traits.prior)}

    def fade(self, traits: Traits, state: State, retention: Floats) -> State:
        doubt, fragile = step.faded(state["doubt"], state["fragile"], retention)
        return {"doubt": doubt, "fragile": fragile}

    def ready(self, traits: Traits, state: State) -> Floats:
        return np.asarray(1 - state["doubt"])

    def known(self, traits: Traits, state: State) -> Floats:
        return self.ready(traits, state)

    def p_correct(self, traits: Traits, ready: Floats) -> Floats:
        unaided, aided = (
            chance_from(np.exp(log_odds - traits.difficulty))
            for log_odds in (traits.unaided, traits.aided)
        )
        return np.asarray(unaided + ready * (aided - unaided))

    def update(self, traits: Traits, state: State, answer: Answer) -> State:
        learn = np.where(answer.first, traits.first_learn, traits.learn)
        return {
            "doubt": step.doubt_after(answer.failed, learn),
            "fragile": step.fragile_after(state["doubt"], state["fragile"], answer.failed, learn),
        }

    def weigh(self, who: Ints, skill: Ints, odds: Floats, now: Floats) -> None:
        state, doubt = self.state, self.state["doubt"][who, skill].astype(np.float64)
        if self.forgets:
            retention = retentions(state["clock"], who, skill, now, self.power_law)[:, None]
            fragile = state["fragile"][who, skill]
            doubt = step.faded(doubt, fragile, retention)[0]
        likelihood = doubt + (1 - doubt) * odds[:, None]
        weights = state["weights"][who] * likelihood
        state["weights"][who] = weights / weights.sum(axis=1, keepdims=True)
        state["doubt"][who, skill] = doubt / likelihood
        if self.forgets:
            # The state is held as of the latest attempt, so the fading is taken out again.
            state["fragile"][who, skill] = fragile = fragile * odds[:, None] / likelihood
            state["doubt"][who, skill] -= fragile * (1 - retention)

    # What follows gives the results of StudentModel's own methods, several times as fast.

    def likelihood(self) -> Likelihood:
        return Likelihood(passes.forward, passes.backward, _LOG_ODDS)

    def prepare(self) -> None:
        super().prepare()
        self.item_skills = self.curriculum.skill_table
        self._spacing = float(self.values["spacing"][0]) if self.forgets else 0.0
        self.compiled = SkillSets.of(self.curriculum).tables(
            self.tables, self.difficulty, _LOG_ODDS, self.grid.levels
        )

    def initial_state(self, roster: Roster) -> State:
        """Only what this fit needs: 32 bytes for a student and skill, if it does not forget."""
        shape = len(roster), *self.tables["prior"].shape
        doubt = np.full(shape, 1 - self.tables["prior"], np.float64 if self.forgets else np.float32)
        state = {"doubt": doubt, "weights": np.tile(self.grid.shares, (len(roster), 1))}
        if self.forgets:
            state |= {
                "fragile": np.zeros(shape),
                "clock": first_clocks(len(roster), self.values["half_life_days"]),
            }
        if not np.array_equal(self.tables["learn"], self.tables["first_learn"]):
            state["practised"] = self.per_skill(roster, False, np.bool_)
        return state

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return online.predict(self._beliefs(), self.compiled, self.item_skills, who, item, now)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return online.belief(self._beliefs(), self.compiled.levels, who, skill, now)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        model = self.compiled, self.item_skills, self._spacing
        online.observe(self._beliefs(), *model, who, item, correct, now)

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        model = self.compiled, self.item_skills, self._spacing
        online.observe(self._beliefs(), *model, who, item, np.empty(0, np.bool_), now)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        model, skills = (
            (self.compiled, self.outlook_items(), self._spacing),
            np.ascontiguousarray(skills),
        )
        return Outlook(*online.outlook(self._beliefs(), *model, who, skills, now, then))

    def outlook_items(self) -> Ints:
        return self.usual_items

    def chances(self, item: Ints) -> Floats:
        """Items × (without their skills, with them) × levels: the chance of a right answer."""
        odds = self.compiled.traits[self.compiled.skill_set[item], step.UNAIDED :]
        return np.asarray(chance_from(odds * self.compiled.ease[item, None, None]))

    def _beliefs(self) -> online.Beliefs:
        state = self.state
        return online.Beliefs(
            state["doubt"],
            state["weights"],
            state.get("fragile", _NO_NUMBERS),
            state.get("clock", _NO_NUMBERS),
            state.get("practised", _NO_FLAGS),
        )


def skewed(ability: Floats, skew: Any) -> Floats:
    """Real classes often have a long tail of very weak students."""
    return np.asarray(ability * special.exprel(skew * ability))
