"""The Cauchy distribution."""

import numpy as np

from pseudocount.distributions.abstract.location_scale import LocationScale, compact
from pseudocount.special.logs import Array


class Cauchy(LocationScale):
    """p(x) = 1 / (pi scale (1 + z^2)), where z = (x - loc) / scale.

    The quartiles are loc - scale and loc + scale. The mean and variance do not exist and are NaN.
    See Johnson, Kotz and Balakrishnan (1994), Continuous Univariate Distributions, chapter 16.

    >>> import pseudocount as pc
    >>> round(pc.Cauchy(0, 0.707).ppf(0.75), 12)
    0.707
    """

    _scipy_name = "cauchy"

    def _mean(self) -> Array:
        return np.full(self.batch_shape, np.nan)

    _var = _mean

    def _logpdf(self, x: Array) -> Array:
        return -2 * np.log(np.hypot(1, self._standardise(x))) - np.log(np.pi * compact(self.scale))

    def _standard_logsf(self, z: Array) -> Array:
        tail = np.arctan2(1, np.abs(z)) / np.pi
        return np.where(z > 0, np.log(tail), np.log1p(-tail))

    def _standard_isf(self, p: Array) -> Array:
        # A cotangent, from sines whose arguments are exact near the middle and near the ends.
        return np.sin(np.pi * (0.5 - p)) / np.sin(np.pi * np.minimum(p, 1 - p))
