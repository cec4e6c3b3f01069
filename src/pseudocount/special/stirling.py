"""Ratios of gamma functions in saddle-point form.

Differences of `gammaln` cancel: at counts of 1e15 nothing is left. Here the large terms of
Stirling's formula cancel on paper, and only the small remainders are computed (the method of
Loader, 2000, for binomial probabilities).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.special.logs import Array, floats

LOG_2PI = float(np.log(2 * np.pi))
_SPLITTER = 134217729.0  # 2^27 + 1, which splits a float into two halves of 26 bits
SERIES_FROM = 15.0  # from here on, five terms of Stirling's series are within 3e-16


def stirling_error(x: ArrayLike) -> Array:
    """log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), for x > 0."""
    x = np.asarray(x, dtype=float)
    inverse = 1 / np.maximum(x, SERIES_FROM)
    r = inverse * inverse
    error = np.asarray(
        inverse * (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188))))
    )
    small = x < SERIES_FROM
    if small.any():
        s = x[small]
        with np.errstate(divide="ignore", invalid="ignore"):
            error[small] = special.gammaln(s + 1) - (s + 0.5) * np.log(s) + s - LOG_2PI / 2
    return error


def deviance(x: ArrayLike, mean: ArrayLike, excess: ArrayLike | None = None) -> Array:
    """x log(x / mean) + mean - x. Pass `excess` where x - mean is known to more digits."""
    x, mean = floats(x, mean)
    with np.errstate(all="ignore"):
        d = x - mean if excess is None else np.asarray(excess, dtype=float)
        v = d / (x + mean)
        w = v * v
        series = np.zeros_like(w)
        for j in range(8, 0, -1):
            series = w * (series + 1 / (2 * j + 1))
        ratio = x / mean
        ordinary = (ratio > 1e-300) & (ratio < 1e300)
        log_ratio = np.where(ordinary, np.log(ratio), np.log(x) - np.log(mean))
        far = np.where(np.isinf(mean), np.inf, np.where(x == 0, mean, x * log_ratio - d))
        return np.where(w < 0.01, v * (d + 2 * x * series), far)


def exact_product(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    """a * b as its rounded value and the rounding error (Dekker's splitting)."""
    a, b = floats(a, b)
    a_high, b_high = (_SPLITTER * v - (_SPLITTER * v - v) for v in (a, b))
    a_low, b_low = a - a_high, b - b_high
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def log_rising(a: ArrayLike, k: ArrayLike) -> Array:
    """log Gamma(a + k) - log Gamma(a), for a > 0 and a + k > 0."""
    a, k = floats(a, k)
    with np.errstate(all="ignore"):
        # As k nears -a, the rounding of k / a is all that is left of 1 + k / a.
        growth = np.where(k < -a / 2, np.log((a + k) / a), np.log1p(k / a))
        leading = (a - 0.5) * growth + k * (np.log(a + k) - 1)
        stable = leading + stirling_error(a + k) - stirling_error(a)
        return np.where(
            np.minimum(a, a + k) < SERIES_FROM, special.gammaln(a + k) - special.gammaln(a), stable
        )


def log_choose(n: ArrayLike, k: ArrayLike) -> Array:
    """The log of the binomial coefficient, for 0 <= k <= n."""
    n, k = floats(n, k)
    k = np.minimum(k, n - k)
    return log_rising(n - k + 1, k) - special.gammaln(k + 1)
