"""The Poisson distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.counts import poisson_logpmf
from pseudocount.special.draws import draw_poisson
from pseudocount.special.gamma import gamma_logcdf, gamma_logsf
from pseudocount.special.logs import Array


class Poisson(Discrete):
    """Events that come independently: P(k) = rate^k exp(-rate) / k!.

    The tails are incomplete gamma functions (DLMF 8.4.10).

    >>> import pseudocount as pc
    >>> pc.Poisson(3.5).interval(0.95)
    (0.0, 8.0)
    """

    _scipy_name = "poisson"
    rate: Array

    def __init__(self, rate: ArrayLike) -> None:
        self._store(rate=checked("rate", rate, "nonnegative", MAX_COUNT))

    def _support(self) -> tuple[float, Array]:
        return 0.0, np.where(self.rate == 0, 0.0, np.inf)

    def _mean(self) -> Array:
        return self.rate.copy()

    _var = _turning_point = _mean

    def _log_mass(self, k: Array) -> Array:
        return poisson_logpmf(k, self.rate)

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        return (gamma_logcdf if upper else gamma_logsf)(self.rate, k + 1)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_poisson(rng, np.broadcast_to(self.rate, shape))
