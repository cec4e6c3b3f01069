"""The half-Cauchy distribution."""

import numpy as np

from pseudocount.distributions.abstract.folded import Folded
from pseudocount.special.logs import Array


class HalfCauchy(Folded):
    """p(x) = 2 / (pi scale (1 + z^2)) for x >= 0, where z = x / scale.

    `scale` is the median. The mean and variance are infinite. See Gelman (2006), Bayesian
    Analysis 1, 515-534.

    >>> import pseudocount as pc
    >>> round(pc.HalfCauchy(25).cdf(25), 12)
    0.5
    """

    _scipy_name = "halfcauchy"

    def _mean(self) -> Array:
        return np.full(self.batch_shape, np.inf)

    _var = _mean

    def _standard_logpdf(self, z: Array) -> Array:
        return np.log(2 / np.pi) - 2 * np.log(np.hypot(1, z))

    def _standard_log_tails(self, z: Array) -> tuple[Array, Array]:
        return np.log(np.arctan(z) * 2 / np.pi), np.log(np.arctan2(1, z) * 2 / np.pi)

    def _standard_quantile(self, below: Array, above: Array) -> Array:
        return np.sin(np.pi / 2 * below) / np.sin(np.pi / 2 * above)
