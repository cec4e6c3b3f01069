"""The density and tails of the gamma distribution with rate 1, in logs.

SciPy's `gammainc` cuts its series short at large shapes and underflows in far tails, so it serves
only for moderate shapes and tails. Each function takes log x beside x: at small shapes much of the
mass lies below the least float. Callers silence NumPy's warnings.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from pseudocount.special.logs import Array, log1mexp
from pseudocount.special.stirling import LOG_2PI, deviance, stirling_error

#: From this shape on, Temme's expansion replaces SciPy.
LARGE_SHAPE = 500.0
#: Below this x, P(X <= x) is x^a / Gamma(a + 1) to every digit.
TINY = 1e-30

# Taylor coefficients in eta of Temme's c0, c1 and c2 (DLMF 8.12).
_C0 = (
    *(-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515),
    *(-571 / 261273600, -281 / 151559100, 163879 / 197522841600, -5221 / 29554024500),
)
_C1 = (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860, -1 / 2488320, -2743 / 151559100)
_C2 = (25 / 6048, -139 / 51840, 1 / 1296, 1 / 497664)
_TEMME_RANGE = 0.3  # how far from the shape, as a share of it, x may be for Temme's expansion
_SCIPY_LOG_TAIL = -600  # the least log tail that is taken from SciPy, which underflows near -708


def log_factorial(a: Array) -> Array:
    """log Gamma(1 + a), without rounding a tiny `a` into the 1."""
    series = a * (a * (np.pi**2 / 12 - a * special.zeta(3) / 3) - np.euler_gamma)
    return np.where(a < 1e-4, series, special.gammaln(1 + a))


def log_kernel(x: Array, log_x: Array, a: Array) -> Array:
    """log(x^a exp(-x) / Gamma(a)), which is the log density of log X."""
    x, log_x, a = np.broadcast_arrays(x, log_x, a)
    result = np.asarray(a * log_x - x - special.gammaln(a))
    # The plain form loses about a log(a) roundings near the mode.
    cancels = (a > 100) & (x > TINY)
    if cancels.any():
        s = a[cancels]
        result[cancels] = (np.log(s) - LOG_2PI) / 2 - stirling_error(s) - deviance(s, x[cancels])
    return np.where(np.isposinf(x), -np.inf, result)


def _temme(x: Array, a: Array) -> Array:
    """The log of the tail beyond x, for large a and x within 30% of it."""
    half_square, sign = deviance(a, x), np.where(x >= a, 1.0, -1.0)
    eta = sign * np.sqrt(2 * half_square / a)
    series = polyval(eta, _C0) + (polyval(eta, _C1) + polyval(eta, _C2) / a) / a
    scaled = special.erfcx(np.sqrt(half_square)) / 2 + sign * series / np.sqrt(2 * np.pi * a)
    return np.log(scaled) - half_square


def _far_lower(x: Array, a: Array) -> Array:
    """The lower tail over the kernel, by its power series, for x under 0.7 a."""
    term = total = 1 / a
    for k in range(1, 120):
        term = term * x / (a + k)
        total = total + term
        if not (term > 1e-17 * total).any():
            break
    return total


def _far_upper(x: Array, a: Array) -> Array:
    """The upper tail over the kernel, by Legendre's continued fraction, for x far above a."""
    rest = np.zeros_like(x)
    for k in range(20, 0, -1):
        rest = k * (a - k) / (x - a + 2 * k + 1 + rest)
    return 1 / (x - a + 1 + rest)


def log_tail(x: Array, log_x: Array, a: Array, upper: Array | bool) -> Array:
    """log P(X > x) where `upper`, and elsewhere log P(X <= x), for x >= 0."""
    x, log_x, a, upper = np.broadcast_arrays(x, log_x, a, upper)
    shape = x.shape
    x, log_x, a, upper = x.ravel(), log_x.ravel(), a.ravel(), upper.ravel()
    tiny, large = x < TINY, a >= LARGE_SHAPE
    # The smaller tail is computed and the other is its complement. At small shapes the median is
    # near 2^(-1/a), far below the mean.
    above = np.where(a < 0.5, a * log_x > -np.log(2), x >= a) & ~tiny
    result = np.full(x.shape, -np.inf)
    for side, function in ((above, special.gammaincc), (~above, special.gammainc)):
        rows = np.flatnonzero(side & ~large & ~tiny)
        result[rows] = np.log(function(a[rows], x[rows]))
    if (near := large & (np.abs(x - a) < _TEMME_RANGE * a)).any():
        result[near] = _temme(x[near], a[near])
    if (far := (result < _SCIPY_LOG_TAIL) & ~near & ~tiny & np.isfinite(x)).any():
        for side, ratio in ((far & above & (x > 5), _far_upper), (far & ~above, _far_lower)):
            at, s = x[side], a[side]
            result[side] = log_kernel(at, log_x[side], s) + np.log(ratio(at, s))
    if tiny.any():
        result[tiny] = a[tiny] * log_x[tiny] - log_factorial(a[tiny])
    if (flip := above != upper).any():
        result[flip] = log1mexp(result[flip])
    return np.where(np.isnan(x + a), np.nan, result).reshape(shape)
