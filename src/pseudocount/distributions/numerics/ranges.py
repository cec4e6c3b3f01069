"""The probability of a range, with its digits also where the range is narrow or far out.

It is a difference of two tails wherever that is safe, and otherwise a sum or an integral. These
functions take arrays that broadcast with the batch, and leave NumPy's warnings to the caller.
"""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.mixture_sums import MixtureSums
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.numerics.probe import kind_of, members_at
from pseudocount.errors import LimitError
from pseudocount.special.logs import (
    NEARLY_CERTAIN,
    Array,
    floats,
    log1mexp,
    log_diff_exp,
    log_sum_exp,
)
from pseudocount.special.quadrature import integrate
from pseudocount.special.sums import log_smooth_sum

#: The difference of two logs of this size has a rounding error of about 1e-12.
FAR = 1e4
_MOSTLY_OUTSIDE = -0.1  # above this log mass outside a range, one minus that mass would cancel
_MAX_RUN = 1000  # the most whole numbers that are summed one by one
_LOG_REACH = 8.0  # an integral stops about exp(8) decay lengths from the denser end
_BLOCK = 2048  # integrals that are refined together


def with_batch(distribution: Univariate, *values: ArrayLike) -> list[Array]:
    """The values, broadcast with each other and with the batch."""
    return list(floats(*values, np.broadcast_to(0.0, distribution.batch_shape))[:-1])


def _just_below(distribution: Univariate, low: Array) -> Array:
    """The x at which P(X <= x) is P(X < low)."""
    return np.asarray(np.nextafter(low, -np.inf)) if kind_of(distribution).atoms else low


def log_outside(distribution: Univariate, low: ArrayLike, high: ArrayLike) -> Array:
    """log P(X < low or X > high)."""
    low, high = with_batch(distribution, low, high)
    if isinstance(distribution, MixtureSums):
        return np.minimum(distribution._log_mixed(log_outside, low, high), 0.0)
    under = distribution._logcdf(_just_below(distribution, low))
    return np.minimum(np.logaddexp(under, distribution._logsf(high)), 0.0)


def log_range(distribution: Univariate, low: ArrayLike, high: ArrayLike) -> Array:
    """log P(low <= X <= high).

    >>> import pseudocount as pc
    >>> from pseudocount.distributions.numerics.ranges import log_range
    >>> round(float(log_range(pc.Beta(2, 2), 0.5, 0.5 + 2**-50)), 9)
    -34.25189392
    """
    low, high = with_batch(distribution, low, high)
    if isinstance(distribution, MixtureSums):
        result = np.minimum(distribution._log_mixed(log_range, low, high), 0.0)
    elif isinstance(distribution, Finite):
        values = distribution._values
        inside = (values >= low[..., None]) & (values <= high[..., None])
        result = log_sum_exp(np.where(inside, distribution.log_weights, -np.inf))
    else:
        return _from_tails(distribution, low, high)
    if (likely := result > NEARLY_CERTAIN).any():
        result = np.where(likely, log1mexp(log_outside(distribution, low, high)), result)
    return result


def _from_tails(distribution: Univariate, low: Array, high: Array) -> Array:
    kind = kind_of(distribution)
    first, last = distribution._support()
    low, high = floats(np.maximum(low, first), np.minimum(high, last))
    if kind.lattice:
        low, high = floats(np.ceil(low), np.floor(high))
    before = _just_below(distribution, low)
    under, over = distribution._logcdf(before), distribution._logsf(high)
    outside = np.logaddexp(under, over)
    result = np.array(log1mexp(outside))
    empty = (low > high) if kind.atoms else (low >= high)
    narrow = np.zeros(low.shape, dtype=bool)
    for upper in (False, True):
        at = np.asarray((outside > _MOSTLY_OUTSIDE) & ((under > over) == upper) & ~empty)
        if at.any():
            part = members_at(distribution, at)
            tail = part._logsf(before[at]) if upper else part._logcdf(high[at])
            result[at] = log_diff_exp(tail, (over if upper else under)[at])
            # The error of the tail grows by the ratio of the tail to what is left of it.
            narrow[at] = tail - result[at] > np.log(np.clip(1e3 / (1 - tail), 2, 100))
    if narrow.any():
        part, a, b = members_at(distribution, narrow), low[narrow], high[narrow]
        if kind.lattice:
            result[narrow] = _log_sum_of_masses(part, a, b, result[narrow])
        elif not kind.atoms:
            result[narrow] = _log_integral(part, a, b, result[narrow])
    return np.where(empty, -np.inf, result)


def _log_sum_of_masses(flat: Univariate, low: Array, high: Array, rough: Array) -> Array:
    if isinstance(flat, Discrete):
        return log_smooth_sum(lambda row, j, _: flat[row]._log_mass(low[row] + j), high - low)
    # Without a formula between the whole numbers, only a short run can be summed.
    short = high - low < _MAX_RUN
    k = low[short] + np.arange(np.max((high - low)[short], initial=0) + 1)[:, None]
    if short.any():
        terms = flat[short]._logpmf(np.minimum(k, high[short]))
        rough[short] = log_sum_exp(np.where(k <= high[short], terms, -np.inf), axis=0)
    return rough


def _log_integral(flat: Univariate, low: Array, high: Array, rough: Array) -> Array:
    """By quadrature, except beside a pole of the density, where the tails are the safer."""
    first, last = flat._support()
    at = (low > first) & (high < last) & np.isfinite(high - low)
    at |= np.isneginf(rough) & np.isfinite(high - low)
    if at.any():
        start, rest = log_from_end(flat[at], low[at], high[at])
        rough[at] = flat[at]._logpdf(start) + rest
    return rough


def log_from_end(flat: Univariate, low: Array, high: Array) -> tuple[Array, Array]:
    """The denser end x of a narrow or far range, and log(P(low <= X <= high) / p(x))."""
    at_low, at_high = flat._logpdf(low), flat._logpdf(high)
    rising = at_high > at_low
    start, width = np.where(rising, high, low), high - low
    tail = np.where(rising, flat._logcdf(start), flat._logsf(start))
    # The tail over the density is the distance in which the density falls by a factor of e.
    scale = np.fmin(np.exp(tail - np.fmax(at_low, at_high)), width)
    far = np.minimum(np.log1p(width / scale), _LOG_REACH)
    step, result = np.where(rising, -scale, scale), np.empty(len(low))
    for first in range(0, len(low), _BLOCK):
        rows = slice(first, first + _BLOCK)
        result[rows] = _relative_area(flat[rows], start[rows], step[rows], far[rows])
    return start, np.log(scale) + np.log(result)


def _relative_area(flat: Univariate, start: Array, step: Array, far: Array) -> Array:
    def density(u: Array) -> Array:
        return np.exp(np.nan_to_num(flat._log_ratio(start, step * np.expm1(u)), nan=-np.inf) + u)

    cuts = np.array([0, 0.2, 0.35, 0.5, 1] if far.max() > 1 else [0, 1.0])
    found = integrate(density, cuts[:, None] * far, max_panels=200)
    if not found.converged.all():
        raise LimitError(
            f"the probability of a range under {flat[int(np.argmin(found.converged))]} is past "
            "the reach of floating point; widen the range or move it nearer the centre"
        )
    return found.value
