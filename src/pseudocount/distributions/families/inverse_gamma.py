"""The inverse gamma distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.elicitation import mean_and_strength
from pseudocount.distributions.abstract.gamma_power import GammaPower
from pseudocount.special.logs import Array


class InverseGamma(GammaPower):
    """p(x) = scale^shape x^(-shape - 1) exp(-scale / x) / Gamma(shape) for x > 0.

    The mean is infinite for shape <= 1, and the variance for shape <= 2. A shape or scale of 0
    gives an improper prior. See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> pc.InverseGamma(3, 8).mean(), pc.InverseGamma(3, 8).mode()
    (4.0, 2.0)
    """

    _scipy_name = "invgamma"
    _power = -1.0
    _rate_name = "scale"
    scale: Array

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._store_checked(shape, scale)

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """InverseGamma(strength + 1, mean strength): a mean that weighs as so many durations.

        >>> import pseudocount as pc
        >>> pc.InverseGamma.from_mean(4, 2)
        InverseGamma(3, 8)
        """
        mean, strength = mean_and_strength(mean, strength)
        return cls(strength + 1, mean * strength)

    def _mean(self) -> Array:
        return np.where(self.shape > 1, self.scale / (self.shape - 1), np.inf)

    def _var(self) -> Array:
        return np.where(self.shape > 2, self._mean() ** 2 / (self.shape - 2), np.inf)
