"""How far a log reaches, and whether it can support any verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutor_sim.data.sequences import Sequences
from tutor_sim.data.units import DAY
from tutor_sim.engine.simulation import simulate
from tutor_sim.engine.world import World
from tutor_sim.models.student_model import StudentModel
from tutor_sim.scenario.refits import FEWEST_RESAMPLES, resampled_world
from tutor_sim.stats.intervals import Variance, t_interval
from tutor_sim.students.population import Population
from tutor_sim.tutors.mastery import Fixed
from tutor_sim.tutors.tutor import BatchTutor

_SEQUENCES_WITHIN = 0.975
_FEWEST_GAPS, _STUDENTS_WITH_GAP = 100, 0.1
"""A gap is in the log if this many answers, from this share of students, came after one as long."""
_ATTEMPTS_TRIED, _STUDENTS_TRIED = 8, 50
_LEAST_LEARNING = 0.005
"""Half a point, from all those attempts."""


def reach_in_attempts(found: Sequences) -> int:
    return int(np.quantile(found.lengths, _SEQUENCES_WITHIN, method="inverted_cdf"))


def reach_in_days(found: Sequences) -> float:
    if found.gap is None or len(found.gap) < _FEWEST_GAPS:
        return 0.0
    longest = np.zeros(len(found.log.roster))
    np.maximum.at(longest, found.spread(found.student), found.gap)
    reach = min(np.quantile(longest, 1 - _STUDENTS_WITH_GAP), np.sort(found.gap)[-_FEWEST_GAPS])
    return float(f"{reach / DAY:.2g}")


def doubts(
    model: StudentModel, world: World, refits: list[Population], found: Sequences
) -> list[str]:
    """Of the closest model, and its population's world and refits."""
    attempts = min(reach_in_attempts(found), _ATTEMPTS_TRIED)
    # Priors keep rates of learning above 0, so a flat log seems to teach as much as its noise can
    # hide: the standard error of a difference between two attempts' accuracies.
    least = max(_LEAST_LEARNING, np.sqrt(0.5 / len(found.lengths)))
    if attempts == 1 or _sure_gain(world, refits, attempts) <= least:
        return [
            "It shows no learning, so no tutor can be told from another. "
            f"Give 200 students {_ATTEMPTS_TRIED} attempts on each skill, whatever their answers."
        ]
    if stuck := _at_bounds(model):
        return [
            f"The fit of {model.kind} is stuck at a bound of {', '.join(stuck)}. "
            "Collect more students, with a mix of right and wrong answers."
        ]
    return []


def _sure_gain(world: World, refits: list[Population], attempts: int) -> float:
    """The least by which practice is likely to raise the score on a test that follows at once."""
    refits = refits[:FEWEST_RESAMPLES]
    world = replace(world, tutor=BatchTutor(mastery=Fixed(attempts=attempts)))
    resampled, each = resampled_world(world, refits, _STUDENTS_TRIED)
    outcomes = simulate(resampled, range(each * len(refits))).outcomes
    gains = (
        (outcomes["test_score"] - outcomes["start_score"]).to_numpy().reshape(-1, each).mean(axis=1)
    )
    return t_interval(float(gains.mean()), Variance.of_bootstrap(gains)).low or 0


def _at_bounds(model: StudentModel) -> Sequence[str]:
    priors, values = model.to_fit(timed=True), model.fitted.shared if model.fitted else {}
    return [name for name in priors if name in values and priors[name].is_at_bound(values[name])]
