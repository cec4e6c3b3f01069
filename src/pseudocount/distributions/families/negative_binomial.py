"""The negative binomial distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.trials import Trials
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.errors import LimitError, ParameterError
from pseudocount.special.beta import beta_logcdf, beta_logsf
from pseudocount.special.counts import binomial_logpmf
from pseudocount.special.draws import draw_poisson
from pseudocount.special.logs import Array


class NegativeBinomial(Trials):
    """Failures before the nth success: P(k) = C(k + n - 1, k) p^n (1 - p)^k, for real n > 0.

    It is also a Poisson count whose rate has a gamma distribution of shape n (Greenwood and Yule,
    1920). Give `q` = 1 - p as well where p is so near 1 that it has lost those digits.

    >>> import pseudocount as pc
    >>> pc.NegativeBinomial(3, 0.25).mean()
    9.0
    """

    _scipy_name = "nbinom"

    def __init__(self, n: ArrayLike, p: ArrayLike, q: ArrayLike | None = None) -> None:
        self._store_trials(checked("n", n, "positive", MAX_COUNT), p, q)
        if (self.p == 0).any():
            raise ParameterError("p must be above 0, or no success ever comes")
        if (self.n * self.q > MAX_COUNT * self.p).any():
            raise LimitError(f"the mean n (1 - p) / p is past the limit of {MAX_COUNT:g}")

    @classmethod
    def from_mean(cls, n: ArrayLike, mean: ArrayLike) -> Self:
        """The distribution with p = n / (n + mean), accurate however near that is to 1.

        >>> import pseudocount as pc
        >>> round(pc.NegativeBinomial.from_mean(1e15, 0.01).var(), 12)
        0.01
        """
        n, mean = checked("n", n, "positive"), checked("mean", mean, "nonnegative")
        try:
            total = n + mean
        except ValueError:
            shapes = f"n {n.shape}, mean {mean.shape}"
            raise ParameterError(f"the parameters' shapes do not broadcast: {shapes}") from None
        return cls(n, n / total, mean / total)

    def _support(self) -> tuple[float, Array]:
        return 0.0, np.where(self.q == 0, 0.0, np.inf)

    def _mean(self) -> Array:
        return self.n * self.q / self.p

    def _var(self) -> Array:
        return self._mean() / self.p

    def _turning_point(self) -> Array:
        return (self.n - 1) * self.q / self.p

    def _log_mass(self, k: Array) -> Array:
        last_is_success = np.log(self.n) - np.log(self.n + k)
        return binomial_logpmf(self.n, k, self.p, self.q) + last_is_success

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        tail = beta_logsf if upper else beta_logcdf
        return tail(self.p, self.n, k + 1, complement=self.q)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_poisson(rng, np.asarray(rng.standard_gamma(self.n, shape) * self.q / self.p))

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"n": self.n, "p": self.p}
