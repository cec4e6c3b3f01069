"""The gamma distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.elicitation import mean_and_strength
from pseudocount.distributions.abstract.gamma_power import GammaPower
from pseudocount.special.logs import Array


class Gamma(GammaPower):
    """p(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape) for x >= 0.

    With shape <= 1 the mode and the lower limit of the HDI are 0. A shape or rate of 0 gives an
    improper prior. See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> [round(limit, 4) for limit in pc.Gamma(3, 2).hdi(0.95)]
    [0.1518, 3.2006]
    """

    _scipy_name = "gamma"
    _power = 1.0
    _rate_name = "rate"
    rate: Array

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self._store_checked(shape, rate)

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """Gamma(mean strength, strength): a mean rate that weighs as much as so much exposure.

        >>> import pseudocount as pc
        >>> pc.Gamma.from_mean(3, 2)
        Gamma(6, 2)
        """
        mean, strength = mean_and_strength(mean, strength)
        return cls(mean * strength, strength)

    def _mean(self) -> Array:
        return self.shape / self.rate

    def _var(self) -> Array:
        return self._mean() / self.rate

    def _log_density_at_zero(self) -> Array:
        return special.xlogy(self.shape - 1, 0) + np.log(self.rate)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"a": self.shape, "scale": 1 / self.rate}
