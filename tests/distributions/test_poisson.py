import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.poisson import Poisson
from pseudocount.errors import LimitError, ParameterError


@pytest.mark.parametrize("rate", [1e-12, 0.3, 40, 1e4, 1e7, 1e9])
@pytest.mark.parametrize("z", [-300, -6, -1, 2, 5, 3000])
def test_probabilities_and_tails(rate, z):
    k = int(max(0, rate + z * np.sqrt(rate)))
    ref.check_point(Poisson(rate), ref.poisson, k, (rate,), upper=z > 0)


def test_huge_log_probability():
    assert Poisson(1e14).logpmf(100000010000000) == pytest.approx(-17.53703421749632503, abs=1e-12)


def test_quantile_at_1e15_follows_the_cornish_fisher_expansion():
    z = ref.mp.sqrt(2) * ref.mp.erfinv(0.95)
    exact = 10**15 + z * ref.mp.sqrt(10**15) + (z * z - 1) / 6 - 0.5
    assert Poisson(1e15).isf(0.025) == int(ref.mp.ceil(exact))


def test_expectation_reaches_into_the_tail():
    assert Poisson(3).expect(lambda k: np.exp(2 * k)) == pytest.approx(np.exp(3 * np.expm1(2)))
    assert Poisson(1e7).expect(lambda k: (k - 1e7) ** 2) == pytest.approx(1e7, rel=1e-12)


def test_limits_and_bad_parameters():
    with pytest.raises(LimitError, match="terms"):
        Poisson(1e15).expect(np.sqrt)
    with pytest.raises(ParameterError):
        Poisson(-1)
