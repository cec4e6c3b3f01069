"""A density cut to a range: the workings of `Truncated`."""

import numpy as np
from scipy import special

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import Limits, Univariate
from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.numerics.probe import flattened, landmarks, members_at
from pseudocount.distributions.numerics.quantiles import quantile
from pseudocount.distributions.numerics.ranges import FAR, log_from_end, log_range, with_batch
from pseudocount.errors import LimitError
from pseudocount.special.logs import LIKELY_TAIL, Array, log1mexp
from pseudocount.special.quadrature import integrate
from pseudocount.special.roots import Bracket, close_in, solve

_SHARES = special.ndtr(np.array([-4, -2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 4]))  # for landmarks
_LOG_UNDERFLOW = -690  # a tail of 1e-300
_NEWTON_STEPS = 12  # the most steps towards a quantile beyond that
_NEGLIGIBLE = -40  # a fall in the log density to 4e-18 of its height
_RULES_AGREE = 3e-11  # the relative difference at which two quadrature rules are believed


class CutDensity(Numeric, Continuous):
    """p(x) = base p(x) / exp(log_mass) from low to high.

    Far out in a tail both logarithms are huge. There the density is measured from `anchor`, the
    denser end of the range, where its logarithm is `log_top`. Elsewhere those two are NaN.
    """

    _nested = ("base",)
    base: Univariate
    low: Array
    high: Array
    log_mass: Array
    anchor: Array
    log_top: Array

    def __init__(self, base: Univariate, low: Array, high: Array, log_mass: Array) -> None:
        first, last = base._support()
        low, high = with_batch(base, np.maximum(low, first), np.minimum(high, last))
        anchor, area = np.full(low.shape, np.nan), np.full(low.shape, np.nan)
        if (far := np.asarray(log_mass < -FAR)).any():
            anchor[far], area[far] = log_from_end(base[far], low[far], high[far])
        vars(self)["base"] = base
        self._store(low=low, high=high, log_mass=log_mass, anchor=anchor, log_top=-area)

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.high

    def _logpdf(self, x: Array) -> Array:
        result = self.base._logpdf(x) - self.log_mass
        if (far := self.log_mass < -FAR).any():
            exact = self.log_top + self.base._log_ratio(self.anchor, x - self.anchor)
            result = np.where(far & np.isfinite(result) & np.isfinite(exact), exact, result)
        return np.where((x < self.low) | (x > self.high), -np.inf, result)

    def _log_ratio(self, x: Array, step: Array) -> Array:
        return self.base._log_ratio(x, step)

    def _log_share(self, x: Array, upper: bool) -> Array:
        start, stop = with_batch(self, *((x, self.high) if upper else (self.low, x)))
        result = np.array(log_range(self.base, start, stop) - self.log_mass)
        # Two huge, similar logs cancel in that difference, so those rows are integrated instead.
        coarse = np.asarray((self.log_mass < -FAR) & (result > self.log_mass))
        if coarse.any():
            part = members_at(self, coarse)
            end, area = log_from_end(part.base, start[coarse], stop[coarse])
            result[coarse] = part._logpdf(end) + area
        return np.minimum(result, 0.0)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        x, low, high = with_batch(self, x, self.low, self.high)
        result = np.where(np.isnan(x), np.nan, np.where((x <= low) == upper, 0.0, -np.inf))
        if (inside := np.asarray((x > low) & (x < high))).any():
            part, x = members_at(self, inside), x[inside]
            tail = part._log_share(x, upper)
            # The log of a tail near 1 has its digits in the other tail.
            if (likely := tail > LIKELY_TAIL).any():
                tail[likely] = log1mexp(part[likely]._log_share(x[likely], not upper))
            result[inside] = tail
        return result

    def _quantile(self, p: Array, upper: bool) -> Array:
        """The base's own quantile, and a search on the cut tails where that has too few digits."""
        shares = (np.log1p(-p), np.log(p)) if upper else (np.log(p), np.log1p(-p))
        below = np.logaddexp(self.base._logcdf(self.low), self.log_mass + shares[0])
        above = np.logaddexp(self.base._logsf(self.high), self.log_mass + shares[1])
        p, low, high, target = with_batch(self, p, self.low, self.high, np.minimum(below, above))
        x, inner = np.where((p == 0) == upper, high, low), (p > 0) & (p < 1)
        for side in (False, True):
            if (at := np.asarray(inner & ((above < below) == side))).any():
                x[at] = members_at(self, at)._base_quantile(target[at], side)
        scale = np.exp(target - self.base._logpdf(x))
        error_bound = 2e-16 * (1 - target) * scale
        allowed = np.fmin(1e-12 * np.abs(x), 1e-10 * (high - low))
        unsure = np.asarray(inner & (np.isnan(x) | (error_bound > allowed)))
        if unsure.any():
            scale = np.where(np.isfinite(error_bound), 10 * error_bound, 1.0)
            x[unsure] = quantile(
                members_at(self, unsure), p[unsure], upper, x[unsure], scale[unsure]
            )
        return x

    def _base_quantile(self, log_tail: Array, upper: bool) -> Array:
        """Where a tail of the base has this logarithm, for a flat batch; NaN if not found."""
        x, plain = np.array(self.low if upper else self.high), log_tail > _LOG_UNDERFLOW
        if plain.any():
            base = self.base[plain]
            x[plain] = (base._isf if upper else base._ppf)(np.exp(log_tail[plain]))
        # A tail that underflows is nearly straight in logs, which suits Newton's method.
        rows = np.flatnonzero(~plain)
        for _ in range(_NEWTON_STEPS):
            if not rows.size:
                break
            base, at = self.base[rows], x[rows]
            tail = base._logsf(at) if upper else base._logcdf(at)
            gap = tail - log_tail[rows]
            step = gap * np.exp(tail - base._logpdf(at))
            x[rows] = np.clip(at + (step if upper else -step), self.low[rows], self.high[rows])
            rows = rows[~(np.abs(gap) <= -1e-14 * log_tail[rows]) & (x[rows] != at)]
        x[rows] = np.nan
        return np.clip(x, self.low, self.high)

    def _landmarks(self) -> Array:
        own = self._ppf(_SHARES.reshape(-1, *[1] * len(self.batch_shape)))
        return np.concatenate([own, landmarks(self.base)])

    def _peak(self) -> Array:
        """The mode, where the density is known to fall away from it; otherwise NaN."""
        peak = self.base._mode() if self.base._one_peak else np.nan
        return np.array(np.clip(peak, self.low, self.high))

    def _mode(self) -> Array:
        result = self._peak()
        if (other := np.asarray(np.isnan(result))).any():
            result[other] = Numeric._mode(self[other])
        return result

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        limits = np.empty((2, *self.batch_shape))
        other = np.asarray(np.isnan(self._peak()))
        uncut = np.asarray((self.log_mass > -1e-14 * (1 - mass)) & ~other)
        if other.any():
            limits[:, other] = Numeric._hdi(self[other], mass)
        if uncut.any():
            limits[:, uncut] = self.base[uncut]._hdi(mass)
        if (rest := np.asarray(~other & ~uncut)).any():
            limits[:, rest] = self[rest]._peaked_hdi(mass)
        return np.clip(limits[0], self.low, self.high), np.clip(limits[1], self.low, self.high)

    def _peaked_hdi(self, mass: float) -> Array:
        """The interval starts at a cut if that is its denser end; else both are equally dense."""
        peak, limits = self._peak(), np.stack([self.low, self.high])
        free = np.ones(len(self), dtype=bool)
        for end, cut in enumerate((self.low, self.high)):
            rows = np.flatnonzero(free & (peak != (self.high, self.low)[end]) & np.isfinite(cut))
            part = self[rows]
            x = part._quantile(np.asarray(mass), upper=bool(end))
            held = (peak[rows] == cut[rows]) | (part._log_ratio(x, cut[rows] - x) >= 0)
            limits[1 - end, rows[held]], free[rows[held]] = x[held], False
        if free.any():
            limits[:, free] = self[free]._equal_density_limits(1 - mass)
        return limits

    def _equal_density_limits(self, left_over: float) -> Array:
        limits = np.empty((2, len(self)))

        def imbalance(t: Array, rows: Array) -> Array:
            part = self[rows]
            low, high = (
                part._ppf(left_over * special.expit(t)),
                part._isf(left_over * special.expit(-t)),
            )
            limits[:, rows] = low, high
            return np.nan_to_num(
                part._log_ratio(high, low - high)
                / np.abs(part._log_ratio(high, (low - high) / 2)).clip(1e-300, 1),
                nan=np.inf,
            )

        ends = Bracket.between(np.full(len(self), -700.0), np.full(len(self), 700.0))
        close_in(imbalance, ends, np.zeros(len(self)), np.full(len(self), 0.8))
        solve(imbalance, ends, xtol=1e-11, ftol=1e-11)
        return limits

    def _hdi_region(self, mass: float) -> list[Limits]:
        return super()._hdi_region(mass) if np.isnan(self._peak()) else [self._hdi(mass)]

    def _mean(self) -> Array:
        return _moments(self, 1)

    def _var(self) -> Array:
        return _moments(self, 2)


#: Ranges that a fixed rule may span, in units of 1 / density.
_REACHES = np.array([2.0, 4, 8, 16, 32, 64])[:, None]
_EDGES = np.array([0, 1e-3, 0.01, 0.05, 0.2, 0.6, 1])[:, None]  # first panels over a tail
_ROWS = 1024  # integrals that are refined together


def _rule(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre in t for x = 3 t^2 - 2 t^3, which smooths a power of x or of 1 - x."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    t = (nodes + 1) / 2
    x = t * t * (3 - 2 * t)
    return x[:, None], 3 * weights * t * (1 - t) * x ** np.arange(3)[:, None]


_RULES = _rule(36), _rule(48)


def _moments(cut: CutDensity, order: int) -> Array:
    """The mean (order 1) or the variance (order 2).

    Both are measured from a point in the bulk, so that neither is a difference of large numbers.
    """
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


def _finite_moments(flat: CutDensity, order: int) -> Array:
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


def _from_density(flat: CutDensity, centre: Array, order: int) -> Array:
    """By two fixed rules; NaN where they disagree, or where a tail is too long for them."""
    scale = np.fmin(np.exp(-flat._logpdf(centre)), flat.high - flat.low)
    sums, short = np.zeros((2, 3, len(flat))), np.ones(len(flat), dtype=bool)
    for step, room in ((-scale, centre - flat.low), (scale, flat.high - centre)):
        rows = np.flatnonzero(room > 0)
        base, at, step, room = flat.base[rows], centre[rows], step[rows], (room / scale)[rows]
        ended = (room <= _REACHES) | (base._log_ratio(at, step * _REACHES) < _NEGLIGIBLE)
        short[rows] &= ended[-1]
        reach = np.minimum(_REACHES[ended.argmax(axis=0), 0], room)
        powers = reach * (np.sign(step) * reach) ** np.arange(3)[:, None]
        for total, (nodes, weights) in zip(sums, _RULES, strict=True):
            total[:, rows] += weights @ np.exp(base._log_ratio(at, step * reach * nodes)) * powers
    mean, var = sums[:, 1] / sums[:, 0], sums[:, 2] / sums[:, 0]
    var -= mean**2
    agree = np.abs(sums[0] - sums[1]).max(axis=0) <= _RULES_AGREE * sums[1, 0] * np.minimum(
        var[1], 1
    )
    found = centre + scale * mean[1] if order == 1 else scale**2 * var[1]
    return np.where(short & agree, found, np.nan)


def _from_tails(flat: CutDensity, centre: Array, order: int) -> Array:
    """E[(X - c)^k] = k * integral of (x - c)^(k - 1) (1[x > c] - F(x)), which has no poles."""
    if not isinstance(flat.base, Beta) or not (high := centre > 0.75).any():
        return _by_parts(flat, centre, order)
    # Floating point is too coarse beside 1, so those members are mirrored.
    part, result = flat[high], np.empty(len(flat))
    base = Beta(flat.base.beta[high], flat.base.alpha[high])
    mirror = type(flat)(base, 1 - part.high, 1 - part.low, part.log_mass)
    found = _by_parts(mirror, mirror._ppf(np.asarray(0.5)), order)
    result[high] = 1 - found if order == 1 else found
    if not high.all():
        result[~high] = _by_parts(flat[~high], centre[~high], order)
    return result


def _by_parts(flat: CutDensity, centre: Array, order: int) -> Array:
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
