"""The log-uniform distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Falling
from pseudocount.distributions.abstract.location_scale import compact
from pseudocount.distributions.base import checked
from pseudocount.distributions.families.uniform import log_share, require_ordered
from pseudocount.special.logs import Array


def _span(low: Array, high: Array) -> Array:
    """log(high / low), also where the ratio is near 1 or overflows."""
    growth = (high - low) / low
    return np.where(np.isinf(growth), np.log(high) - np.log(low), np.log1p(growth))


class LogUniform(Falling):
    """p(x) = 1 / (x log(high / low)) between low and high, which are above 0.

    Each factor of ten is equally likely. This is the prior for a scale of Jeffreys (1961), Theory
    of Probability, section 3.1, made proper by limits.

    >>> import pseudocount as pc
    >>> round(pc.LogUniform(1, 10_000).cdf(10), 12)
    0.25
    """

    _scipy_name = "loguniform"
    low: Array
    high: Array

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self._store(low=checked("low", low, "positive"), high=checked("high", high, "positive"))
        require_ordered(self.low, self.high)

    @property
    def _width(self) -> Array:
        return _span(compact(self.low), compact(self.high))

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.high

    def _mean(self) -> Array:
        return (self.high - self.low) / self._width

    def _var(self) -> Array:
        half = self._width / 2
        # half / tanh(half) - 1 cancels when the range is narrow, and its series does not.
        series = half**2 / 3 * (1 - half**2 / 15 + 2 * half**4 / 315)
        return self._mean() ** 2 * np.where(half < 0.02, series, half / np.tanh(half) - 1)

    def _logpdf(self, x: Array) -> Array:
        return np.where((x < self.low) | (x > self.high), -np.inf, -np.log(x) - np.log(self._width))

    def _log_ratio(self, x: Array, step: Array) -> Array:
        return -np.log1p(step / x)

    def _cdf(self, x: Array) -> Array:
        return _span(self.low, np.clip(x, self.low, self.high)) / self._width

    def _sf(self, x: Array) -> Array:
        return _span(np.clip(x, self.low, self.high), self.high) / self._width

    def _log_tail(self, x: Array, upper: bool) -> Array:
        return log_share(self._cdf(x), self._sf(x), upper)

    def _quantile(self, p: Array, upper: bool) -> Array:
        """Measured from the nearer end, so that both ends are exact."""
        below, above = (1 - p, p) if upper else (p, 1 - p)
        rise, fall = np.exp(below * self._width), np.exp(-above * self._width)
        return np.where(below < above, self.low * rise, self.high * fall)
