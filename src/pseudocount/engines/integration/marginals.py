"""From weighted points, or a density on a line, to a tabulated distribution.

A score is the normal quantile of a cumulative probability; u is x stretched over the real line.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from pseudocount.distributions.posteriors.monte_carlo import Blend
from pseudocount.distributions.posteriors.tabulated import ERROR_SCORES, Tabulated
from pseudocount.distributions.posteriors.tabulated import QUADRATURE_NOISE as QUADRATURE_NOISE
from pseudocount.engines.integration.samples import from_samples as from_samples
from pseudocount.special.logs import Array, log_sum_exp
from pseudocount.special.stirling import LOG_2PI
from pseudocount.special.stretch import Stretch

#: The bound that is stated for quadrature's errors: of a score, and of a moment over the sd.
_QUADRATURE_ERROR = 1e-4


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


def _table(knots: Array, scores: Array, slopes: Array, *rest: Array | float) -> Tabulated:
    """A table with increasing knots. `rest` holds the remaining arguments of `Tabulated`."""
    keep = _increasing(knots, scores)
    if len(keep) < 2:  # all the mass is on one floating-point number
        at = np.median(knots[np.isfinite(knots)])
        step = 1e-15 * max(abs(at), 1e-100)
        return Tabulated([at - step, at + step], [-1, 1], [1 / step] * 2, *rest)
    knots, scores = knots[keep], scores[keep]
    chords = np.diff(scores) / np.diff(knots)
    before, after = np.append(chords[0], chords), np.append(chords, chords[-1])
    least, most = np.minimum(before, after) / 1e3, np.maximum(before, after) * 1e3
    return Tabulated(knots, scores, np.fmin(np.fmax(slopes[keep], least), most), *rest)


def from_density(
    u: Array, below: Array, above: Array, density: Array, stretch: Stretch, *rest: float
) -> Tabulated:
    """From both tails and the density at increasing u. `rest` is the mean, sd and noise."""
    scores = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    scores[np.abs(scores) > 7.5] = np.nan  # a tail under 3e-14 is mostly rounding error
    slopes = density * np.exp((scores**2 + LOG_2PI) / 2)
    table = _table(u, scores, slopes, *stretch, *rest)
    spread = _QUADRATURE_ERROR * np.where(np.isnan(table.sd), np.ptp(table.interval()), table.sd)
    errors = dict.fromkeys(("average_error", "sd_error"), spread)
    errors |= dict.fromkeys(
        ("score_errors", "density_errors"), _QUADRATURE_ERROR + 0 * ERROR_SCORES
    )
    return Tabulated(**table.parameters | errors)


def from_points(
    x: Array, weights: Array, low: Array | float, high: Array | float, worth: float = 1
) -> Tabulated:
    """From one importance sample. Evenly spread points are `worth` more."""
    return from_samples(x[None], weights[None], low, high, worth=worth)[0]


def merged(
    parts: Sequence[Tabulated], log_weights: Array, weight_errors: Array | float = 0.0
) -> Tabulated:
    """One table for a mixture of tables. `weight_errors` are the errors of the log weights."""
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
    table = from_density(u, below, above, density, stretch, mean, sd, noise)
    members = [part for part, count in zip(parts, counted, strict=True) if count]
    blend = Blend(members, weights[counted], (weight_errors + 0 * weights)[counted])
    return Tabulated(**table.parameters | blend.table_errors(table))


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
