"""The multiscale model against its equations, written out afresh for one student."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

import tutor_sim as ts
from tutor_sim.calibration.rivals import refit
from tutor_sim.data.roster import Roster
from tutor_sim.data.units import DAY
from tutor_sim.models.estimates import Estimates
from tutor_sim.models.fitter import Fit
from tutor_sim.tracers.replay import predictions

COURSE = ts.Curriculum(
    skills=("a", "b"), items=tuple("vwxyz"), item_skills=((0,), (0,), (1,), (1,), (1, 0))
)
SLOW = ("2_hours", "2_days", "30_days", "ever")
VALUES = {
    name: prior.shifted(shift).usual
    for (name, prior), shift in zip(
        ts.Multiscale.priors.items(), np.random.default_rng(0).normal(0, 0.4, 99), strict=False
    )
}
DIFFICULTY = {"v": 0.5, "y": -0.7, "z": 0.2}
FITTED = Estimates.of([], {}, VALUES, DIFFICULTY)


def chances_by_hand(ability, items, times, answers):
    """An answer of None is a study trial."""
    given = type("Given", (), VALUES)
    slow = given.slow * softmax([VALUES[f"logit_{name}"] for name in SLOW])
    weights = np.array([given.for_30_seconds, given.for_5_minutes, *slow])
    scales = np.array([30, 300, 7200, 2 * DAY, 30 * DAY, np.inf])
    traces, offset, count = defaultdict(lambda: np.zeros(6)), defaultdict(float), defaultdict(int)
    known = defaultdict(lambda: expit(logit(given.prior) + given.prior_loading * ability))
    form, found = 0.0, []
    for item, gap, answer in zip(items, np.diff(times, prepend=0), answers, strict=True):
        skills, name = COURSE.item_skills[item], COURSE.items[item]
        form *= np.exp(-gap / 900)
        for trace in traces.values():
            trace *= np.exp(-gap / scales)
        low, high = {}, {}
        for skill in skills:
            strength = 1 + weights @ (traces[skill] + given.item_weight * traces[name])
            eta = given.base + given.base_loading * ability - DIFFICULTY.get(name, 0)
            eta += given.power * np.log(strength) + form + offset[skill] + offset[name]
            low[skill], high[skill] = expit(eta), expit(eta + given.jump)
        ready = {each: low[each] + known[each] * (high[each] - low[each]) for each in skills}
        found.append(p := np.prod(list(ready.values())))
        error = 0 if answer is None else answer - p
        worth = {None: given.study, 0: given.wrong, 1: 1}[answer]
        form += given.form_rate * error
        for topic in (name, *skills):
            rate = given.item_rate if topic == name else given.skill_rate
            traces[topic] += (
                given.gain * np.exp(given.gain_loading * ability) * (1 - given.satiety * p) * worth
            )
            offset[topic] += rate * error / (1 + rate * count[topic] / 5)
            count[topic] += 1
        for skill in skills:
            if answer is not None:
                known[skill] *= abs(1 - answer - p * high[skill] / ready[skill]) / abs(
                    1 - answer - p
                )
            known[skill] += (1 - known[skill]) * expit(
                logit(given.learn) + given.learn_loading * ability
            )
    return np.array(found)


@pytest.fixture
def history():
    random = np.random.default_rng(1)
    answers = [None if luck < 0.15 else int(luck > 0.5) for luck in random.random(40)]
    return random.integers(5, size=40), np.exp(random.uniform(1, 12, 40)).cumsum(), answers


def test_the_tracer_follows_the_equations(history, tabled):
    items, times, answers = history
    studied, correct = np.equal(answers, None), np.equal(answers, 1)
    log = tabled(COURSE, items, [correct], times).setting_aside(studied)
    levels, shares = ts.Multiscale.grid
    by_level = np.array([chances_by_hand(level, *history)[~studied] for level in levels])
    exact = shares @ abs(~log.correct - by_level).prod(axis=1)
    found = abs(~log.correct - predictions(ts.Multiscale(fitted=FITTED), log)).prod()
    assert found == pytest.approx(exact, rel=1e-4)


def test_the_population_follows_them_too(history):
    student = ts.MultiscaleStudents(fitted=FITTED, ability=0.7).start(COURSE, ts.Roster(["x"]))
    found = []
    for item, time, answer in zip(*history, strict=True):
        found.append(student.p_correct([0], [item], time).item())
        if answer is None:
            student.show([0], [item], time)
        else:
            student.practise([0], [item], bool(answer), time)
    assert found == pytest.approx(chances_by_hand(0.7, *history), abs=1e-5)


def test_a_large_pool_is_scored_as_it_would_be_item_by_item():
    course, who = ts.Curriculum.uniform(["a", "b"], 150), np.arange(20)
    difficulty = dict(
        zip(course.items, np.random.default_rng(0).normal(size=300).tolist(), strict=True)
    )
    population = ts.MultiscaleStudents(fitted=Estimates.of([], {}, VALUES, difficulty))
    students, now = population.start(course, ts.Roster.numbered(range(20))), np.zeros(20)
    for item in range(0, 300, 7):
        students.respond(who, item, now)
    each = np.array([students.p_correct(who, item, now) for item in range(300)])
    assert students.expected_score(who, now) == pytest.approx(each.mean(axis=0), abs=0.002)
    only_b = np.tile([False, True], (20, 1))
    assert students.expected_score(who, now, only_b) == pytest.approx(
        each[150:].mean(axis=0), abs=0.002
    )


def test_memory_follows_the_items_met_and_not_the_catalogue():
    tracer = ts.Multiscale(fitted=FITTED).start(
        ts.Curriculum.uniform(["a"], 50_000), ts.Roster(list("xy"))
    )
    for item in (7, 49_000, 7):
        tracer.observe([0], [item], True, 0.0)
    assert tracer.snapshot([0])["topics"].tolist() == [[0, 8, 49_001]]
    assert tracer.store.values.nbytes < 10_000


def test_slow_forgetting_stays_uncertain_in_a_log_of_one_sitting(practised):
    fit = Fit.of(ts.Multiscale(), practised(ts.MultiscaleStudents(), COURSE, 300, 20))
    refits = [refit([fit], 0, number).estimates.shared for number in range(12)]
    shares = softmax([[each[f"logit_{name}"] for name in SLOW] for each in refits], axis=1)
    assert shares[:, -1].std() > 0.1
    assert np.std([each["base_loading"] for each in refits]) < 0.3


def test_the_outlook_is_what_each_answer_would_lead_to():
    """With one item in each skill, that is the average item, and its offset is all but off."""
    course = ts.Curriculum(skills=("a", "b"), items=("x", "y"), item_skills=((0,), (1,)))
    pooled = {name: prior.usual for name, prior in ts.Multiscale.priors.items()}
    fitted = Estimates.of([], {}, pooled | {"wrong": 0.4, "item_rate": 1e-12}, {})
    who, random = np.arange(40), np.random.default_rng(0)
    tracer = ts.Multiscale(fitted=fitted).start(course, Roster.numbered(range(40)))
    now = np.zeros(40)
    for _ in range(5):
        tracer.observe(who, random.integers(2, size=40), random.random(40) < 0.6, now)
        now = now + random.exponential(600, 40)
    item, then = who % 2, now + 2000 + random.exponential(20_000, 40)
    right, score = tracer.predict(who, item, now), tracer.predict(who, item, then)
    after = 0
    for correct, chance in ((False, 1 - right), (True, right)):
        with tracer.supposing(who, item, np.full(40, correct), now):
            after += chance * tracer.predict(who, item, then)
    outlook = tracer.outlook(who, item[:, None], now, then)
    assert outlook.gain[:, 0] == pytest.approx(after - score, abs=1e-6)
    assert outlook.doubt[:, 0] == pytest.approx(1 - score)
    assert outlook.guess[:, 0] == pytest.approx(right)
