"""Both tails of the beta distribution as logarithms, for flat arrays of points inside (0, 1).

SciPy's `betainc` serves moderate shapes and tails. It loses digits in proportion to the larger
shape and gives zero for some tiny tails, so the rest goes to a quadrature rule (both shapes large)
or a continued fraction (one shape small). Callers silence NumPy's warnings.
"""

from functools import cache

import numpy as np
from scipy import special

from pseudocount.errors import LimitError
from pseudocount.special.beta_kernel import excess, log_drop, log_peak
from pseudocount.special.logs import Array, log1mexp

_SCIPY_TOTAL = 3e4  # the largest a + b that is left to SciPy
_SCIPY_LOG_TAIL = -200.0  # the least log tail that is taken from SciPy
_BELL_SHAPE = 30.0  # with both shapes this large, quadrature replaces the continued fraction
_BLOCK = 2048  # integrals that are held in memory at once
# Nearer than this to 0 or 1, SciPy's products underflow, and the outer tail is a pure power.
_LAST_LOGIT = 400.0
_LAST_POINT = np.exp(-_LAST_LOGIT)


def log_tails(x: Array, y: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """log P(X <= x) and log P(X > x), where y = 1 - x."""
    left, right = x < _LAST_POINT, y < _LAST_POINT
    if not (left | right).any():
        return _log_tails(x, y, a, b)
    held_x, held_y = np.maximum(x, _LAST_POINT), np.maximum(y, _LAST_POINT)
    fall = a * np.log(x / held_x) + b * np.log(y / held_y)
    return _extended(*_log_tails(held_x, held_y, a, b), left, right, fall)


def at_logit(t: Array, a: Array, b: Array, peak: Array) -> tuple[Array, Array, Array, Array]:
    """Log lower tail, log upper tail, log density and its slope, for logit(X) at any real t."""
    held = np.minimum(np.maximum(t, -_LAST_LOGIT), _LAST_LOGIT)
    x, y = special.expit(held), special.expit(-held)
    lower, upper = _log_tails(x, y, a, b)
    slope = excess(x, y, a, b)
    density = peak + log_drop(x, y, a, b, slope)
    if (held != t).any():
        fall = slope * (t - held)
        density = density + fall
        lower, upper = _extended(lower, upper, t < held, t > held, fall)
    return lower, upper, density, slope


def _extended(
    lower: Array, upper: Array, left: Array, right: Array, fall: Array
) -> tuple[Array, Array]:
    """The log tails after a move to the left or right that adds `fall` to the outer one."""
    outer = np.where(left, lower, upper) + fall
    inner = log1mexp(outer)
    return (
        np.select([left, right], [outer, inner], lower),
        np.select([left, right], [inner, outer], upper),
    )


def _log_tails(x: Array, y: Array, a: Array, b: Array) -> tuple[Array, Array]:
    moderate = a + b <= _SCIPY_TOTAL
    # Mirror so that the tail to compute is a lower one. SciPy sees only one of x and y, and
    # cannot recover a small one from the other.
    mirror = x * (b + 1) > y * (a + 1)
    mirror = np.where(moderate & (np.minimum(x, y) < 1e-4), x > y, mirror)
    x, y, a, b = _mirrored(mirror, x, y, a, b)

    near = np.full(x.shape, -np.inf)
    near[moderate] = np.log(special.betainc(a[moderate], b[moderate], x[moderate]))
    own = ~(near > _SCIPY_LOG_TAIL)
    if own.any():
        near[own] = _log_lower(x[own], y[own], a[own], b[own])
    far = log1mexp(near)

    cancelled = near > -0.01
    if cancelled.any():
        x, y, a, b = (v[cancelled] for v in (x, y, a, b))
        rest = np.log(special.betaincc(a, b, x))
        own = ~(rest > _SCIPY_LOG_TAIL) & (x * (b + 1) > y * (a + 1))
        if own.any():
            rest[own] = _log_lower(y[own], x[own], b[own], a[own])
        near[cancelled], far[cancelled] = log1mexp(rest), rest
    return np.where(mirror, far, near), np.where(mirror, near, far)


def _mirrored(where: Array, x: Array, y: Array, a: Array, b: Array) -> tuple[Array, ...]:
    return tuple(np.where(where, new, old) for new, old in ((y, x), (x, y), (b, a), (a, b)))


def _log_lower(x: Array, y: Array, a: Array, b: Array) -> Array:
    """The log lower tail for x up to (a + 1) / (a + b + 2), as the kernel times a ratio."""
    slope = excess(x, y, a, b)
    ratio = np.empty(x.shape)
    bell = np.minimum(a, b) >= _BELL_SHAPE
    rows = np.flatnonzero(bell)
    for start in range(0, rows.size, _BLOCK):
        i = rows[start : start + _BLOCK]
        ratio[i] = _ratio_by_quadrature(x[i], y[i], a[i] + b[i], slope[i])
    if rows.size < x.size:
        ratio[~bell] = _ratio_by_fraction(*(v[~bell] for v in (x, y, a, b, slope)))
    return log_peak(a, b) + log_drop(x, y, a, b, slope) + np.log(ratio)


@cache
def _legendre_rule() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(24)
    return (1 + nodes[:, None]) / 2, weights[:, None] / 2


def _ratio_by_quadrature(x: Array, y: Array, n: Array, slope: Array) -> Array:
    """The integral over t > 0 of kernel(logit(x) - t) / kernel(logit(x)).

    The log of the integrand is -slope t - n C(-t), where C is the cumulant generating function
    of a centred Bernoulli(x) variable.
    """
    pq, near, sign = x * y, np.minimum(x, y), np.where(x <= y, -1.0, 1.0)
    spread, depth = n * pq, 36.0
    narrow = spread > 1e6

    def fall(t: Array) -> Array:
        closed = series = 0.0 * n
        if not narrow.all():
            closed = n * (np.log1p(near * np.expm1(sign * t)) - (near * sign) * t)
        if narrow.any():
            # The closed form cancels for small t, where five cumulants are enough.
            k3, k4 = x - y, 1 - 6 * pq
            k5, k6 = k3 * (1 - 12 * pq), 1 - 30 * pq * (1 - 4 * pq)
            series = 1 / 2 + t * (k3 / 6 + t * (k4 / 24 + t * (k5 / 120 + t * (k6 / 720))))
            series = spread * t * t * series
        return slope * t + np.where(narrow, series, closed)

    # End where the integrand is exp(-depth): a normal guess, then one step of Newton's method.
    end = 2 * depth / (slope + np.sqrt(slope * slope + 2 * depth * spread))
    end += (depth - fall(end)) / (slope - spread * np.expm1(-end) / (y + x * np.exp(-end)))
    nodes, weights = _legendre_rule()
    return end * (weights * np.exp(-fall(nodes * end))).sum(axis=0)


def _ratio_by_fraction(x: Array, y: Array, a: Array, b: Array, slope: Array) -> Array:
    """Tail over kernel by the continued fraction of DiDonato and Morris (1992).

    It is written in `slope`, so nothing cancels when x is near 1, and summed by Lentz's method.
    """
    result, rows = np.empty(x.shape), np.arange(x.size)
    value = a * (slope + 1) / (a + 1)
    c, d = value, np.zeros(x.shape)
    for m in range(1, 1000):
        below = a + (2 * m - 1)
        shared = m * (b - m) * x / below
        top = (a + (m - 1)) / below * (a + b + (m - 1)) * x * shared
        bottom = m + shared + (a + m) * (slope + (1 + m) + m * y) / (below + 2)
        c, d = bottom + top / c, 1 / (bottom + top * d)
        change = c * d
        value = value * change
        if m % 4 == 0:
            result[rows] = 1 / value
            busy = np.abs(change - 1) > 1e-15
            if not busy.any():
                return result
            if not busy.all():
                state = (rows, x, y, a, b, slope, value, c, d)
                rows, x, y, a, b, slope, value, c, d = (v[busy] for v in state)
    raise LimitError(f"the tail of Beta({a[0]:g}, {b[0]:g}) at {x[0]:g} does not converge")
