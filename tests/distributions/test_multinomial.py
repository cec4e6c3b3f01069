import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.multinomial import Multinomial
from pseudocount.errors import LimitError, ParameterError


@pytest.mark.parametrize("p", [[0.2, 0.5, 0.3], [0.25] * 4, [0.9, 0.06, 0.04], [0.5, 0, 0.5]])
@pytest.mark.parametrize("n", [0, 1, 4, 9])
def test_against_enumeration(n, p):
    counts = ref.count_vectors(n, len(p))
    exact = np.array([float(ref.mp.exp(ref.multinomial(k, p))) for k in counts])
    distribution = Multinomial(n, p)
    assert distribution.pmf(counts) == pytest.approx(exact, rel=1e-12, abs=0)
    assert distribution.mean() == pytest.approx(exact @ counts)
    assert distribution.var() == pytest.approx(exact @ (counts - exact @ counts) ** 2)
    assert distribution.cdf(1) == pytest.approx(exact @ (np.array(counts) <= 1))
    assert distribution.to_scipy().pmf(counts) == pytest.approx(exact)
    np.testing.assert_array_equal(distribution.mode(), ref.joint_mode(ref.multinomial, n, p))


def test_small_absolute_error_near_the_centre_at_1e15():
    p, k = [0.1, 0.2, 0.7], [10**14 + 10**7, 2 * 10**14 + 10**7, 7 * 10**14 - 2 * 10**7]
    assert abs(Multinomial(1e15, p).logpmf(k) - ref.multinomial(k, p)) < 1e-12
    assert Multinomial(1e15, p).mode().tolist() == [1e14, 2e14, 7e14]


def test_points_outside_the_support():
    x = [[1, 1], [4, -1], [1.5, 1.5], [np.inf, 0], [np.nan, 3]]
    np.testing.assert_array_equal(Multinomial(3, [0.5, 0.5]).pmf(x), [0, 0, 0, 0, np.nan])
    with pytest.raises(ParameterError, match="last axis"):
        Multinomial(3, [0.5, 0.5]).pmf([3])


def test_marginal_of_a_nearly_certain_category():
    assert Multinomial(10, [1, 1e-20]).var() == pytest.approx([1e-19] * 2, rel=1e-12, abs=0)


def test_expectation_over_a_batch():
    n = np.array([0, 3, 20])
    product = Multinomial(n, [0.2, 0.5, 0.3]).expect(lambda k: k[..., 0] * k[..., 2])
    assert product == pytest.approx(n * (n - 1) * 0.06, rel=1e-12)
    with pytest.raises(LimitError, match="terms"):
        Multinomial(1000, [0.1] * 10).expect(lambda k: k[..., 0])
    with pytest.raises(ParameterError, match="one number"):
        Multinomial(1, [0.5, 0.5]).expect(lambda k: k)


def test_draws():
    n, p = np.array([7, 10**15]), np.array([0.1, 0, 0.2, 0.3, 0.4])
    draws = Multinomial(n, p).sample(4000)
    assert draws.shape == (4000, 2, 5)
    assert (draws.sum(axis=-1) == n).all()
    assert draws.var(axis=0) == pytest.approx(np.outer(n, p * (1 - p)), rel=0.1)
    assert draws.mean(axis=0) == pytest.approx(np.outer(n, p), rel=0.07)
