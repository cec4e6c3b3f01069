import gamma_reference as ref
import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.errors import LimitError
from pseudocount.special import gamma
from pseudocount.special.log_newton import log_newton


def sf(x, a):
    return np.exp(gamma.gamma_logsf(x, a))


def ppf(p, a):
    return gamma.gamma_quantile(p, a, upper=False)[0]


def isf(p, a):
    return gamma.gamma_quantile(p, a, upper=True)[0]


def points(a):
    near = a + np.sqrt(a) * np.array([-36, -5, -0.3, 0, 1, 4.6, 36, 60])
    far = a * np.array([1e-200, 1e-9, 0.2, 0.699, 0.701, 1.299, 1.301, 4, 1e6])
    return [x for x in (*near, *far, 590.0, 760.0) if x > 0]


@pytest.mark.parametrize("a", ref.SHAPES)
def test_density_and_tails(a):
    for x in points(a):
        density = float(ref.log_kernel(x, a) - mp.log(x))
        assert gamma.gamma_logpdf(x, a) == pytest.approx(density, rel=1e-12, abs=1e-11)
        for upper, log, plain in (
            (False, gamma.gamma_logcdf, gamma.gamma_cdf),
            (True, gamma.gamma_logsf, sf),
        ):
            tail = ref.log_tail(x, a, upper)
            assert log(x, a) == pytest.approx(float(tail), rel=1e-10, abs=1e-310)
            assert plain(x, a) == pytest.approx(float(mp.exp(tail)), rel=1e-10, abs=1e-310)


@pytest.mark.parametrize("a", ref.SHAPES)
@pytest.mark.parametrize("upper", [False, True])
def test_quantiles(a, upper):
    for p in [*ref.TAILS, 1 - 1e-12]:
        x, log_x = map(float, gamma.gamma_quantile(p, a, upper))
        assert ref.quantile_error(x if x > 1e-300 else mp.exp(log_x), p, a, upper) < 1e-9


def test_values_that_scipy_gets_wrong():
    assert gamma.gamma_logsf(1000, 5) == close(-975.5430287171020511929, 1e-13)
    assert gamma.gamma_cdf(99950000, 1e8) == close(2.8546421399586261430e-7, 1e-12)
    # A Poisson log probability is a gamma log density in the rate.
    assert gamma.gamma_logpdf(1e14, 100000010000001) == close(-17.537034217496325030, 1e-12)


@pytest.mark.parametrize("a", [0.1, 1, 7, 1e6])
def test_ends_and_nan(a):
    x = [-1, 0, np.inf, np.nan]
    np.testing.assert_array_equal(gamma.gamma_cdf(x, a), [0, 0, 1, np.nan])
    np.testing.assert_array_equal(sf(x, a), [1, 1, 0, np.nan])
    at_zero = np.inf if a < 1 else 0 if a == 1 else -np.inf
    np.testing.assert_array_equal(gamma.gamma_logpdf(x, a), [-np.inf, at_zero, -np.inf, np.nan])
    np.testing.assert_array_equal(ppf([0, 1, np.nan], a), [0, np.inf, np.nan])
    np.testing.assert_array_equal(isf([0, 1, np.nan], a), [np.inf, 0, np.nan])


def test_random_quantiles_bracket_their_probability():
    rng = np.random.default_rng(0)
    a, p = 10 ** rng.uniform(-3, 15.6, 20000), 10 ** -(10 ** rng.uniform(-0.5, 2.47, 20000))
    for inverse, tail, sign in (
        (ppf, gamma.gamma_cdf, 1),
        (isf, sf, -1),
    ):
        x = inverse(p, a)
        inside = (tail(x * (1 - sign * 1e-10), a) < p) & (p < tail(x * (1 + sign * 1e-10), a))
        assert inside[x > 1e-300].all()


def test_a_solver_that_does_not_settle_refuses():
    with pytest.raises(LimitError, match="did not converge"):
        log_newton(lambda x: np.where(x > 1, -1.0, 1.0), np.array([2.0]))
