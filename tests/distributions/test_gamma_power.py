"""The gamma, inverse gamma and root inverse gamma distributions, against one oracle."""

import gamma_reference as ref
import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.gamma import Gamma
from pseudocount.distributions.families.inverse_gamma import InverseGamma
from pseudocount.distributions.families.root_inverse_gamma import RootInverseGamma
from pseudocount.errors import LimitError, ParameterError, UndefinedError

pytestmark = pytest.mark.parametrize(
    ("family", "power"), [(Gamma, 1), (InverseGamma, -1), (RootInverseGamma, -0.5)]
)


@pytest.mark.parametrize("a", [1e-3, 0.5, 7.0, 1000.0, 1e9, 1e15])
def test_quantiles_tails_and_density(family, power, a):
    d, rel = family(a, 0.37), ref.tolerance(a)

    def standard(x):
        return 0.37 * mp.mpf(x) ** (1 / mp.mpf(power))

    for inverse, tail, upper in ((d.ppf, d.cdf, power < 0), (d.isf, d.sf, power > 0)):
        for p in (1e-300, 0.025, 0.3):
            x = inverse(p)
            if x in (0, np.inf):
                assert ref.log_tail(standard(np.clip(x, 5e-324, 1e308)), a, upper) > mp.log(p)
                continue
            g = standard(x)
            assert ref.quantile_error(g, p, a, upper) < 1e-9
            assert tail(x) == close(mp.exp(ref.log_tail(g, a, upper)), rel)
            density = ref.log_kernel(g, a) - mp.log(mp.mpf(x) * abs(power))
            assert d.logpdf(x) == pytest.approx(float(density), abs=rel)


def test_log_tails_where_the_gamma_variable_underflows(family, power):
    d = family(3, 1e-200)
    x = 1e-200 if power > 0 else 1e200
    exact = ref.log_tail(1e-200 * mp.mpf(x) ** (1 / mp.mpf(power)), 3, upper=False)
    assert (d.logcdf if power > 0 else d.logsf)(x) == close(exact)


@pytest.mark.parametrize("a", [0.01, 0.6, 1.02, 2.0, 40.0, 1000.0, 1e9, 1e15])
@pytest.mark.parametrize("mass", [0.01, 0.95, 0.999])
def test_hdi(family, power, a, mass):
    low, high = family(a, 1).hdi(mass)
    if a <= power:
        assert low == 0
        assert ref.quantile_error(high, mass, a, upper=False) < 1e-9
    else:
        assert ref.hdi_error(low, high, a, power, mass) < 1e-9


@pytest.mark.parametrize("mass", [1e-20, 1e-9, 0.1, 0.5, 0.95, 1 - 1e-12])
def test_the_hdi_surrounds_the_mode_at_any_shape(family, power, mass):
    a = np.concatenate([np.geomspace(1e-3, 5e15, 1500), 1 + np.geomspace(1e-15, 1, 200)])
    d = family(a, 2.0)
    low, high = d.hdi(mass)
    assert (low <= d.mode() * (1 + 1e-11)).all()
    assert (d.mode() <= high * (1 + 1e-11)).all()
    outside = (d.cdf(low) + d.sf(high))[(high > 1e-300) & (high < np.inf)]
    np.testing.assert_allclose(outside, 1 - mass, rtol=1e-6)


@pytest.mark.parametrize("a", [2.01, 10.0, 25.9, 26.1, 1e4, 1e9, 1e15])
def test_moments_and_mode(family, power, a):
    d = family(a, 3)
    with mp.workdps(80):
        first, second = (mp.rf(a, k * power) / mp.mpf(3) ** (k * power) for k in (1, 2))
        assert d.mean() == close(first, 1e-12)
        assert d.var() == close(second - first**2, 1e-11)
    assert d.mode() == close(((a - power) / 3) ** power, 1e-14)


@pytest.mark.parametrize("parameters", [(0, 1), (1, 0), (0, 0)])
def test_zero_gives_an_improper_prior(family, power, parameters):
    assert not family(*parameters).proper
    with pytest.raises(UndefinedError, match="improper"):
        family(*parameters).hdi()


def test_refusals(family, power):
    with pytest.raises(ParameterError, match="shape"):
        family(-1, 1)
    with pytest.raises(LimitError, match="limit"):
        family(1e16, 1)
