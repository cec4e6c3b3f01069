import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.lomax import Lomax


@pytest.mark.parametrize("a", [1e-3, 1, 6.5, 1e9, 1e15])
def test_density_tails_and_quantiles(a):
    d = Lomax(a, 3 * a)
    for x in (1e-200, 0.1, 50, 1e307):
        growth = mp.log1p(mp.mpf(x) / (3 * a))
        assert d.logsf(x) == close(-a * growth)
        assert d.cdf(x) == close(-mp.expm1(-a * growth))
        assert d.logpdf(x) == close(-mp.log(3) - (a + 1) * growth)
    for p in (1e-280, 0.025, 0.6):
        assert d.ppf(p) == close(3 * a * mp.expm1(-mp.log1p(-p) / a))
        assert d.isf(p) == close(3 * a * mp.expm1(-mp.log(p) / a))


def test_it_is_an_exponential_averaged_over_an_inverse_gamma_mean():
    mixed = mp.quad(lambda m: mp.exp(-7 / m) / m * 125 / 2 * m**-4 * mp.exp(-5 / m), [0, 3, mp.inf])
    assert Lomax(3, 5).pdf(7) == close(mixed)


def test_divergent_moments_are_infinite():
    np.testing.assert_array_equal(Lomax([1, 2, 3], 4).mean(), [np.inf, 4, 2])
    np.testing.assert_array_equal(Lomax([1, 2, 3], 4).var(), [np.inf, np.inf, 12])
