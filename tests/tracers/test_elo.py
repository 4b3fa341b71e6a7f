import numpy as np
import pytest
from scipy import optimize, special

from tutor_sim.data.curriculum import Curriculum
from tutor_sim.students.ability_bkt import AbilityBktStudents
from tutor_sim.tracers.elo import Elo, Steps, _log_likelihood
from tutor_sim.tracers.replay import predictions

LINKED = Curriculum(skills=("a", "b"), items=("x", "y", "z"), item_skills=((0,), (1,), (0, 1)))


def elo(steps, items):
    steps = dict(zip(Steps.model_fields, steps, strict=True))
    items = dict(zip("xyz", items, strict=True))
    return Elo(fitted={"steps": steps, "pooled": 0, "skills": {}, "items": items})


def test_ratings_move_by_the_stated_rule(tabled):
    tracer = elo([0.6, 0.1, 0.3, 0.2, 0.05], [0.0, 0.5, -0.4])
    overall, skill_a = 0.7 * 0.5, 0.5 * 0.5 + 0.05
    second = special.expit(overall + skill_a / 2 + 0.4)
    overall, skill_b = overall - (0.6 * 5 / 6 + 0.1) * second, 0.05 - 0.5 * second
    expected = [0.5, second, special.expit(overall + skill_b - 0.5)]
    assert predictions(tracer, tabled(LINKED, [0, 2, 1], [[1, 0, 1]])) == pytest.approx(expected)


def test_the_gradient_is_that_of_the_replayed_predictions(practised):
    log = practised(AbilityBktStudents(), LINKED, 10, 15)
    at = np.array([0.6, 0.1, 0.3, 0.2, 0.05, 0.3, 0.5, -0.4])

    def replayed(vector):
        p_correct = predictions(elo(vector[:5], vector[5:]), log)
        return np.log(np.where(log.correct, p_correct, 1 - p_correct)).sum()

    value, *gradient = _log_likelihood(
        LINKED.skill_table, at[5:].copy(), at[:5].copy(), 2, log.starts, log.item, log.correct
    )
    assert value == pytest.approx(replayed(at))
    assert np.hstack(gradient) == pytest.approx(optimize.approx_fprime(at, replayed), abs=1e-4)
