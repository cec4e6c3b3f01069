"""The log-normal distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.abstract.continuous import TransformedNormal
from pseudocount.distributions.abstract.elicitation import FromQuantiles, normal_through
from pseudocount.distributions.abstract.location_scale import compact
from pseudocount.distributions.base import checked
from pseudocount.special.logs import Array
from pseudocount.special.roots import Bracket, solve
from pseudocount.special.stirling import LOG_2PI


class LogNormal(TransformedNormal, FromQuantiles):
    """A positive number whose natural logarithm is Normal(mu, sigma). The median is exp(mu).

    See Gelman et al., Bayesian Data Analysis, appendix A.

    >>> import pseudocount as pc
    >>> pc.LogNormal(0, 2).median(), round(pc.LogNormal(0, 2).mean(), 4)
    (1.0, 7.3891)
    """

    _scipy_name = "lognorm"
    _one_peak = True
    _limits = 0.0, np.inf
    mu: Array
    sigma: Array

    def __init__(self, mu: ArrayLike, sigma: ArrayLike) -> None:
        self._store(mu=checked("mu", mu, "real"), sigma=checked("sigma", sigma, "positive"))

    @classmethod
    def _through(cls, p: Array, x: Array) -> Self:
        return cls(*normal_through(p, np.log(x)))

    def _mean(self) -> Array:
        return np.exp(self.mu + self.sigma**2 / 2)

    def _var(self) -> Array:
        square = self.sigma**2
        return np.exp(2 * (self.mu + square) + np.log(-np.expm1(-square)))

    def _mode(self) -> Array:
        return np.exp(self.mu - self.sigma**2)

    def _to_score(self, x: Array) -> Array:
        return (np.log(np.maximum(x, 0.0)) - self.mu) / self.sigma

    def _from_score(self, z: Array) -> Array:
        return np.exp(self.mu + self.sigma * z)

    def _logpdf(self, x: Array) -> Array:
        log = np.log(x)
        z = (log - self.mu) / self.sigma
        constant = np.log(compact(self.sigma)) + LOG_2PI / 2
        return np.where(x <= 0, -np.inf, -z * z / 2 - log - constant)

    def _log_ratio(self, x: Array, step: Array) -> Array:
        growth = np.log1p(step / x)
        move = growth / self.sigma
        return np.where(np.isinf(move), -np.inf, -growth - move * (self._to_score(x) + move / 2))

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        # The density is level at scores that lie evenly about the mode's, which is -sigma.
        sigma = self.sigma.ravel()

        def excess(z: Array, rows: Array) -> Array:
            below = special.ndtr(-z - 2 * sigma[rows])
            if mass < 0.5:
                return special.ndtr(z) - below - mass
            return (1 - mass) - special.ndtr(-z) - below

        top = solve(excess, Bracket.between(np.maximum(-sigma, -40), np.full(sigma.size, 9.0)))
        z = top.high.reshape(self.batch_shape)
        return self._from_score(-z - 2 * self.sigma), self._from_score(z)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"s": self.sigma, "scale": np.exp(self.mu)}
