"""From weighted points, or a density on a line, to a distribution that can be asked anything."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array, log_sum_exp
from pseudocount.special.stirling import LOG_2PI
from pseudocount.special.stretch import Stretch

_SCORES = np.linspace(-3.6, 3.6, 37)
_TAILS = special.ndtr(-np.abs(_SCORES))
#: The standard error of a score that is estimated from one draw.
_SPREAD = np.sqrt(_TAILS * (1 - _TAILS)) * np.exp((_SCORES**2 + LOG_2PI) / 2)
_GRADIENT = np.gradient(np.eye(len(_SCORES)), _SCORES, axis=0)
_POWERS = np.vander(_SCORES / 3.6, 10, increasing=True)
_RATES = np.column_stack([0 * _SCORES, _POWERS[:, :-1] * np.arange(1, 10) / 3.6])


def moments(x: Array, weights: Array, outer: Array, allowed: float) -> tuple[float, float]:
    """The mean and sd; NaN where the `outer` points make up more than a share of one."""
    origin = x[np.argmax(weights)]
    mean = origin + weights @ (x - origin)
    first = weights * np.abs(x - mean) + 1e-300
    second = first * np.abs(x - mean)
    known = [
        first[outer].sum() <= allowed / 5 * first.sum(),
        second[outer].sum() <= allowed * second.sum(),
    ]
    return mean if known[0] else np.nan, np.sqrt(second.sum()) if all(known) else np.nan


def _rising(knots: Array, scores: Array) -> Array:
    """The positions to keep so that both rise."""
    keep = np.flatnonzero(np.isfinite(knots) & np.isfinite(scores))
    for values, least in ((knots, 0.0), (scores, 1e-13)):
        highest = np.maximum.accumulate(values[keep])
        keep = keep[np.diff(highest, prepend=-np.inf) > least]
    return keep


def _table(knots: Array, scores: Array, slopes: Array | None, *rest: Any) -> Tabulated:
    keep = _rising(knots, scores)
    if len(keep) < 2:  # all the mass is on one floating-point number
        at = np.median(knots[np.isfinite(knots)])
        step = 1e-15 * max(abs(at), 1e-100)
        return Tabulated([at - step, at + step], [-1, 1], [1 / step] * 2, *rest)
    knots, scores = knots[keep], scores[keep]
    chords = np.diff(scores) / np.diff(knots)
    before, after = np.append(chords[0], chords), np.append(chords, chords[-1])
    if slopes is None:
        return Tabulated(knots, scores, np.sqrt(before) * np.sqrt(after), *rest)
    least, most = np.minimum(before, after) / 1e3, np.maximum(before, after) * 1e3
    return Tabulated(knots, scores, np.fmin(np.fmax(slopes[keep], least), most), *rest)


def from_density(
    u: Array, below: Array, above: Array, density: Array, stretch: Stretch, *rest: float
) -> Tabulated:
    """From both tails and the density of u, at rising places. The rest: mean, sd and noise."""
    scores = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    scores[np.abs(scores) > 7.5] = np.nan
    slopes = density * np.exp((scores**2 + LOG_2PI) / 2)
    return _table(u, scores, slopes, *stretch, *rest)


def from_points(x: Array, weights: Array, low: float, high: float, worth: float = 1) -> Tabulated:
    """From an importance sample, whose weights sum to one. Evenly spread points are `worth` more.

    The quantiles are smoothed by the polynomial of least degree that stays within their standard
    errors. Where there is none, as with separate modes, they are joined as they are.
    """
    order = np.argsort(x)
    order = order[weights[order] > 0]
    x, weights = x[order], weights[order]
    below, effective = np.cumsum(weights) - weights / 2, worth / (weights @ weights)
    first, centre, third = np.interp([0.1, 0.5, 0.9], below, x)
    stretch = Stretch(low, high, centre, max(3 * (third - first), 1e-15 * abs(centre), 1e-100))
    u = stretch.place(np.clip(x, *stretch.inside()))
    outer = (below < 3e-4) | (below > 1 - 3e-4)
    outer[[0, -1]] = True
    allowed = np.inf if all(stretch.bounds) else 0.3
    rest = (*stretch, *moments(x, weights, outer, allowed), 3 / np.sqrt(effective))
    quantiles = np.interp(special.ndtr(_SCORES), below, u)

    # Errors in units of u, with a little more room where there are few points.
    errors = _SPREAD * (_GRADIENT @ quantiles) / np.sqrt(effective)
    if (errors > 0).all():
        for terms in (5, 8, 10):
            design, shifted = _POWERS[:, :terms] / errors[:, None], quantiles - quantiles[18]
            series = np.linalg.lstsq(design, shifted / errors)[0]
            knots, rates = quantiles[18] + _POWERS[:, :terms] @ series, _RATES[:, :terms] @ series
            misfit = (special.ndtri(np.interp(knots, u, below)) - _SCORES) / _SPREAD
            room = np.where(np.abs(_SCORES) > 2.7, 1.5, 0.6) / np.sqrt(effective)
            if (rates > 0).all() and (np.abs(misfit) < room).all():
                return _table(knots, _SCORES, 1 / rates, *rest)
    knots = np.linspace(quantiles[0], quantiles[-1], 41)
    scores = special.ndtri(np.interp(knots, u, below))
    # Evenly spaced knots outline the troughs, where quantiles are far apart.
    sparse = np.abs(np.gradient(scores)) < 0.08
    knots = np.sort(np.concatenate([quantiles[::2], knots[sparse]]))
    return _table(knots, special.ndtri(np.interp(knots, u, below)), None, *rest)


def merged(parts: Sequence[Tabulated], log_weights: Array) -> Tabulated:
    """One table for a mixture of tables."""
    if len(parts) == 1:
        return parts[0]
    logs = log_weights - log_sum_exp(log_weights)
    weights, main = np.exp(logs), parts[int(np.argmax(logs))]
    low, high = min(float(p.low) for p in parts), max(float(p.high) for p in parts)
    middle = main._from_score(np.array([-1.3, 0, 1.3]))
    stretch = Stretch(low, high, middle[1], max(middle[2] - middle[0], 1e-100))
    scores = np.linspace(-7, 7, max(15, 600 // len(parts)))
    x = np.unique(np.clip([p._from_score(scores) for p in parts], *stretch.inside()))
    u = stretch.place(x)
    below, above, density = (
        weights @ np.exp([getattr(p, name)(x) for p in parts])
        for name in ("_logcdf", "_logsf", "_logpdf")
    )
    counted = logs > -70  # one that the data rule out has no say in whether the moments are known
    means, sds = (np.array([getattr(p, k) for p in parts])[counted] for k in ("average", "sd"))
    mean = weights[counted] @ means
    sd = np.sqrt(weights[counted] @ (sds**2 + (means - mean) ** 2))
    noise = max(1e-3, weights @ [p.noise for p in parts])
    return from_density(
        u, below, above, density * np.exp(stretch.log_slope(u)), stretch, mean, sd, noise
    )


def thinned(weights: Array, size: int) -> tuple[Array, Array]:
    """The positions and weights of at most `size` points that stand for all.

    Heavy points stay as they are, and the others are resampled systematically (Fearnhead and
    Clifford, 2003).
    """
    at = np.flatnonzero(weights > 0)
    if len(at) <= size:
        return at, weights[at]
    falling = np.sort(weights[at])[::-1]
    level = (np.cumsum(falling[::-1])[::-1][:size] / np.arange(size, 0, -1)).min()
    passed = np.floor(np.cumsum(np.minimum(weights[at] / level, 1)) + 0.5)
    at = at[np.diff(passed, prepend=0) > 0][:size]
    kept = np.maximum(weights[at], level)
    return at, kept / kept.sum()
