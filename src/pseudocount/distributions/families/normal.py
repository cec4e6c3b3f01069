"""The normal distribution."""

from typing import Self

import numpy as np
from scipy import special

from pseudocount.distributions.abstract.elicitation import FromQuantiles, normal_through
from pseudocount.distributions.abstract.location_scale import LocationScale, compact
from pseudocount.special.logs import Array
from pseudocount.special.stirling import LOG_2PI


class Normal(LocationScale, FromQuantiles):
    """p(x) = exp(-z^2 / 2) / (scale sqrt(2 pi)), where z = (x - loc) / scale.

    `scale` is the standard deviation. See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> round(pc.Normal(100, 15).sf(130), 5)
    0.02275
    """

    _scipy_name = "norm"

    @classmethod
    def _through(cls, p: Array, x: Array) -> Self:
        return cls(*normal_through(p, x))

    def _mean(self) -> Array:
        return self.loc.copy()

    def _var(self) -> Array:
        return self.scale**2

    def _logpdf(self, x: Array) -> Array:
        # In place: this is the inner loop of most likelihoods.
        result = self._standardise(x)
        result *= result
        result *= -0.5
        result -= np.log(compact(self.scale)) + LOG_2PI / 2
        return result

    def _log_ratio(self, x: Array, step: Array) -> Array:
        move = step / self.scale
        return -move * (self._standardise(x) + move / 2)

    def _standard_logsf(self, z: Array) -> Array:
        return special.log_ndtr(-z)

    def _standard_isf(self, p: Array) -> Array:
        return -special.ndtri(p)

    def _from_score(self, z: Array) -> Array:
        return self.loc + self.scale * z
