"""Compounds against the closed forms that some of them have."""

import numpy as np
import pytest
from gamma_reference import close, mp

import pseudocount as pc
from pseudocount.distributions.combined.compound import Compound


def heads(mixing, n):
    return Compound(mixing, lambda p, n: pc.Binomial(n, p), {"n": n})


@pytest.mark.parametrize(
    ("a", "b"), [(2, 3), (0.5, 0.5), (0.01, 0.02), (4e8, 6e8), (1, 1e9), (1e9, 1)]
)
@pytest.mark.parametrize("n", [10, 10**9])
def test_a_binomial_over_a_beta(a, b, n):
    d, a, b = heads(pc.Beta(a, b), n), mp.mpf(a), mp.mpf(b)
    for k in (0, 4 * n // 10, n):
        exact = mp.log(mp.binomial(n, k) * mp.beta(a + k, b + n - k) / mp.beta(a, b))
        assert d.logpmf(k) == close(exact, rel=1e-9 if n == 10 else 1e-7)
    assert d.mean() == close(n * a / (a + b))
    assert d.var() == close(n * a * b * (a + b + n) / (a + b) ** 2 / (a + b + 1), rel=1e-7)


@pytest.mark.parametrize(("a", "b"), [(3, 9), (400, 600)])
def test_a_binomial_over_a_cut_beta(a, b):
    d = heads(pc.Beta(a, b).truncated(low=0.5), 6)
    masses = [mp.binomial(6, k) * mp.betainc(b + 6 - k, a + k, 0, 0.5) for k in range(7)]
    shares = np.array([mass / mp.fsum(masses) for mass in masses], dtype=float)
    np.testing.assert_allclose(d.pmf(range(7)), shares, rtol=1e-9)
    np.testing.assert_allclose(d.cdf(range(7)), shares.cumsum(), rtol=1e-9)
    assert (d.mode(), d.ppf(0.9)) == (shares.argmax(), np.searchsorted(shares.cumsum(), 0.9))
    assert d.expect(np.square) == close(shares @ np.arange(7) ** 2)


@pytest.mark.parametrize("noise", [1e-5, 1, 1e5])
def test_a_normal_over_a_normal(noise):
    d, sd = Compound(pc.Normal(3, 2), lambda x: pc.Normal(x, noise)), mp.hypot(2, noise)
    for z in (-1, 0.2, 50):
        assert d.logpdf(float(3 + z * sd)) == close(mp.log(mp.npdf(z) / sd))
        assert d.logsf(float(3 + z * sd)) == close(mp.log(mp.ncdf(-z)))
    assert d.std() == close(sd)
    assert mp.ncdf(d.ppf(0.025), 3, sd) == close(0.025)


def test_durations_over_a_heavy_tail():
    d = Compound(pc.InverseGamma([0.5, 1.5, 3], 2), pc.Exponential)
    for x in (1e-9, 1, 1e12):
        np.testing.assert_allclose(
            d.logsf(x), -np.log1p(x / 2) * np.array([0.5, 1.5, 3]), rtol=1e-9
        )
    np.testing.assert_allclose(
        [d.mean(), d.var()], [[np.inf, 4, 1], [np.inf, np.inf, 3]], rtol=1e-9
    )


def test_a_normal_over_an_uncertain_scale():
    # This is Student's t, with twice the shape for its degrees of freedom.
    d = Compound(pc.RootInverseGamma([1, 1.5], [1, 1.5]), lambda sd: pc.Normal(0, sd))
    assert d[0].sf(30) == close(0.5 - 15 / mp.sqrt(902))
    np.testing.assert_allclose(d.var(), [np.inf, 3], rtol=1e-9)


def test_counts_over_a_mixture_with_separate_peaks():
    d = Compound(pc.Mixture([pc.Gamma(1e6, 1e6), pc.Gamma(5e7, 1e6)]), pc.Poisson)
    for k in (0, 13, 50):
        each = [
            mp.binomial(k + a - 1, k) * mp.mpf(1e6) ** a / mp.mpf(1e6 + 1) ** (a + k)
            for a in (1e6, 5e7)
        ]
        assert d.pmf(k) == close(sum(each) / 2)
    assert d.mean() == close(25.5)


def test_draws_share_nothing():
    draws = heads(pc.Uniform(0, 1), [1, 3]).sample(4000)
    np.testing.assert_allclose((draws == 0).mean(axis=0), [0.5, 0.25], atol=0.03)
