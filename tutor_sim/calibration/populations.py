"""Populations' settings: fitted to a log, tried on held-out students, and refitted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from tutor_sim._utils.arrays import Bools, Floats, Ints
from tutor_sim.calibration.course import sampled_pools
from tutor_sim.calibration.families import ABILITIES, FAMILIES, AllOrNone
from tutor_sim.calibration.fitting import Fit
from tutor_sim.calibration.practice import Practice
from tutor_sim.calibration.stopping import Stopping
from tutor_sim.calibration.timing import pace
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.sequences import Sequences
from tutor_sim.evaluation.splits import people
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.students.population import Population
from tutor_sim.tracers.fitting import by_name
from tutor_sim.tracers.tracer import Tracer

Table = dict[str, Any]

_MOST_HELD_OUT, _SIMULATED_RESPONSES = 5000, 100_000
_MOST_GROUPS, _SMALLEST_GROUP, _OTHERS = 8, 20, "all others"


def difficulties(tracer: Tracer, log: ResponseLog) -> Floats:
    assert isinstance(tracer, AbilityBkt)
    assert tracer.fitted
    return by_name(tracer.fitted.difficulty, log.curriculum.items)


def fit_population(
    kind: str, log: ResponseLog, difficulty: Floats, resamples: int, seed: int
) -> tuple[Table, list[Table]]:
    """The settings fitted to the log, and to each resample of its students."""
    fit = Fit.of(FAMILIES[kind], Practice.of(log), difficulty, len(log.curriculum.skills))
    person, random = people(log), np.random.default_rng(seed)
    count, refits = person.max() + 1, []
    for _ in range(resamples):
        draws = np.bincount(random.integers(count, size=count), minlength=count)[person]
        refits.append(_settings(fit.resampled(draws), log))
    return _settings(fit, log), refits


def try_out(log: ResponseLog, held_out: Bools, seed: int) -> tuple[Practice, dict[str, Practice]]:
    """Held-out students, and each family's students on their skills, fitted without them."""
    training, skills = log.select(~held_out), len(log.curriculum.skills)
    difficulty, practice = difficulties(AbilityBkt().fit(training), training), Practice.of(training)
    course, stopping = sampled_pools(training, difficulty), Stopping(practice, skills)
    random = np.random.default_rng(seed)
    chosen = random.permutation(np.flatnonzero(held_out))[:_MOST_HELD_OUT]
    real = Practice.of(log.select(np.isin(np.arange(len(held_out)), chosen)))
    # Each held-out student's skills go to several simulated ones, to make their luck negligible.
    copies = math.ceil(_SIMULATED_RESPONSES / (len(real.skill) * practice.lengths.mean()))
    copies = min(copies, _MOST_HELD_OUT // len(chosen))
    order = np.argsort(real.student, kind="stable")
    student = (real.student[order] + len(chosen) * np.arange(copies)[:, None]).ravel()
    simulated = {}
    for kind, family in FAMILIES.items():
        settings = _settings(Fit.of(family, practice, difficulty, skills), training)
        population = Population.of_kind(kind).model_validate(settings)
        skill = np.tile(real.skill[order], copies)
        simulated[kind] = stopping.simulate(population, course, student, skill, seed)
    return real, simulated


def _settings(fit: Fit, log: ResponseLog) -> Table:
    settings = fit.settings() | pace(log, fit.weights)
    # Only there is a student's level one trait, which a subgroup can set.
    if log.roster.groups and isinstance(fit.family, AllOrNone):
        settings |= _subgroups(
            fit, fit.family, log.roster.groups, np.bincount(Sequences.of(log).student)
        )
    return dict(_rounded(settings))


def _subgroups(fit: Fit, family: AllOrNone, groups: Sequence[str], skills_met: Ints) -> Table:
    """The largest groups, each with its share of students and its own range of abilities."""
    names, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    largest = [
        group
        for group in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
        if sizes[group] >= _SMALLEST_GROUP and names[group] not in ("", _OTHERS)
    ]
    members = {str(names[group]): member == group for group in largest}
    members[_OTHERS] = ~np.isin(member, largest)
    evidence, found = fit.evidence(), {}
    for name, own in members.items():
        weights, mean, variance = fit.weights[own], 0.0, 1.0
        for _ in range(20):  # EM, with one more student who is like everyone.
            levels = special.softmax(evidence[own] - (ABILITIES - mean) ** 2 / (2 * variance), 1)
            mean = weights @ levels @ ABILITIES / (weights.sum() + 1)
            variance = (weights @ levels @ (ABILITIES - mean) ** 2 + 1) / (weights.sum() + 1)
        if own.any():
            ability = family.ability(fit.parts(fit.vector)[1], mean, math.sqrt(variance))
            found[name] = {"share": float(np.average(own, weights=skills_met)), "ability": ability}
    return {"groups": found} if len(found) > 1 else {}


def _rounded(value: Any) -> Any:
    """To four figures, which a person can read in the scenario."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
