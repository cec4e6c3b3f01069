import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.exponential import Exponential
from pseudocount.errors import ParameterError


def test_the_scale_is_the_mean():
    assert Exponential(4).expect(lambda x: x) == close(4)
    assert Exponential(4).pdf(3) == close(mp.exp(-0.75) / 4)
    assert Exponential(rate=0.25) == Exponential(4)


def test_far_tails():
    assert Exponential(2).logsf(1e6) == -5e5
    assert Exponential(2).cdf(1e-200) == close(5e-201)
    assert Exponential(1e200).logcdf(1e-200) == close(-400 * mp.log(10))
    assert Exponential(2).ppf(1e-300) == close(2e-300)
    assert Exponential(2).isf(1e-300) == close(600 * mp.log(10))


@pytest.mark.parametrize("arguments", [{}, {"scale": 1, "rate": 1}, {"rate": 0}])
def test_exactly_one_positive_parameter(arguments):
    with pytest.raises(ParameterError, match="rate"):
        Exponential(**arguments)
