import numpy as np
import pytest
from scipy import stats

from tutor_sim.stats.intervals import Interval, Variance, bootstrap_bounds, t_interval

FEW, MANY = np.random.default_rng(0).normal(1, 2, 6), np.random.default_rng(1).gamma(2, 1, 400)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_the_interval_of_a_mean_is_students(confidence):
    _, *bounds = t_interval(FEW.mean(), Variance.of_mean(FEW), confidence)
    assert bounds == pytest.approx(stats.ttest_1samp(FEW, 0).confidence_interval(confidence))


def test_two_variances_add_as_in_welchs_test():
    variance = Variance.of_mean(FEW) + Variance.of_mean(MANY)
    _, *bounds = t_interval(FEW.mean() - MANY.mean(), variance)
    welch = stats.ttest_ind(FEW, MANY, equal_var=False)
    assert bounds == pytest.approx(welch.confidence_interval())


def test_one_value_gives_no_bounds_even_with_a_bootstrap():
    assert t_interval(3, Variance.of_mean(FEW[:1]) + Variance.of_bootstrap(MANY)) == Interval(3)
    assert t_interval(np.nan, Variance.of_mean(FEW)) == Interval()


def test_the_bootstrap_agrees_with_scipys():
    totals = np.column_stack([MANY, np.ones(len(MANY))])
    bounds = bootstrap_bounds(lambda sums: sums[0] / sums[1], totals, 5000)
    theirs = stats.bootstrap([MANY], np.mean, method="percentile", random_state=1)
    assert bounds == pytest.approx(theirs.confidence_interval, abs=0.01)


def test_a_negative_scale_keeps_the_bounds_in_order():
    assert Interval(2, 1, 4).scaled(-10) == (-20, -40, -10)
