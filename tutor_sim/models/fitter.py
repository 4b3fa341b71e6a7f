"""The one fitter of student models. It finds the mode of the posterior that `objective.py` states.

1. A rough climb by L-BFGS, from the priors' usual values.
2. The variance of items' difficulties is estimated from where that ended (empirical Bayes).
3. A final climb.

Each climb takes steps that `preconditioner.py` has scaled by the Hessian at its start. A fit can
then be restarted, to look for rival optima, and refitted, to measure its error.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tutor_sim._utils.arrays import Floats, Ints, one_blas_thread
from tutor_sim.base.errors import InputError
from tutor_sim.data.log import ResponseLog
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.objective import Evaluated, Objective, each_moved
from tutor_sim.models.preconditioner import Point, Preconditioner
from tutor_sim.models.priors import Normal
from tutor_sim.stats.optimiser import likeliest_variance, maximise
from tutor_sim.tracers.fitting import FittedItems
lazy from tutor_sim.models.student_model import StudentModel

_ROUGH_GAIN, _REFIT_GAIN, _FINAL_GAIN = 2e-3, 4e-5, 5e-6
"""In nats per answer. A climb ends when five steps together add less."""
_LEAST_GAIN = 0.1
"""In nats, which is far within any log's error."""
_FIRST_ITEM_VARIANCE = 0.7
"""In logits squared. It is about what real courses have."""
_INFORMATION_PER_ANSWER = 0.15
"""About an item's difficulty: p(1 − p), for a usual p. It only scales the steps."""
_WORST_LOSS = 100.0
"""In nats per answer, which is more than any real point has."""
_RESTART_SPREAD = 0.7
"""As a share of the priors' sds. Starts that are further out only take longer to come back."""
_HESSIAN_STEP = 1e-3
"""Far above epsilon, since the gradients that it compares have an error of that order."""


@dataclass(frozen=True)
class Fit:
    objective: Objective
    point: Point

    @classmethod
    @one_blas_thread()
    def of(
        cls,
        model: StudentModel,
        log: ResponseLog,
        weights: Floats | None = None,
        difficulty: dict[str, float] | None = None,
    ) -> Self:
        """`weights` says how much each student counts. `difficulty`, if given, stays fixed."""
        model = model.model_copy(update={"fitted": None})
        priors = model.to_fit(timed=log.time is not None)
        fits_items = model.has_difficulty and difficulty is None
        objective = Objective(
            model,
            log,
            np.ones(len(log.roster)) if weights is None else weights,
            by_skill={name: prior for name, prior in priors.items() if prior.by_skill},
            shared={name: prior for name, prior in priors.items() if not prior.by_skill},
            items=FittedItems.of(log, students=model.students_per_item)
            if fits_items
            else FittedItems.none(log),
            item_variance=_FIRST_ITEM_VARIANCE,
            fixed_difficulty=difficulty if model.has_difficulty and difficulty else {},
        )
        start = cls(objective, objective.start())
        with objective.arranged():
            if not _is_finite(start.evaluated.log_likelihood, start.evaluated.gradient):
                fault = "gave a value that is not a finite number"
                raise InputError(f"the step of {model.kind} {fault}")
            rough = start._climbed(_ROUGH_GAIN)
            information = rough.evaluated.information
        variance = likeliest_variance(rough.point.items, information, _FIRST_ITEM_VARIANCE)
        rough = cls(replace(objective, item_variance=variance), rough.point)
        return rough._climbed(_FINAL_GAIN)

    @cached_property
    def estimates(self) -> Estimates:
        return self.objective.estimates(self.point)

    @cached_property
    def model(self) -> StudentModel:
        return self.objective.model.with_estimates(self.estimates)

    @one_blas_thread()
    def restarted(self, random: np.random.Generator) -> Self:
        """A fit from another start, drawn from the priors. It may reach a rival optimum.

        Like a refit, it keeps the items' difficulties.
        """
        objective = self._with_items_fixed.objective
        start = objective.with_priors_redrawn(random, _RESTART_SPREAD).start()
        with objective.arranged():
            return type(self)(objective, start)._climbed(_ROUGH_GAIN)._climbed(_REFIT_GAIN)

    @one_blas_thread()
    def refit(self, draws: Ints, random: np.random.Generator) -> Self:
        """A bootstrap fit, in which each student counts as often as they were drawn.

        Each prior's usual value is redrawn from that prior too. Resampling alone would leave a
        parameter that the log cannot determine at its usual value every time, as if it were known.
        The refit starts from this fit, and keeps its items' difficulties.
        """
        start, drawn = self._with_items_fixed, draws > 0
        log, weights = start.objective.log.select(drawn), (start.objective.weights * draws)[drawn]
        objective = replace(start.objective.with_priors_redrawn(random), log=log, weights=weights)
        return replace(start, objective=objective)._climbed(_REFIT_GAIN, start._preconditioner)

    def log_posterior(self, draws: Ints | int = 1) -> float:
        """Without the items' prior, so that it can be set beside a restart's."""
        objective, point = self._with_items_fixed.objective, self._with_items_fixed.point
        return (
            float(objective.weights * draws @ self.evaluated.by_student)
            + objective.log_prior(point)[0]
        )

    @cached_property
    def evaluated(self) -> Evaluated:
        return self.objective.log_likelihood(self.point)

    @cached_property
    def _with_items_fixed(self) -> Self:
        items, difficulty = FittedItems.none(self.objective.log), self.estimates.difficulty
        objective = replace(self.objective, items=items, fixed_difficulty=difficulty)
        return type(self)(objective, self.point._replace(items=np.empty(0)))

    def _climbed(self, gain_per_answer: float, scaling: Preconditioner | None = None) -> Self:
        with self.objective.arranged():
            return self._climbed_with(gain_per_answer, scaling or self._preconditioner)

    def _climbed_with(self, gain_per_answer: float, scaling: Preconditioner) -> Self:
        size = sum(each.size for each in self.point)

        def log_posterior(steps: Floats) -> tuple[float, Floats]:
            with np.errstate(all="ignore"):
                value, gradient = self.objective.log_posterior(scaling.moved(self.point, steps))
            if not _is_finite(value, gradient):  # The search will shorten this wild step.
                return -_WORST_LOSS * len(self.objective.log), np.zeros(size)
            return value, scaling.gradient_in_steps(gradient)

        if not size:
            return self
        gain = max(gain_per_answer * len(self.objective.log), _LEAST_GAIN)
        steps = maximise(log_posterior, np.zeros(size), np.ones(size), gain)  # Already scaled.
        return replace(self, point=scaling.moved(self.point, steps))

    @cached_property
    def _preconditioner(self) -> Preconditioner:
        """From the Hessian that there would be were students' abilities known.

        Skills are then independent, so moving a parameter in all skills at once gives its column
        of the Hessian for every skill.
        """
        objective, point = self.objective, self.point
        here, (skills, shared) = self.evaluated, each_moved(point, _HESSIAN_STEP)
        # For each parameter that is moved, how far the gradient falls: in each skill's parameters
        # (moved × skill × parameter), and in the shared ones (moved × parameter).
        in_skills, in_shared = np.empty(skills[1:].shape), np.empty(shared[1:].shape)
        with objective.arranged():
            for moved in range(len(in_shared)):
                there = Point(skills[1 + moved], shared[1 + moved], point.items)
                gradient = objective.log_likelihood(there, here.posterior).gradient
                in_skills[moved] = (here.gradient.skills - gradient.skills) / _HESSIAN_STEP
                in_shared[moved] = (here.gradient.shared - gradient.shared) / _HESSIAN_STEP
        count = len(objective.by_skill)
        answers = objective.item_sums(np.ones(len(objective.trial_items)))
        return Preconditioner(
            within_skills=in_skills[:count].swapaxes(0, 1),
            with_shared=in_skills[count:].transpose(1, 2, 0),
            within_shared=in_shared[count:],
            precision=Point(
                Normal.of(objective.by_skill).skill_sd ** -2,
                Normal.of(objective.shared).sd ** -2,
                1 / objective.item_variance + _INFORMATION_PER_ANSWER * answers,
            ),
        )


def _is_finite(value: float, gradient: Point) -> bool:
    return bool(np.isfinite(value + sum(each.sum() for each in gradient)))
