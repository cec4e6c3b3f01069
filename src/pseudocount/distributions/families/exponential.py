"""The exponential distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.waiting_time import WaitingTime
from pseudocount.distributions.base import checked
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array


class Exponential(WaitingTime):
    """p(x) = exp(-x / scale) / scale for x >= 0.

    `scale` is the mean. Give `rate`, which is 1 / scale, by keyword instead if that is what you
    have. See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> pc.Exponential(4).mean(), pc.Exponential(rate=4).mean()
    (4.0, 0.25)
    """

    _scipy_name = "expon"
    scale: Array

    def __init__(self, scale: ArrayLike | None = None, *, rate: ArrayLike | None = None) -> None:
        if scale is None and rate is not None:
            with np.errstate(over="ignore"):
                scale = 1 / checked("rate", rate, "positive")
        elif scale is None or rate is not None:
            raise ParameterError("Exponential takes exactly one of scale (the mean) and rate")
        self._store(scale=checked("scale", scale, "positive"))

    def _mean(self) -> Array:
        return self.scale.copy()

    def _var(self) -> Array:
        return self.scale**2

    def _log_ratio(self, x: Array, step: Array) -> Array:
        return -step / self.scale

    def _cumulative_hazard(self, x: Array) -> Array:
        return x / self.scale

    def _time(self, cumulative_hazard: Array) -> Array:
        return self.scale * cumulative_hazard

    def _log_hazard(self, x: Array) -> Array:
        return -np.log(self.scale)
