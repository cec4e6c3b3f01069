import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.negative_binomial import NegativeBinomial
from pseudocount.errors import LimitError, ParameterError, UndefinedError


@pytest.mark.parametrize(
    ("n", "mean"),
    [(1e-6, 1e-5), (0.5, 20), (1000, 50), (1e9, 3e8), (1e9, 1e-3), (1e15, 0.5), (1e15, 1e-4)],
)
@pytest.mark.parametrize("z", [-30, -1, 2, 8, 3000])
def test_probabilities_and_tails(n, mean, z):
    k = int(max(0, mean + z * np.sqrt(mean * (1 + mean / n))))
    distribution = NegativeBinomial.from_mean([n], mean)[0]
    ref.check_point(distribution, ref.negative_binomial, k, (n, mean), upper=z > 0)


def test_geometric_quantiles_with_a_tiny_chance():
    exact = ref.mp.ceil(ref.mp.log(0.01) / ref.mp.log1p(-1e-9)) - 1
    assert NegativeBinomial(1, 1e-9).isf(0.01) == int(exact)


def test_parameters_make_it_again():
    first = NegativeBinomial.from_mean(1e15, 0.01)
    assert NegativeBinomial(**first.parameters).mean() == pytest.approx(0.01, rel=1e-14)


def test_divergent_expectation_is_refused():
    with pytest.raises(UndefinedError, match="converge"):
        NegativeBinomial(1, 0.5).expect(lambda k: 2.0**k)


@pytest.mark.parametrize("arguments", [(0, 0.5), (1, 0), (1, 2)])
def test_bad_parameters(arguments):
    with pytest.raises(ParameterError):
        NegativeBinomial(*arguments)


def test_limits():
    with pytest.raises(LimitError, match="mean"):
        NegativeBinomial(1, 1e-17)
    with pytest.raises(LimitError, match="exact"):
        NegativeBinomial(1, 1e-15).isf(1e-10)


def test_log_probability_of_an_astronomical_count():
    assert NegativeBinomial(1, 0.5).logpmf(1e305) == pytest.approx(-1e305 * np.log(2))
