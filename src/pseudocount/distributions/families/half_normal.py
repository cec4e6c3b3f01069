"""The half-normal distribution."""

import numpy as np
from scipy import special

from pseudocount.distributions.abstract.folded import Folded
from pseudocount.special.logs import Array


class HalfNormal(Folded):
    """p(x) = sqrt(2 / pi) exp(-z^2 / 2) / scale for x >= 0, where z = x / scale.

    This is the size of a Normal(0, scale). See Gelman (2006), Bayesian Analysis 1, 515-534.

    >>> import pseudocount as pc
    >>> round(pc.HalfNormal(10).ppf(0.95), 2)
    19.6
    """

    _scipy_name = "halfnorm"

    def _mean(self) -> Array:
        return self.scale * np.sqrt(2 / np.pi)

    def _var(self) -> Array:
        return self.scale**2 * (1 - 2 / np.pi)

    def _standard_logpdf(self, z: Array) -> Array:
        return (np.log(2 / np.pi) - z * z) / 2

    def _log_ratio(self, x: Array, step: Array) -> Array:
        move = step / self.scale
        return -move * (x / self.scale + move / 2)

    def _standard_log_tails(self, z: Array) -> tuple[Array, Array]:
        return np.log(special.erf(z / np.sqrt(2))), np.log(2) + special.log_ndtr(-z)

    def _standard_quantile(self, below: Array, above: Array) -> Array:
        return np.sqrt(2) * np.where(below < above, special.erfinv(below), special.erfcinv(above))
