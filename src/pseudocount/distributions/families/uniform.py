"""The uniform distribution on an interval."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array


def require_ordered(low: Array, high: Array) -> None:
    """Refuse limits, of one shape, that leave no room between them."""
    if (bad := low >= high).any():
        first, second = low[bad][0], high[bad][0]
        raise ParameterError(f"low must be less than high, not {first:.15g} and {second:.15g}")


def log_share(below: Array, above: Array, upper: bool) -> Array:
    """The log of one of two tails that sum to 1, from whichever has the digits."""
    share, rest = (above, below) if upper else (below, above)
    return np.where(share < 0.5, np.log(share), np.log1p(-rest))


class Uniform(Continuous):
    """p(x) = 1 / (high - low) between low and high.

    The density is flat, so the mode is NaN and the HDI is taken to be the central interval.
    See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> pc.Uniform(0, 8).hdi(0.5)
    (2.0, 6.0)
    """

    _scipy_name = "uniform"
    low: Array
    high: Array

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self._store(low=checked("low", low, "real"), high=checked("high", high, "real"))
        require_ordered(self.low, self.high)
        with np.errstate(over="ignore"):
            checked("high - low", self._width, "positive")

    @property
    def _width(self) -> Array:
        return self.high - self.low

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.high

    def _mean(self) -> Array:
        return self.low / 2 + self.high / 2

    def _var(self) -> Array:
        return self._width**2 / 12

    def _mode(self) -> Array:
        return np.full(self.batch_shape, np.nan)

    def _logpdf(self, x: Array) -> Array:
        inside = np.where(np.isnan(x), np.nan, -np.log(self._width))
        return np.where((x < self.low) | (x > self.high), -np.inf, inside)

    def _cdf(self, x: Array) -> Array:
        return np.clip((x - self.low) / self._width, 0, 1)

    def _sf(self, x: Array) -> Array:
        return np.clip((self.high - x) / self._width, 0, 1)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        return log_share(self._cdf(x), self._sf(x), upper)

    def _quantile(self, p: Array, upper: bool) -> Array:
        """Measured from the nearer end, so that both ends are exact."""
        start, end = (self.high, self.low) if upper else (self.low, self.high)
        return np.where(p < 0.5, start + p * (end - start), end - (1 - p) * (end - start))

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        return self.interval(mass)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.uniform(self.low, self.high, shape)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"loc": self.low, "scale": self._width}
