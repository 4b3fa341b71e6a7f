from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import special

import tutor_sim as ts
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.data.roster import Roster
from tutor_sim.models.all_or_none.presets import AbilityBkt
from tutor_sim.models.all_or_none.step import doubt_after
from tutor_sim.models.fitter import Fit
from tutor_sim.students.ability_bkt import AbilityBktStudents
from tutor_sim.tracers.replay import predictions

COURSE = Curriculum.uniform(list("abcd"), 6)
LINKED = Curriculum(
    skills=tuple("abc"),
    items=tuple("uvwxyz"),
    item_skills=((0,), (0,), (1,), (2,), (0, 1), (2, 1, 0)),
)
DIFFICULTY = dict(zip(COURSE.items, np.tile(np.linspace(-1, 1, 6), 4).tolist(), strict=True))
CHANCES = {"prior": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}
LOADINGS = {"prior": 0.9, "learn": 0.6, "answer": 0.4}
TRUTH = AbilityBktStudents(**CHANCES, loadings=LOADINGS, difficulty=DIFFICULTY)
EXACT = AbilityBkt(
    fitted={"skills": {}, "pooled": CHANCES, "loadings": LOADINGS, "difficulty": DIFFICULTY}
)


def test_predictions_match_a_sum_over_every_ability_and_moment_of_learning(practised):
    log = practised(TRUTH, Curriculum.uniform(["a", "b"], 6), 1, 9)

    def on_skill(rows, ability):
        prior, learn, guess, slip = special.logit(list(CHANCES.values()))
        prior, learn = special.expit([prior + 0.9 * ability, learn + 0.6 * ability])
        shift = 0.4 * ability - np.linspace(-1, 1, 6)[log.item[rows] % 6]
        moments = [prior, *((1 - prior) * learn * (1 - learn) ** np.arange(len(rows)))]
        moments[-1] += 1 - sum(moments)
        known = np.arange(len(rows)) >= np.arange(len(moments))[:, None]
        right = special.expit(np.where(known, -slip, guess) + shift)
        return moments @ np.where(log.correct[rows], right, 1 - right).prod(axis=1)

    skills = [np.flatnonzero(log.item // 6 == skill) for skill in (0, 1)]
    abilities, shares = EXACT.grid
    exact = shares @ [np.prod([on_skill(rows, at) for rows in skills]) for at in abilities]
    p_correct = predictions(EXACT, log)
    assert np.where(log.correct, p_correct, 1 - p_correct).prod() == pytest.approx(exact, rel=1e-5)


def test_the_fit_recovers_the_population(practised):
    fitted = AbilityBkt().fit(practised(TRUTH, COURSE, 4000, 40)).fitted
    assert fitted.loadings.model_dump() == pytest.approx(LOADINGS, abs=0.12)
    assert fitted.difficulty == pytest.approx(DIFFICULTY, abs=0.25)
    for chances in fitted.skills.values():
        assert chances.model_dump() == pytest.approx(CHANCES, abs=0.04)


def test_items_that_are_alike_get_no_difficulty_to_speak_of(practised):
    log = practised(AbilityBktStudents(), Curriculum.uniform(list("abcd"), 100), 300, 30)
    # With 22 answers each, unshrunk estimates would spread by about 0.5.
    assert np.std(list(AbilityBkt().fit(log).fitted.difficulty.values())) < 0.15


def test_belief_and_expected_parameters_agree_with_the_hidden_truth():
    roster, who = Roster.numbered(range(40_000)), np.arange(40_000)
    students, tracer = TRUTH.start(COURSE, roster), EXACT.start(COURSE, roster)
    now, skill = np.zeros(len(who)), np.zeros_like(who)
    for item in (7, 8, 13, 0, 1, 2, 3):
        asked = np.full_like(who, item)
        tracer.observe(who, asked, students.respond(who, asked, now)[0], now)
    belief, known = tracer.beliefs(who, now)[:, 0], students.known(who, skill, now)
    for low, high in ((0, 0.3), (0.3, 0.95), (0.95, 1)):
        within = (low < belief) & (belief <= high)
        assert known[within].mean() == pytest.approx(belief[within].mean(), abs=0.012)
    learn = tracer.expected("learn", who, skill)[~known].mean()
    assert learn == pytest.approx(students.state["learn"][~known, 0].mean(), abs=0.004)
    slip = special.expit(-students.state["logit_with"][known, 0]).mean()
    assert tracer.expected("slip", who, skill)[known].mean() == pytest.approx(slip, abs=0.002)
    assert np.corrcoef(tracer.ability(who), students.state["ability"][:, 0])[0, 1] > 0.55


def test_its_population_answers_as_it_predicts(practised):
    tracer = AbilityBkt().fit(practised(TRUTH, LINKED, 200, 12))
    roster, who, now = Roster.numbered(range(20_000)), np.arange(20_000), np.zeros(20_000)
    settings = tracer.as_population(LINKED)
    students = ts.Population.of_kind(settings.pop("kind"))(**settings).start(LINKED, roster)
    started = tracer.start(LINKED, roster)
    for item in range(6):
        asked = np.full_like(who, item)
        truly = students.p_correct(who, asked, now).mean()
        assert truly == pytest.approx(started.predict(who, asked, now)[0], abs=0.008)


def test_a_wrong_answer_never_gives_more_belief_than_a_right_one():
    rows = product(range(10), [1, 1, 0, 0])
    frame = pl.DataFrame(list(rows), ["student", "correct"], orient="row")
    log = ts.read_log(frame.with_columns(skill=pl.lit("a"), item=pl.lit("a")))
    started = AbilityBkt().fit(log).start(log.curriculum, Roster(["right", "wrong"]))
    who, first, now = np.arange(2), np.zeros(2, np.int64), np.zeros(2)
    right, wrong = started.belief_after(who, first, first, who == 0, now)
    assert right >= wrong


def test_doubt_stays_below_one_where_nothing_is_learnt():
    """A fit's trial step can put `learn` at 0 for weak students, and it divides by 1 − doubt."""
    assert (doubt_after(np.array([1 - 1e-12, 1.0]), 0.0) < 1).all()


def test_a_trial_step_that_all_but_rules_out_an_answer_has_a_gradient(practised):
    objective = Fit.of(AbilityBkt(), practised(TRUTH, COURSE, 20, 40)).objective
    point = objective.start()
    point.shared[list(objective.shared).index("answer_loading")] = 18.0
    point.items[:] = 7.0
    assert np.isfinite(objective.log_posterior(point)[1].skills).all()
