"""The posterior of a group's parameter under partial pooling."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Limits, Univariate
from pseudocount.distributions.combined.mixture import StackedMixture
from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.families.normal import Normal
from pseudocount.special.logs import Array
from pseudocount.special.stretch import Stretch

_BLOCK = 1 << 14  # members times components that are worked on at once
_LEAST_TAIL = 1e-4  # smaller tails go to the general search
_SETTLED = 1e-5  # a Newton step of this many sds leaves an error near its square
_NEAR = 5e-4  # and so does a Halley step of this many, whose error is near its cube
_CELLS = 24  # of the grid on which peaks are counted


class Shrunken(StackedMixture):
    """A mixture of betas, gammas or normals. Members of one fit are not independent.

    Its components overlap, so Newton's method finds quantiles and intervals; where it does not
    settle, the general search takes over. A spike at a bound that holds next to no mass is ignored.
    """

    #: Read by whatever would multiply the probabilities of two members.
    dependent = True

    def _each(
        self, fast: Callable[[_Rows], Array], slow: Callable[[Univariate], ArrayLike]
    ) -> Array:
        """Results on the first axis, worked out once for each distinct member."""
        count = self.log_weights.shape[-1]
        flat = self
        if len(self.batch_shape) != 1:
            flat = self._rebuild(lambda v, event: v.reshape(-1, *event))
        first, second = (getattr(flat.stacked, name) for name in flat.stacked._stored)
        keys = np.ascontiguousarray(np.hstack([first, second, flat.log_weights]))
        _, at, back = np.unique(keys.view(f"V{24 * count}")[:, 0], True, True)
        parts, size = [], max(1, _BLOCK // count)
        for i in range(0, len(at), size):
            some = flat[at[i : i + size]]
            if count == 1:
                parts.append(np.atleast_2d(slow(some.stacked[:, 0])))
                continue
            found = fast(_Rows(some))
            if (failed := np.isnan(found).any(axis=0)).any():
                rest = some[failed]
                found[:, failed] = slow(StackedMixture(rest.stacked, rest.log_weights))
            parts.append(found)
        return np.hstack(parts)[:, back].reshape(-1, *self.batch_shape)

    def _quantile(self, p: Array, upper: bool) -> Array:
        if p.ndim or not _LEAST_TAIL < p < 1 - _LEAST_TAIL:
            return super()._quantile(p, upper)
        below = 1 - p if upper else p
        return self._each(
            lambda rows: rows.quantile(below)[None], lambda d: d._isf(p) if upper else d._ppf(p)
        )[0]

    def _mode(self) -> Array:
        return self._each(lambda rows: rows.mode()[None], lambda d: d._mode())[0]

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        low, high = self._each(lambda rows: rows.hdi(mass), lambda d: d._hdi(mass))
        return low, high

    def _hdi_region(self, mass: float) -> list[Limits]:
        low, high = self._hdi(mass)
        return super()._hdi_region(mass) if np.isnan(low) else [(low, high)]


class _Rows:
    """A flat batch in plain arithmetic. What cannot be found this way is NaN."""

    def __init__(self, mixture: Shrunken) -> None:
        self.parts, self.weights = mixture.stacked, mixture.weights
        self.a, self.b = (getattr(self.parts, name) for name in self.parts._stored)
        means = self.parts._mean()
        self.mean = (self.weights * means).sum(axis=1)
        self.sd = np.sqrt(
            (self.weights * (self.parts._var() + (means - self.mean[:, None]) ** 2)).sum(axis=1)
        )
        if isinstance(self.parts, Normal):
            bounds, scale = (-np.inf, np.inf), np.log(self.b * np.sqrt(2 * np.pi))
        elif isinstance(self.parts, Beta):
            bounds, scale = (0, 1), special.betaln(self.a, self.b)
        else:
            bounds, scale = (0, np.inf), special.gammaln(self.a) - self.a * np.log(self.b)
        # Past this size, plain logs have too few digits.
        self.offset = np.where(np.abs(scale) < 1e9, mixture.log_weights - scale, np.nan)
        self.stretch = Stretch(*bounds, self.mean, 3 * self.sd)

    def terms(self, x: Array) -> Array:
        """Each component's weighted density."""
        x = x[..., None]
        if isinstance(self.parts, Normal):
            return np.exp(self.offset - ((x - self.a) / self.b) ** 2 / 2)
        rest = (self.b - 1) * np.log1p(-x) if isinstance(self.parts, Beta) else -self.b * x
        return np.exp(self.offset + (self.a - 1) * np.log(x) + rest)

    def slopes(self, x: Array) -> Array:
        """The slope of each component's log density."""
        x = x[..., None]
        if isinstance(self.parts, Normal):
            return (self.a - x) / self.b**2
        return (self.a - 1) / x - (
            (self.b - 1) / (1 - x) if isinstance(self.parts, Beta) else self.b
        )

    def cdf(self, x: Array) -> Array:
        # SciPy's faults lie in far tails and at sizes that never come here.
        x = x[..., None]
        plain = isinstance(self.parts, Beta)
        each = special.betainc(self.a, self.b, x) if plain else self.parts._cdf(x)
        return (self.weights * each).sum(axis=-1)

    def _bend(self, u: Array) -> Array:
        """The slope of log dx/du."""
        if isinstance(self.parts, Normal):
            return np.tanh(u)
        return -np.tanh(u / 2) if isinstance(self.parts, Beta) else np.ones_like(u)

    def _guess(self, z: Array, shift: float) -> tuple[Array, Array]:
        """A rough place for the normal score z, and the sd, both on the stretched scale.

        It has the Cornish-Fisher term of one beta or gamma, in which `shift` is 1/3 for a quantile
        and 1 for a limit of the highest-density interval.
        """
        centre = self.stretch.place(self.mean)
        width = np.minimum(self.sd / np.exp(self.stretch.log_slope(centre)), 1.0)
        return centre + width * z - self._bend(centre) * width**2 * (shift + z * z / 6), width

    def quantile(self, p: Array | float) -> Array:
        wanted = special.ndtri(p)
        u, width = self._guess(wanted, 1 / 3)
        for _ in range(25):
            x = self.stretch.value(u)
            z = special.ndtri(self.cdf(x))
            terms, rate = self.terms(x), np.exp(self.stretch.log_slope(u))
            density = terms.sum(axis=-1)
            slope = density * rate * np.exp(z * z / 2) * np.sqrt(2 * np.pi)
            curve = (terms * self.slopes(x)).sum(axis=-1) / density * rate + self._bend(u)
            step = (wanted - z) / slope
            step = step / np.clip(1 + step * (curve + z * slope) / 2, 0.5, 2)
            # A narrow component can make the local scale far smaller than the sd.
            size = np.abs(step) * np.maximum(1 / width, np.maximum(slope, np.abs(curve)))
            u = u + np.clip(step, -3 * width, 3 * width)
            if not (size > _NEAR).any():
                break
        return np.where(size <= _NEAR, self.stretch.value(u), np.nan)

    def _outline(self) -> tuple[Array, Array]:
        """Even places, and the position of the density's peak there; -1 if there are several."""
        low, high = self.stretch.low, self.stretch.high
        first = np.fmax(self.mean - 4 * self.sd, 0.99 * low + 0.01 * self.mean)
        last = np.fmin(self.mean + 4 * self.sd, 0.99 * high + 0.01 * self.mean)
        x = np.linspace(first, last, _CELLS + 1)
        heights = self.terms(x).sum(axis=-1)
        top, change = heights.argmax(axis=0), np.diff(heights, axis=0)
        against = np.where(np.arange(_CELLS)[:, None] < top, -change, change).max(axis=0)
        return x, np.where(against < 1e-4 * heights.max(axis=0), top, -1)

    def mode(self) -> Array:
        x, top = self._outline()
        low, high = (x[np.clip(top + i, 0, _CELLS), np.arange(len(top))] for i in (-1, 1))
        for _ in range(24):
            middle = (low + high) / 2
            rising = (self.terms(middle) * self.slopes(middle)).sum(axis=-1) > 0
            low, high = np.where(rising, middle, low), np.where(rising, high, middle)
        middle = np.where(low == x[0], self.stretch.low, middle)
        middle = np.where(high == x[-1], self.stretch.high, middle)
        return np.where((top >= 0) & np.isfinite(middle), middle, np.nan)

    def hdi(self, mass: float) -> Array:
        top = self._outline()[1]
        u, width = self._guess(special.ndtri([[0.5 - mass / 2], [0.5 + mass / 2]]), 1)
        end = np.stack([top == 0, top == _CELLS])
        for _ in range(30):
            x = self.stretch.value(u)
            terms, rate = self.terms(x), np.exp(self.stretch.log_slope(u))
            density = terms.sum(axis=-1)
            (f, g), (s, t) = density * rate, (terms * self.slopes(x)).sum(axis=-1) / density * rate
            short, uneven = mass - np.diff(self.cdf(x), axis=0)[0], np.log(density[0] / density[1])
            step = np.stack([g * uneven - t * short, f * uneven - s * short]) / (f * t - g * s)
            size = np.abs(step).max(axis=0) / width
            u = u + step / np.maximum(size, 1)
            # A limit that runs into a bound is on it.
            if not ((size > _SETTLED) & ~end.any(axis=0)).any():
                break
        found = np.where(
            (size <= _SETTLED) & (top >= 0) & (u[0] < u[1]), self.stretch.value(u), np.nan
        )
        for side, (bound, p) in enumerate(
            ((self.stretch.low, mass), (self.stretch.high, 1 - mass))
        ):
            if np.isfinite(bound) and (open_ := np.isnan(found[side]) | end[side]).any():
                other = self.quantile(p)
                near = self.terms(bound + 1e-4 * (self.mean - bound)).sum(axis=-1)
                on = open_ & (top >= 0) & (near > self.terms(other).sum(axis=-1))
                found[side, on], found[1 - side, on] = bound, other[on]
        return found
