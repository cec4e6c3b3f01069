from itertools import product

import beta_reference as reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pseudocount.errors import LimitError
from pseudocount.special.beta import (
    beta_isf,
    beta_level_set,
    beta_logcdf,
    beta_logit_ppf,
    beta_logpdf,
    beta_logsf,
    beta_ppf,
)


def beta_cdf(*arguments, **keywords):
    return np.asarray(np.exp(beta_logcdf(*arguments, **keywords)))


def beta_sf(*arguments, **keywords):
    return np.asarray(np.exp(beta_logsf(*arguments, **keywords)))


INF, NAN = np.inf, np.nan
FUNCTIONS = [beta_logpdf, beta_cdf, beta_sf, beta_logcdf, beta_logsf, beta_ppf, beta_isf]
SHAPES = [1e-3, 0.5, 1, 7, 29.9, 30, 1000, 28_000, 3e6, 1e9, 5e15]
PAIRS = [(a, b) for a, b in product(SHAPES, SHAPES) if a <= b]
TAILS = np.array([1e-300, 1e-245, 1e-80, 1e-7, 0.025, 0.5, 1 - 1e-12])


def assert_matches(x, a, b, complement=None):
    """Densities, tails and their logs, at one point."""
    point = x if complement is None else 1 - reference.mp.mpf(complement)
    logs = [float(v) for v in reference.log_tails(point, a, b)]
    density = float(reference.logpdf(point, a, b))
    got = [function(x, a, b, complement=complement) for function in FUNCTIONS[:5]]
    place = f"Beta({a}, {b}) at {x}"
    assert_allclose(got[0], density, rtol=1e-13, atol=1e-10, err_msg=place)
    assert_allclose(got[1:], [*np.exp(logs), *logs], rtol=1e-10, atol=1e-320, err_msg=place)


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_quantiles(a, b):
    for upper, function in enumerate([beta_ppf, beta_isf]):
        for p, x in zip(TAILS, function(TAILS, a, b), strict=True):
            assert reference.is_quantile(x, p, a, b, 1e-10, upper), (p, x, upper)


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_densities_and_tails(a, b):
    for x in {*beta_ppf(TAILS[1:6], a, b), *beta_isf(TAILS[1:5], a, b), 5e-324, 0.3, 1 - 1e-16}:
        if 0 < x < 1:
            assert_matches(x, a, b)


def test_random_shapes_in_one_array():
    rng = np.random.default_rng(0)
    a, b = 10 ** rng.uniform(-3, 9, (2, 200))
    p = 10 ** -(10 ** rng.uniform(-2, 2, 200))
    for row in zip(beta_ppf(p, a, b), p, a, b, strict=True):
        assert reference.is_quantile(*row, 1e-10), row


def test_quantiles_at_a_shape_of_1000():
    b = np.arange(1000.0, 40_000, 13)
    for p, shapes in product([0.025, 0.975], [(1000, b), (b, 1000)]):
        assert_allclose(beta_cdf(beta_ppf(p, *shapes), *shapes), p, rtol=1e-10)


@pytest.mark.parametrize(("a", "b"), [(2, 3), (0.01, 0.01), (500, 40), (1e9, 0.5), (5e15, 200)])
@pytest.mark.parametrize("complement", [1e-25, 4.1e-14, 1.1e-9, 2e-4])
def test_a_complement_gives_the_digits_that_x_lacks(a, b, complement):
    assert_matches(1 - complement, a, b, complement)


def test_a_logit_quantile_outlasts_underflow():
    # Beta(a, 1) has the distribution function x^a.
    assert_allclose(beta_logit_ppf(1e-300, 1e-3, 1), 1e3 * np.log(1e-300), rtol=1e-12)


def test_tails_at_and_beyond_the_ends():
    x = [-INF, -1, 0, 1, 2, INF]
    assert_array_equal(beta_cdf(x, 0.5, 3), [0, 0, 0, 1, 1, 1])
    assert_array_equal(beta_logsf(x, 0.5, 3), [0, 0, 0, -INF, -INF, -INF])
    assert_array_equal(beta_ppf([0, 1, -0.1, 1.1], 2, 3), [0, 1, NAN, NAN])
    assert_array_equal(beta_isf([0, 1], 2, 3), [1, 0])


def test_the_density_at_and_beyond_the_ends():
    assert_array_equal(beta_logpdf(0, [0.5, 1, 2], 4), [INF, np.log(4), -INF])
    assert_array_equal(beta_logpdf(1, 4, [0.5, 1, 2]), [INF, np.log(4), -INF])
    assert_array_equal(beta_logpdf([-INF, -1e-300, 1.5, INF], 0.5, 1), [-INF] * 4)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_nan_and_bad_shapes_spoil_only_their_own_place(function):
    result = function([NAN, 0, 0.3, 1, 0.3, 0.3], [2, NAN, 0, 2, INF, 2], [3, 3, 3, -1, 3, 3])
    assert_array_equal(result, [NAN] * 5 + [function(0.3, 2, 3)])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_arguments_broadcast(function):
    x, a, b = np.array([0.01, 0.6]), np.array([0.2, 40, 1e7]), np.array([3, 2e7])
    looped = np.reshape([function(*row) for row in product(x, a, b)], (2, 3, 2))
    assert_allclose(function(x[:, None, None], a[:, None], b), looped, rtol=1e-12, strict=True)
    assert function(0.5, [], 2).shape == (0,)
    assert function([[0.5]], 1, 2).shape == (1, 1)


def test_repeated_shapes_are_spread_back_to_their_places():
    a, b = np.random.default_rng(0).integers(2, 6, (2, 20, 30))
    low, high = beta_level_set(0.9, a, b)
    assert_allclose(beta_cdf(beta_ppf(0.2, a, b), a, b), 0.2, rtol=1e-12)
    assert_allclose(beta_cdf(high, a, b) - beta_cdf(low, a, b), 0.9, rtol=1e-12)


def test_arrays_longer_than_a_block():
    p = np.linspace(0.001, 0.999, 20_000)
    assert_allclose(beta_cdf(beta_ppf(p, 4e4, 9e4), 4e4, 9e4), p, rtol=1e-10)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("shape", [1e-200, 1e200])
def test_shapes_past_the_limit_are_refused(function, shape):
    with pytest.raises(LimitError, match="between 1e-100 and 1e"):
        function(0.5, shape, 2)


@pytest.mark.parametrize(("a", "b"), [(1e-20, 3), (1e-12, 1e9), (1e-9, 1e-7), (0.5, 1e18)])
@pytest.mark.parametrize("x", [5e-324, 1e-200, 1e-19, 1e-10, 0.4])
def test_extreme_shapes(x, a, b):
    assert_matches(x, a, b)
