"""Quantiles of any univariate distribution, from its tails."""

import numpy as np
from scipy import special

from pseudocount.distributions.base import Kind, Univariate
from pseudocount.distributions.numerics.probe import TIE, evaluate, kind_of
from pseudocount.special.logs import Array
from pseudocount.special.roots import Bracket, Functions, close_in, solve


def nearer_tail(p: Array, upper: bool, atoms: bool) -> tuple[Array, Array]:
    """The smaller of p and 1 - p, and whether that is an upper tail.

    With atoms it is moved by a rounding error, so that a tail which equals p counts as reaching it.
    """
    flip = p > 0.5
    tail, above = np.where(flip, 1 - p, p), flip != upper
    if atoms:
        slack = tail * TIE + np.where(flip, np.minimum(1e-16, 1e-6 * tail), 0.0)
        tail = tail + np.where(above, slack, -slack)
    return tail, above


def member_numbers(batch: tuple[int, ...]) -> Array:
    """The flat number of each member of a batch."""
    return np.arange(np.prod(batch, dtype=int)).reshape(batch)


def quantile(distribution: Univariate, p: Array, upper: bool, centre: Array, scale: Array) -> Array:
    """The least x with P(X <= x) >= p or, if `upper`, with P(X > x) <= p.

    The rough `centre` and `scale` affect only the speed.
    """
    kind = kind_of(distribution)
    shape = np.broadcast_shapes(p.shape, distribution.batch_shape)
    given = p, member_numbers(distribution.batch_shape), *distribution._support(), centre, scale
    p, members, low, high, centre, scale = (np.broadcast_to(v, shape).ravel() for v in given)
    tail, above = nearer_tail(p, upper, kind.atoms)
    result = np.where(above, high, low).astype(float)
    for side in (False, True):
        at = np.flatnonzero((above == side) & (tail > 0))
        if at.size:
            score = special.ndtri(tail[at]) * (-1 if side else 1)
            excess = _score_excess(distribution, members[at], score, side)
            start = centre[at] + scale[at] * score
            result[at] = least_value(excess, kind, low[at], high[at], start, scale[at])
    return result.reshape(shape)


def _score_excess(distribution: Univariate, members: Array, score: Array, upper: bool) -> Functions:
    """On the scale of normal scores most tails are nearly straight, so few steps are needed."""

    def to_score(d: Univariate, x: Array) -> Array:
        z = special.ndtri_exp(np.minimum(d._logsf(x) if upper else d._logcdf(x), 0.0))
        return -z if upper else z

    return lambda x, rows: evaluate(distribution, to_score, members[rows], x) - score[rows]


def least_value(
    excess: Functions, kind: Kind, low: Array, high: Array, start: Array, scale: Array
) -> Array:
    """The least possible value of a distribution at which an increasing function reaches zero."""
    bracket = Bracket.between(low - 1 if kind.lattice else np.nextafter(low, -np.inf), high)
    exact = [np.zeros(len(low))]
    if kind.points.size and not kind.lattice:
        # The points are searched first: a root finder is slow to close in on a jump.
        points = np.concatenate([[-np.inf], kind.points, [np.inf]])
        ends = Bracket.between(np.zeros(len(low)), np.full(len(low), len(points) - 1))
        at = solve(lambda i, rows: excess(points[i.astype(int)], rows), ends, whole=True).high
        before, point = points[at.astype(int) - 1], points[at.astype(int)]
        np.maximum(bracket.low, before, out=bracket.low)
        np.minimum(bracket.high, point, out=bracket.high)
        if not (kind.whole or kind.density):
            return bracket.high
        exact.append(point)
        rows = np.flatnonzero(np.isfinite(point))
        just_below = np.nextafter(point[rows], -np.inf)
        on_point = excess(just_below, rows) < 0
        bracket.low[rows[on_point]] = just_below[on_point]
    close_in(excess, bracket, start, 1 / scale, kind.lattice)
    x = solve(excess, bracket, kind.lattice).high + 0.0
    # A root that is within rounding error of zero, or of a point, is moved onto it.
    for value, tolerance in zip(exact, (1e-15, 10 * TIE), strict=False):
        near = np.abs(x - value) < tolerance * np.where(np.isfinite(scale), scale, 0.0)
        rows = np.flatnonzero(near & (x != value) & (value > low) & (value <= high))
        if rows.size and kind.density:
            rows = rows[np.abs(excess(np.nextafter(value[rows], -np.inf), rows)) < tolerance]
            x[rows] = value[rows]
    return x
