"""The multiscale model's parameters, and the model as a tracer."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parts import State
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import BREAK
from tutor_sim.models.likelihood import Likelihood
from tutor_sim.models.multiscale import passes
from tutor_sim.models.multiscale.look_ahead import look_ahead
from tutor_sim.models.multiscale.memory import bytes_per_row
from tutor_sim.models.multiscale.remembering import Remembering
from tutor_sim.models.multiscale.step import Outcomes
from tutor_sim.models.priors import Prior
from tutor_sim.models.step import Traits
from tutor_sim.models.student_model import StudentModel
from tutor_sim.tracers.tracer import Outlook

_FAST, _SLOW = ("30_seconds", "5_minutes"), ("2_hours", "2_days", "30_days", "ever")
_AS_LOGS = ("jump", "gain", "skill_rate", "item_rate")
"""The step takes the exponentials of these traits."""
_BLOCK_SIZE = 8192
"""Four times the usual, since its kernels take longer to call."""


class Multiscale(Remembering, StudentModel):
    """Practice leaves memory traces at several timescales, of both the skill and the item.

    So recent practice helps most, spaced practice lasts longest, and a practised item is easier
    than its skill's others. Each skill also has one all-or-none insight, as in BKT. Belief is the
    chance of a right answer to the skill's average item a day later. `step.py` has the equations.

    Examples
    --------
    >>> ts.fit(log, ts.Multiscale()).parameters.columns[:6]
    ['skill', 'base', 'prior', 'learn', 'jump', 'gain']
    """

    kind: ClassVar[str] = "multiscale"
    has_difficulty: ClassVar[bool] = True
    students_per_item: ClassVar[int] = 2
    """For one student, the item's offset does that job, and a difficulty would leave it none."""
    priors: ClassVar[dict[str, Prior]] = {
        "base": Prior(-1.0, by_skill=True),
        "prior": Prior(0.4, low=0, high=1, by_skill=True),
        "learn": Prior(0.18, low=0, high=1, by_skill=True),
        "jump": Prior(2.7, low=0, high=30, by_skill=True),
        "gain": Prior(1.0, low=0, by_skill=True, skill_sd=0.5),
        # One of these is kept positive, or the levels could all change sign.
        "base_loading": Prior(0.7, low=0, sd=1.0),
        "prior_loading": Prior(0.8, sd=1.0),
        "learn_loading": Prior(0.3, sd=1.0),
        "gain_loading": Prior(0.0, sd=1.0),
        **{f"for_{name}": Prior(0.22, low=0) for name in _FAST},
        # Within one sitting, the slow traces are all alike. So the log fixes their total weight,
        # and their shares stay as uncertain as the prior has them.
        "slow": Prior(0.22, low=0),
        **{f"logit_{name}": Prior(0.0) for name in _SLOW},
        "item_weight": Prior(1.0, low=0, sd=1.0),
        "power": Prior(1.0, low=0, high=20, sd=1.0),
        "satiety": Prior(0.73, low=0, high=1),
        "wrong": Prior(1.0, low=0, sd=1.0),
        "study": Prior(1.0, low=0, sd=1.0),
        "form_rate": Prior(0.08, low=0, high=5),
        "skill_rate": Prior(0.22, low=0, high=20),
        "item_rate": Prior(0.22, low=0, high=20),
    }

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        """In the order that `step.py` numbers them."""
        given = vars(parameters)

        def shifted(name: str, free: Floats) -> Floats:
            return np.asarray((free + given[f"{name}_loading"] * ability).clip(-20, 20))

        logits = np.broadcast_arrays(*(given[f"logit_{name}"] for name in _SLOW))
        weights = [given[f"for_{name}"] for name in _FAST]
        weights += list(parameters.slow * special.softmax(logits, axis=0))
        return {
            "base": shifted("base", parameters.base),
            "doubt": 1 / (1 + np.exp(shifted("prior", special.logit(parameters.prior)))),
            "learn": 1 / (1 + np.exp(-shifted("learn", special.logit(parameters.learn)))),
            "jump": parameters.jump,
            "gain": shifted("gain", np.log(parameters.gain + 1e-12)),
            **{name: given[name] for name in ("power", "satiety", "wrong", "study", "form_rate")},
            **{name: np.log(given[name] + 1e-12) for name in ("skill_rate", "item_rate")},
            **{f"skill {j}": weight for j, weight in enumerate(weights)},
            **{f"item {j}": weight * parameters.item_weight for j, weight in enumerate(weights)},
        }

    def likelihood(self) -> Likelihood:
        return Likelihood(passes.forward, passes.backward, _AS_LOGS, _BLOCK_SIZE, passes.arrange)

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        return {
            "kind": "multiscale",
            "fitted": super().as_population(curriculum)["model"]["fitted"],
        }

    @staticmethod
    def stacked(traits: dict[str, Floats], dtype: type = np.float64) -> Array:
        """Skills × traits × columns, as the step takes them."""
        tables = [np.exp(table) if name in _AS_LOGS else table for name, table in traits.items()]
        return np.ascontiguousarray(np.stack(tables, axis=1, dtype=dtype))

    # The tracer.

    def prepare(self) -> None:
        super().prepare()
        self.make_room(len(self.grid.levels))
        table = self.stacked(self.tables)
        self._traits = table[None], table[:1], tuple(self.grid.levels.tolist())

    def step_traits(self) -> tuple[Array, Array, tuple[float, ...]]:
        return self._traits

    def bytes_per_item_met(self) -> int:
        return bytes_per_row(len(self.grid.levels))

    def item_difficulty(self) -> Floats:
        return self.difficulty

    def initial_state(self, roster: Roster) -> State:
        weights = np.tile(self.grid.shares, (len(roster), 1))
        return self.newcomers(len(roster)) | {"weights": weights}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._expected(who, self.chances(who, item, now))

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self._expected(who, self.lasting_chances(who, skill, now))

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        chances = self.take_in(who, item, Outcomes.of(correct), now)
        self.weigh_levels(who, np.abs(chances - ~correct[:, None]))

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        self.take_in(who, item, Outcomes.of_study(len(who)), now)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        """At the skills' average items.

        A gain counts only if it outlasts a break. Asking for more than `then` needs would make it
        hang on the slow traces' shares, which a log with no times hardly fixes.
        """
        count, skill, (table, _, levels) = skills.shape[1], skills.ravel(), self._traits
        trials = self.on_average(who.repeat(count), skill, now.repeat(count), 0.0)
        model = table[0], levels, self.memories, self.state["weights"]
        later = np.maximum(then - now, BREAK).repeat(count)
        parts = look_ahead(*model, trials, self.item_shares.take(skill), later)
        return Outlook.of_gradual(*parts.reshape(3, *skills.shape))
