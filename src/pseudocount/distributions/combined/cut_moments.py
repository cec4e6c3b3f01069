"""The mean and variance of a density that is cut to a range.

Both are measured from a point in the bulk, so that neither is a difference of large numbers.
"""

from typing import Any

import numpy as np

from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.numerics.probe import flattened
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array
from pseudocount.special.quadrature import integrate

_REACHES = np.array([2.0, 4, 8, 16, 32, 64])[:, None]
_EDGES = np.array([0, 1e-3, 0.01, 0.05, 0.2, 0.6, 1])[:, None]
_ROWS = 1024


def _rule(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre in t for x = 3 t^2 - 2 t^3, which smooths a power of x or of 1 - x."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    t = (nodes + 1) / 2
    x = t * t * (3 - 2 * t)
    return x[:, None], 3 * weights * t * (1 - t) * x ** np.arange(3)[:, None]


_RULES = _rule(36), _rule(48)


def moments(cut: Any, order: int) -> Array:
    """The mean (order 1) or the variance (order 2) of a `CutDensity`."""
    flat = flattened(cut)
    result = np.array(flat.base._mean() if order == 1 else flat.base._var(), dtype=float)
    down, up = np.isinf(flat.low), np.isinf(flat.high)
    diverges = ~np.isfinite(result) & (down | up)
    result[diverges & up & ~down] = np.inf
    result[diverges & down & ~up] = -np.inf if order == 1 else np.inf
    first, last = flat.base._support()
    rows = np.flatnonzero(~diverges & ((flat.low > first) | (flat.high < last)))
    if rows.size:
        result[rows] = _finite_moments(flat[rows], order)
    return result.reshape(cut.batch_shape)


def _finite_moments(flat: Any, order: int) -> Array:
    centre = flat._peak()
    smooth = ~np.isnan(centre)
    first, last = flat.base._support()
    if (edge := ~((centre > first) & (centre < last))).any():
        centre[edge] = flat[edge]._ppf(np.asarray(0.5))
    result = np.full(len(flat), np.nan)
    for method, wanted in ((_from_density, smooth), (_from_tails, True)):
        todo = np.flatnonzero(np.isnan(result) & wanted)
        for start in range(0, len(todo), _ROWS):
            rows = todo[start : start + _ROWS]
            result[rows] = method(flat[rows], centre[rows], order)
    return result


def _from_density(flat: Any, centre: Array, order: int) -> Array:
    """By two fixed rules; NaN where they disagree, or where a tail is too long for them."""
    scale = np.fmin(np.exp(-flat._logpdf(centre)), flat.high - flat.low)
    sums, short = np.zeros((2, 3, len(flat))), np.ones(len(flat), dtype=bool)
    for step, room in ((-scale, centre - flat.low), (scale, flat.high - centre)):
        rows = np.flatnonzero(room > 0)
        base, at, step, room = flat.base[rows], centre[rows], step[rows], (room / scale)[rows]
        ended = (room <= _REACHES) | (base._log_ratio(at, step * _REACHES) < -40)
        short[rows] &= ended[-1]
        reach = np.minimum(_REACHES[ended.argmax(axis=0), 0], room)
        powers = reach * (np.sign(step) * reach) ** np.arange(3)[:, None]
        for total, (nodes, weights) in zip(sums, _RULES, strict=True):
            total[:, rows] += weights @ np.exp(base._log_ratio(at, step * reach * nodes)) * powers
    mean, var = sums[:, 1] / sums[:, 0], sums[:, 2] / sums[:, 0]
    var -= mean**2
    agree = np.abs(sums[0] - sums[1]).max(axis=0) <= 3e-11 * sums[1, 0] * np.minimum(var[1], 1)
    found = centre + scale * mean[1] if order == 1 else scale**2 * var[1]
    return np.where(short & agree, found, np.nan)


def _from_tails(flat: Any, centre: Array, order: int) -> Array:
    """E[(X - c)^k] = k * integral of (x - c)^(k - 1) (1[x > c] - F(x)), which has no poles."""
    if not isinstance(flat.base, Beta) or not (high := centre > 0.75).any():
        return _by_parts(flat, centre, order)
    # Floating point is too coarse beside 1, so those members are mirrored.
    part, result = flat[high], np.empty(len(flat))
    base = Beta(part.base.beta, part.base.alpha)
    mirror = type(flat)(base, 1 - part.high, 1 - part.low, part.log_mass)
    found = _by_parts(mirror, mirror._ppf(np.asarray(0.5)), order)
    result[high] = 1 - found if order == 1 else found
    if not high.all():
        result[~high] = _by_parts(flat[~high], centre[~high], order)
    return result


def _by_parts(flat: Any, centre: Array, order: int) -> Array:
    scale = np.maximum(flat._isf(np.asarray(0.1)) - flat._ppf(np.asarray(0.1)), 1e-150)

    def area(power: int, upper: bool) -> Array:
        room = flat.high - centre if upper else centre - flat.low
        far = np.log1p(np.minimum(np.minimum(room, 1e300) / scale, 1e300))

        def term(t: Array) -> Array:
            u = far * t * t * (3 - 2 * t)
            distance = scale * np.expm1(u)
            tail = flat._logsf(centre + distance) if upper else flat._logcdf(centre - distance)
            size = tail + u + (power - 1) * np.log(np.maximum(distance, 1e-320))
            return power * np.exp(size + np.log(scale)) * far * 6 * t * (1 - t)

        edges = _EDGES + np.zeros(len(flat))
        found = integrate(term, edges, 1e-11, 1e-13 * scale**power, max_panels=300)
        beyond = np.where(np.isinf(room), term(np.full(len(flat), 0.99)), 0.0)
        if not (good := found.converged & (beyond <= 1e-9 * found.value)).all():
            raise LimitError(
                f"the mean or variance of {flat.base[int(np.argmin(good))]} in this range is past "
                "the reach of floating point; use the median and an interval"
            )
        return found.value

    shift = area(1, True) - area(1, False)
    return centre + shift if order == 1 else area(2, True) + area(2, False) - shift**2
