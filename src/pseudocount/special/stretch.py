"""A smooth, rising map from the real line onto a range."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.special.logs import Array

#: No value is further than this from zero, nor nearer to a bound than its inverse, so that a
#: likelihood can still square and multiply its parameters.
REACH = 1e100


class Stretch(NamedTuple):
    """x(u): logistic between two bounds, exponential beside one, and sinh with none.

    A density that goes as a power of x at an end has a log density that is linear in u there.
    The fields may be arrays, if each bound is finite throughout or nowhere.
    """

    low: Array | float
    high: Array | float
    centre: Array | float = 0.0
    scale: Array | float = 1.0

    @property
    def bounds(self) -> tuple[bool, bool]:
        """Whether there is a lower bound, and whether there is an upper one."""
        if isinstance(self.low, float):
            return math.isfinite(self.low), math.isfinite(self.high)
        return bool(np.isfinite(self.low).all()), bool(np.isfinite(self.high).all())

    def value(self, u: Array) -> Array:
        """x at u."""
        match self.bounds:
            case True, True:
                near = (self.high - self.low) * special.expit(-np.abs(u))
                return np.where(u < 0, self.low + near, self.high - near)
            case True, False:
                return self.low + np.exp(u)
            case False, True:
                return self.high - np.exp(-u)
        return self.centre + self.scale * np.sinh(u)

    def place(self, x: Array) -> Array:
        """u at x; infinite on a bound and beyond it."""
        below, above = self.bounds
        if not (below or above):
            return np.arcsinh((x - self.centre) / self.scale)
        rise = np.log(np.maximum(x - self.low, 0)) if below else 0.0
        return rise - (np.log(np.maximum(self.high - x, 0)) if above else np.zeros(()))

    def log_slope(self, u: Array) -> Array:
        """log dx/du."""
        below, above = self.bounds
        if below != above:
            return u if below else -u
        size = np.abs(u)
        if below:
            return np.log(self.high - self.low) - size - 2 * np.log1p(np.exp(-size))
        return np.log(self.scale / 2) + size + np.log1p(np.exp(-2 * size))

    def inside(self) -> tuple[float, float]:
        """The least and greatest x that are used, for a single range."""
        low = max(np.nextafter(self.low, np.inf), self.low + 1 / REACH, -REACH)
        return float(low), float(
            min(np.nextafter(self.high, -np.inf), self.high - 1 / REACH, REACH)
        )
