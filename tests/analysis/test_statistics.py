"""Intervals, warnings and sizes against SciPy, and how often each warning fires on noise."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tutor_sim as ts
from tutor_sim.analysis.metrics import METRICS
from tutor_sim.analysis.power import Design, size_tests, units_needed
from tutor_sim.analysis.verdict import judge
from tutor_sim.data.arm import Arm, Repeat
from tutor_sim.scenario.criteria import Criteria
from tutor_sim.stats.intervals import Interval

BLANK = dict.fromkeys([*METRICS, "declared", "falsely_declared", "start_score"], 0.0) | {
    "minutes": 50.0,
    "learning_rate": 0.0,
    "classroom": None,
    "subgroup": None,
}
TRIALS = 300


@pytest.fixture
def random():
    return np.random.default_rng(0)


def outcomes(**columns):
    given = pl.DataFrame(columns)
    return given.with_columns(**{name: BLANK[name] for name in BLANK if name not in columns})


def result_of(by_arm, resampled=(), **others):
    arms = [Arm(*key, outcomes=[frame]) for key, frame in by_arm.items()]
    for key, frame in dict(resampled).items():
        each = len(frame) // frame["resample"].n_unique()
        students = frame.drop("resample").with_row_index("student")
        arms.append(
            Arm(*key, repeat=Repeat.RESAMPLED, students_per_refit=each, outcomes=[students])
        )
    return ts.RunResult(arms, **others)


def t_interval(values, confidence=0.95):
    return values.mean(), *stats.ttest_1samp(values, 0).confidence_interval(confidence)


def sample(mean, error, count):
    """Values with exactly this mean and standard error."""
    return mean + error * np.sqrt(count) * stats.zscore(np.arange(count), ddof=1)


def assert_rate(fired, nominal):
    """The rate is the nominal one, as far as so many trials can tell."""
    assert stats.binomtest(sum(map(bool, fired)), len(fired), nominal).pvalue > 0.01


# Intervals


def test_a_mean_has_students_t_interval(random):
    minutes = random.normal(50, 5, 6)
    found = METRICS["minutes"].estimate(outcomes(minutes=minutes))
    assert found == pytest.approx(t_interval(minutes))


def test_one_student_or_no_denominator_gives_no_interval():
    assert METRICS["minutes"].estimate(outcomes(minutes=[3.0])) == Interval(3)
    assert METRICS["false_mastery"].estimate(outcomes(declared=[0, 0])) == Interval()


def test_a_ratio_has_the_jackknifes_standard_error(random):
    declared = random.integers(1, 20, 2000)
    falsely = random.binomial(declared, random.beta(2, 3, 2000))
    mean, low, high = METRICS["false_mastery"].estimate(
        outcomes(declared=declared, falsely_declared=falsely)
    )
    without_each = (falsely.sum() - falsely) / (declared.sum() - declared)
    assert mean == pytest.approx(falsely.sum() / declared.sum())
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(1999 * without_each.var()), rel=0.003)


@pytest.mark.parametrize("count", [0, 40])
def test_a_share_with_no_exceptions_has_the_exact_binomial_interval(count):
    _, *bounds = METRICS["dropped_out"].estimate(outcomes(dropped_out=np.arange(40) < count))
    assert bounds == pytest.approx(stats.binomtest(count, 40).proportion_ci())


def test_a_shares_interval_stays_between_0_and_1():
    assert METRICS["known"].estimate(outcomes(known=[0.1, 0.9])) == (0.5, 0, 1)


@pytest.mark.parametrize("with_teacher", ["a", "b", "ab"])
def test_students_who_share_a_teacher_count_as_one_class(with_teacher, random):
    classroom = np.arange(8).repeat(25)
    minutes = {
        each: random.normal(50, 5, (8, 1)) + random.normal(size=(8, 25)) for each in ("a", "b")
    }
    arms = {
        ("p", each): outcomes(
            minutes=minutes[each].ravel(),
            classroom=classroom if each in with_teacher else None,
            subgroup=np.where(classroom < 4, "north", "south"),
        )
        for each in minutes
    }
    result, tutor = result_of(arms), with_teacher[0]
    own = result.metrics.filter(tutor=tutor, metric="minutes")["mean", "low", "high"]
    assert own.row(0) == pytest.approx(t_interval(minutes[tutor].mean(axis=1)))
    changes = (minutes["b"] - minutes["a"]).mean(axis=1)
    paired = result.comparisons.filter(metric="minutes")["difference", "low", "high"]
    assert paired.row(0) == pytest.approx(t_interval(changes))
    north = result.harm.filter(tutor="b", group="north", metric="minutes")
    assert north.select("^difference.*$").row(0) == pytest.approx(t_interval(changes[:4]))


def test_unequal_classes_have_the_variance_of_a_ratio_of_class_totals(random):
    sizes = np.array([25, 25, 25, 25, 3])
    classroom = np.arange(5).repeat(sizes)
    minutes = random.normal(50, 5, 5)[classroom] + random.normal(size=len(classroom))
    residuals = np.bincount(classroom, minutes) - minutes.mean() * sizes
    error = np.sqrt(5 / 4 * (residuals**2).sum()) / sizes.sum()
    _, *bounds = METRICS["minutes"].estimate(outcomes(minutes=minutes, classroom=classroom))
    assert bounds == pytest.approx(stats.t.interval(0.95, 4, minutes.mean(), error))


def welch_margin(students, refits):
    """The spread of the refits is itself a standard error, so it is not divided by their number."""
    test = stats.ttest_ind(students, refits * np.sqrt(len(refits)), equal_var=False)
    low, high = test.confidence_interval()
    return (high - low) / 2


@pytest.mark.parametrize("students", [5, 500])
def test_the_error_of_the_fit_is_added_with_welchs_degrees_of_freedom(students, random):
    a, b = random.normal(50, 5, (2, students))
    refits_a, refits_b = random.normal(50, 2, (2, 10, 3))
    result = result_of(
        {("p", "a"): outcomes(minutes=a), ("p", "b"): outcomes(minutes=b)},
        resampled={
            ("p", tutor): outcomes(minutes=each.ravel(), resample=np.arange(10).repeat(3))
            for tutor, each in (("a", refits_a), ("b", refits_b))
        },
    )
    mean, high = result.metrics.filter(metric="minutes")["mean", "high"].row(0)
    assert high - mean == pytest.approx(welch_margin(a, refits_a.mean(axis=1)))
    mean, high = result.comparisons.filter(metric="minutes")["difference", "high"].row(0)
    assert high - mean == pytest.approx(welch_margin(b - a, (refits_b - refits_a).mean(axis=1)))


def test_a_groups_interval_has_the_error_of_its_own_refits(random):
    students, refits = random.normal(50, 5, (2, 10, 2))
    subgroup = ["x", "y"] * 10
    resampled = outcomes(minutes=refits.ravel(), subgroup=subgroup, resample=np.arange(20) // 2)
    arms = {("p", "a"): outcomes(minutes=students.ravel(), subgroup=subgroup)}
    rows = result_of(arms, resampled={("p", "a"): resampled}).harm.filter(metric="minutes")
    expected = [welch_margin(students[:, group], refits[:, group]) for group in range(2)]
    assert (rows["high"] - rows["mean"]).to_list() == pytest.approx(expected)


def test_refits_of_a_ratio_and_of_a_relative_difference_are_ratios(random):
    """The students are all alike, so only the fit is in doubt."""
    top, bottom = random.uniform(4, 5, 10), random.uniform(9, 11, 10)
    margin = stats.t.ppf(0.975, 9) * (top / bottom).std(ddof=1)
    # A refit in which nothing was declared says nothing of false mastery.
    refits = outcomes(falsely_declared=[*top, 0], declared=[*bottom, 0], resample=range(11))
    alike = outcomes(falsely_declared=[1, 1], declared=[2, 2])
    found = METRICS["false_mastery"].estimate(alike, refits)
    assert found == pytest.approx((0.5, 0.5 - margin, 0.5 + margin))
    refits = [outcomes(minutes=each, resample=range(10)) for each in (top, bottom)]
    found = METRICS["minutes"].difference(alike, alike, refits, relative=True)
    assert found == pytest.approx((0, -margin, margin))


# Verdicts


def test_effort_is_relative_and_corrected_for_every_interval_of_the_verdict(random):
    minutes = random.normal(45, 5, 20)
    by_tutor = {"a": np.full(20, 50.0), "b": minutes, "c": minutes, "d": minutes}
    result = result_of({("p", name): outcomes(minutes=each) for name, each in by_tutor.items()})
    found = result.verdicts["effort", "effort_low", "effort_high"].row(0)
    assert found == pytest.approx(t_interval(minutes / 50 - 1, 1 - 0.05 / 6))


@pytest.mark.parametrize(
    ("points", "finding"),
    [
        ((0.9, 9), "not clear"),
        ((-9, -0.9), "not clear"),
        ((-1.1, 0), "not clear"),
        ((0, 1.1), "not clear"),
        ((-0.9, 0.9), "equivalent"),
    ],
)
def test_an_interval_that_straddles_a_margin_decides_nothing(points, finding):
    outcome = Interval(0, *np.divide(points, 100))
    assert judge(outcome, Interval(0, 0, 0), Criteria()) == (finding, finding)


def test_a_tutor_is_better_only_if_that_is_clear_on_every_population():
    arms = {}
    for population, error in (("p", 0.001), ("q", 0.1)):
        arms[population, "a"] = outcomes(test_score=np.full(20, 0.5))
        arms[population, "b"] = outcomes(test_score=sample(0.55, error, 20))
    result = result_of(arms)
    assert result.verdicts["verdict"].to_list() == ["better", "not clear"]
    assert result.conclusions["verdict"].to_list() == ["not clear"]
    assert result.headline.startswith("No tutor")


def finding_on_noise(random):
    """With no margins, a finding is any interval that misses 0."""
    arms = {
        ("p", tutor): outcomes(
            test_score=random.normal(0.5, 0.1, 30), minutes=random.gamma(9, 5, 30)
        )
        for tutor in "ab"
    }
    result = result_of(arms, criteria=Criteria(outcome_margin=0, effort_margin=0))
    return result.verdicts["finding"][0] != "not clear"


def test_equal_tutors_are_told_apart_one_time_in_twenty(random):
    assert_rate([finding_on_noise(random) for _ in range(TRIALS)], 0.05)


# Gaps in false mastery


def gap_warnings(*rates):
    """Each argument holds a subgroup's students' rates of false mastery."""
    subgroup = np.repeat(list("xyz")[: len(rates)], len(rates[0]))
    arm = outcomes(falsely_declared=np.concatenate(rates), declared=1.0, subgroup=subgroup)
    return result_of({("p", "a"): arm}).harm_warnings


def test_a_gap_is_named_only_once_its_intervals_are_apart():
    touching = 0.1 / stats.t.ppf(0.975, 29)
    apart, overlapping = (
        gap_warnings(sample(0.2, error, 30), sample(0.4, error, 30))
        for error in (0.99 * touching, 1.01 * touching)
    )
    assert apart == ["a: false mastery is 40.0% for y, against 20.0% for x."]
    assert overlapping == []


@pytest.mark.parametrize(
    ("least", "most", "named"),
    [(0.2, 0.29, False), (0.2, 0.31, True), (0.002, 0.011, False), (0.002, 0.013, True)],
)
def test_a_sure_gap_must_also_be_half_as_much_again_and_a_point(least, most, named):
    assert bool(gap_warnings(sample(least, 1e-5, 30), sample(most, 1e-5, 30))) == named


def gap_on_noise(random):
    return gap_warnings(*random.binomial(5, 0.05, (3, 100)) / 5)


def test_equal_groups_seldom_show_a_gap(random):
    # The range of three means must pass two margins of error.
    nominal = stats.studentized_range.sf(2 * 1.96, 3, np.inf)
    assert_rate([gap_on_noise(random) for _ in range(TRIALS)], nominal)


# Losses


def loss_warnings(*changes, tutors="b"):
    """Each argument holds a subgroup's students' changes in score, under each of `tutors`."""
    subgroup = np.repeat(list("xyz")[: len(changes)], len(changes[0]))
    baseline = outcomes(test_score=0.5, subgroup=subgroup)
    changed = outcomes(test_score=0.5 + np.concatenate(changes), subgroup=subgroup)
    arms = {("p", "a"): baseline} | {("p", tutor): changed for tutor in tutors}
    return result_of(arms).harm_warnings


def test_a_loss_is_named_only_once_it_is_significant_among_all_groups_and_tutors():
    borderline, gains = 0.1 / stats.t.ppf(1 - 0.025 / 6, 29), np.full(30, 0.05)
    sure, unsure = (
        loss_warnings(sample(-0.1, error, 30), gains, gains, tutors="bc")
        for error in (0.99 * borderline, 1.01 * borderline)
    )
    assert [each.partition(",")[0] for each in sure] == [
        f"{tutor}: x score 10.0 points lower than under a" for tutor in "bc"
    ]
    assert unsure == []


@pytest.mark.parametrize(
    ("points", "named"),
    [
        ((-5.9, -5, -4.1), ["x"]),
        ((0.1, 9, 9), []),
        ((-0.9, 9, 9), []),
        ((-8, -9, 8), ["y"]),
        ((-9, -8, 8), ["x"]),
    ],
)
def test_the_worst_sure_loss_is_named_if_it_is_over_the_margin(points, named):
    found = loss_warnings(*(sample(each / 100, 1e-5, 30) for each in points))
    assert [each.split()[1] for each in found] == named


def loss_on_noise(random):
    return loss_warnings(*random.normal(0, 0.15, (3, 30)))


def test_a_harmless_tutor_is_said_to_cause_a_loss_one_time_in_forty(random):
    assert_rate([loss_on_noise(random) for _ in range(TRIALS)], 0.025)


# Flips


def flips(*changes, others=""):
    """Each argument holds b's changes in score on a population. `others` score as a does."""
    arms, baseline = {}, outcomes(test_score=np.full(len(changes[0]), 0.5))
    for population, change in zip("pqrst", changes, strict=False):
        arms[population, "a"] = baseline
        arms[population, "b"] = baseline.with_columns(test_score=0.5 + change)
        arms |= {(population, tutor): baseline for tutor in others}
    return result_of(arms).flips.rows()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_flip_needs_both_leads_significant_among_all_pairs_and_populations(sign):
    borderline = 0.1 / stats.t.ppf(1 - 0.025 / 6, 29)
    sure, unsure = (
        flips(sample(0.1 * sign, error, 30), sample(-0.1 * sign, 0.001, 30), others="c")
        for error in (0.99 * borderline, 1.01 * borderline)
    )
    ahead, behind = (["p"], ["q"])[::sign]
    assert sure == [("a", "b", behind, ahead), ("b", "c", ahead, behind)]
    assert unsure == []


def flip_on_noise(random):
    """The hardest case: b truly leads on one population, so one chance lead for a is enough."""
    return flips(*random.normal([[0.3], [0], [0], [0], [0]], 0.1, (5, 30)))


def test_a_tutor_that_is_never_behind_seldom_flips(random):
    assert_rate([flip_on_noise(random) for _ in range(TRIALS // 2)], 4 * 0.025 / 5)


# Sizes


@pytest.mark.parametrize("effect", [0.1, -0.7, 2])
@pytest.mark.parametrize(("power", "alpha"), [(0.8, 0.05), (0.95, 0.01), (0.5, 0.2)])
def test_a_size_is_the_least_that_has_the_power(effect, power, alpha):
    def power_of(count):
        freedom = 2 * count - 2
        critical = stats.t.isf(alpha / 2, freedom)
        return stats.nct.sf(critical, freedom, abs(effect) * np.sqrt(count / 2))

    count = units_needed(effect, Design(power=power, alpha=alpha, items=1, class_size=1))
    assert power_of(count) >= power
    assert count == 2 or power_of(count - 1) < power


def test_a_large_size_is_the_normal_approximations():
    expected = 2 * (stats.norm.ppf([0.975, 0.8]).sum() / 0.01) ** 2
    assert units_needed(0.01, Design(items=1, class_size=1)) == pytest.approx(expected, abs=2)


def size_for(a, b, design, classroom=None):
    arms = {
        ("p", tutor): outcomes(test_score=each, classroom=classroom)
        for tutor, each in (("a", a), ("b", b))
    }
    return size_tests(result_of(arms), design).sizes.row(0, named=True)


@pytest.mark.parametrize("change", [0.1, -0.1, 0.01])
def test_sizes_use_the_unpaired_spread_and_span_the_differences_interval(change):
    a, b = sample(0.5, 0.02, 20), sample(0.5 + change, 0.04, 20)
    design = Design(items=1, class_size=1)
    row = size_for(a, b, design)
    pooled = np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    _, low, high = t_interval((b - a) * np.sign(change))
    expected = [units_needed(each / pooled, design) for each in (high, change, max(low, 0))]
    assert row["sd"] == pytest.approx(pooled)
    assert [row[name] for name in ("students_low", "students", "students_high")] == expected
    assert (row["students_high"] is None) == (change == 0.01)


@pytest.mark.parametrize("shared", [0, 0.4])
def test_what_a_shared_teacher_causes_is_added_to_the_assumed_icc(shared, random):
    classroom, design = np.arange(2000).repeat(5), Design(items=1, class_size=5, icc=0.25)
    between, within = random.normal(size=2000)[classroom], random.normal(size=len(classroom))
    scores = 0.1 * (np.sqrt(shared) * between + np.sqrt(1 - shared) * within)
    row = size_for(0.5 + scores, 0.51 + scores, design, classroom)
    assert row["icc"] == pytest.approx(1 - (1 - shared) * (1 - 0.25), abs=0.02)
    design_effect = 1 + 4 * row["icc"]
    assert row["classes"] == pytest.approx(row["students"] * design_effect / 5, abs=2)
