"""Each built-in model's compiled code against its step, and its likelihood against its sampler."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

import tutor_sim as ts
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.models.all_or_none.presets import AbilityBkt, MemoryBkt
from tutor_sim.models.fitter import Fit
from tutor_sim.models.gradual.growth import Growth
from tutor_sim.models.gradual.recall import Recall
from tutor_sim.models.levels import share_knowing
from tutor_sim.models.preconditioner import Point
from tutor_sim.models.step import Traits
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.modelled import Modelled
from tutor_sim.tracers.replay import predictions

MODELS = {
    each.kind: each
    for each in (AbilityBkt(leave_out=[]), MemoryBkt(), Growth(), Recall(), ts.Multiscale())
}
LINKED = ts.Curriculum(
    skills=tuple("abc"),
    items=tuple("uvwxyz"),
    item_skills=((0,), (0,), (1,), (2,), (0, 1), (2, 1, 0)),
)
ONE_SKILL = ts.Curriculum(
    skills=("a",), items=("x", "y"), item_skills=((0,), (0,)), difficulty=(0.8, -0.5)
)
DAYS, ITEMS = np.array([0, 2, 2.5, 6.5]), np.array([0, 1, 1, 0])
PATTERNS = np.array(list(product([False, True], repeat=len(DAYS))))


def somewhere(fit):
    """The fit at a point where no parameter has its usual value, and students forget."""
    random = np.random.default_rng(0)
    point = Point(*(each + random.normal(0, 0.4, each.shape) for each in fit.objective.start()))
    if "half_life_days" in (shared := list(fit.objective.shared)):
        point.shared[shared.index("half_life_days")] -= 1.5
    return Fit(fit.objective, point)


def by_step(model):
    """The same model, with none of its compiled code."""
    if isinstance(model, ts.Multiscale):
        pytest.skip("its only step is compiled, and test_multiscale.py checks that")
    own = {"ready": type(model).ready, "__module__": __name__}
    plain = type(f"Plain{type(model).__name__}", (type(model),), own)
    assert plain.likelihood is StudentModel.likelihood
    assert plain.observe is StudentModel.observe
    return plain(**dict(model))


def flat(point):
    return np.concatenate([each.ravel() for each in point])


@pytest.fixture(scope="module", params=MODELS)
def fit(request, tabled):
    random = np.random.default_rng(0)
    item, correct = random.integers(6, size=(8, 12)), random.random((8, 12)) < 0.6
    log = tabled(LINKED, item, correct, random.exponential(DAY, (8, 12)).cumsum(axis=1))
    log = log.setting_aside(random.random(96) < 0.2)
    return somewhere(Fit.of(MODELS[request.param], log, weights=random.uniform(0.5, 2, 8)))


@pytest.fixture(scope="module", params=MODELS)
def truth(request, tabled):
    """A model, and the chance that it gives to each pattern of four answers."""
    log = tabled(ONE_SKILL, ITEMS, PATTERNS, DAYS * DAY)
    model = somewhere(Fit.of(MODELS[request.param], log, difficulty={"x": 0.8, "y": -0.5})).model
    return model, abs(~log.correct - predictions(model, log)).reshape(16, 4).prod(axis=1)


def test_the_gradient_is_that_of_the_posterior(fit):
    def log_posterior(vector):
        skills, *others = np.split(vector, np.cumsum([each.size for each in fit.point[:2]]))
        return fit.objective.log_posterior(Point(skills.reshape(len(LINKED.skills), -1), *others))

    numerical = optimize.approx_fprime(flat(fit.point), lambda at: log_posterior(at)[0], 1e-6)
    assert flat(log_posterior(flat(fit.point))[1]) == pytest.approx(numerical, abs=2e-4)


def test_the_compiled_likelihood_is_that_of_the_step(fit):
    plain = replace(fit.objective, model=by_step(fit.objective.model))
    ours, theirs = (each.log_likelihood(fit.point) for each in (fit.objective, plain))
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, rel=1e-9)
    assert flat(ours.gradient) == pytest.approx(flat(theirs.gradient), abs=1e-4)


def test_the_tracer_gives_the_likelihood_that_was_fitted(fit):
    log = fit.objective.log
    chances = abs(~log.correct - predictions(fit.model, log))
    traced = fit.objective.weights[log.student] @ np.log(chances)
    assert traced == pytest.approx(fit.objective.log_likelihood(fit.point).log_likelihood, abs=1e-3)


def test_the_compiled_tracer_is_that_of_the_step(fit):
    random, who, now = np.random.default_rng(1), np.arange(30), np.zeros(30)
    roster = Roster.numbered(range(30))
    ours, theirs = (each.start(LINKED, roster) for each in (fit.model, by_step(fit.model)))
    for _ in range(6):
        answer = who, random.integers(6, size=30), random.random(30) < 0.6, now
        ours.observe(*answer)
        theirs.observe(*answer)
        for each in (ours, theirs):
            each.observe_study(who[::3], answer[1][1::3], now[::3])
        now = now + random.exponential(DAY, 30)
        assert ours.predict(who, answer[1], now) == pytest.approx(
            theirs.predict(who, answer[1], now)
        )
        assert ours.beliefs(who, now) == pytest.approx(theirs.beliefs(who, now))
    question = who, random.integers(3, size=(30, 2)), now, now + 3 * DAY
    assert ours.outlook(*question).gain == pytest.approx(theirs.outlook(*question).gain, abs=1e-9)


@pytest.mark.parametrize("sampler", ["its own", "modelled"])
def test_the_likelihood_of_each_pattern_is_how_often_the_population_gives_it(truth, sampler):
    (model, chances), count = truth, 100_000
    settings = model.as_population(ONE_SKILL)
    population = ts.Population.of_kind(settings.pop("kind"))(**settings)
    assert not isinstance(population, Modelled)
    population = Modelled(model=by_step(model)) if sampler == "modelled" else population
    students, who = population.start(ONE_SKILL, Roster.numbered(range(count))), np.arange(count)
    answers = [
        students.respond(who, np.full(count, item), np.full(count, day * DAY))[0]
        for item, day in zip(ITEMS, DAYS, strict=True)
    ]
    assert np.bincount([8, 4, 2, 1] @ np.array(answers)) / count == pytest.approx(
        chances, abs=0.004
    )


def test_a_fit_is_at_least_as_likely_as_the_truth_and_a_resample_moves_it(truth, tabled):
    model, chances = truth
    answers = PATTERNS[np.random.default_rng(0).choice(16, 2000, p=chances / chances.sum())]
    log = tabled(ONE_SKILL, ITEMS, answers, DAYS * DAY)

    def likelihoods(each):
        return np.log(abs(~log.correct - predictions(each, log))).reshape(-1, 4).sum(axis=1)

    fit, draws = Fit.of(model, log, difficulty={"x": 0.8, "y": -0.5}), 1 + answers[:, 0]
    assert likelihoods(fit.model).sum() > likelihoods(model).sum() - 1
    assert (
        draws
        @ (likelihoods(fit.refit(draws, np.random.default_rng(0)).model) - likelihoods(fit.model))
        > 50
    )


def test_a_history_too_unlikely_for_a_float_is_the_sum_of_its_two_continuations(fit, tabled):
    def log_likelihood(answers):
        log = tabled(LINKED, 0, [answers], np.arange(len(answers)) * DAY / 2)
        objective = replace(fit.objective, log=log, weights=np.ones(1))
        return objective.log_likelihood(fit.point).log_likelihood

    answers = list(np.random.default_rng(0).random(1199) < 0.5)
    assert log_likelihood(answers) < -750
    continued = [log_likelihood([*answers, last]) for last in (False, True)]
    assert np.logaddexp(*continued) == pytest.approx(log_likelihood(answers), abs=1e-6)


def test_the_tabled_quantiles_of_recall_are_the_exact_ones():
    mean = special.expit(np.random.default_rng(0).normal(0, 3, (500, 1)))
    for concentration in (0.5, 3, 3000):
        given = dict.fromkeys(("prior", "learn", "slip"), mean)
        given |= {f"{name}_concentration": concentration for name in given}
        traits = Recall().traits(Traits(**given, first_worth=1), Recall.grid.levels)
        shapes = mean * concentration, (1 - mean) * concentration
        exact = stats.beta.ppf(special.ndtr(Recall.grid.levels), *shapes)
        assert traits["start"] == pytest.approx(exact, abs=1e-4)


def test_a_level_counts_as_knowing_by_the_share_of_its_stretch_that_scores_enough():
    score = np.sort(np.random.default_rng(0).random((50, 8)), axis=1)
    expected = (0.5 + (score - 0.8) / np.gradient(score, axis=1)).clip(0, 1)
    assert share_knowing(score, 0.8) == pytest.approx(expected)
    assert share_knowing(np.array([[0.79], [0.8], [0.81]]), 0.8).ravel().tolist() == [0, 1, 1]


@pytest.mark.parametrize("built_in", [AbilityBkt, Growth, Recall])
def test_a_subclass_that_changes_the_step_is_fitted_traced_and_simulated_by_it(built_in, tabled):
    class Even(built_in):
        def p_correct(self, traits, ready):
            return 0 * ready + 0.5

    log = tabled(ONE_SKILL, ITEMS, np.ones((16, 4), bool), DAYS * DAY)
    fit = Fit.of(Even(), log)
    assert fit.evaluated.log_likelihood == pytest.approx(64 * np.log(0.5))
    assert predictions(fit.model, log) == pytest.approx(0.5)
    assert fit.model.as_population(ONE_SKILL)["kind"] == "modelled"
