import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.binomial import Binomial
from pseudocount.errors import LimitError, ParameterError


@pytest.mark.parametrize(
    ("n", "p"),
    [(10, 0.3), (10_089, 0.1), (10**9, 0.37), (10**9, 1e-12), (10**9, 1 - 1e-7), (10**15, 1e-12)],
)
@pytest.mark.parametrize("z", [-300, -6, -1, 2, 30, 3000])
def test_probabilities_and_tails(n, p, z):
    k = int(np.clip(n * p + z * np.sqrt(n * p * (1 - p)), 0, n - 1))
    ref.check_point(Binomial(n, p), ref.binomial, k, (n, p), upper=z > 0)


@pytest.mark.parametrize("p", [0.5, 0.3, 0.9, 1e-7, 1 - 1e-7])
def test_small_absolute_error_near_the_centre_at_1e15(p):
    n = 10**15
    k = int(n * p + 2 * np.sqrt(n * p * (1 - p)))
    assert abs(Binomial(n, p).logpmf(k) - ref.binomial(k, n, p)) < 1e-12


def test_log_bayes_factor_at_1e15():
    log_bf = -np.log(1e15 + 1) - Binomial(1e15, 0.5).logpmf(500000031622776)
    assert log_bf == pytest.approx(-15.043596920918264614, abs=1e-12)


def test_the_chance_of_failure_keeps_its_digits():
    sure = Binomial([10], 1, q=1e-20)[0]
    assert [sure.pmf(9), sure.cdf(9), sure.var(), -sure.logpmf(10)] == pytest.approx(
        [1e-19] * 4, rel=1e-12, abs=0
    )
    assert Binomial(**sure.parameters).var() == sure.var()
    assert repr(Binomial(10, 0.25)) == "Binomial(10, 0.25)"


@pytest.mark.parametrize("arguments", [(-1, 0.5), (2.5, 0.5), (3, 1.1), (3, np.nan), (3, 0.5, 0.4)])
def test_bad_parameters(arguments):
    with pytest.raises(ParameterError):
        Binomial(*arguments)


def test_limit():
    with pytest.raises(LimitError):
        Binomial(1e16, 0.5)
