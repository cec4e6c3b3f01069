"""The base of symmetric, single-peaked distributions with a location and a scale."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.continuous import Continuous
from pseudocount.distributions.base import checked
from pseudocount.special.logs import Array


def compact(array: Array) -> Array:
    """A view without the repeats that broadcasting added, so that they are not computed on."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


class LocationScale(Continuous):
    """loc + scale Z, where a subclass gives the upper tail of Z and its inverse."""

    _one_peak = True
    loc: Array
    scale: Array

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        self._store(loc=checked("loc", loc, "real"), scale=checked("scale", scale, "positive"))

    def _standard_logsf(self, z: Array) -> Array:
        raise NotImplementedError

    def _standard_isf(self, p: Array) -> Array:
        raise NotImplementedError

    def _standardise(self, x: Array) -> Array:
        z = x - self.loc
        z /= self.scale
        return z

    def _mode(self) -> Array:
        return self.loc.copy()

    def _logcdf(self, x: Array) -> Array:
        return self._standard_logsf(-self._standardise(x))

    def _logsf(self, x: Array) -> Array:
        return self._standard_logsf(self._standardise(x))

    def _ppf(self, p: Array) -> Array:
        return self.loc - self.scale * self._standard_isf(p)

    def _isf(self, p: Array) -> Array:
        return self.loc + self.scale * self._standard_isf(p)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        half = self.scale * self._standard_isf(np.asarray((1 - mass) / 2))
        return self.loc - half, self.loc + half
