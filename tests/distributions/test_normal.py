import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.normal import Normal
from pseudocount.errors import ParameterError


@pytest.mark.parametrize("z", [-1e6, -50, -37, -1, 0, 3, 12])
def test_density_and_tails(z):
    d = Normal(3, 2)
    assert d.logpdf(3 + 2 * z) == close(mp.log(mp.npdf(z) / 2))
    assert d.logcdf(3 + 2 * z) == d.logsf(3 - 2 * z) == close(mp.log(mp.ncdf(z)))
    assert d.cdf(3 + 2 * z) == close(mp.ncdf(z))


@pytest.mark.parametrize("p", [1e-300, 1e-20, 0.025, 0.9])
def test_quantiles(p):
    assert mp.ncdf(Normal(0, 1).ppf(p)) == close(p)


def test_the_scale_must_be_positive():
    with pytest.raises(ParameterError, match="scale"):
        Normal(0, 0)
