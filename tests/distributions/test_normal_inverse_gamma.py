import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.normal_inverse_gamma import NormalInverseGamma
from pseudocount.errors import ParameterError, UndefinedError

BELIEF = NormalInverseGamma(3.4, 5, 4.5, 26.6)
BATCH = NormalInverseGamma([0, 1, -2], 2, [3, 5, 40], 4)


def test_the_joint_and_marginal_modes_differ():
    assert BELIEF.mode().tolist() == [3.4, close(4.4333333333333333333)]
    assert BELIEF.marginal("variance").mode() == close(4.8363636363636363636)
    assert BELIEF.marginal("sigma").mode() == close(mp.sqrt(26.6 / 5))


def density(mean, variance, mu=3.4, kappa=5, alpha=4.5, beta=26.6):
    variance, alpha = mp.mpf(variance), mp.mpf(alpha)
    marginal = (beta / variance) ** alpha / variance * mp.exp(-beta / variance) / mp.gamma(alpha)
    return marginal * mp.npdf(mean, mu, mp.sqrt(variance / kappa))


@pytest.mark.parametrize("n", [1, 1e3, 1e9, 1e15])
def test_density(n):
    mean, variance = 1 + n**-0.5, 3 + n**-0.5
    exact = mp.log(density(mean, variance, 1, n, n, 3 * n))
    found = NormalInverseGamma(1, n, n, 3 * n).logpdf([mean, variance])
    assert found == pytest.approx(float(exact), abs=1e-9 if n <= 1e9 else 1e-6)


def test_no_density_outside_the_support():
    assert BELIEF.pdf([[0, -1], [3.4, 0], [0, np.inf], [np.inf, 1]]).tolist() == [0] * 4


def test_the_marginal_of_the_mean_integrates_the_joint():
    exact = mp.quad(lambda variance: density(5, variance), [0, 5, mp.inf])
    assert BELIEF.marginal("mu").pdf(5) == close(exact)


@pytest.mark.parametrize("method", ["mean", "var", "median", "interval", "hdi"])
def test_summaries_are_the_marginals_on_the_last_axis(method):
    for d in (BELIEF, BATCH):
        whole = np.array(getattr(d, method)())
        for i, name in enumerate(["mu", "variance"]):
            np.testing.assert_array_equal(whole[..., i], getattr(d.marginal(name), method)())


def test_expectations():
    variance = BATCH.beta / (BATCH.alpha - 1)
    np.testing.assert_allclose(BATCH.expect(lambda p: p[..., 0]), BATCH.mu, atol=1e-10)
    np.testing.assert_allclose(
        BATCH.expect(lambda p: (p[..., 0] - BATCH.mu) ** 2), variance / 2, rtol=1e-9
    )


def test_total_probability_across_a_curved_jump():
    # The standardised mean is normal whatever the variance.
    found = BELIEF.total_probability(lambda p: p[..., 0] - 3.4 > 0.3 * np.sqrt(p[..., 1]))
    assert found == close(mp.ncdf(-0.3 * mp.sqrt(5)))


def test_an_expectation_that_does_not_exist_is_refused():
    with pytest.raises(UndefinedError, match="converge"):
        NormalInverseGamma(0, 1, 1, 1).expect(lambda p: p[..., 1])


def test_sampling():
    draws = BATCH.sample(20000)
    assert draws.shape == (20000, 3, 2)
    assert BELIEF.sample().shape == (2,)
    np.testing.assert_allclose((draws < BATCH.interval(0.8)[0]).mean(axis=0), 0.1, atol=0.01)
    scores = (draws[..., 0] - BATCH.mu) / np.sqrt(draws[..., 1] / 2)
    np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.02)


def test_to_scipy():
    assert BELIEF.to_scipy().pdf(2, 7) == close(density(2, 7))


@pytest.mark.parametrize("limit", [(0, 0, -0.5, 0), (0, 0, 1, 1), (0, 1, 0, 1), (0, 1, 1, 0)])
def test_improper_limits(limit):
    prior = NormalInverseGamma(*limit)
    assert not prior.proper
    for method in (prior.mean, prior.hdi, lambda: prior.marginal("sigma")):
        with pytest.raises(UndefinedError, match="improper"):
            method()


def test_refusals():
    with pytest.raises(ParameterError, match="alpha"):
        NormalInverseGamma(0, 1, -0.6, 1)
    with pytest.raises(ParameterError, match="sigma"):
        BELIEF.marginal("sd")
    with pytest.raises(ParameterError, match="length 2"):
        BELIEF.logpdf([1, 2, 3])
