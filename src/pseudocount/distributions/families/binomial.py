"""The binomial distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.trials import Trials
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.beta import beta_logcdf, beta_logsf
from pseudocount.special.counts import binomial_logpmf
from pseudocount.special.draws import draw_binomial
from pseudocount.special.logs import Array


class Binomial(Trials):
    """Successes in n trials: P(k) = C(n, k) p^k (1 - p)^(n - k).

    Give `q` = 1 - p as well where p is so near 1 that it has lost those digits. The tails are
    incomplete beta functions (DLMF 8.17.5).

    >>> import pseudocount as pc
    >>> round(pc.Binomial(10, 0.5).pmf(5), 8)
    0.24609375
    """

    _scipy_name = "binom"

    def __init__(self, n: ArrayLike, p: ArrayLike, q: ArrayLike | None = None) -> None:
        self._store_trials(checked("n", n, "count", MAX_COUNT), p, q)

    def _support(self) -> tuple[Array, Array]:
        return np.where(self.q == 0, self.n, 0.0), np.where(self.p == 0, 0.0, self.n)

    def _mean(self) -> Array:
        return self.n * self.p

    def _var(self) -> Array:
        return self.n * self.p * self.q

    def _turning_point(self) -> Array:
        return (self.n + 1) * self.p

    def _log_mass(self, k: Array) -> Array:
        return binomial_logpmf(k, self.n - k, self.p, self.q)

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        tail = beta_logcdf if upper else beta_logsf
        return tail(self.p, k + 1, self.n - k, complement=self.q)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_binomial(rng, np.broadcast_to(self.n, shape), self.p, self.q)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"n": self.n.astype(np.int64), "p": self.p}
