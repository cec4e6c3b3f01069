import numpy as np
from numpy.testing import assert_allclose
from scipy import special

from pseudocount.special.normal_table import quick_ndtr, rough_sigmoid


def test_it_is_as_near_to_scipy_as_it_says():
    rng = np.random.default_rng(0)
    z = np.append(rng.uniform(-10, 10, 200_000), [-np.inf, -1e100, 0, 1e100, np.inf])
    found, expected = quick_ndtr(z.copy()), special.ndtr(z)
    assert_allclose(found, expected, rtol=0, atol=1e-12)
    assert_allclose(found[expected > 1e-6], expected[expected > 1e-6], rtol=3e-10)


def test_nan_stays_nan():
    with np.errstate(invalid="ignore"):
        assert np.isnan(quick_ndtr(np.array([np.nan]))).all()


def test_the_rough_sigmoid_in_single_precision():
    z = np.concatenate([np.linspace(-12, 12, 20_001), [-np.inf, -1e30, 1e30, np.inf]])
    with np.errstate(over="ignore"):
        found = rough_sigmoid(z.astype(np.float32))
    assert found.dtype == np.float32
    assert np.abs(found - special.erf(z / np.sqrt(2))).max() < 2e-5
