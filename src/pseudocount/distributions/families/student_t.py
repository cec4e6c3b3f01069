"""Student's t distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.location_scale import LocationScale, compact
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.logs import Array
from pseudocount.special.student import student_isf, student_logpdf, student_logsf


class StudentT(LocationScale):
    """p(x) is proportional to (1 + z^2 / df)^(-(df + 1) / 2), where z = (x - loc) / scale.

    With df <= 1 the mean and variance do not exist and are NaN; with 1 < df <= 2 the variance is
    infinite. See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> round(pc.StudentT(10).ppf(0.975), 4)
    2.2281
    """

    _scipy_name = "t"
    df: Array

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> None:
        self._store(
            df=checked("df", df, "positive", MAX_COUNT),
            loc=checked("loc", loc, "real"),
            scale=checked("scale", scale, "positive"),
        )

    def _mean(self) -> Array:
        return np.where(self.df > 1, self.loc, np.nan)

    def _var(self) -> Array:
        divergent = np.where(self.df > 1, np.inf, np.nan)
        return np.where(self.df > 2, self.scale**2 * (self.df / (self.df - 2)), divergent)

    def _logpdf(self, x: Array) -> Array:
        result = student_logpdf(self._standardise(x), compact(self.df))
        result -= np.log(compact(self.scale))
        return result

    def _log_ratio(self, x: Array, step: Array) -> Array:
        z, move = self._standardise(x), step / self.scale
        size = np.hypot(np.sqrt(self.df), z)
        change = (move / size) * ((2 * z + move) / size)
        near = -(self.df + 1) / 2 * np.log1p(change)
        return np.where(np.abs(change) < 0.5, near, super()._log_ratio(x, step))

    def _standard_logsf(self, z: Array) -> Array:
        return student_logsf(z, self.df)

    def _standard_isf(self, p: Array) -> Array:
        return student_isf(p, compact(self.df))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        if (self.df < 0.1).any():  # NumPy gives false infinities here, by underflow.
            return super()._sample(rng, shape)
        return self.loc + self.scale * rng.standard_t(self.df, shape)
