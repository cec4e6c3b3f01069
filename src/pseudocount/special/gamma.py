"""The gamma distribution with shape a and rate 1, whose density is x^(a-1) exp(-x) / Gamma(a)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.special.gamma_tails import LARGE_SHAPE, TINY, log_factorial, log_kernel, log_tail
from pseudocount.special.log_newton import log_newton
from pseudocount.special.logs import Array, floats


def gamma_logpdf(x: ArrayLike, a: ArrayLike) -> Array:
    """The log density, in saddle-point form at large shapes."""
    x, a = floats(x, a)
    with np.errstate(all="ignore"):
        log_x = np.log(x)
        inside = np.where(a == 1, -x, log_kernel(x, log_x, a) - log_x)
        return np.where(x < 0, -np.inf, np.where(x == 0, special.xlogy(a - 1, 0), inside))


def _log_tail(x: ArrayLike, a: ArrayLike, upper: bool) -> Array:
    x, a = floats(np.maximum(x, 0.0), a)
    with np.errstate(all="ignore"):
        return log_tail(x, np.log(x), a, upper)


def gamma_logcdf(x: ArrayLike, a: ArrayLike) -> Array:
    """log P(X <= x), finite however small the probability."""
    return _log_tail(x, a, upper=False)


def gamma_logsf(x: ArrayLike, a: ArrayLike) -> Array:
    """log P(X > x), finite however small the probability.

    >>> from pseudocount.special.gamma import gamma_logsf
    >>> round(float(gamma_logsf(1000, 5)), 6)
    -975.543029
    """
    return _log_tail(x, a, upper=True)


def gamma_cdf(x: ArrayLike, a: ArrayLike) -> Array:
    """P(X <= x)."""
    return np.asarray(np.exp(gamma_logcdf(x, a)))


def _first_guess(p: Array, a: Array, upper: Array) -> Array:
    """Wilson and Hilferty's cube at large shapes, and SciPy's quantile at the others."""
    z = np.where(upper, -1, 1) * special.ndtri(p)
    x = a * (1 - 1 / (9 * a) + z / (3 * np.sqrt(a))) ** 3
    for side, inverse in ((upper, special.gammainccinv), (~upper, special.gammaincinv)):
        rows = side & (a < LARGE_SHAPE)
        x[rows] = inverse(a[rows], np.maximum(p[rows], 1e-305))
    return x


def _quantile_step(x: Array, log_p: Array, a: Array, upper: Array) -> Array:
    # Both log tails are concave in log x, so Newton's method cannot cycle.
    log_x = np.log(x)
    tail = log_tail(x, log_x, a, upper)
    return np.where(upper, 1, -1) * (tail - log_p) * np.exp(tail - log_kernel(x, log_x, a))


def gamma_quantile(p: ArrayLike, a: ArrayLike, upper: bool) -> tuple[Array, Array]:
    """The x that cuts off a tail of p, and log x, which keeps its digits where x underflows."""
    p, a = floats(p, a)
    with np.errstate(all="ignore"):
        log_x = np.asarray(((np.log1p(-p) if upper else np.log(p)) + log_factorial(a)) / a)
        log_x[p == (0 if upper else 1)] = np.inf
        x = np.asarray(np.exp(log_x))
        rows = (x >= TINY) & (p > 0) & (p < 1)
        p, a = p[rows], a[rows]
        p, side = np.minimum(p, 1 - p), (p > 0.5) != upper
        x[rows] = log_newton(_quantile_step, _first_guess(p, a, side), np.log(p), a, side)
        log_x[rows] = np.log(x[rows])
    return x, log_x
