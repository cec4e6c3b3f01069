"""The base of the positive halves of symmetric distributions."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Falling
from pseudocount.distributions.abstract.location_scale import compact
from pseudocount.distributions.base import checked
from pseudocount.special.logs import Array, log_tail_from_both


class Folded(Falling):
    """scale |Z|, where a subclass gives the density and tails of |Z|, and their inverses.

    Each tail and each inverse needs its digits only where that tail is the smaller one.
    """

    scale: Array

    def __init__(self, scale: ArrayLike) -> None:
        self._store(scale=checked("scale", scale, "positive"))

    def _standard_logpdf(self, z: Array) -> Array:
        raise NotImplementedError

    def _standard_log_tails(self, z: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _standard_quantile(self, below: Array, above: Array) -> Array:
        raise NotImplementedError

    def _logpdf(self, x: Array) -> Array:
        inside = self._standard_logpdf(x / self.scale) - np.log(compact(self.scale))
        return np.where(x < 0, -np.inf, inside)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        below, above = self._standard_log_tails(np.maximum(x, 0.0) / self.scale)
        return log_tail_from_both(below, above, upper)

    def _quantile(self, p: Array, upper: bool) -> Array:
        below, above = (1 - p, p) if upper else (p, 1 - p)
        return self.scale * self._standard_quantile(below, above)
