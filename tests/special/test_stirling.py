from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from beta_reference import mp
from numpy.testing import assert_allclose, assert_array_equal

from pseudocount.special import stirling

SIZES = [1e-300, 1e-3, 0.5, 1, 2.5, 14.9, 15, 15.1, 1000, 1e6 + 0.5, 9.2e8, 1e12, 5e15]


def rising(a, k):
    return mp.loggamma(mp.mpf(a) + k) - mp.loggamma(a)


@pytest.mark.parametrize("x", SIZES)
def test_stirling_error(x):
    exact = mp.loggamma(x) - (mp.mpf(x) - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2
    assert_allclose(stirling.stirling_error(x), float(exact), rtol=3e-12)


@pytest.mark.parametrize("x", SIZES[1:])
def test_deviance(x):
    means = [x * r for r in (1e-305, 1e-9, 0.5, 0.81, 0.82, 1 - 1e-9, 1 + 1e-14, 1.22, 1.23, 1e9)]
    exact = [float(x * mp.log(mp.mpf(x) / m) + m - x) for m in means]
    assert_allclose(stirling.deviance(x, means), exact, rtol=1e-13)


def test_deviance_at_the_ends():
    result = stirling.deviance([0, 0, 2, 2, 2, np.nan], [0, 3, 0, 2, np.inf, 1])
    assert_array_equal(result, [0, 3, np.inf, 0, np.inf, np.nan])


def test_deviance_uses_an_excess_that_the_mean_cannot_hold():
    x = mp.mpf(1e15)
    exact = x * mp.log(x / (x - 0.01)) - 0.01
    assert_allclose(stirling.deviance(1e15, 1e15 - 0.01, 0.01), float(exact), rtol=1e-13)


def test_exact_product():
    a, b = 10 ** np.random.default_rng(0).uniform(-30, 30, (2, 200))
    for x, y, rounded, error in zip(a, b, *stirling.exact_product(a, b), strict=True):
        assert Fraction(rounded) + Fraction(error) == Fraction(x) * Fraction(y)


def test_log_rising():
    pairs = [*product(SIZES, [0, *SIZES]), (1e15, 20 - 1e15), (1e9, 15 - 1e9), (1e9, -3), (20, -19)]
    exact = [float(rising(a, k)) for a, k in pairs]
    assert_allclose(stirling.log_rising(*np.transpose(pairs)), exact, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("n", [0, 1, 14, 15, 40, 1000, 10**9, 10**15])
def test_log_choose(n):
    k = [k for k in (0, 1, 7, 20, 500, n - 1, n) if 0 <= k <= n]
    exact = [float(mp.log(comb(n, v))) for v in k]
    assert_allclose(stirling.log_choose(n, k), exact, rtol=1e-13)
