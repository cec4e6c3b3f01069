"""A distribution on the whole numbers, cut to a range: the workings of `Truncated`."""

import numpy as np

from pseudocount.distributions.abstract.discrete import TIE, Discrete
from pseudocount.distributions.numerics.probe import flattened
from pseudocount.distributions.numerics.ranges import log_range
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array, log_tail_from_both
from pseudocount.special.search import LARGEST_WHOLE
from pseudocount.special.sums import log_smooth_sum

_FARTHEST = -1e9  # the least log mass of a range, at which the relative error is 1e-6


class CutCounts(Discrete):
    """P(k) = base P(k) / exp(log_mass) for k from low to high.

    The relative error is up to 1e-15 |log_mass|, so a range past `_FARTHEST` fails.
    """

    _nested = ("base",)
    base: Discrete
    low: Array
    high: Array
    log_mass: Array

    def __init__(self, base: Discrete, low: Array, high: Array, log_mass: Array) -> None:
        if np.any(log_mass < _FARTHEST):
            raise LimitError(
                f"the range has a log probability of {np.min(log_mass):.3g}, past the limit of "
                f"{_FARTHEST:g} for truncated counts; move it nearer the centre"
            )
        first, last = base._support()
        vars(self)["base"] = base
        low, high = np.maximum(np.ceil(low), first), np.minimum(np.floor(high), last)
        self._store(low=low, high=high, log_mass=log_mass)

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.high

    def _log_mass(self, k: Array) -> Array:
        return self.base._log_mass(k) - self.log_mass

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        below = log_range(self.base, self.low, k) - self.log_mass
        above = log_range(self.base, k + 1, self.high) - self.log_mass
        return log_tail_from_both(below, above, upper)

    def _turning_point(self) -> Array:
        return self.base._turning_point()

    def _u_shaped(self) -> Array:
        return self.base._u_shaped()

    def _mode(self) -> Array:
        # A flat or U-shaped base is highest at an end of the range.
        first, last = self._logpmf(self.low), self._logpmf(self.high)
        level = (np.abs(first - last) <= TIE) & (self.low < self.high)
        end = np.where(level, np.nan, np.where(first > last, self.low, self.high))
        flat = level & (np.abs(self._logpmf(self.low + 1) - first) <= TIE)
        return np.where(self._u_shaped() | flat, end, super()._mode())

    def _moments(self) -> Array:
        """The mean and variance, from sums outwards on each side of a point near the bulk."""
        flat = flattened(self)
        low, high = flat.low, np.minimum(flat.high, LARGEST_WHOLE)
        higher = np.where(flat._log_mass(low) > flat._log_mass(high), low, high)
        turn = np.clip(np.nan_to_num(np.floor(flat._turning_point())), low, high)
        centre = np.where(flat._u_shaped(), higher, turn)

        def side(sign: int, count: Array, power: int) -> Array:
            def term(row: Array, j: Array, _: Array) -> Array:
                distance = np.minimum(j + 1, count[row])
                return flat[row]._log_mass(centre[row] + sign * distance) + power * np.log(distance)

            return np.exp(log_smooth_sum(term, np.maximum(count - 1, 0)))

        first, second = (
            side(1, high - centre, k) + (-1) ** k * side(-1, centre - low, k) for k in (1, 2)
        )
        return np.stack([centre + first, second - first**2]).reshape(2, *self.batch_shape)

    def _mean(self) -> Array:
        return self._moments()[0]

    def _var(self) -> Array:
        return self._moments()[1]

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._isf(np.asarray(1 - rng.random(shape))).astype(np.int64)
