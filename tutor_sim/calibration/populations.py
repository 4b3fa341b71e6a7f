"""Populations' settings: fitted to a log, tried on held-out students, and refitted."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.settings import Reading
from tutor_sim.calibration.course import sampled_pools
from tutor_sim.calibration.stopping import Stopping
from tutor_sim.calibration.timing import pace
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.evaluation.splits import people
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.population import Population

Table = dict[str, Any]

_MOST_HELD_OUT, _SIMULATED_RESPONSES = 5000, 100_000
"""In each fold. Either is enough to make luck small beside the check's tolerances."""
_MOST_GROUPS, _SMALLEST_GROUP, _OTHERS = 8, 20, "all others"


class Course(NamedTuple):
    """The items that will be simulated, and the fit of ability-bkt that says how hard they are."""

    curriculum: Curriculum
    fit: Fit
    groups: dict[str, float]
    """The largest subgroups, each with its share of students."""

    @classmethod
    def of(cls, log: ResponseLog) -> Self:
        # Those who take more of a course are often abler, and it is the whole that is simulated.
        met = np.bincount(Sequences.of(log).student)
        fit = Fit.of(AbilityBkt(leave_out=[]), log, weights=met * met.sum() / (met @ met))
        curriculum = sampled_pools(log, fit.model.difficulty_of(log.curriculum))
        return cls(curriculum, fit, _largest_groups(log.roster.groups or [], met))

    def fit_of(self, model: StudentModel) -> Fit:
        """To the same log."""
        objective = self.fit.objective
        if model.model_dump() == objective.model.model_dump():
            return self.fit
        difficulty = self.fit.estimates.difficulty if model.shares_difficulty else None
        return Fit.of(model, objective.log, objective.weights, difficulty)


class Fitted(NamedTuple):
    model: StudentModel
    settings: Table
    """Of its population."""
    refits: list[Table]
    """The same, for each resample of the log's students."""


def fit_population(model: StudentModel, course: Course, resamples: int, seed: int) -> Fitted:
    fit, random = course.fit_of(model), np.random.default_rng(seed)
    settings, person = _settings(fit, course), people(fit.objective.log)
    count, refits = person.max() + 1, []
    for _ in range(resamples):
        draws = np.bincount(random.integers(count, size=count), minlength=count)[person]
        refits.append(_settings(fit.refit(draws), course))
    return Fitted(fit.model, settings, refits)


def try_out(
    models: Mapping[str, StudentModel], log: ResponseLog, held_out: Bools, seed: int
) -> tuple[Sequences, dict[str, Sequences]]:
    """Held-out students, and each model's students on their skills, fitted without them."""
    training = Sequences.of(log.select(~held_out))
    course, stopping = Course.of(training.log), Stopping(training)
    random = np.random.default_rng(seed)
    chosen = random.permutation(np.flatnonzero(held_out))[:_MOST_HELD_OUT]
    real = Sequences.of(log.select(np.isin(np.arange(len(held_out)), chosen)))
    # Each held-out student's skills go to several simulated ones, to make their luck negligible.
    copies = math.ceil(_SIMULATED_RESPONSES / (len(real) * training.lengths.mean()))
    copies = min(copies, _MOST_HELD_OUT // len(chosen))
    order = np.argsort(real.student, kind="stable")
    student = (real.student[order] + len(chosen) * np.arange(copies)[:, None]).ravel()
    skill, simulated = np.tile(real.skill[order], copies), {}
    for name, model in models.items():
        settings = _settings(course.fit_of(model), course)
        population = Population.read_any(settings, name, Reading(folder=None))
        answers = stopping.simulate(population, course.curriculum, student, skill, seed)
        simulated[name] = Sequences.of(answers)
    return real, simulated


def _settings(fit: Fit, course: Course) -> Table:
    model, log, weights = fit.model, fit.objective.log, fit.objective.weights
    levels, shares = model.grid
    evidence = np.log(fit.objective.log_likelihood(fit.point).posterior / shares)

    def abilities(own: Bools | slice) -> Table:
        return model.group_traits(*_normal_ability(evidence[own], weights[own], levels))

    # Priors and bounds can leave even the whole log's abilities off centre.
    overall = abilities(slice(None))
    settings = model.as_population(course.curriculum) | pace(log, weights) | overall
    if overall and course.groups:
        group = _group_of(log.roster.groups or [], course.groups)
        settings["groups"] = {
            name: {"share": share} | abilities(group == name)
            for name, share in course.groups.items()
        }
    return dict(_rounded(settings))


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
        mean = weights @ posterior @ levels / (weights.sum() + 1)
        variance = (weights @ posterior @ (levels - mean) ** 2 + 1) / (weights.sum() + 1)
    return float(mean), math.sqrt(variance)


def _rounded(value: Any) -> Any:
    """To four figures, which a person can read in the scenario."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
