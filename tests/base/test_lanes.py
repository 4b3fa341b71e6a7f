import numba
import numpy as np
import pytest

from tutor_sim._utils.arrays import inline
from tutor_sim._utils.lanes import lanes, total


@inline
def formula(x, y):
    return np.minimum(np.exp(-x) / (1 + abs(y)), 3) + 2 * np.log(np.maximum(y, 1e-30)) - x * y


@numba.njit
def by_rows(x, y, out, like):
    sums = 0.0
    for row in range(len(x)):
        lanes(out, like)[row] += formula(lanes(x, like)[row], lanes(y, like)[row])
        sums += lanes(out, like)[row]
    return total(sums)


@pytest.mark.parametrize(("count", "dtype"), [(1, np.float64), (12, np.float32)])
def test_lanes_give_what_numpy_gives(count, dtype):
    random = np.random.default_rng(0)
    x = random.normal(0, 1, (5000, count)) * np.geomspace(1e-3, 100, 5000)[:, None]
    y, out = (random.normal(size=x.shape) ** 9).astype(dtype), np.ones(x.shape)
    expected = 1 + formula(x, y.astype(np.float64))
    assert by_rows(x, y, out, (0.0,) * count) == pytest.approx(expected.sum())
    np.testing.assert_allclose(out, expected, rtol=1e-12, atol=1e-12)
