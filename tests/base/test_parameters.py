"""Distributions of traits, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from tutor_sim.base.parameters import Range

QUANTILES = np.array([2.0**-53, *np.linspace(0.001, 0.999, 300), 1 - 2.0**-53])


def drawn(entry, allowed):
    return allowed.values(entry, ["skill"], QUANTILES)[:, 0]


def test_beta_traits_are_at_their_quantiles():
    for a, b in np.exp(np.random.default_rng(0).uniform(np.log(0.1), 7, (60, 2))):
        values, exact = drawn({"beta": [a, b]}, Range(0, 1)), stats.beta.ppf(QUANTILES[1:-1], a, b)
        assert values[1:-1] == pytest.approx(exact, abs=1e-4)
        assert 0 <= values[0] <= values[-1] <= 1


@pytest.mark.parametrize("low", [-np.inf, 0.0])
def test_normal_traits_are_cut_to_their_range(low):
    exact = stats.truncnorm.ppf(QUANTILES, (low - 1) / 2, np.inf, 1, 2)
    assert drawn({"normal": [1, 2]}, Range(low))[1:-1] == pytest.approx(exact[1:-1])
