"""How often an observer who infers a common cause gives each answer.

Measurements u and v are in units of their own noise, from the prior's mean, and a and b are the
prior's variance in the same units. With D = 1 + a + b, the log odds of one cause are

    L - (A u^2 - 2 B u v + C v^2) / 2,    L = logit(p_common) + log((1 + a) (1 + b) / D) / 2,
    A = a b / ((1 + a) D),    B = sqrt(a b) / D,    C = a b / ((1 + b) D).

Each probability is a normal integral over a region of the plane. It is exact across the region's
edge, and a fixed rule along it, whose nodes move smoothly with the parameters. Arrays have
shape (rows, values of the parameters).
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from pseudocount.special.logs import Array
from pseudocount.special.normal_table import quick_ndtr

#: How many sd of a measurement the rules cover, on each side.
_REACH = 4.0
_STEPS = (np.arange(16)[:, None, None] + 0.5) / 16
_NODES, _WEIGHTS = (x[:, None] for x in special.roots_sh_legendre(12))
_NEWTON_STEPS = 6
#: How many numbers to work on at once, so that the arrays stay in the processor's cache.
_CACHED = 1 << 14


def _log_odds_at_zero(a: Array, b: Array, prior_log_odds: Array) -> Array:
    return prior_log_odds + np.log1p(a * b / (1 + a + b)) / 2


def p_same(u: Array, v: Array, kind: Array, a: Array, b: Array, prior_log_odds: Array) -> Array:
    """P(one cause is the more probable), for measurements with means u and v.

    The last three have a row for each kind of trial, and `kind` gives that of each row of u and v.
    """
    # On the axes of the quadratic form, the region is across^2 < slope^2 along^2 + edge.
    total = 1 + a + b
    uu, uv, vv = a * b / ((1 + a) * total), np.sqrt(a * b) / total, a * b / ((1 + b) * total)
    largest = (uu + vv) / 2 + np.sqrt((uu - vv) ** 2 / 4 + uv**2)
    slope = np.sqrt(a * b / ((1 + a) * (1 + b) * total)) / largest
    edge = 2 * _log_odds_at_zero(a, b, prior_log_odds) / largest
    angle = np.arctan2(2 * uv, uu - vv) / 2
    cos, sin, slope, edge = (x[kind] for x in (np.cos(angle), np.sin(angle), slope, edge))
    across, along = np.abs(cos * u - sin * v), np.abs(sin * u + cos * v)

    flat = [x.ravel() for x in (across, along, slope, edge)]
    p, step = np.empty(u.size), _CACHED // len(_NODES)
    for at in (slice(start, start + step) for start in range(0, u.size, step)):
        p[at] = _region(*(x[at] for x in flat))
    return p.reshape(u.shape)


def _inside(squared_width: Array, across: Array) -> Array:
    """The probability that a measurement with mean `across` is within the width of 0."""
    width = np.sqrt(squared_width)
    inside = quick_ndtr(width - across)
    width += across
    inside += quick_ndtr(width)
    inside -= 1
    return inside


def _region(across: Array, along: Array, slope: Array, edge: Array) -> Array:
    """The probability of the region, on the axes of the quadratic form. Arrays are flat."""
    # With edge < 0 the region starts at |along| = gap, where its width grows as a square root.
    # It is smooth in y = sqrt(along^2 - gap^2).
    gap = np.minimum(np.sqrt(np.maximum(-edge, 0)) / slope, along + 2 * _REACH)
    ends = np.maximum(along - _REACH, gap), np.maximum(along + _REACH, gap + 1)
    low, high = (np.sqrt((end - gap) * (end + gap)) for end in ends)
    y = low + (high - low) * _NODES
    squared = y * y
    x = np.sqrt(squared + gap**2)
    weights = (np.exp(-0.5 * (x - along) ** 2) + np.exp(-0.5 * (x + along) ** 2)) * y / x * _WEIGHTS
    inside = _inside(slope**2 * squared + np.maximum(edge, 0), across)
    mass = special.ndtr(along - gap) + special.ndtr(-along - gap)
    return mass * np.einsum("k...,k...->...", weights, inside) / weights.sum(axis=0)


def p_right(u: Array, v: Array, edge: Array, a: Array, b: Array, prior_log_odds: Array) -> Array:
    """P(the estimate is positive), for measurements with means u and v.

    All but u have a row for each distinct edge between the answers, and `edge` gives that of each
    row of u.
    """
    p, total = np.zeros(u.shape), np.zeros(v.shape)
    for limit, weight in _right_edge(v, a, b, prior_log_odds):
        above = quick_ndtr(u - limit.take(edge, axis=0))
        above *= weight.take(edge, axis=0)
        p += above
        total += weight
    return p / total[edge]


def _right_edge(
    v: Array, a: Array, b: Array, prior_log_odds: Array
) -> Iterator[tuple[Array, Array]]:
    """For each node about v, the u above which the estimate is positive, and a weight.

    The estimate is the mean of the fused estimate and the first cue's own, weighted by the
    probability of one cause. It is zero at u = -t v sqrt(b / a) for just one t between 0 and 1.
    """
    # The edge is as steep as `ratio` where v = 0, so the nodes crowd there.
    ratio, total = np.sqrt(b / a), 1 + a + b
    scale = np.clip(2.5 / ratio, 0.05, 50)
    low, high = np.arcsinh((v - _REACH) / scale), np.arcsinh((v + _REACH) / scale)
    level = _log_odds_at_zero(a, b, prior_log_odds) - np.log1p(b / (1 + a))
    quadratic, linear = b * b / (2 * (1 + a) * total), b / total
    constant = a * b / (2 * (1 + b) * total)
    for steps in np.array_split(_STEPS, np.clip(len(_STEPS) * v.size // _CACHED, 1, len(_STEPS))):
        grown = np.exp(low + (high - low) * steps)
        shrunk = 1 / grown
        nodes = scale / 2 * (grown - shrunk)
        weights = np.exp(-0.5 * (nodes - v) ** 2) * (grown + shrunk)
        squared = nodes * nodes
        t = _share(squared * quadratic, squared * linear, level - squared * constant)
        yield from zip(-ratio * t * nodes, weights, strict=True)


def _share(quadratic: Array, linear: Array, level: Array) -> Array:
    """The t at which logit(t) + quadratic t^2 + linear t = level, by Newton's method."""
    # At this floor, t is too small to move the edge, and still fits in single precision.
    terms = quadratic, linear, np.maximum(level, -70, out=level)
    # The last step doubles the digits, so single precision does until then, unless it overflows.
    with np.errstate(all="ignore"):
        logit = _rough_logit(*(x.astype(np.float32) for x in terms)).astype(float)
    if (lost := ~np.isfinite(logit)).any():
        logit[lost] = _rough_logit(*(x[lost] for x in terms))
    _newton_step(logit, *terms)
    return 1 / (1 + np.exp(-logit))


def _rough_logit(quadratic: Array, linear: Array, level: Array) -> Array:
    # Start from the lesser of the roots that the logit and the polynomial would have alone.
    room = np.maximum(level, 0) + 1
    inverse = (linear + np.sqrt(linear * linear + 4 * quadratic * room)) / (2 * room)
    logit = -np.log(np.exp(-level) + np.maximum(inverse - 1, 0) + 1e-300)
    for _ in range(_NEWTON_STEPS - 1):
        _newton_step(logit, quadratic, linear, level)
    return logit


def _newton_step(logit: Array, quadratic: Array, linear: Array, level: Array) -> None:
    """It works in place, since this is where a fit spends much of its time."""
    t = np.exp(-logit)
    t += 1
    np.divide(1, t, out=t)
    slope = quadratic * t
    miss = slope + linear
    slope += miss
    miss *= t
    miss += logit
    miss -= level
    slope *= t
    slope *= np.subtract(1, t, out=t)
    slope += 1
    miss /= slope
    logit -= miss
