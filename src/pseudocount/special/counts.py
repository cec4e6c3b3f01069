"""Log probabilities of counts in saddle-point form (Loader, 2000).

Each is a sum of deviances, which vanish at the centre of the distribution, and of remainders of
Stirling's formula, which grow only as a logarithm. So the absolute error near the centre stays
small at counts of 1e15. Counts may be fractional, and the caller keeps them in the support.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.special.logs import Array, floats
from pseudocount.special.stirling import (
    LOG_2PI,
    SERIES_FROM,
    deviance,
    exact_product,
    stirling_error,
)


def _remainder(x: Array) -> Array:
    """log x! - (x log x - x), for x >= 0."""
    x = np.asarray(x)
    large = np.maximum(x, SERIES_FROM)
    remainder = np.asarray(stirling_error(large) + (np.log(large) + LOG_2PI) / 2)
    small = x < SERIES_FROM
    s = x[small]
    remainder[small] = special.gammaln(s + 1) - special.xlogy(s, s) + s
    return remainder


def _share_deviance(x: Array, total: Array, share: Array) -> Array:
    """The deviance of x from total * share, without the rounding of that product."""
    mean, error = exact_product(total, share)
    return deviance(x, mean, x - mean - error)


def sum_of_others(x: Array) -> Array:
    """For each entry on the last axis, the sum of the rest, even beside one that dwarfs them."""
    largest = np.arange(x.shape[-1]) == np.argmax(x, axis=-1, keepdims=True)
    rest = np.where(largest, 0.0, x).sum(axis=-1, keepdims=True)
    return np.where(largest, rest, x.sum(axis=-1, keepdims=True) - x)


def log_multinomial(counts: ArrayLike) -> Array:
    """The log of the multinomial coefficient n! / (k_1! ... k_K!), over the last axis.

    >>> from pseudocount.special.counts import log_multinomial
    >>> round(float(log_multinomial([3, 0, 2])), 6)  # log 10
    2.302585
    """
    k = np.asarray(counts, dtype=float)
    entropy = k * np.log1p(sum_of_others(k) / np.where(k > 0, k, 1.0))
    return _remainder(k.sum(axis=-1)) + (entropy - _remainder(k)).sum(axis=-1)


def poisson_logpmf(k: Array, rate: Array) -> Array:
    """log(rate^k exp(-rate) / k!)."""
    return -_remainder(k) - deviance(k, rate)


def binomial_logpmf(k: Array, m: Array, p: Array, q: Array) -> Array:
    """log(C(k + m, k) p^k q^m), where the smaller of p and q = 1 - p is taken as exact."""
    k, m = np.where(p <= q, k, m), np.where(p <= q, m, k)
    n = k + m
    mean, error = exact_product(n, np.minimum(p, q))
    # Splitting overflows past 1e300, where the rounding error has long ceased to matter.
    excess = k - mean - np.where(np.isnan(error), 0.0, error)
    spread = deviance(k, mean, excess) + deviance(m, n * np.maximum(p, q), -excess)
    return _remainder(n) - _remainder(k) - _remainder(m) - spread


def multinomial_logpmf(k: Array, p: Array) -> Array:
    """log(n! prod(p^k / k!)) over the last axis. Rounding in sum(p) cancels to first order."""
    n = k.sum(axis=-1, keepdims=True)
    spread = _share_deviance(k, n, p).sum(axis=-1)
    return _remainder(n[..., 0]) - _remainder(k).sum(axis=-1) - spread


def dirichlet_logpdf(x: Array, alpha: Array) -> Array:
    """log(Gamma(A) prod(x^(alpha - 1) / Gamma(alpha))) over the last axis, with A = sum(alpha)."""
    total = alpha.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.log(alpha) - _remainder(alpha) - _share_deviance(alpha, total, x) - np.log(x)
        face = total * x < 1e-290
        if face.any():
            limit = alpha * np.log(total) - special.gammaln(alpha) + special.xlogy(alpha - 1, x)
            terms = np.where(face, limit, terms)
        return terms.sum(axis=-1) + (_remainder(total) - np.log(total))[..., 0]


def _urn(k: Array, alpha: Array) -> Array:
    """log(Gamma(alpha + k) / (Gamma(alpha) k!)) without the leading terms of Stirling's formula."""
    both = alpha + k
    return _remainder(both) - _remainder(alpha) - _remainder(k) + (np.log(alpha) - np.log(both))


def _urn_term(k: Array, alpha: Array, n: Array, total: Array) -> Array:
    """One category's part of Bayes' identity at the posterior mean, where rounding cancels."""
    share = (alpha + k) / (total + n)
    # The prior's expected count can underflow where the shapes are tiny, and adds nothing there.
    prior = np.where(total * share > 0, _share_deviance(alpha, total, share), 0.0)
    return _urn(k, alpha) - _share_deviance(k, n, share) - prior


def beta_binomial_logpmf(k: ArrayLike, m: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    """log(C(k + m, k) B(a + k, b + m) / B(a, b))."""
    k, m, a, b = floats(k, m, a, b)
    n, total = k + m, a + b
    return _urn_term(k, a, n, total) + _urn_term(m, b, n, total) - _urn(n, total)


def dirichlet_multinomial_logpmf(k: Array, alpha: Array) -> Array:
    """log(n! / prod(k!) * B(alpha + k) / B(alpha)) over the last axis."""
    n, total = k.sum(axis=-1, keepdims=True), alpha.sum(axis=-1, keepdims=True)
    return _urn_term(k, alpha, n, total).sum(axis=-1) - _urn(n, total)[..., 0]
