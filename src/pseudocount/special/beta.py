"""The density, tails, quantiles and highest-density limits of the beta distribution.

Arguments broadcast. The result is NaN where an argument is NaN or a shape is not finite and
positive; shapes under 1e-100 or over 1e100 are refused. `complement` is 1 - x, for callers that
know it to more digits than x holds.

>>> from pseudocount.special.beta import beta_logcdf, beta_isf
>>> round(float(beta_logcdf(0.5, 9001, 1001)), 6), round(float(beta_isf(0.025, 1000, 9090)), 6)
(-3685.432352, 0.105013)
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.errors import LimitError
from pseudocount.special.beta_kernel import excess, log_drop, log_peak
from pseudocount.special.beta_solve import logit_level_set, logit_quantile
from pseudocount.special.beta_tails import log_tails
from pseudocount.special.logs import Array, floats

# Products of shapes must neither overflow nor underflow.
_SHAPE_LIMIT = 1e100


def beta_logpdf(
    x: ArrayLike, a: ArrayLike, b: ArrayLike, *, complement: ArrayLike | None = None
) -> Array:
    """log(x^(a - 1) (1 - x)^(b - 1) / B(a, b))."""
    # The shapes stay unbroadcast, so the constant is computed once for many points.
    x, y = _point(x, complement)
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    with np.errstate(all="ignore"):
        result = log_peak(a, b) + log_drop(x, y, a, b, excess(x, y, a, b)) - np.log(x * y)
        near = np.minimum(x, y)
        if (near <= 0).any():
            own, other = np.where(x <= y, a, b), np.where(x <= y, b, a)
            edge = np.where(own == 1, np.log(other), (1 - own) * np.inf)
            result = np.where(near < 0, -np.inf, np.where(near == 0, edge, result))
    return np.where(_valid(a, b), result, np.nan)


def beta_logcdf(
    x: ArrayLike, a: ArrayLike, b: ArrayLike, *, complement: ArrayLike | None = None
) -> Array:
    """log P(X <= x), finite for every x above 0."""
    return _log_tails(x, a, b, complement)[0]


def beta_logsf(
    x: ArrayLike, a: ArrayLike, b: ArrayLike, *, complement: ArrayLike | None = None
) -> Array:
    """log P(X > x), finite for every x below 1."""
    return _log_tails(x, a, b, complement)[1]


def beta_ppf(p: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    """The x with P(X <= x) = p. Its complement to full precision is `beta_isf(p, b, a)`."""
    return _from_logit(beta_logit_ppf(p, a, b))


def beta_isf(p: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    """The x with P(X > x) = p."""
    return _from_logit(-beta_logit_ppf(p, b, a))


def beta_logit_ppf(p: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    """The logit of the quantile, which stays finite where the quantile rounds to 0 or 1."""
    if np.size(p) == 1:
        shape = np.broadcast_shapes(np.shape(p), np.shape(a), np.shape(b))
        single = np.ravel(p)
        return _once_each(lambda a, b: _logit_ppf(single, a, b), a, b).reshape(shape)
    return _logit_ppf(p, a, b)


def beta_level_set(mass: float, a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    """The two points of equal density that bound the highest-density region of this mass.

    The region lies between them if both shapes are above 1, and outside them if both are below.
    Other densities are monotone, and give NaN.
    """

    def solve(a: Array, b: Array) -> Array:
        limits = np.full((2, a.size), np.nan)
        for sign in (1, -1):
            rows = _valid(a, b) & (sign * (a - 1) > 0) & (sign * (b - 1) > 0)
            if rows.any():
                limits[:, rows] = logit_level_set(sign * special.logit(mass), a[rows], b[rows])
        return limits

    with np.errstate(all="ignore"):
        low, high = _once_each(solve, a, b)
    return _from_logit(low), _from_logit(high)


def _valid(a: Array, b: Array) -> Array:
    small, large = np.minimum(a, b), np.maximum(a, b)
    valid = (small > 0) & (large < np.inf)
    extreme = valid & ((small < 1 / _SHAPE_LIMIT) | (large > _SHAPE_LIMIT))
    if extreme.any():
        raise LimitError(
            f"beta shapes must be between {1 / _SHAPE_LIMIT:g} and {_SHAPE_LIMIT:g}, not "
            f"{small[extreme][0]:g} and {large[extreme][0]:g}"
        )
    return valid


def _point(x: ArrayLike, complement: ArrayLike | None) -> tuple[Array, Array]:
    x = np.asarray(x, dtype=float)
    return x, np.asarray(1 - x if complement is None else complement, dtype=float)


def _from_logit(t: Array) -> Array:
    # Unlike `expit`, this reaches the subnormal numbers and the last number below 1.
    odds = np.exp(-np.abs(t))
    near = odds / (1 + odds)
    return np.where(t < 0, near, 1 - near)


def _log_tails(
    x: ArrayLike, a: ArrayLike, b: ArrayLike, complement: ArrayLike | None
) -> tuple[Array, Array]:
    x, y, a, b = floats(*_point(x, complement), a, b)
    near = np.where(_valid(a, b), np.minimum(x, y), np.nan)
    inside, outside = near > 0, near <= 0
    lower = np.where(outside, np.where(x < y, -np.inf, 0.0), np.nan)
    upper = np.where(outside, np.where(x < y, 0.0, -np.inf), np.nan)
    with np.errstate(all="ignore"):
        lower[inside], upper[inside] = log_tails(x[inside], y[inside], a[inside], b[inside])
    return lower, upper


def _logit_ppf(p: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    p, a, b = floats(p, a, b)
    mirror = p > 0.5
    tail = np.where(_valid(a, b), np.minimum(p, 1 - p), np.nan)
    t, inside = np.where(tail == 0, -np.inf, np.nan), tail > 0
    first, second = np.where(mirror, b, a)[inside], np.where(mirror, a, b)[inside]
    with np.errstate(all="ignore"):
        t[inside] = logit_quantile(tail[inside], first, second)
    return np.where(mirror, -t, t)


def _once_each(solve: Callable[[Array, Array], Array], a: ArrayLike, b: ArrayLike) -> Array:
    """`solve` on the distinct pairs of shapes, spread back along its last axis."""
    a, b = floats(a, b)
    if a.size < 256:
        result = solve(a.ravel(), b.ravel())
    else:
        # Two sorts of floats are quicker than one of pairs.
        (firsts, i), (seconds, j) = (np.unique(v.ravel(), return_inverse=True) for v in (a, b))
        pairs, back = np.unique(i * seconds.size + j, return_inverse=True)
        result = solve(firsts[pairs // seconds.size], seconds[pairs % seconds.size])[..., back]
    return result.reshape(result.shape[:-1] + a.shape)
