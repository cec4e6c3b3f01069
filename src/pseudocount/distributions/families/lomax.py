"""The Lomax distribution, or Pareto distribution of the second kind."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.waiting_time import WaitingTime
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.logs import Array


class Lomax(WaitingTime):
    """P(X > x) = (1 + x / scale)^-shape for x >= 0 (Lomax, 1954).

    This is the predictive of an exponential duration whose mean is InverseGamma(shape, scale).
    The mean is infinite for shape <= 1, and the variance for shape <= 2.

    >>> import pseudocount as pc
    >>> round(pc.Lomax(2, 10).sf(10), 12)
    0.25
    """

    _scipy_name = "lomax"
    shape: Array
    scale: Array

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._store(
            shape=checked("shape", shape, "positive", MAX_COUNT),
            scale=checked("scale", scale, "positive"),
        )

    def _mean(self) -> Array:
        return np.where(self.shape > 1, self.scale / (self.shape - 1), np.inf)

    def _var(self) -> Array:
        return np.where(self.shape > 2, self._mean() ** 2 * self.shape / (self.shape - 2), np.inf)

    def _log_growth(self, x: Array) -> Array:
        """log(1 + x / scale), even where the ratio overflows."""
        ratio = x / self.scale
        return np.where(np.isinf(ratio), np.log(x) - np.log(self.scale), np.log1p(ratio))

    def _cumulative_hazard(self, x: Array) -> Array:
        return self.shape * self._log_growth(x)

    def _time(self, cumulative_hazard: Array) -> Array:
        growth = cumulative_hazard / self.shape
        far = np.exp(growth + np.log(self.scale))
        return np.where(growth > 700, far, self.scale * np.expm1(growth))

    def _log_hazard(self, x: Array) -> Array:
        return np.log(self.shape) - np.log(self.scale) - self._log_growth(x)
