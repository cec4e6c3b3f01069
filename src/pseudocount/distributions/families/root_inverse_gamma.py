"""The distribution of a standard deviation whose variance is inverse gamma."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.gamma_power import GammaPower
from pseudocount.special.logs import Array
from pseudocount.special.stirling import log_rising


class RootInverseGamma(GammaPower):
    """p(x) = 2 scale^shape x^(-2 shape - 1) exp(-scale / x^2) / Gamma(shape) for x > 0.

    This is the distribution of sigma when sigma^2 is InverseGamma(shape, scale). Its quantiles are
    the roots of that distribution's, but its mode and HDI are not. The mean is infinite for
    shape <= 1/2, and the variance for shape <= 1. A shape or scale of 0 gives an improper prior.
    See Bernardo and Smith, Bayesian Theory, on the square-root inverted gamma.

    >>> import pseudocount as pc
    >>> pc.RootInverseGamma(1.5, 8).mode()
    2.0
    """

    _scipy_name = "gengamma"
    _power = -0.5
    _rate_name = "scale"
    scale: Array

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self._store_checked(shape, scale)

    def _mean(self) -> Array:
        mean = np.sqrt(self.scale) * np.exp(log_rising(self.shape, -0.5))
        return np.where(self.shape > 0.5, mean, np.inf)

    def _var(self) -> Array:
        # log(E[x]^2 / E[x^2]) tends to 0, so at large shapes it comes from Stirling's series.
        n = self.shape - 1
        r = 1 / (n * n)
        series = (-1 / 4 + r * (1 / 96 - r * (1 / 320 - r * 17 / 7168))) / n
        log_ratio = np.where(n > 25, series, np.log(n) + 2 * log_rising(self.shape, -0.5))
        return np.where(n > 0, self.scale / n * -np.expm1(log_ratio), np.inf)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"a": self.shape, "c": -2, "scale": np.sqrt(self.scale)}
