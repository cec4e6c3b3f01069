"""The base of distributions on the whole numbers."""

from typing import Self

import numpy as np
from scipy import special

from pseudocount.distributions.base import Limits, Univariate
from pseudocount.errors import LimitError, UndefinedError
from pseudocount.special.logs import Array, Function, floats
from pseudocount.special.search import least_whole
from pseudocount.special.weighted import weighted_terms

#: The most terms that `expect` sums, over all the distributions of an array together.
MAX_TERMS = 5e7
#: Probabilities whose logs differ by less than this are tied: the rest is rounding.
TIE = 1e-13

_NEGLIGIBLE = 1e-300


def require_few_terms(terms: float) -> None:
    """Refuse a sum that would take too long."""
    if terms > MAX_TERMS:
        raise LimitError(
            f"the expectation needs more than the limit of {MAX_TERMS:g} terms; "
            "take fewer distributions at a time, or average over sample()"
        )


class Discrete(Univariate):
    """A distribution on the whole numbers.

    `hdi` is the shortest run of most probable values that has at least the mass asked for.
    `mode` is NaN where two values tie, to within rounding. `expect` sums over all values but tails
    of 1e-300, and refuses more than `MAX_TERMS` terms.

    A subclass gives `_log_mass` and `_log_tail_inside`, which see only whole numbers in the
    support, and `_turning_point`.
    """

    def _log_mass(self, k: Array) -> Array:
        raise NotImplementedError

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        """log P(X > k) or log P(X <= k), for a flat array of k below the top of the support."""
        raise NotImplementedError

    def _turning_point(self) -> Array:
        """The t such that P(k) > P(k - 1) for k < t, and P(k) < P(k - 1) for k > t."""
        raise NotImplementedError

    def _u_shaped(self) -> Array:
        """Where the probabilities fall and then rise, so that `_turning_point` is the lowest."""
        return np.asarray(False)

    def _rows(self, rows: Array) -> Self:
        """Part of the batch. A single distribution stands for all, and is not repeated."""
        return self[rows] if self.batch_shape else self

    def _flat(self, shape: tuple[int, ...]) -> Self:
        """The batch, broadcast to a shape and laid out in one dimension."""
        if not self.batch_shape:
            return self
        return self.broadcast_to(shape)[np.ones(shape, dtype=bool)]

    def _logpmf(self, x: Array) -> Array:
        low, high = self._support()
        possible = (x >= low) & (x <= high) & (x == np.floor(x)) & np.isfinite(x)
        logs = np.minimum(self._log_mass(np.where(possible, x, low)), 0.0)
        return np.where(possible, logs, np.where(np.isnan(x), np.nan, -np.inf))

    def _log_tail(self, x: Array, upper: bool) -> Array:
        low, high = self._support()
        k = np.broadcast_to(np.floor(x), np.broadcast_shapes(np.shape(x), self.batch_shape))
        logs = np.where(np.isnan(k), np.nan, np.where((k < low) == upper, 0.0, -np.inf))
        inside = np.asarray((k >= low) & (k < high))
        if inside.any():
            part = self.broadcast_to(k.shape)[inside] if self.batch_shape else self
            logs[inside] = np.minimum(part._log_tail_inside(k[inside], upper), 0.0)
        return logs

    def _quantile(self, p: Array, upper: bool) -> Array:
        shape = np.broadcast_shapes(p.shape, self.batch_shape)
        p, flat = np.broadcast_to(p, shape).ravel(), self._flat(shape)
        low, high = flat._support()
        result = np.where((p == 0) == upper, high, low).astype(float)
        # The smaller tail has the digits. Near 1, p itself is rounded by up to 2^-54.
        direct, rounding = p <= 0.5, -(2.0**-54) if upper else 2.0**-54
        tail = np.where(direct, p, 1 - p + rounding)
        for side in (False, True):
            rows = np.flatnonzero(((direct == upper) == side) & (p > 0) & (p < 1))
            if rows.size:
                result[rows] = flat._rows(rows)._invert_tail(tail[rows], side)
        return result.reshape(shape)

    def _invert_tail(self, tail: Array, upper: bool) -> Array:
        sign, target = -1 if upper else 1, np.log(tail)

        def reached(k: Array, rows: Array) -> Array:
            gap = self._rows(rows)._log_tail(k, upper) - target[rows]
            return sign * gap >= -TIE * (1 - target[rows])

        guess = self._mean() + sign * special.ndtri(tail) * np.sqrt(self._var())
        return least_whole(reached, *self._support(), guess)

    def _mode(self) -> Array:
        low, high, turn = floats(*self._support(), self._turning_point())
        whole = np.round(turn)
        tied = (np.abs(turn - whole) <= np.minimum(1e-15 * turn, 1e-9)) & (whole > low)
        return np.where(tied & (whole <= high), np.nan, np.clip(np.floor(turn), low, high))

    def _run_start(self, width: Array) -> Array:
        """Where the most probable run of a width starts; if U-shaped, the least probable."""
        low, high = self._support()
        turn = np.clip(np.floor(self._turning_point()), low, high)
        first, last = np.maximum(low, turn - width + 1), np.minimum(turn, high - width + 1)

        def settled(k: Array, rows: Array) -> Array:
            part = self._rows(rows)
            gain = part._log_mass(k + width[rows]) - part._log_mass(k)
            return np.where(part._u_shaped(), -gain, gain) <= TIE

        return least_whole(settled, np.minimum(first, last), last, turn - (width - 1) / 2)

    def _run(self, mass: float) -> tuple[Array, Array]:
        """The ends of the run that the region consists of; if U-shaped, the run that it omits."""
        flat = self._flat(self.batch_shape)
        low, high = flat._support()

        def wide_enough(width: Array, rows: Array) -> Array:
            part = flat._rows(rows)
            start = part._run_start(width)
            outside = part._cdf(start - 1) + part._sf(start + width - 1)
            return np.where(
                part._u_shaped(), outside < mass * (1 - TIE), outside <= (1 - mass) * (1 + TIE)
            )

        guess = np.atleast_1d(-2 * special.ndtri((1 - mass) / 2) * np.sqrt(flat._var()))
        width = least_whole(wide_enough, 1, np.subtract(high, low) + 1, guess) - flat._u_shaped()
        start = flat._run_start(width)
        return start.reshape(self.batch_shape), (start + width - 1).reshape(self.batch_shape)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        (low, high), (start, end) = self._support(), self._run(mass)
        omits = end >= start
        pieces = omits & (start > low) & (end < high)
        kept = (
            np.where(omits & (start == low), end + 1, low),
            np.where(omits & (end == high), start - 1, high),
        )
        first, last = np.where(self._u_shaped(), np.where(pieces, np.nan, kept), (start, end))
        return first, last

    def _hdi_region(self, mass: float) -> list[Limits]:
        limits = self._hdi(mass)
        if not np.isnan(limits[0]):
            return [limits]
        (low, high), (start, end) = self._support(), self._run(mass)
        return [(low, start - 1), (end + 1, high)]

    def _expect(self, function: Function) -> Array:
        return sum_over_support(self, function)


def sum_over_support(counts: Univariate, function: Function) -> Array:
    """The expectation of a function under a distribution on the whole numbers."""
    size = max(1, int(np.prod(counts.batch_shape)))
    # The spread is known at once, which spares a hopeless case the search for its range.
    require_few_terms(2 * size * np.sqrt(np.max(counts._var(), initial=0)))
    low, high = (np.broadcast_to(v, counts.batch_shape) for v in counts._support())
    first, last = low, high
    if np.max(high - low, initial=0) > 200:
        first, last = counts._ppf(np.asarray(_NEGLIGIBLE)), counts._isf(np.asarray(_NEGLIGIBLE))
    count = int(np.max(last - first, initial=0)) + 1
    require_few_terms(size * count)

    total, magnitude, edge = np.zeros((3, *counts.batch_shape))
    block = max(1, 100_000 // size)
    for offset in range(0, count, block):
        steps = np.arange(offset, min(offset + block, count))
        k = first + steps.reshape(-1, *[1] * len(counts.batch_shape))
        x = np.minimum(k, last)
        logs = np.where(k > last, -np.inf, counts._logpmf(x))
        terms = weighted_terms(logs, np.asarray(function(x.copy()), dtype=float))
        cut = ((k == first) & (first > low)) | ((k == last) & (last < high))
        total, magnitude = total + terms.sum(axis=0), magnitude + np.abs(terms).sum(axis=0)
        edge = edge + np.where(cut, np.abs(terms), 0.0).sum(axis=0)
    if (np.isinf(edge) | (edge > 1e-15 * magnitude + 1e-290)).any():
        raise UndefinedError(
            "the expectation does not converge: the function grows as fast as the tail falls"
        )
    return total
