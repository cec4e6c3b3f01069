"""The outline of a density or of a pmf on whole numbers, and its highest peak."""

from typing import NamedTuple

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import (
    TIE,
    distinct,
    evaluate,
    kind_of,
    landmarks,
    support_edges,
)
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array
from pseudocount.special.roots import Bracket, Functions, solve

#: The most evaluations of components that one outline may take.
MAX_WORK = 5e8

# Five-point central differences for the first, second and fourth derivatives.
_STENCIL = np.arange(-2.0, 3.0)[:, None]
_SLOPE = np.array([1, -8, 0, 8, -1]) / 12
_CURVATURE = np.array([-1, 16, -30, 16, -1]) / 12
_FOURTH = np.array([1, -4, 6, -4, 1])
_ROUGH = 0.1  # a fourth difference this large beside the second marks a corner
_NEWTON_STEPS = 12  # the most steps towards a smooth peak
_SETTLED = 1e-4  # a move this small beside the stencil's spacing ends them
_LOPSIDED = 5e-5  # a fourth difference this large beside the second asks for a finer stencil
_GOLDEN_SECTION = 0.381966  # (3 - sqrt(5)) / 2
_GOLDEN_STEPS = 70  # enough to shrink a bracket to 2e-15 of its width
_CLEAR_DROP = 1000  # a fall of this many tie tolerances is not rounding


class Outline(NamedTuple):
    """For a flat batch, a column of rising x for each member, filled up with NaN.

    Between neighbouring x the log density only rises or only falls.
    """

    x: Array
    height: Array
    #: The log density, or the log pmf, of the members that it is given.
    function: Functions
    whole: bool
    #: The position of the highest point that was found.
    highest: Array


def tie_tolerance(height: Array) -> Array:
    """The difference below which two log densities count as equal."""
    return TIE * np.where(np.isfinite(height), 1 + np.abs(height) / 16, 1.0)


def outline(distribution: Univariate, whole: bool) -> Outline:
    """Find every peak and trough of a flat batch's density or, if `whole`, of its pmf."""

    def function(x: Array, rows: Array) -> Array:
        if not x.size:
            return x
        return evaluate(distribution, lambda d, v: d._logpmf(v) if whole else d._logpdf(v), rows, x)

    x = np.vstack([landmarks(distribution), support_edges(distribution)])
    if whole:
        points = kind_of(distribution).points[:, None] + np.zeros(len(distribution))
        x = np.round(np.vstack([x, points - 1, points, points + 1]))
    low, high = distribution._support()
    x = distinct(np.where((x >= low) & (x <= high), x, np.nan))
    if len(x) * distribution._cost > MAX_WORK:
        raise LimitError(
            f"the density has too much detail to search: {len(x):,} places in each of "
            f"{distribution._cost:,} components; use the median and an equal-tailed interval"
        )
    height = np.full(x.shape, np.nan)
    known = ~np.isnan(x)
    height[known] = function(x[known], np.nonzero(known)[1])

    # Extra points about each turning point separate close peaks that the landmarks merged.
    rows, _, left, middle, right, _ = _turning_points(x, height)
    quarters = np.array([0.25, 0.5, 0.75])[:, None]
    near = np.vstack([middle + quarters * (left - middle), middle + quarters * (right - middle)])
    near = np.round(near) if whole else near
    x, height = _with_points(x, height, rows, near, function(near, rows))

    rows, sign, left, middle, right, level = _turning_points(x, height)

    def signed_height(v: Array, turns: Array) -> Array:
        return sign[turns] * function(v, rows[turns])

    if whole:
        ends = Bracket.between(left - 1, right)
        top = solve(lambda k, i: _drop_to_next(signed_height, k, i), ends, whole=True).high
        found = np.clip(top + np.array([[0], [-1], [1]]), left, right)
    else:
        found = _maximise(signed_height, left, middle, right, sign * level)[None]
    found_height = function(found, rows)
    x, height = _with_points(x, height, rows, found, found_height)

    highest = np.take_along_axis(x, np.nan_to_num(height, nan=-np.inf).argmax(0)[None], 0)[0]
    # Rounding can lift a point beside a peak above the peak itself.
    best = np.fmax.reduce(height, axis=0)[rows]
    at_top = found_height[0] >= best - tie_tolerance(best)
    highest[rows[at_top]] = found[0, at_top]
    return Outline(x, height, function, whole, highest)


def _drop_to_next(signed_height: Functions, k: Array, turns: Array) -> Array:
    here, after = signed_height(np.stack([k, k + 1]), turns)
    return np.where(here == after, 0.0, here - after)


def _turning_points(x: Array, height: Array) -> tuple[Array, ...]:
    """Member, sign (1 for a peak), three x and the height of each point where the density turns."""
    last = np.isfinite(x).sum(axis=0) - 1
    slack = tie_tolerance(height)
    rise = np.nan_to_num(np.diff(height, axis=0, prepend=np.nan, append=np.nan), nan=0.0)
    peak = (rise[:-1] >= -slack) & (rise[1:] <= slack)
    trough = (rise[:-1] <= slack) & (rise[1:] >= -slack)
    rows, at = np.nonzero(((peak != trough) & np.isfinite(height)).T)
    sign = np.where(peak[at, rows], 1.0, -1.0)
    keep = (sign > 0) | ((at > 0) & (at < last[rows]))
    rows, at, sign = rows[keep], at[keep], sign[keep]
    left, right = x[np.maximum(at - 1, 0), rows], x[np.minimum(at + 1, last[rows]), rows]
    return rows, sign, left, x[at, rows], right, height[at, rows]


def _with_points(
    x: Array, height: Array, rows: Array, new_x: Array, new_height: Array
) -> tuple[Array, Array]:
    """The columns with new points in them; `rows` is sorted and gives the member for each."""
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    extra = np.full((2, len(new_x), rank.max(initial=0) + 1, x.shape[1]), np.nan)
    extra[:, :, rank, rows] = new_x, new_height
    x, height = np.concatenate([[x, height], extra.reshape(2, -1, x.shape[1])], axis=1)
    for _ in range(2):
        order = np.argsort(x, axis=0, kind="stable")[: np.isfinite(x).sum(axis=0).max()]
        x, height = np.take_along_axis(x, order, 0), np.take_along_axis(height, order, 0)
        repeated = np.diff(x, axis=0, prepend=np.nan) == 0
        x[repeated] = height[repeated] = np.nan
    return x, height


def _maximise(
    signed_height: Functions, left: Array, middle: Array, right: Array, level: Array
) -> Array:
    """The maximum in each bracket.

    Comparing heights finds only half the digits of a smooth peak, so Newton's method on finite
    differences goes first. Corners and jumps, where it fails, are left to golden sections.
    """
    result, roughness = middle.copy(), np.full(len(middle), _ROUGH)
    step = np.exp2(np.floor(np.log2((right - left) / 64)))
    turns, x = np.arange(len(middle)), middle
    for _ in range(_NEWTON_STEPS):
        h = step[turns]
        values = signed_height(x + h * _STENCIL, turns)
        centred = values - values[2]
        curvature = _CURVATURE @ centred
        move = -h * (_SLOPE @ centred) / curvature
        x = x + move
        ratio = np.abs(_FOURTH @ centred / curvature)
        good = (curvature < 0) & (x >= left[turns]) & (x <= right[turns])
        good &= ratio < roughness[turns]
        done = good & (np.abs(move) <= _SETTLED * h + 2 * np.spacing(np.abs(x)))
        done &= values[2] >= level[turns] - tie_tolerance(level[turns])
        result[turns[done]], roughness[turns[done]] = x[done], ratio[done]
        # The error goes with the square of the ratio, so a lopsided peak needs a finer step.
        step[turns[done]] /= 4
        again = good & (~done | (ratio > _LOPSIDED))
        turns, x = turns[again], x[again]
        if not turns.size:
            break
    turns = np.flatnonzero(roughness == _ROUGH)
    a, b, x, best = left[turns], right[turns], middle[turns], level[turns]
    beside = signed_height(x + 1e-6 * (np.stack([a, b]) - x), turns)
    # Most rough peaks are at the end of a component's support, which is a landmark already.
    inner = (beside > best + tie_tolerance(best)).any(axis=0) | (np.abs(beside - best) <= 1e-9).all(
        0
    )
    turns, a, b, x, best = (v[inner] for v in (turns, a, b, x, best))
    for _ in range(_GOLDEN_STEPS if turns.size else 0):
        trial = x + _GOLDEN_SECTION * (np.where(b - x > x - a, b, a) - x)
        value = signed_height(trial, turns)
        better = value > best
        loser, x = np.where(better, x, trial), np.where(better, trial, x)
        a, b = np.where(loser < x, loser, a), np.where(loser > x, loser, b)
        best = np.where(better, value, best)
    result[turns] = np.where(best > level[turns] + tie_tolerance(best) / 100, x, middle[turns])
    return result


def highest_peak(shape: Outline) -> tuple[Array, Array]:
    """Where each outline is highest (NaN for a tie or a flat top), and that log height."""
    top = np.fmax.reduce(shape.height, axis=0)
    level = np.where(shape.height >= top - tie_tolerance(top), shape.x, np.nan)
    first, last = np.fmin.reduce(level, axis=0), np.fmax.reduce(level, axis=0)
    tied = last > first
    if not shape.whole:
        # Points on one smooth peak also tie. It is a true tie only if the density drops beyond.
        rows = np.flatnonzero(tied)
        beyond = shape.function(np.stack([2 * first - last, 2 * last - first])[:, rows], rows)
        tied[rows] = (beyond < top[rows] - _CLEAR_DROP * tie_tolerance(top[rows])).all(axis=0)
    return np.where(tied, np.nan, shape.highest), top
