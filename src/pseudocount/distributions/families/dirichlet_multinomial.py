"""The Dirichlet-multinomial distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.choice import require_categories
from pseudocount.distributions.abstract.count_vector import CountVector, apportion
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.distributions.families.beta_binomial import BetaBinomial
from pseudocount.special.counts import dirichlet_multinomial_logpmf, sum_of_others
from pseudocount.special.draws import draw_dirichlet, draw_multinomial
from pseudocount.special.logs import NEARLY_CERTAIN, Array, floats


class DirichletMultinomial(CountVector):
    """The counts of n choices whose shared chances have a Dirichlet distribution.

    P(k) = n! / prod(k_i!) * B(alpha + k) / B(alpha), where B is the multivariate beta function
    (Mosimann, 1962). The marginals are beta-binomial.

    >>> import pseudocount as pc
    >>> round(pc.DirichletMultinomial(3, [1, 1, 1]).pmf([2, 0, 1]), 8)
    0.1
    """

    _scipy_name = "dirichlet_multinomial"
    _event_ndim = {"alpha": 1}
    alpha: Array

    def __init__(self, n: ArrayLike, alpha: ArrayLike) -> None:
        alpha = require_categories("alpha", checked("alpha", alpha, "positive", MAX_COUNT), least=2)
        self._store(n=checked("n", n, "count", MAX_COUNT), alpha=alpha)

    def _marginals(self) -> BetaBinomial:
        return BetaBinomial(self.n[..., None], self.alpha, sum_of_others(self.alpha))

    def _mode(self) -> Array:
        # A kth count multiplies the probability by 1 + (alpha - 1) / k. With no alpha above 1
        # that factor never falls, so one category takes all.
        top = self.alpha.max(axis=-1, keepdims=True)
        best = self.alpha == top
        counts = apportion(self.n, np.where(top > 1, np.maximum(self.alpha - 1, 0), best))
        tied = (top <= 1) & (best.sum(axis=-1, keepdims=True) > 1) & (self.n[..., None] > 0)
        return np.where(tied, np.nan, counts)

    def _log_mass(self, k: Array) -> Array:
        logs = np.asarray(dirichlet_multinomial_logpmf(k, self.alpha))
        certain = np.asarray(logs > NEARLY_CERTAIN)
        if certain.any():
            # Only a vector with all its counts in one category can be this probable.
            k, alpha = (v[certain] for v in floats(k, self.alpha))
            chosen = np.arange(len(k)), k.argmax(axis=-1)
            marginal = BetaBinomial(k[chosen], alpha[chosen], sum_of_others(alpha)[chosen])
            logs[certain] = marginal._log_mass(k[chosen])
        return logs

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_multinomial(rng, self.n, draw_dirichlet(rng, self.broadcast_to(shape).alpha))

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"alpha": self.alpha, "n": self.n.astype(np.int64)}
