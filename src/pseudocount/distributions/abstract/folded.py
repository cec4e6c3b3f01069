"""The base of the positive halves of symmetric distributions."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.abstract.location_scale import compact
from pseudocount.distributions.base import checked
from pseudocount.special.logs import Array, log1mexp


class Folded(Continuous):
    """scale |Z|, where a subclass gives the density and tails of |Z|, and their inverses.

    Each tail and each inverse needs its digits only where that tail is the smaller one.
    """

    _one_peak = True
    scale: Array

    def __init__(self, scale: ArrayLike) -> None:
        self._store(scale=checked("scale", scale, "positive"))

    def _standard_logpdf(self, z: Array) -> Array:
        raise NotImplementedError

    def _standard_log_tails(self, z: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _standard_quantile(self, below: Array, above: Array) -> Array:
        raise NotImplementedError

    def _support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def _mode(self) -> Array:
        return np.zeros(self.batch_shape)

    def _logpdf(self, x: Array) -> Array:
        inside = self._standard_logpdf(x / self.scale) - np.log(compact(self.scale))
        return np.where(x < 0, -np.inf, inside)

    def _logcdf(self, x: Array) -> Array:
        below, above = self._standard_log_tails(np.maximum(x, 0.0) / self.scale)
        return np.where(below < above, below, log1mexp(above))

    def _logsf(self, x: Array) -> Array:
        below, above = self._standard_log_tails(np.maximum(x, 0.0) / self.scale)
        return np.where(above < below, above, log1mexp(below))

    def _ppf(self, p: Array) -> Array:
        return self.scale * self._standard_quantile(p, 1 - p)

    def _isf(self, p: Array) -> Array:
        return self.scale * self._standard_quantile(1 - p, p)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        return self._mode(), self._ppf(np.asarray(mass))
