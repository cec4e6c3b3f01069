"""The beta-binomial distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.discrete import Discrete
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.special.counts import beta_binomial_logpmf
from pseudocount.special.draws import draw_binomial, draw_dirichlet
from pseudocount.special.logs import NEARLY_CERTAIN, Array, floats, log1mexp
from pseudocount.special.sums import log_smooth_sum


def _summed_tail(k: Array, m: Array, a: Array, b: Array) -> Array:
    """log P(at most k successes in k + m trials), as the sum of its terms."""

    def log_term(row: Array, j: Array, short: Array) -> Array:
        return beta_binomial_logpmf(j, m[row] + short, a[row], b[row])

    return log_smooth_sum(log_term, k)


class BetaBinomial(Discrete):
    """Successes in n trials whose shared chance has a beta distribution (Skellam, 1948).

    P(k) = C(n, k) B(alpha + k, beta + n - k) / B(alpha, beta). A tail takes some hundreds of
    terms, however large n is.

    >>> import pseudocount as pc
    >>> round(pc.BetaBinomial(10, 1, 1).pmf(10), 6)  # 1 in 11
    0.090909
    """

    _scipy_name = "betabinom"
    n: Array
    alpha: Array
    beta: Array

    def __init__(self, n: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._store(
            n=checked("n", n, "count", MAX_COUNT),
            alpha=checked("alpha", alpha, "positive", MAX_COUNT),
            beta=checked("beta", beta, "positive", MAX_COUNT),
        )

    def _support(self) -> tuple[float, Array]:
        return 0.0, self.n

    def _mean(self) -> Array:
        return self.n * self.alpha / (self.alpha + self.beta)

    def _var(self) -> Array:
        total = self.alpha + self.beta
        return self._mean() * (self.beta / total) * (total + self.n) / (total + 1)

    def _u_shaped(self) -> Array:
        return (self.alpha < 1) & (self.beta < 1)

    def _level(self) -> Array:
        return (self.alpha == 1) & (self.beta == 1)

    def _turning_point(self) -> Array:
        a, b = self.alpha - 1, self.beta - 1
        return np.where(a * b > 0, (self.n + 1) * a / (a + b), np.where(a > b, self.n + 1, 0.0))

    def _mode(self) -> Array:
        end = np.where(self.alpha > self.beta, self.n, 0.0)
        end = np.where((self.alpha == self.beta) & (self.n > 0), np.nan, end)
        return np.where(self._u_shaped() | self._level(), end, super()._mode())

    def _run_start(self, width: Array) -> Array:
        # Where all runs tie, the central one is the fair summary.
        central = np.floor((self.n + 1 - width) / 2)
        return np.where(self._level(), central, super()._run_start(width))

    def _log_mass(self, k: Array) -> Array:
        logs = np.asarray(beta_binomial_logpmf(k, self.n - k, self.alpha, self.beta))
        certain = np.asarray(logs > NEARLY_CERTAIN)
        if certain.any():
            part, k = self.broadcast_to(logs.shape)[certain], floats(k, logs)[0][certain]
            logs[certain] = log1mexp(np.logaddexp(part._logcdf(k - 1), part._logsf(k)))
        return logs

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        k, n, a, b = floats(k, self.n, self.alpha, self.beta)
        below, above = np.stack([k, n - k, a, b]), np.stack([n - k - 1, k + 1, b, a])
        # The tail that leads away from the mean has no narrow peak inside it. Where it holds
        # nearly all the mass the distribution is so skewed that the other tail has none either.
        summed_upper = (k + 0.5) * b > (n - k - 0.5) * a
        logs = _summed_tail(*np.where(summed_upper, above, below))
        large = logs > -0.1
        summed_upper ^= large
        logs[large] = _summed_tail(*np.where(summed_upper, above, below)[:, large])
        return np.where(summed_upper == upper, logs, log1mexp(logs))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        shapes = np.broadcast_to(np.stack([self.alpha, self.beta], axis=-1), (*shape, 2))
        chances = draw_dirichlet(rng, shapes)
        return draw_binomial(rng, self.n, chances[..., 0], chances[..., 1])

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"n": self.n.astype(np.int64), "a": self.alpha, "b": self.beta}
