"""The base of student models: from a one-answer step to a fit, a tracer and a population."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.errors import InputError, unknown
from tutor_sim.base.parameters import by_skill
from tutor_sim.base.parts import State
from tutor_sim.base.settings import invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.models import forgetting, levels, one_pass
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.fitter import Fit
from tutor_sim.models.likelihood import Likelihood
from tutor_sim.models.numerical import numerical_likelihood
from tutor_sim.models.priors import AbilityGrid, Prior
from tutor_sim.models.step import Answer, Traits
from tutor_sim.models.stepping import Stepping
from tutor_sim.tracers.fitting import by_name
from tutor_sim.tracers.tracer import Outlook, Tracer

_STEP = {"traits", "arrive", "ready", "p_correct", "update", "fade", "known"}
_FROM_STEP = (
    *("likelihood", "as_population", "group_traits", "initial_state", "predict", "predictions"),
    *("belief", "observe", "observe_study", "outlook", "weigh"),
)


class StudentModel(Tracer, Stepping):
    """An account of how students learn. Subclass it to fit, trace, simulate and calibrate one.

    Each student has one hidden ability, which is standard normal. Given that ability, each skill
    has *traits*, which never change, and a *state*, which changes with practice. The tracer follows
    the state at each of a few levels of ability, and weighs the levels by the answers so far.

    A subclass sets `priors`, and defines `arrive`, `ready` and `update` in elementwise NumPy. Their
    arrays have a row for each attempt and a column for each level.

    Parameters
    ----------
    leave_out
        Optional parameters that are not to be fitted. "forgetting" stands for both of its own.
    fitted
        The estimates, which `fit` fills in.

    Examples
    --------
    >>> class Steady(ts.StudentModel):
    ...     priors = {"start": ts.Prior(0.0, by_skill=True), "gain": ts.Prior(0.1, low=0)}
    ...     def arrive(self, traits):
    ...         return {"logit": traits.start + traits.ability}
    ...     def ready(self, traits, state):
    ...         return 1 / (1 + np.exp(-state["logit"]))
    ...     def update(self, traits, state, answer):
    ...         return {"logit": state["logit"] + traits.gain}
    >>> ts.fit(log, Steady()).parameters.columns
    ['skill', 'start', 'gain', 'flags']
    """

    priors: ClassVar[dict[str, Prior]] = {}
    """By parameter. A setting of the same name, unless it is None, fixes that parameter."""
    grid: ClassVar[AbilityGrid] = AbilityGrid.normal(8, reach=2.8)
    """Sixteen levels would take half as long again, and lower held-out log loss by only 0.0001."""
    has_difficulty: ClassVar[bool] = False
    """If so, each item's difficulty is fitted, about 0, and the step has `traits.difficulty`."""
    students_per_item: ClassVar[int] = 1
    """An item that fewer answered gets no difficulty of its own."""
    shares_difficulty: ClassVar[bool] = False
    """If so, its population has the course's difficulties, so `calibrate` fits it on those."""
    power_law: ClassVar[bool] = False
    """The curve of forgetting, for a model that defines `fade`. Otherwise it is exponential."""
    known_at: ClassVar[float] = 0.8
    """The P(correct) that counts as knowing a skill, unless the model defines `known`."""

    leave_out: list[str] = []
    """Optional parameters that are not to be fitted, such as "forgetting"."""
    fitted: Estimates | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        """A built-in model's kernels and population would ignore a change to its step."""
        super().__init_subclass__(**options)
        if not cls.is_built_in() and _STEP & vars(cls).keys():
            for name in _FROM_STEP:
                if getattr(cls, name).__module__.startswith("tutor_sim."):
                    setattr(cls, name, getattr(StudentModel, name))

    # What a model defines.

    def traits(self, parameters: Traits, ability: Floats) -> dict[str, Array]:
        """What the step needs to know of each skill (a row) at each `ability` (a column).

        By default, the parameters themselves and the ability.
        """
        own = {name: getattr(parameters, name) for name in self.priors}
        return own | {"ability": ability}

    def arrive(self, traits: Traits) -> State:
        """The state of a skill before any practice."""
        raise self._lacks("arrive")

    def ready(self, traits: Traits, state: State) -> Floats:
        """The chance that the skill works, at an attempt now."""
        raise self._lacks("ready")

    def p_correct(self, traits: Traits, ready: Floats) -> Floats:
        """From the chance that all of an item's skills work. Guesses and slips belong here."""
        return ready

    def update(self, traits: Traits, state: State, answer: Answer) -> State:
        """The parts of the state that an attempt changes."""
        raise self._lacks("update")

    def fade(self, traits: Traits, state: State, retention: Floats) -> State:
        """The parts that change when only the share `retention` is left of what was learnt.

        A model that defines this gains the parameters `half_life_days` and `spacing`.
        """
        return {}

    def known(self, traits: Traits, state: State) -> Floats:
        """The chance that the skill is known: by default, that P(correct) reaches `known_at`."""
        score = self.p_correct(traits, self.ready(traits, state))
        return levels.share_knowing(score, self.known_at)

    def likelihood(self) -> Likelihood:
        """A model may give a compiled one, which must agree with its step."""
        return numerical_likelihood(self)

    @classmethod
    def is_gradual(cls) -> bool:
        """Whether knowing is a matter of degree, as it is unless the model defines `known`."""
        return cls.known is StudentModel.known

    def _lacks(self, method: str) -> InputError:
        """Only a model that brings its own likelihood, tracer and population may do without."""
        return InputError(f"the student model {self.kind} does not define {method}")

    # Its parameters.

    @classmethod
    def every_prior(cls) -> dict[str, Prior]:
        """Its own, and those of forgetting if it forgets."""
        added = forgetting.FORGETTING if cls.fade is not StudentModel.fade else {}
        return cls.priors | {name: added[name] for name in added if name not in cls.priors}

    def given(self, name: str) -> Any:
        return getattr(self, name) if name in type(self).model_fields else None

    def to_fit(self, timed: bool) -> dict[str, Prior]:
        """The parameters that a log, with times or without, is to determine."""
        left_out = set(self.leave_out)
        if "forgetting" in left_out or not timed:
            left_out |= set(forgetting.FORGETTING)
        return {
            name: prior
            for name, prior in self.every_prior().items()
            if self.given(name) is None and (prior.off is None or name not in left_out)
        }

    def parameters_of(self, skills: Sequence[str]) -> dict[str, Floats]:
        """The values, by skill, of those that are fitted or given."""
        if self.fitted is None:
            given = {name: self.given(name) for name in self.every_prior()}
            return {
                name: np.array(by_skill(value, skills), np.float64)
                for name, value in given.items()
                if value is not None
            }
        return {name: self.fitted.by_skill(name, skills) for name in self.fitted.shared}

    def trait_tables(self, parameters: dict[str, Floats], ability: Floats) -> dict[str, Floats]:
        """`traits`, each as a full table. A parameter that is missing is one that is off."""
        columns = {name: np.array([[prior.off]]) for name, prior in self.every_prior().items()}
        columns |= {name: values[..., None] for name, values in parameters.items()}
        shape = np.broadcast_shapes(ability.shape, *(each.shape for each in columns.values()))
        traits = self.traits(Traits(**columns), ability)
        return {name: np.broadcast_to(values, shape) for name, values in traits.items()}

    def difficulty_of(self, curriculum: Curriculum) -> Floats:
        return by_name(self.fitted.difficulty if self.fitted else {}, curriculum.items)

    @model_validator(mode="after")
    def _check(self) -> Self:
        priors = self.every_prior()
        optional = [name for name, prior in priors.items() if prior.off is not None]
        allowed = [name for name in optional if name not in forgetting.FORGETTING]
        if "half_life_days" in optional:
            allowed.append("forgetting")
        problems = [
            (("leave_out",), unknown("optional parameter", name, allowed))
            for name in self.leave_out
            if name not in allowed
        ]
        if self.fitted:
            rows = [self.fitted.shared, *map(dict, self.fitted.skills.values())]
            faults = {f"{name} is missing" for name in priors.keys() - {*rows[0], *optional}} | {
                f"{name} cannot be {value}"
                for row in rows
                for name, value in row.items()
                if name not in priors or not priors[name].allows(value)
            }
            problems += [(("fitted",), fault) for fault in sorted(faults)]
        if problems:
            raise invalid(problems)
        return self

    # The fit.

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None and (self.has_difficulty or bool(self.to_fit(timed=True)))

    def fit(self, log: ResponseLog) -> Self:
        return self.with_estimates(Fit.of(self, log).estimates)

    def with_estimates(self, estimates: Estimates) -> Self:
        return self.model_copy(update={"fitted": estimates})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        if self.fitted is None:
            return {}
        priors = self.every_prior()
        shared = {name: value for name, value in self.fitted.pooled if not priors[name].by_skill}
        return {skill: dict(own) | shared for skill, own in self.fitted.skills.items()}

    # The population.

    @classmethod
    def summary(cls) -> str:
        """The first line of its docstring, if it has one of its own."""
        return (cls.__doc__ or "").strip().partition("\n")[0]

    def as_population(self, curriculum: Curriculum) -> dict[str, Any]:
        model = self.model_dump(mode="json", exclude_none=True)
        if self.fitted:
            model["fitted"]["difficulty"] = self.difficulties_in(curriculum)
        return {"kind": "modelled", "model": model}

    def difficulties_in(self, curriculum: Curriculum) -> dict[str, float]:
        fitted = self.fitted.difficulty if self.fitted else {}
        return {item: fitted[item] for item in curriculum.items if item in fitted}

    def group_traits(self, mean: float, sd: float) -> dict[str, Any]:
        """The population's settings for a subgroup whose abilities are normal, if it has any."""
        return {"ability": {"normal": [mean, sd]}}

    def takes_difficulty_from(self, curriculum: Curriculum) -> bool:
        """Whether the curriculum's own difficulties are the fitted ones, as in a study."""
        return np.array_equal(curriculum.difficulty or (), self.difficulty_of(curriculum))

    @staticmethod
    def learner_settings(parameters: dict[str, Floats]) -> dict[str, Any]:
        """The parameters that every built-in population takes under the same name."""
        names = ("first_worth", *forgetting.FORGETTING)
        return {name: float(parameters[name][0]) for name in names if name in parameters}

    # The tracer.

    @property
    def student_model(self) -> Self:
        return self

    def prepare(self) -> None:
        self.values = self.parameters_of(self.curriculum.skills)
        tables = self.trait_tables(self.values, self.grid.levels)
        self.tables = {name: np.ascontiguousarray(table) for name, table in tables.items()}
        self.difficulty = self.difficulty_of(self.curriculum)
        self.forgets = "half_life_days" in self.values

    def initial_state(self, roster: Roster) -> State:
        traits = {
            name: np.broadcast_to(table, (len(roster), *table.shape))
            for name, table in self.tables.items()
        }
        return self.arrival(traits) | {"weights": np.tile(self.grid.shares, (len(roster), 1))}

    def traits_of(self, who: Ints, skill: Ints) -> dict[str, Array]:
        return {name: table.take(skill, axis=0) for name, table in self.tables.items()}

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._expected(who, self.step(who, item, now)[0].p_correct)

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self._expected(who, self.chance_known(who, skill, now)).clip(0, 1)

    def beliefs(self, who: Ints, now: Floats) -> Floats:
        count = len(self.curriculum.skills)
        skills = np.tile(np.arange(count), len(who))
        return self.belief(who.repeat(count), skills, now.repeat(count)).reshape(len(who), count)

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        step, attempts = self.step(who, item, now)
        self.weigh_levels(who, step.chance_of(correct))
        self.finish(step, attempts, correct)

    def observe_study(self, who: Ints, item: Ints, now: Floats) -> None:
        self.finish(*self.step(who, item, now), None)

    def outlook(self, who: Ints, skills: Ints, now: Floats, then: Floats) -> Outlook:
        count = skills.shape[1]
        student, now, then = who.repeat(count), now.repeat(count), then.repeat(count)
        ahead = self.look_ahead(
            student, skills.ravel(), now, then, self.usual_items[skills.ravel()]
        )
        gain, score, right, *beliefs = (
            self._expected(student, each).reshape(skills.shape) for each in ahead
        )
        if self.is_gradual():
            return Outlook.of_gradual(gain, score, right)
        return Outlook.from_beliefs(gain, 1 - beliefs[0], right, np.array(beliefs[1:]))

    def predictions(self, log: ResponseLog) -> Floats | None:
        return one_pass.predictions(self, log)

    def weigh_levels(self, who: Ints, likelihood: Floats) -> None:
        levels.weigh(self.state["weights"], who, likelihood)

    def ability(self, who: Ints) -> Floats:
        """Each student's expected ability, in standard deviations from the average."""
        return self._expected(who, np.tile(self.grid.levels, (len(who), 1)))

    def _expected(self, who: Ints, by_level: Floats) -> Floats:
        return levels.expected(self.state["weights"], who, by_level)
