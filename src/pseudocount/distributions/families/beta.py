"""The beta distribution."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.elicitation import FromQuantiles, mean_and_strength, root
from pseudocount.distributions.base import MAX_COUNT, Limits, checked
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.beta import (
    beta_isf,
    beta_level_set,
    beta_logcdf,
    beta_logpdf,
    beta_logsf,
    beta_ppf,
)
from pseudocount.special.logs import Array


class Beta(FromQuantiles):
    """A belief about a probability: p(x) = x^(alpha - 1) (1 - x)^(beta - 1) / B(alpha, beta).

    See the NIST Digital Library of Mathematical Functions, section 8.17. A shape of 0 makes an
    improper prior, such as Haldane's Beta(0, 0). Every interval of the flat Beta(1, 1) is equally
    dense, and `hdi` gives the central one.

    >>> import pseudocount as pc
    >>> belief = pc.Beta(11, 1)
    >>> belief.mode(), [round(limit, 4) for limit in belief.hdi(0.95)]
    (1.0, [0.7616, 1.0])
    """

    _scipy_name = "beta"
    _one_peak = True
    _limits = 0.0, 1.0
    alpha: Array
    beta: Array

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._store(
            alpha=checked("Beta's alpha", alpha, "nonnegative", MAX_COUNT),
            beta=checked("Beta's beta", beta, "nonnegative", MAX_COUNT),
        )

    @classmethod
    def from_pseudocounts(cls, successes: ArrayLike, failures: ArrayLike) -> Self:
        """Beta(successes + 1, failures + 1): a flat prior after these imagined outcomes.

        >>> import pseudocount as pc
        >>> pc.Beta.from_pseudocounts(1000, 1000)
        Beta(1001, 1001)
        """
        shapes = []
        for name, value in (("successes", successes), ("failures", failures)):
            count = checked(f"the pseudocount of {name}", value, "real")
            if (count <= -1).any():
                raise ParameterError(
                    f"the pseudocount of {name} must be above -1, not {count.min():.15g}"
                )
            shapes.append(count + 1)
        return cls(*shapes)

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """Beta(mean strength, (1 - mean) strength): a mean that weighs as much as so many trials.

        >>> import pseudocount as pc
        >>> pc.Beta.from_mean(0.25, 20)
        Beta(5, 15)
        """
        mean, strength = mean_and_strength(mean, strength)
        if (mean >= 1).any():
            raise ParameterError(f"the mean of a Beta must be below 1, not {mean.max():.15g}")
        return cls(mean * strength, (1 - mean) * strength)

    @classmethod
    def _through(cls, p: Array, x: Array) -> Self:
        def member(log_strength: float, logit: float) -> Beta:
            return cls(*np.exp(log_strength) * special.expit([logit, -logit]))

        def excess(beta: Beta, k: int) -> float:
            return special.ndtri_exp(beta.logcdf(x[k])) - special.ndtri(p[k])

        def through_first(log_strength: float) -> Beta:
            logit = root(lambda t: -excess(member(log_strength, t), 0), -200, 200)
            return member(log_strength, logit)

        found = through_first(root(lambda s: excess(through_first(s), 1), -20, 34))
        return cls(found.alpha, found.beta)

    def modes(self) -> list[float]:
        """The modes of a single distribution: both 0 and 1 where the density is U-shaped.

        >>> import pseudocount as pc
        >>> pc.Beta(0.5, 0.5).modes(), pc.Beta(2, 4).modes()
        ([0.0, 1.0], [0.25])
        """
        if self.batch_shape:
            raise ParameterError("modes takes one distribution; index the array first")
        mode = self.mode()
        if self.alpha == self.beta == 1:
            raise UndefinedError(f"{self} is flat: every value from 0 to 1 is a mode")
        return [0.0, 1.0] if np.isnan(mode) else [mode]

    def _monotone(self) -> tuple[Array, Array]:
        """Where the density only falls, and where it only rises. A flat one does neither."""
        a, b = self.alpha, self.beta
        return (a <= 1) & (b >= 1) & (a != b), (a >= 1) & (b <= 1) & (a != b)

    def _proper(self) -> Array:
        return (self.alpha > 0) & (self.beta > 0)

    def _mean(self) -> Array:
        return self.alpha / (self.alpha + self.beta)

    def _var(self) -> Array:
        total = self.alpha + self.beta
        return (self.alpha / total) * (self.beta / total) / (total + 1)

    def _mode(self) -> Array:
        a, b = self.alpha - 1, self.beta - 1
        return np.select([*self._monotone(), (a > 0) & (b > 0)], [0.0, 1.0, a / (a + b)], np.nan)

    def _logpdf(self, x: Array) -> Array:
        return beta_logpdf(x, self.alpha, self.beta)

    def _log_ratio(self, x: Array, step: Array) -> Array:
        return (self.alpha - 1) * np.log1p(step / x) + (self.beta - 1) * np.log1p(step / (x - 1))

    def _logcdf(self, x: Array) -> Array:
        return beta_logcdf(x, self.alpha, self.beta)

    def _logsf(self, x: Array) -> Array:
        return beta_logsf(x, self.alpha, self.beta)

    def _ppf(self, p: Array) -> Array:
        return beta_ppf(p, self.alpha, self.beta)

    def _isf(self, p: Array) -> Array:
        return beta_isf(p, self.alpha, self.beta)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        a, b = self.alpha, self.beta
        low, high = np.full(a.shape, np.nan), np.full(a.shape, np.nan)
        falling, rising = self._monotone()
        flat, peaked = (a == 1) & (b == 1), (a > 1) & (b > 1)
        low[flat], high[flat] = (1 - mass) / 2, (1 + mass) / 2
        if peaked.any():
            low[peaked], high[peaked] = beta_level_set(mass, a[peaked], b[peaked])
        if falling.any():
            low[falling], high[falling] = 0.0, beta_ppf(mass, a[falling], b[falling])
        if rising.any():
            low[rising], high[rising] = beta_isf(mass, a[rising], b[rising]), 1.0
        return low, high

    def _hdi_region(self, mass: float) -> list[Limits]:
        if self.alpha < 1 and self.beta < 1:
            left, right = beta_level_set(mass, self.alpha, self.beta)
            return [(0.0, left), (right, 1.0)]
        return [self._hdi(mass)]

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.beta(self.alpha, self.beta, shape)
