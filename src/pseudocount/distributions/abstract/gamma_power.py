"""The base of distributions that are a power of a gamma variable."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.elicitation import FromQuantiles, root
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.gamma import gamma_quantile
from pseudocount.special.gamma_hdi import gamma_power_hdi
from pseudocount.special.gamma_tails import log_kernel, log_tail
from pseudocount.special.logs import Array


def _ordinary(x: Array) -> Array:
    """Whether x has all its digits: it has neither overflowed nor come near underflow."""
    return (x > 1e-300) & (x < 1e300)


class GammaPower(FromQuantiles):
    """X = (G / rate)^power, where G ~ Gamma(shape, 1).

    G travels with its logarithm, since X can be an ordinary number where G underflows.
    """

    _one_peak = True
    _limits = 0.0, np.inf
    _power: ClassVar[float]
    #: What the subclass calls the rate of G.
    _rate_name: ClassVar[str]
    shape: Array

    def _store_checked(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self._store(
            shape=checked("shape", shape, "nonnegative", MAX_COUNT),
            **{self._rate_name: checked(self._rate_name, rate, "nonnegative")},
        )

    @property
    def _rate(self) -> Array:
        return getattr(self, self._rate_name)

    def _to_gamma(self, x: Array) -> tuple[Array, Array]:
        x = np.maximum(x, 0.0)
        raised = x ** abs(1 / self._power)
        g = self._rate * raised if self._power > 0 else self._rate / raised
        ordinary = _ordinary(raised) & _ordinary(g)
        log_g = np.where(ordinary, np.log(g), np.log(self._rate) + np.log(x) / self._power)
        return np.where(ordinary, g, np.exp(log_g)), log_g

    def _from_gamma(self, g: Array, log_g: Array) -> Array:
        ratio = g / self._rate
        by_logs = np.exp(self._power * (log_g - np.log(self._rate)))
        return np.where(_ordinary(g) & _ordinary(ratio), ratio**self._power, by_logs)

    def _proper(self) -> Array:
        return (self.shape > 0) & (self._rate > 0)

    @classmethod
    def _through(cls, p: Array, x: Array) -> Self:
        make: Callable[..., Self] = cls

        def excess(log_shape: float) -> float:
            # The ratio of two quantiles depends on the shape alone, and falls as it grows.
            low, high = make(np.exp(log_shape), 1).ppf(p)
            return np.nan_to_num(np.log(x[1] / x[0]) - np.log(high / low), nan=-np.inf)

        shape = np.exp(root(excess, -10, 34))
        return make(shape, (make(shape, 1).ppf(p[0]) / x[0]) ** (1 / cls._power))

    def _mode(self) -> Array:
        g = np.maximum(self.shape - self._power, 0.0)
        return self._from_gamma(g, np.log(g))

    def _log_density_at_zero(self) -> ArrayLike:
        return -np.inf

    def _logpdf(self, x: Array) -> Array:
        inside = log_kernel(*self._to_gamma(x), self.shape) - np.log(x) - np.log(abs(self._power))
        return np.where(x < 0, -np.inf, np.where(x == 0, self._log_density_at_zero(), inside))

    def _log_ratio(self, x: Array, step: Array) -> Array:
        growth = np.log1p(step / x)
        change = self._to_gamma(x)[0] * np.expm1(growth / self._power)
        return (self.shape / self._power - 1) * growth - change

    def _log_tail(self, x: Array, upper: bool) -> Array:
        # A negative power turns the upper tail of X into the lower tail of G.
        return log_tail(*self._to_gamma(x), self.shape, upper == (self._power > 0))

    def _quantile(self, p: Array, upper: bool) -> Array:
        return self._from_gamma(*gamma_quantile(p, self.shape, upper == (self._power > 0)))

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        low, high = np.zeros(self.batch_shape), np.empty(self.batch_shape)
        peaked = self.shape > self._power
        inner = self[peaked]
        ends = [inner._from_gamma(*end) for end in gamma_power_hdi(inner.shape, self._power, mass)]
        low[peaked], high[peaked] = ends if self._power > 0 else ends[::-1]
        high[~peaked] = self[~peaked]._ppf(np.asarray(mass))
        return low, high

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm cannot underflow.
        boosted = rng.standard_gamma(self.shape + 1, shape)
        shrink = -rng.standard_exponential(shape) / self.shape
        return self._from_gamma(boosted * np.exp(shrink), np.log(boosted) + shrink)
