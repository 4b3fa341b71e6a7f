"""Populations' settings: fitted to a log, and refitted."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.settings import Reading
from tutor_sim.calibration.rivals import refit
from tutor_sim.calibration.timing import pace
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.population import Population

Table = dict[str, Any]

_MOST_GROUPS, _SMALLEST_GROUP, _OTHERS = 8, 20, "all others"


class Course(NamedTuple):
    """The log's items, and the fit of ability-bkt that says how hard they are."""

    curriculum: Curriculum
    fit: Fit
    groups: dict[str, float]
    """The largest subgroups, each with its share of students."""

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        # Those who take more of a course are often abler, and it is the whole that is simulated.
        met = np.bincount(Sequences.of(log).student)
        fit = Fit.of(AbilityBkt(leave_out=[]), log, weights=met * met.sum() / (met @ met))
        difficulty = fit.model.difficulty_of(log.curriculum)
        curriculum = log.curriculum.changed(difficulty=difficulty.tolist())
        return cls(curriculum, fit, _largest_groups(log.roster.groups or [], met))

    def fit_of(self, model: StudentModel) -> Fit:
        """To the same log."""
        objective = self.fit.objective
        if model.model_dump() == objective.model.model_dump():
            return self.fit
        difficulty = self.fit.estimates.difficulty if model.shares_difficulty else None
        return Fit.of(model, objective.log, objective.weights, difficulty)


def refit_settings(starts: list[Fit], course: Course, seed: int, numbers: range) -> list[Table]:
    return [population_settings(refit(starts, seed, number), course) for number in numbers]


def population_of(fit: Fit, curriculum: Curriculum) -> Population:
    settings = fit.model.as_population(curriculum) | _abilities(fit, slice(None))
    return Population.read_any(settings, fit.model.kind, Reading(folder=None))


def population_settings(fit: Fit, course: Course) -> Table:
    """With the students' pace and subgroups, as a scenario has them."""
    curriculum, _, groups = course
    log, overall = fit.objective.log, _abilities(fit, slice(None))
    settings = fit.model.as_population(curriculum) | pace(log, fit.objective.weights) | overall
    if overall and groups:
        group = _group_of(log.roster.groups or [], groups)
        settings["groups"] = {
            name: {"share": share} | _abilities(fit, group == name)
            for name, share in groups.items()
        }
    # Estimates that a model file holds must match it exactly.
    return {key: value if key == "fitted" else _rounded(value) for key, value in settings.items()}


def _abilities(fit: Fit, students: Bools | slice) -> Table:
    """Priors and bounds can leave even the whole log's abilities off centre."""
    (levels, shares), weights = fit.model.grid, fit.objective.weights[students]
    evidence = np.log(fit.evaluated.posterior[students] / shares)
    return fit.model.group_traits(*_normal_ability(evidence, weights, levels))


def _largest_groups(groups: Sequence[str], weights: Ints) -> dict[str, float]:
    sizes = Counter(name for name in groups if name not in ("", _OTHERS))
    largest = [name for name, size in sizes.most_common(_MOST_GROUPS) if size >= _SMALLEST_GROUP]
    group = _group_of(groups, largest)
    found = [name for name in (*largest, _OTHERS) if name in group]
    shares = {name: float(np.average(group == name, weights=weights)) for name in found}
    return shares if len(shares) > 1 else {}


def _group_of(groups: Sequence[str], largest: Container[str]) -> Array:
    return np.array([name if name in largest else _OTHERS for name in groups], object)


def _normal_ability(evidence: Floats, weights: Floats, levels: Floats) -> tuple[float, float]:
    """A group's mean and sd by EM, with one more student who is like everyone.

    `evidence` is the log-likelihood of each student's answers at each level.
    """
    mean, variance = 0.0, 1.0
    for _ in range(20):
        posterior = special.softmax(evidence - (levels - mean) ** 2 / (2 * variance), axis=1)
        mean = float(weights @ posterior @ levels) / (weights.sum() + 1)
        variance = float(weights @ posterior @ (levels - mean) ** 2 + 1) / (weights.sum() + 1)
    return float(mean), math.sqrt(variance)


def _rounded(value: Any) -> Any:
    """To four figures, which a person can read in the scenario."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
