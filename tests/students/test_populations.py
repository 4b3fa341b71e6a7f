import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import tutor_sim as ts
from tutor_sim.data.roster import Roster

DAY = 86_400
MANY = 40_000
FRESH = {"kind": "bkt", "prior": 0}


class Cohort:
    """Everyone does the same thing at the same time."""

    def __init__(self, population):
        self.population, self.who = population, np.arange(len(population.state["key"]))

    def _all(self, method, index, day):
        return method(
            self.who, np.full_like(self.who, index), np.full(len(self.who), day * DAY, float)
        )

    def practise(self, item=0, day=0):
        self._all(self.population.respond, item, day)
        return self

    def known(self, skill=0, day=0):
        return self._all(self.population.known, skill, day).mean()

    def p_correct(self, item=0, day=0):
        return self._all(self.population.p_correct, item, day).mean()


@pytest.fixture
def cohort(start):
    return lambda settings, students=MANY, **course: Cohort(
        start(ts.Population, settings, students, **course)
    )


def test_parameters_vary_by_skill_and_by_student(cohort):
    learn = {"a": 0.1, "*": {"beta": [3, 17]}}
    state = cohort({"kind": "bkt", "learn": learn, "guess": [0.1, 0.3]}).population.state
    assert (state["guess"] == [0.1, 0.3]).all()
    assert (state["learn"][:, 0] == 0.1).all()
    assert stats.kstest(state["learn"][:, 1], stats.beta(3, 17).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("distribution", "exact"),
    [
        ({"uniform": [0.2, 0.5]}, stats.uniform(0.2, 0.3)),
        ({"normal": [0.1, 0.2]}, stats.truncnorm(-0.5, 4.5, 0.1, 0.2)),
        ({"lognormal": [0.05, 0.3]}, stats.lognorm(0.3, scale=0.05)),
    ],
)
def test_distributions_are_cut_to_the_range(cohort, distribution, exact):
    values = cohort({"kind": "bkt", "slip": distribution}).population.state["slip"][:, 0]
    assert stats.kstest(values, exact.cdf).pvalue > 0.01


def test_traits_can_be_correlated(cohort):
    traits = {"prior": {"beta": [2, 5]}, "learn": {"uniform": [0, 1]}, "slip": {"uniform": [0, 1]}}
    state = cohort(
        {"kind": "bkt", **traits, "correlations": [["prior", "learn", 0.8]]}
    ).population.state
    ranks = stats.spearmanr(np.column_stack([state[name][:, 0] for name in traits])).statistic
    assert ranks[0, 1:] == pytest.approx([6 / np.pi * np.arcsin(0.4), 0], abs=0.012)


def test_subgroups_have_their_shares_and_their_own_values(cohort):
    groups = {"slow": {"share": 0.3, "learn": 0.05}, "rest": {"share": 0.7}}
    population = cohort({"kind": "bkt", "learn": 0.2, "groups": groups}).population
    slow = np.array(population.with_groups(Roster.numbered(range(MANY))).groups) == "slow"
    assert slow.mean() == pytest.approx(0.3, abs=0.008)
    assert np.array_equal(population.learning_rates(), np.where(slow, 0.05, 0.2))


def test_an_item_needs_all_its_skills_and_each_learns_on_its_own(cohort):
    students = cohort({"kind": "bkt", "prior": 0.5, "learn": 0.5, "guess": [0.1, 0.3], "slip": 0.1})
    assert students.p_correct(item=2) == pytest.approx(0.25 * 0.9 + 0.75 * 0.2, abs=0.005)
    both = 0.75**2
    assert students.practise(item=2).p_correct(2) == pytest.approx(
        both * 0.9 + (1 - both) * 0.2, abs=0.005
    )


def test_the_two_valued_generator(cohort):
    students = cohort({"kind": "irt-two-valued", "prior": 0, "learn": 1}, 1, difficulty=(0.5, 0, 0))
    assert students.p_correct() == pytest.approx(0.25 + 0.75 / (1 + np.exp(0.5 + 2)))
    assert students.practise().p_correct() == pytest.approx(0.25 + 0.75 / (1 + np.exp(0.5 - 2.5)))


def test_ability_grows_until_the_skill_is_known_and_then_fades(cohort):
    settings = {"kind": "irt", "ability": 0, "growth": 0.5, "guess": 0, "half_life_days": 4}
    students = cohort(settings, 1, difficulty=(0, 0, 0))
    # logit(0.8) = 1.39, which takes three attempts.
    assert [students.practise().known() for _ in range(3)] == [0, 0, 1]
    assert students.p_correct(day=4) == pytest.approx(special.expit(0.75))


def test_the_test_score_weights_skills_equally(cohort):
    population = cohort(
        {"kind": "irt", "ability": 0, "guess": 0}, 1, difficulty=(1, -2, 0)
    ).population
    first, second = np.mean([special.expit(-1), 0.25]), np.mean([special.expit(2), 0.25])
    assert population.expected_score(np.arange(1), np.zeros(1)) == pytest.approx(
        (first + second) / 2
    )


def test_learning_is_slower_without_prerequisites(cohort):
    students = cohort(FRESH | {"prior": [0.5, 0], "learn": 0.4}, prerequisites=((), (0,)))
    assert students.practise(item=1).known(1) == pytest.approx(0.4 * (0.5 + 0.5 * 0.25), abs=0.007)


def test_learning_depends_on_the_fit_of_the_item(cohort):
    students = cohort(FRESH | {"learn": 0.5, "guess": 0.2, "best_success": 0.7, "fit_width": 0.5})
    assert students.practise().known() == pytest.approx(0.5 * np.exp(-0.5), abs=0.007)


def test_forgetting_at_each_attempt(cohort):
    students = cohort({"kind": "bkt", "prior": 0.6, "learn": 0.1, "forget": 0.3})
    assert students.practise().known() == pytest.approx(0.6 * 0.7 + 0.4 * 0.1, abs=0.007)


def test_what_was_learnt_halves_and_what_was_brought_stays(cohort):
    students = cohort({"kind": "bkt", "prior": 0.2, "learn": 1, "half_life_days": 5}).practise()
    known = [students.known(day=day) for day in (0, 5, 10, 500)]
    assert known == pytest.approx([1, 0.6, 0.4, 0.2], abs=0.007)


def test_spaced_practice_lengthens_the_half_life_and_massed_does_not(cohort):
    settings = FRESH | {"learn": 1, "half_life_days": 5, "spacing": 2}
    spaced, massed = (cohort(settings).practise(day=day).practise(day=5) for day in (0, 5))
    assert spaced.known(day=15) == pytest.approx(0.5, abs=0.007)
    assert massed.known(day=15) == pytest.approx(0.25, abs=0.007)


def test_memory_by_hand(cohort):
    settings = {"prior": 0.2, "learn": 0.5, "guess": 0, "slip": 0, "half_life_days": 2}
    students = cohort({"kind": "memory", **settings}, 1).practise()
    assert students.p_correct(day=6) == pytest.approx(0.2 + 0.8 * 0.5 / 4)
    learnt, half_life = 0.125 + 0.5 * 0.875, 2 * (1 + 2 * 0.75)
    assert students.practise(day=6).p_correct(day=6 + half_life) == pytest.approx(
        0.2 + 0.8 * learnt / 2
    )


def test_a_tracer_as_a_population_has_the_learning_curve_of_its_model(play):
    tracer = {"kind": "bkt", "prior": 0.2, "learn": 0.3, "guess": 0.2, "slip": 0.1}
    responses = play(
        {"kind": "traced", "tracer": tracer}, {"mastery": "fixed"}, students=20_000
    ).events["responses"]
    curve = responses.group_by("step").agg(pl.col("correct").mean()).sort("step")["correct"]
    assert curve.to_numpy() == pytest.approx(0.9 - 0.7 * 0.8 * 0.7 ** np.arange(10), abs=0.012)
    assert (responses["known"] == (responses["true_p_correct"] >= 0.8)).all()


def test_times_come_from_the_items_and_the_pace(start):
    population = start(
        ts.Population, {"kind": "bkt", "pace": 2, "seconds_spread": 0}, 2, seconds=(5, 7, 9)
    )
    assert population.respond(np.arange(2), np.arange(2), np.zeros(2))[1].tolist() == [10, 14]


def test_a_first_attempt_can_teach_more_than_later_ones(cohort):
    students = cohort(FRESH | {"learn": 0.1, "first_worth": 3})
    assert students.practise().known() == pytest.approx(0.3, abs=0.01)
    assert students.practise().known() == pytest.approx(0.3 + 0.7 * 0.1, abs=0.01)
