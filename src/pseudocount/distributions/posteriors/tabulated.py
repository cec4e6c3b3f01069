"""A distribution that was found numerically."""

from __future__ import annotations

from collections.abc import Callable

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
from pseudocount.special.weighted import count_below, pick

#: A table with more noise than this was made from a sample.
_SAMPLED = 0.01


class Tabulated(TransformedNormal, Continuous):
    """P(X <= x) = Phi(z(u)), where u is x stretched over the real line and z is a spline.

    z passes through `scores` at `knots` with `slopes`, and is linear beyond them, so the far
    tails are an extrapolation. It is the rising rational quadratic of Gregory and Delbourgo
    (1982). `average` and `sd` come from the integration itself, and are NaN where the tails are
    too heavy to tell them. `noise` is the rough relative error of the density.

    >>> import pseudocount as pc
    >>> fit = pc.integrate(lambda a: -a**2 / 2, {"a": pc.Normal(2, 1)})
    >>> round(fit.posterior["a"].cdf(1), 6)
    0.5
    """

    _has_landmarks = True
    _event_ndim = {"knots": 1, "scores": 1, "slopes": 1}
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
    ) -> None:
        given = {"knots": knots, "scores": scores, "slopes": slopes, "low": low, "high": high}
        given |= {"centre": centre, "scale": scale, "average": average, "sd": sd, "noise": noise}
        given["period"] = period
        self._store(**{name: np.array(value, dtype=float) for name, value in given.items()})
        rising = (np.diff(self.knots) > 0) & (np.diff(self.scores) > 0)
        if not (rising.size and rising.all() and (self.slopes > 0).all()):
            raise ParameterError("the knots and scores must rise, and the slopes be positive")

    def __repr__(self) -> str:
        mean, sd = (format_value(np.vectorize(_rounded, "d")(v)) for v in (self.average, self.sd))
        return f"Tabulated(mean={mean}, sd={sd})"

    @property
    def _stretch(self) -> Stretch:
        return Stretch(self.low, self.high, self.centre, self.scale)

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
        single = table.ndim == 1
        after = np.searchsorted(table, value) if single else count_below(table, value)
        left = np.asarray(np.clip(after - 1, 0, table.shape[-1] - 2))
        columns = self.knots, self.scores, self.slopes
        return [
            v[at] if single else pick(v, np.asarray(at)) for v in columns for at in (left, left + 1)
        ]

    def _score(self, u: Array) -> tuple[Array, Array]:
        """z and dz/du."""
        u0, u1, z0, z1, d0, d1 = self._piece(self.knots, u)
        within = np.clip(u, u0, u1)
        t, chord = (within - u0) / (u1 - u0), (z1 - z0) / (u1 - u0)
        both = t * (1 - t)
        under = chord * (1 - 2 * both) + (d0 + d1) * both
        slope = (chord / under) ** 2 * (d1 * t**2 + 2 * chord * both + d0 * (1 - t) ** 2)
        return z0 + (z1 - z0) * (chord * t**2 + d0 * both) / under + slope * (u - within), slope

    def _place(self, z: Array) -> Array:
        """The inverse of `_score`."""
        u0, u1, z0, z1, d0, d1 = self._piece(self.scores, z)
        within = np.clip(z, z0, z1)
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

    def _beside(self, bound: Array, side: int, x: Array, found: Array) -> Array:
        """A sample says little of the last 1% before a bound that it piles up against.

        There the mass is a power of the distance, as measured between the last 1% and 10%. A power
        that the sample cannot tell from 1 is 1, which makes the density level.
        """
        near, far = (
            side * (bound - self._from_score(-side * special.ndtri(p) + np.zeros(self.batch_shape)))
            for p in (0.01, 0.1)
        )
        power, gap = np.log(10) / np.log(far / near), side * (bound - x)
        inside = (self.noise > _SAMPLED) & (power < 4 / 3) & (gap >= 0) & (gap < near)
        power = np.where(power > 3 / 4, 1, power)
        law = np.log(0.01 * power / near) + special.xlogy(power - 1, gap / near)
        return np.where(inside, law, found)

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

        edges = self._column(np.linspace(-9, 9, 25)) + np.zeros(self.batch_shape)
        return converged_value(integrate(integrand, edges, 1e-8, open_ends=True))

    def _least(
        self, cost: Callable[[Array], Array], low: Array | float, high: Array | float
    ) -> Array:
        """Where a cost is least, by finer and finer grids."""
        steps = self._column(np.linspace(0, 1, 33))
        for _ in range(5):
            grid = low + (high - low) * steps + np.zeros(self.batch_shape)
            best = np.take_along_axis(grid, cost(grid).argmin(axis=0)[None], 0)[0]
            low, high = (
                np.maximum(best - (high - low) / 32, low),
                np.minimum(best + (high - low) / 32, high),
            )
        return best

    def _outline(self) -> tuple[Array, Array]:
        """Scores in the range where the density is well known, and the log density there."""
        even = self._column(np.linspace(-2.8, 2.8, 57)) + np.zeros(self.batch_shape)
        z = np.concatenate([even, np.clip(np.moveaxis(self.scores, -1, 0), -2.8, 2.8)])
        return z, self._log_density(self._place(z))

    def _mode(self) -> Array:
        z, heights = self._outline()
        top = np.take_along_axis(z, heights.argmax(axis=0)[None], 0)[0]
        best = self._least(lambda z: -self._log_density(self._place(z)), top - 0.1, top + 0.1)
        mode, middle, height = (
            self._from_score(best),
            self._from_score(0 * best),
            heights.max(axis=0),
        )
        slack = 3 * self.noise
        for end, bound, side in ((0, self.low, -1), (56, self.high, 1)):
            gap = np.abs(self._from_score(z[end]) - bound)
            rises = (heights[end] >= height - slack) & (gap < 0.05 * np.abs(middle - bound))
            mode = np.where(rises, bound, np.where(side * best > 2.89, np.nan, mode))
        # Flat, or highest at both ends.
        level = np.minimum(heights[15], heights[41]) >= heights[15:42].max(axis=0) - slack
        return np.where(
            level & (heights[28] < np.minimum(heights[15], heights[41]) + slack), np.nan, mode
        )

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        def limits(logit: Array) -> tuple[Array, Array]:
            below, above = (1 - mass) * special.expit(logit), (1 - mass) * special.expit(-logit)
            return self._ppf(below), self._isf(above)

        def width(logit: Array) -> Array:
            low, high = limits(logit)
            return high - low

        best = self._least(width, -12.0, 12.0)
        enough = width(best) * (1 + self.noise / 10)
        left, right = (width(np.full(self.batch_shape, v)) <= enough for v in (-np.inf, np.inf))
        best = np.where(left & right, 0.0, np.where(left, -np.inf, np.where(right, np.inf, best)))
        low, high = limits(best)

        # The shortest interval is the region, unless it has a clear trough in it or peak by it.
        z, heights = self._outline()
        x = self._from_score(z)
        edges = self._log_density(self._stretch.place(np.stack([low, high])))
        edges = np.where(np.isinf(edges), edges[::-1], edges)
        inside, slack = (x >= low) & (x <= high), 8 * self.noise
        pieces = np.where(inside, heights < edges.min(0) - slack, heights > edges.max(0) + slack)
        split = pieces.any(axis=0)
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


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
