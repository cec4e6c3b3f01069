"""The multinomial distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.choice import checked_shares
from pseudocount.distributions.abstract.count_vector import CountVector, apportion
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.distributions.families.binomial import Binomial
from pseudocount.special.counts import multinomial_logpmf, sum_of_others
from pseudocount.special.draws import draw_multinomial
from pseudocount.special.logs import Array


class Multinomial(CountVector):
    """The counts of n independent choices: P(k) = n! prod(p_i^k_i / k_i!).

    The marginals are binomial (Johnson, Kotz and Balakrishnan, 1997, chapter 35).

    >>> import pseudocount as pc
    >>> round(pc.Multinomial(3, [0.5, 0.25, 0.25]).pmf([1, 1, 1]), 8)
    0.1875
    """

    _scipy_name = "multinomial"
    _event_ndim = {"p": 1}
    p: Array

    def __init__(self, n: ArrayLike, p: ArrayLike) -> None:
        self._store(n=checked("n", n, "count", MAX_COUNT), p=checked_shares(p, least=2))

    def _marginals(self) -> Binomial:
        return Binomial(self.n[..., None], self.p, np.minimum(sum_of_others(self.p), 1.0))

    def _mode(self) -> Array:
        return apportion(self.n, self.p)

    def _log_mass(self, k: Array) -> Array:
        return multinomial_logpmf(k, self.p)

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_multinomial(rng, self.n, self.broadcast_to(shape).p)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        return {"n": self.n.astype(np.int64), "p": self.p.copy()}
