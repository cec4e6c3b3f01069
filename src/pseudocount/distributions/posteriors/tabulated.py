"""A distribution that was found numerically."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.continuous import (
    Continuous,
    TransformedNormal,
    converged_value,
)
from pseudocount.distributions.base import Limits, format_value
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array, Function
from pseudocount.special.quadrature import integrate
from pseudocount.special.stirling import LOG_2PI
from pseudocount.special.stretch import Stretch

#: The relative error that is stated for a density that does not come from a sample.
QUADRATURE_NOISE = 1e-3
#: A table with more noise than this was made from a sample.
_SAMPLED = 0.01
#: The scores at which the errors of a table are kept.
ERROR_SCORES = np.linspace(-3.5, 3.5, 29)
_UNKNOWN = np.full(len(ERROR_SCORES), np.nan)
#: Within this score the density is well enough known to look for peaks and troughs.
_WELL_KNOWN = 2.8
#: A peak or trough is clear at so many standard errors of the log density, beyond the error that
#: the pieces of the spline make.
_CLEAR, _SPLINE_ERROR = 3, 0.02
#: This much of a score at either end of a sample's table rests on a few draws.
_OUTERMOST = 0.3
_GRID = np.linspace(-1, 1, 21)


class Tabulated(TransformedNormal, Continuous):
    """P(X <= x) = Phi(z(u)), where u is x stretched over the real line and z is a spline.

    z passes through `scores` at `knots` with `slopes`, and is linear beyond them, so the far
    tails are an extrapolation. It is the rising rational quadratic of Gregory and Delbourgo
    (1982). `average` and `sd` come from the integration itself, and are NaN where the tails are
    too heavy to tell them. `noise` is the rough relative error of the density.

    The Monte Carlo errors are standard errors, and NaN where they are not known. Those of z and of
    the log density are given at the `ERROR_SCORES`.

    >>> import pseudocount as pc
    >>> fit = pc.integrate(lambda a: -a**2 / 2, {"a": pc.Normal(2, 1)})
    >>> round(fit.posterior["a"].cdf(1), 6)
    0.5
    """

    _has_landmarks = True
    _event_ndim = {"knots": 1, "scores": 1, "slopes": 1, "score_errors": 1, "density_errors": 1}
    knots: Array
    scores: Array
    slopes: Array
    low: Array
    high: Array
    centre: Array
    scale: Array
    average: Array
    sd: Array
    noise: Array
    #: For an angle, one turn; otherwise zero.
    period: Array
    average_error: Array
    sd_error: Array
    score_errors: Array
    density_errors: Array

    def __init__(
        self,
        knots: ArrayLike,
        scores: ArrayLike,
        slopes: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        centre: ArrayLike,
        scale: ArrayLike,
        average: ArrayLike,
        sd: ArrayLike,
        noise: ArrayLike,
        period: ArrayLike = 0,
        average_error: ArrayLike = np.nan,
        sd_error: ArrayLike = np.nan,
        score_errors: ArrayLike = _UNKNOWN,
        density_errors: ArrayLike = _UNKNOWN,
    ) -> None:
        given = {"knots": knots, "scores": scores, "slopes": slopes, "low": low, "high": high}
        given |= {"centre": centre, "scale": scale, "average": average, "sd": sd, "noise": noise}
        given |= {"period": period, "average_error": average_error, "sd_error": sd_error}
        given |= {"score_errors": score_errors, "density_errors": density_errors}
        self._store(**{name: np.array(value, dtype=float) for name, value in given.items()})
        rising = (np.diff(self.knots) > 0) & (np.diff(self.scores) > 0)
        if not (rising.size and rising.all() and (self.slopes > 0).all()):
            raise ParameterError("the knots and scores must rise, and the slopes be positive")
        if {self.score_errors.shape[-1:], self.density_errors.shape[-1:]} != {ERROR_SCORES.shape}:
            raise ParameterError(f"the errors must be given at {len(ERROR_SCORES)} scores")

    def __repr__(self) -> str:
        mean, sd = (format_value(np.vectorize(_rounded, "d")(v)) for v in (self.average, self.sd))
        return f"Tabulated(mean={mean}, sd={sd})"

    @property
    def _stretch(self) -> Stretch:
        return Stretch(self.low, self.high, self.centre, self.scale)

    @property
    def _smoothed(self) -> Array:
        """Where it comes from a smoothed sample. Tables saved without errors are rougher."""
        return (self.noise > QUADRATURE_NOISE) & ~np.isnan(self.score_errors[..., 0])

    def _padded(self, size: int) -> Tabulated:
        """The same single distribution, with more knots along its straight upper tail."""
        more = np.arange(1.0, size - self.knots.size + 1) * 0.01
        last = self.slopes[-1]
        more_knots = np.maximum(1 / last, 1e-12 * abs(self.knots[-1])) * more
        longer = {
            "knots": np.append(self.knots, self.knots[-1] + more_knots),
            "scores": np.append(self.scores, self.scores[-1] + last * more_knots),
            "slopes": np.append(self.slopes, np.full(more.size, last)),
        }
        return Tabulated(**self.parameters | longer)

    def _piece(self, table: Array, value: Array) -> list[Array]:
        """The knots, scores and slopes at both ends of the piece of `table` that holds a value."""
        size, members = table.shape[-1], _members(self.batch_shape)
        if table.size == size:
            left = table.ravel()[1:-1].searchsorted(value)
        else:
            left = np.zeros(np.broadcast_shapes(np.shape(value), self.batch_shape), dtype=np.intp)
            pieces = size - 1
            while half := pieces // 2:
                left += half * (table[(*members, left + half)] < value)
                pieces -= half
        ends = (*members, left), (*members, left + 1)
        return [v[at] for v in (self.knots, self.scores, self.slopes) for at in ends]

    def _error_at(self, errors: Array, z: Array) -> Array:
        """`score_errors` or `density_errors` at any scores."""
        place = np.interp(np.nan_to_num(z), ERROR_SCORES, np.arange(len(ERROR_SCORES)))
        left = np.minimum(place.astype(int), len(ERROR_SCORES) - 2)
        members = _members(self.batch_shape)
        before, after = errors[(*members, left)], errors[(*members, left + 1)]
        return before + (place - left) * (after - before)

    def _score(self, u: Array) -> tuple[Array, Array]:
        """z and dz/du."""
        u0, u1, z0, z1, d0, d1 = self._piece(self.knots, u)
        within = np.minimum(np.maximum(u, u0), u1)
        t, chord = (within - u0) / (u1 - u0), (z1 - z0) / (u1 - u0)
        both = t * (1 - t)
        under = chord * (1 - 2 * both) + (d0 + d1) * both
        slope = (chord / under) ** 2 * (d1 * t**2 + 2 * chord * both + d0 * (1 - t) ** 2)
        return z0 + (z1 - z0) * (chord * t**2 + d0 * both) / under + slope * (u - within), slope

    def _place(self, z: Array) -> Array:
        """The inverse of `_score`."""
        u0, u1, z0, z1, d0, d1 = self._piece(self.scores, z)
        within = np.minimum(np.maximum(z, z0), z1)
        share, chord = (within - z0) / (z1 - z0), (z1 - z0) / (u1 - u0)
        # With r = t / (1 - t), the spline is a quadratic whose positive root has no cancellation.
        b = (1 - share) * d0 - share * d1
        root = np.abs(b) + np.sqrt(b**2 + 4 * chord**2 * share * (1 - share))
        taken = 2 * chord * np.where(b > 0, share, 1 - share)
        t = np.where(b > 0, taken, root) / (root + taken)
        return u0 + t * (u1 - u0) + (z - within) / np.where(z < z0, d0, d1)

    def _from_score(self, z: Array) -> Array:
        return self._stretch.value(self._place(z))

    def _log_density(self, u: Array) -> Array:
        z, slope = self._score(u)
        density = np.log(slope) - (z**2 + LOG_2PI) / 2 - self._stretch.log_slope(u)
        return np.where(np.isinf(u), -np.inf, density)

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.high

    def _mean(self) -> Array:
        return self.average.copy()

    def _var(self) -> Array:
        return self.sd**2

    def _logpdf(self, x: Array) -> Array:
        # A density that is still level at the last knot before a bound stays so up to the bound.
        u = self._stretch.place(x)
        for end, bound, nearest in ((0, self.low, np.maximum), (-1, self.high, np.minimum)):
            if np.isfinite(bound).all():
                knot, z = self.knots[..., end], self.scores[..., end]
                power = (
                    self.slopes[..., end] * np.exp(-(z**2 + LOG_2PI) / 2) / special.ndtr(-abs(z))
                )
                level = (np.abs(np.log(power)) < 0.5) & (x >= self.low) & (x <= self.high)
                u = np.where(level, nearest(u, knot), u)
        found = self._log_density(u)
        for bound, side in ((self.low, -1), (self.high, 1)):
            if np.any(np.isfinite(bound) & (self.noise > _SAMPLED)):
                found = self._beside(bound, side, x, found)
        return found

    def _log_slope_of_cdf(self, x: Array) -> Array:
        """The density that integrates to the cdf, which `_logpdf` departs from beside a bound."""
        inside = (x > self.low) & (x < self.high)
        return np.where(inside, self._log_density(self._stretch.place(x)), -np.inf)

    def _beside(self, bound: Array, side: int, x: Array, found: Array) -> Array:
        """A sample says little of the last 1% before a bound that it piles up against.

        There the mass is a power of the distance, as measured between the last 1% and 10%. A power
        that the sample cannot tell from 1 is 1, which makes the density level. A smoothed density
        is continued without a jump and, if it is level, only over the last 0.1%.
        """
        tails = self._column(np.array([0.001, 0.01, 0.1])) + np.zeros(self.batch_shape)
        u = self._place(-side * special.ndtri(tails))
        nearest, near, far = side * (bound - self._stretch.value(u))
        power, gap = np.log(10) / np.log(far / near), side * (bound - x)
        piled, level = (self.noise > _SAMPLED) & (power < 4 / 3), power > 3 / 4
        power, later = np.where(level, 1, power), level & self._smoothed
        start = self._log_density(np.where(later, u[0], u[1]))
        start = np.where(self._smoothed, start, np.log(0.01 * power / near))
        inside = piled & (gap >= 0) & (gap < np.where(later, nearest, near))
        return np.where(inside, start + special.xlogy(power - 1, gap / near), found)

    def _to_score(self, x: Array) -> Array:
        return self._score(self._stretch.place(x))[0]

    def _column(self, values: Array) -> Array:
        return values.reshape(-1, *[1] * len(self.batch_shape))

    def _landmarks(self) -> Array:
        every = -(-self.knots.shape[-1] // 48)  # at most 48 of the knots
        return self._stretch.value(np.moveaxis(self.knots, -1, 0)[::every])

    def _expect(self, function: Function) -> Array:
        def integrand(z: Array) -> Array:
            x = np.clip(
                self._from_score(z), *np.nextafter([self.low, self.high], [self.high, self.low])
            )
            return np.asarray(function(x), dtype=float) * np.exp(-(z**2 + LOG_2PI) / 2)

        # A table that reaches further was extended for a function that lies out there.
        reach = np.clip(np.abs(self.scores).max(axis=-1), 9, 37)
        edges = self._column(np.linspace(-1, 1, 25)) * reach
        return converged_value(integrate(integrand, edges, 1e-8, open_ends=True))

    def _least(
        self, cost: Callable[[Array], Array], low: Array | float, high: Array | float
    ) -> Array:
        """Where a cost is least, by three finer and finer grids and a parabola."""
        steps, members = self._column(_GRID), _members(self.batch_shape)
        middle, half = np.zeros(self.batch_shape) + (low + high) / 2, (high - low) / 2
        for _ in range(3):
            costs = cost(middle + half * steps)
            at = np.minimum(np.maximum(costs.argmin(axis=0), 1), len(_GRID) - 2)
            middle, half = middle + half * _GRID[at], half * (_GRID[1] - _GRID[0])
        before, here, after = (costs[(at + i, *members)] for i in (-1, 0, 1))
        bend = before - 2 * here + after
        shift = np.where(bend > np.abs(before - after) / 2, (before - after) / (2 * bend), 0)
        return middle + half * np.where(np.isnan(shift), 0, shift)

    def _outline(self) -> tuple[Array, Array]:
        """The score in the middle of each piece of the spline, and its mean log density.

        A piece that spans a gap has a low mean, however high the density is at its knots.
        """
        u, z = np.moveaxis(self.knots, -1, 0), np.moveaxis(self.scores, -1, 0)
        middle, chords = (z[1:] + z[:-1]) / 2, (z[1:] - z[:-1]) / (u[1:] - u[:-1])
        log_slope = self._stretch.log_slope((u[1:] + u[:-1]) / 2)
        return middle, np.log(chords) - (middle**2 + LOG_2PI) / 2 - log_slope

    def _slack(self, z: Array) -> Array:
        """By how much the log density at some scores may be wrong."""
        known = _CLEAR * self._error_at(self.density_errors, z) + _SPLINE_ERROR
        return np.where(np.isnan(known), 4 * self.noise, np.minimum(known, 1))

    def _mode(self) -> Array:
        z, heights = self._outline()
        heights = np.where(np.abs(z) < _WELL_KNOWN, heights, -np.inf)
        top = np.take_along_axis(z, heights.argmax(axis=0)[None], 0)[0]
        top = np.clip(top, -_WELL_KNOWN, _WELL_KNOWN)
        best = self._least(lambda z: -self._log_density(self._place(z)), top - 0.2, top + 0.2)
        marks = self._column(np.array([-_WELL_KNOWN, -1.3, 0, 1.3, _WELL_KNOWN])) + 0 * best
        u = self._place(np.concatenate([marks, best[None]]))
        x, known, slack = self._stretch.value(u), self._log_density(u), 3 * self.noise
        mode, rising = x[-1], []
        for end, bound, side in ((0, self.low, -1), (4, self.high, 1)):
            near = np.abs(x[end] - bound) < 0.05 * np.abs(x[2] - bound)
            room = np.minimum(slack, self._slack(marks[end]))
            rising.append(near & (known[end] >= heights.max(axis=0) - room))
            mode = np.where(rising[-1], bound, np.where(side * best > 2.89, np.nan, mode))
        # Flat, or highest at both ends.
        sides = np.minimum(known[1], known[3])
        body = np.where(np.abs(z) < 1.3, heights, known[2]).max(axis=0)
        return np.where((sides >= body - slack) | (rising[0] & rising[1]), np.nan, mode)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        def scores(logit: Array) -> Array:
            """Those of the interval whose two tails have these log odds."""
            z = special.ndtri((1 - mass) * special.expit(np.array([logit, -logit])))
            z[1] *= -1
            return z

        def width(logit: Array) -> Array:
            low, high = self._from_score(scores(logit))
            return high - low

        best = self._least(width, -12.0, 12.0)
        # The candidates are the best interval, one from either bound, and the central one.
        z = scores(np.array([best, best - np.inf, best + np.inf, 0 * best]))
        u = self._place(z)
        x = self._stretch.value(u)
        left, right = (x[1] - x[0])[1:3] <= (x[1, 0] - x[0, 0]) * (1 + self.noise / 10)
        # Unless it is flat, a smoothed sample reaches a bound only from its outermost knots.
        free = (left & right) | ~self._smoothed
        left = left & (free | (z[0, 0] < self.scores[..., 0] + _OUTERMOST))
        right = right & (free | (z[1, 0] > self.scores[..., -1] - _OUTERMOST))
        chosen = (slice(None), left + 2 * right, *_members(self.batch_shape))
        z, edges, (low, high) = z[chosen], self._log_density(u[chosen]), x[chosen]

        # The shortest interval is the region, unless it has a clear trough in it or peak by it.
        places, heights = self._outline()
        slack = self._slack(np.concatenate([z, places]))
        floor, ceiling = (
            np.where(np.isinf(edges), v[::-1], v) for v in (edges - slack[:2], edges + slack[:2])
        )
        pieces = np.where(
            (places >= z[0]) & (places <= z[1]),
            heights + slack[2:] < floor.min(axis=0),
            heights - slack[2:] > ceiling.max(axis=0),
        )
        split = (pieces & (np.abs(places) < _WELL_KNOWN)).any(axis=0)
        return np.where(split, np.nan, low), np.where(split, np.nan, high)

    def _hdi_region(self, mass: float) -> list[Limits]:
        low, high = self._hdi(mass)
        if not np.isnan(low):
            return [(low, high)]
        edges = self._ppf(np.linspace(0, 1, 20_001))
        widths = np.diff(edges)
        kept = widths <= np.sort(widths)[int(mass * len(widths)) - 1]
        turns = edges[np.flatnonzero(np.diff(kept, prepend=False, append=False))]
        return list(zip(turns[::2], turns[1::2], strict=True))


@lru_cache(maxsize=16)
def _members(shape: tuple[int, ...]) -> tuple[Array, ...]:
    """The index of every member of a batch."""
    return tuple(np.indices(shape, sparse=True))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
