"""The base of waiting times that have a falling density and a simple cumulative hazard."""

import numpy as np

from pseudocount.distributions.abstract.continuous import Falling
from pseudocount.special.logs import Array, log1mexp


class WaitingTime(Falling):
    """P(X > x) = exp(-H(x)) for x >= 0. A subclass gives H, its inverse and log H'."""

    def _cumulative_hazard(self, x: Array) -> Array:
        raise NotImplementedError

    def _time(self, cumulative_hazard: Array) -> Array:
        raise NotImplementedError

    def _log_hazard(self, x: Array) -> Array:
        raise NotImplementedError

    def _logpdf(self, x: Array) -> Array:
        return np.where(x < 0, -np.inf, self._log_hazard(x) - self._cumulative_hazard(x))

    def _logsf(self, x: Array) -> Array:
        return 0.0 - self._cumulative_hazard(np.maximum(x, 0.0))

    def _logcdf(self, x: Array) -> Array:
        logsf = self._logsf(x)
        # Where H underflows it is still x H'(0), which has a logarithm.
        return np.where(
            (x > 0) & (logsf > -1e-300), np.log(x) + self._log_hazard(x), log1mexp(logsf)
        )

    def _ppf(self, p: Array) -> Array:
        return self._time(-np.log1p(-p))

    def _isf(self, p: Array) -> Array:
        return self._time(0.0 - np.log(p))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._time(np.asarray(rng.standard_exponential(shape)))
