import numpy as np
import pytest
from scipy import integrate, special, stats

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.tracers.irt.tracer import Irt

CURVES = {"a.1": (1.2, -0.5, 0.2), "a.2": (0.7, 0.4, 0.0), "a.3": (1.8, -1.0, 0.1)}
GIVEN = Irt(fitted={"items": {"a": CURVES}, "skills": {}, "pooled": (1, 0, 0)})
ONE, NOW = np.zeros(1, np.int64), np.zeros(1)


def right(ability, slope, difficulty, guess):
    return guess + (1 - guess) * special.expit(slope * (ability - difficulty))


def test_lsat_gives_the_published_estimates(data):
    model = ts.fit(data / "lsat/lsat6.csv", "irt")
    slopes, difficulties = model.item_parameters["discrimination", "difficulty"]
    assert model.log_likelihood == pytest.approx(-2466.653, abs=0.01)
    assert list(slopes) == pytest.approx([0.8254, 0.7229, 0.8905, 0.6886, 0.6575], abs=0.01)
    published = [-3.3597, -1.3696, -0.2799, -1.8659, -3.1236]
    assert list(difficulties) == pytest.approx(published, abs=0.01)


def test_the_posterior_matches_numerical_integration():
    started = GIVEN.start(Curriculum.uniform(["a"], 3), Roster(["x"]))
    started.observe(ONE, ONE, np.array([True]), NOW)
    started.observe(ONE, ONE + 1, np.array([True]), NOW)

    def density(at):
        return stats.norm.pdf(at) * right(at, *CURVES["a.1"]) * right(at, *CURVES["a.2"])

    def expected(value, low=-8):
        total = integrate.quad(lambda at: value(at) * density(at), low, 8)[0]
        return total / integrate.quad(density, -8, 8)[0]

    mean, third = expected(lambda at: at), CURVES["a.3"]
    assert started.ability(ONE) == pytest.approx(mean, abs=1e-4)
    assert started.ability_error(ONE) ** 2 == pytest.approx(
        expected(lambda at: (at - mean) ** 2), abs=1e-4
    )
    assert started.predict(ONE, ONE + 2, NOW) == pytest.approx(
        expected(lambda at: right(at, *third)), abs=1e-4
    )

    abilities = np.linspace(-3, 3, 6001)
    scores = np.mean([right(abilities, *curve) for curve in CURVES.values()], axis=0)
    enough = expected(lambda at: 1, low=abilities[scores >= 0.8][0])
    assert started.belief(ONE, ONE, NOW) == pytest.approx(enough, abs=0.005)

    p, slope = right(mean, *third), (right(mean + 1e-6, *third) - right(mean, *third)) / 1e-6
    assert started.information(ONE, ONE + 2, NOW)[0] == pytest.approx(
        slope**2 / (p * (1 - p)), rel=1e-3
    )


@pytest.mark.parametrize("parameters", [1, 2, 3])
def test_the_fit_recovers_the_curves_from_sparse_answers(tabled, parameters):
    random = np.random.default_rng(parameters)
    slope = random.uniform(1, 2, 20) if parameters > 1 else np.full(20, 1.4)
    truth = np.array([slope, np.linspace(-1, 1.5, 20), np.full(20, 0.2 * (parameters == 3))])
    item = random.random((10_000, 20)).argsort(axis=1)[:, :10]
    correct = random.random(item.shape) < right(random.normal(size=(10_000, 1)), *truth[:, item])
    fitted = Irt(parameters=parameters).fit(tabled(Curriculum.uniform(["a"], 20), item, correct))
    errors = np.abs(np.array([*fitted.fitted.items["a"].values()]).T - truth).mean(axis=1)
    assert (errors < [0.2, 0.1, 0.04]).all()


def test_extreme_items_and_students_stay_finite_and_in_order(tabled):
    correct = np.arange(6) <= np.arange(6).repeat(200)[:, None]
    log = tabled(Curriculum.uniform(["a"], 6), np.arange(6), correct)
    tracer = Irt().fit(log)
    started, who = tracer.start(log.curriculum, Roster([*"abcdefg"])), np.arange(7)
    difficulty = [curve.difficulty for curve in tracer.fitted.items["a"].values()]
    assert np.argmin(difficulty) == 0
    for item in range(6):
        started.observe(who, np.full_like(who, item), item < who, np.zeros(7))
    ability = started.ability(who)
    assert (np.diff(ability) >= 0).all()
    assert -5 < ability[0] < -0.5 < 0.5 < ability[-1] < 5
