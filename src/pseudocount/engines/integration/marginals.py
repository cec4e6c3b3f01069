"""From weighted points, or a density on a line, to a tabulated distribution.

A score is the normal quantile of a cumulative probability; u is x stretched over the real line.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from pseudocount.distributions.combined.stacked import stacked
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.logs import Array, log_sum_exp
from pseudocount.special.stirling import LOG_2PI
from pseudocount.special.stretch import Stretch

#: The relative error that is stated for a density that does not come from a sample.
QUADRATURE_NOISE = 1e-3
#: The outermost tails of a sample, and the share of a variance that they may hold if it is known.
_OUTER_TAIL, _OUTER_SHARE = 3e-4, 0.3
#: The numbers of terms of the polynomials that are tried, and the standard errors by which one may
#: miss a quantile in the body and, beyond the score `_BODY`, in the tails.
_TERMS, _BODY_MISFIT, _TAIL_MISFIT, _BODY = (5, 8, 10), 0.6, 1.5, 2.7
#: The scores at which a sample's quantiles are taken; they reach to about 1 in 6,000.
_SCORES = np.linspace(-3.6, 3.6, 37)
_TAILS = special.ndtr(-np.abs(_SCORES))
#: The standard error of a score that is estimated from one draw.
_SCORE_ERRORS = np.sqrt(_TAILS * (1 - _TAILS)) * np.exp((_SCORES**2 + LOG_2PI) / 2)
_GRADIENT = np.gradient(np.eye(len(_SCORES)), _SCORES, axis=0)
_POWERS = np.vander(_SCORES / 3.6, 10, increasing=True)
_POWER_SLOPES = np.column_stack([0 * _SCORES, _POWERS[:, :-1] * np.arange(1, 10) / 3.6])


def moments(x: Array, weights: Array, outer: Array, allowed: float) -> tuple[float, float]:
    """The mean and sd; NaN if the `outer` points hold over the `allowed` share of its sum."""
    origin = x[np.argmax(weights)]
    mean = origin + weights @ (x - origin)
    first = weights * np.abs(x - mean) + 1e-300
    second = first * np.abs(x - mean)
    known = [
        first[outer].sum() <= allowed / 5 * first.sum(),
        second[outer].sum() <= allowed * second.sum(),
    ]
    return mean if known[0] else np.nan, np.sqrt(second.sum()) if all(known) else np.nan


def _increasing(knots: Array, scores: Array) -> Array:
    """The positions to keep so that both rise."""
    keep = np.flatnonzero(np.isfinite(knots) & np.isfinite(scores))
    for values, least in ((knots, 0.0), (scores, 1e-13)):
        highest = np.maximum.accumulate(values[keep])
        keep = keep[np.diff(highest, prepend=-np.inf) > least]
    return keep


def _table(knots: Array, scores: Array, slopes: Array | None, *rest: Array | float) -> Tabulated:
    """A table with increasing knots. `rest` holds the remaining arguments of `Tabulated`."""
    keep = _increasing(knots, scores)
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
    """From both tails and the density at increasing u. `rest` is the mean, sd and noise."""
    scores = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    scores[np.abs(scores) > 7.5] = np.nan  # a tail under 3e-14 is mostly rounding error
    slopes = density * np.exp((scores**2 + LOG_2PI) / 2)
    return _table(u, scores, slopes, *stretch, *rest)


def from_points(
    x: Array, weights: Array, low: Array | float, high: Array | float, worth: float = 1
) -> Tabulated:
    """From an importance sample, whose weights sum to one. Evenly spread points are `worth` more.

    The quantiles are smoothed by the polynomial of least degree that stays within their standard
    errors. Where there is none, as with separate modes, they are joined as they are.
    """
    order = np.argsort(x)
    order = order[weights[order] > 0]
    x, weights = x[order], weights[order]
    below, ess = np.cumsum(weights) - weights / 2, worth / (weights @ weights)
    lower, centre, upper = np.interp([0.1, 0.5, 0.9], below, x)
    stretch = Stretch(low, high, centre, max(3 * (upper - lower), 1e-15 * abs(centre), 1e-100))
    u = stretch.place(np.clip(x, *stretch.inside()))
    outer = (below < _OUTER_TAIL) | (below > 1 - _OUTER_TAIL)
    outer[[0, -1]] = True
    allowed = np.inf if all(stretch.bounds) else _OUTER_SHARE
    rest = (*stretch, *moments(x, weights, outer, allowed), 3 / np.sqrt(ess))
    quantiles = np.interp(special.ndtr(_SCORES), below, u)

    # The quantiles' standard errors, in units of u, weight a least-squares fit about the median.
    errors = _SCORE_ERRORS * (_GRADIENT @ quantiles) / np.sqrt(ess)
    if (errors > 0).all():
        for terms in _TERMS:
            design, shifted = _POWERS[:, :terms] / errors[:, None], quantiles - quantiles[18]
            series = np.linalg.lstsq(design, shifted / errors)[0]
            knots = quantiles[18] + _POWERS[:, :terms] @ series
            rates = _POWER_SLOPES[:, :terms] @ series
            misfit = (special.ndtri(np.interp(knots, u, below)) - _SCORES) / _SCORE_ERRORS
            room = np.where(np.abs(_SCORES) > _BODY, _TAIL_MISFIT, _BODY_MISFIT) / np.sqrt(ess)
            if (rates > 0).all() and (np.abs(misfit) < room).all():
                return _table(knots, _SCORES, 1 / rates, *rest)
    knots = np.linspace(quantiles[0], quantiles[-1], 41)
    scores = special.ndtri(np.interp(knots, u, below))
    # Evenly spaced knots outline the troughs, where quantiles are far apart.
    sparse = np.abs(np.gradient(scores)) < 0.08
    knots = np.sort(np.concatenate([quantiles[::2], knots[sparse]]))
    return _table(knots, special.ndtri(np.interp(knots, u, below)), None, *rest)


def from_samples(
    x: Array,
    weights: Array,
    low: Array | float,
    high: Array | float,
    replicates: int = 1,
    worth: float = 1,
) -> Tabulated:
    """A table for each row of an importance sample, whose weights sum to one.

    A row is made of `replicates` independent blocks of equal length.
    """
    rows = zip(x, weights, *(np.broadcast_to(v, len(x)) for v in (low, high)), strict=True)
    return stacked([from_points(v, w, float(a), float(b), worth) for v, w, a, b in rows])


def merged(parts: Sequence[Tabulated], log_weights: Array) -> Tabulated:
    """One table for a mixture of tables."""
    if len(parts) == 1:
        return parts[0]
    logs = log_weights - log_sum_exp(log_weights)
    weights = np.exp(logs)
    low, high = min(float(p.low) for p in parts), max(float(p.high) for p in parts)
    # The first three scores set the stretch, from the heaviest part. The rest place the knots.
    scores = np.append([-1.3, 0, 1.3], np.linspace(-7, 7, max(15, 600 // len(parts))))
    quantiles = np.array([part._from_score(scores) for part in parts])
    middle = quantiles[np.argmax(logs), :3]
    stretch = Stretch(low, high, middle[1], max(middle[2] - middle[0], 1e-100))
    x = np.unique(np.clip(quantiles[:, 3:], *stretch.inside()))
    u = stretch.place(x)
    below, above, density = (
        weights @ np.exp([method(part, x) for part in parts])
        for method in (Tabulated.logcdf, Tabulated.logsf, Tabulated.logpdf)
    )
    counted = logs > -70  # a part that the data rule out must not make the moments unknown
    means = np.array([part.average for part in parts])[counted]
    sds = np.array([part.sd for part in parts])[counted]
    mean = weights[counted] @ means
    sd = np.sqrt(weights[counted] @ (sds**2 + (means - mean) ** 2))
    noise = max(QUADRATURE_NOISE, weights @ [p.noise for p in parts])
    density = density * np.exp(stretch.log_slope(u))
    return from_density(u, below, above, density, stretch, mean, sd, noise)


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
