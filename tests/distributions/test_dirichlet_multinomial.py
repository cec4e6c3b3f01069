import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.dirichlet_multinomial import DirichletMultinomial


@pytest.mark.parametrize(
    "alpha",
    [
        [2, 3, 4.5],
        [1, 1, 1],
        [0.5, 0.7, 0.2],
        [0.5, 0.5, 0.1],
        [1, 0.5, 3],
        [3, 3, 1],
        [1e15, 2e15, 1],
        [1e12, 1, 2],
    ],
)
@pytest.mark.parametrize("n", [0, 1, 6])
def test_against_enumeration(n, alpha):
    counts = ref.count_vectors(n, 3)
    logs = np.array([float(ref.dirichlet_multinomial(k, alpha)) for k in counts])
    exact, distribution = np.exp(logs), DirichletMultinomial(n, alpha)
    assert distribution.logpmf(counts) == pytest.approx(logs, rel=1e-10, abs=1e-40)
    assert distribution.mean() == pytest.approx(exact @ counts)
    assert distribution.var() == pytest.approx(exact @ (counts - exact @ counts) ** 2)
    assert distribution.sf(0) == pytest.approx(exact @ (np.array(counts) > 0), rel=1e-10, abs=0)
    assert distribution.expect(lambda k: k.max(axis=-1)) == pytest.approx(exact @ np.max(counts, 1))
    mode = ref.joint_mode(ref.dirichlet_multinomial, n, alpha)
    np.testing.assert_array_equal(distribution.mode(), mode)


def test_100000_categories():
    counts = np.arange(100_000) % 5
    distribution = DirichletMultinomial(counts.sum(), np.full(100_000, 0.5))
    assert distribution.logpmf(counts) == pytest.approx(-207768.96810513590098, rel=1e-13)


def test_draws_and_scipy():
    distribution = DirichletMultinomial(10, [1, 2, 5])
    variance = 10 * np.array([7, 12, 15]) / 64 * 18 / 9
    assert distribution.sample(8000).var(axis=0) == pytest.approx(variance, rel=0.1)
    assert distribution.to_scipy().var() == pytest.approx(variance)
