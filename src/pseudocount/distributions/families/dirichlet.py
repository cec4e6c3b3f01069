"""The Dirichlet distribution."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.choice import (
    SUM_TOLERANCE,
    checked_shares,
    require_categories,
    rescaled,
)
from pseudocount.distributions.abstract.elicitation import mean_and_strength
from pseudocount.distributions.abstract.vector import Vector
from pseudocount.distributions.base import MAX_COUNT, checked
from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.numerics.simplex import dirichlet_expectation
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.counts import dirichlet_logpdf, sum_of_others
from pseudocount.special.draws import draw_dirichlet
from pseudocount.special.logs import Array, Function


class Dirichlet(Vector):
    """Shares that sum to 1, with density Gamma(sum(alpha)) prod(x^(alpha - 1) / Gamma(alpha)).

    The marginals are beta distributions (Kotz, Balakrishnan and Johnson, 2000, chapter 49). A zero
    in alpha makes an improper prior. The mode is NaN where the density is flat, or unbounded on a
    face, as it is when any alpha is below 1. `expect` integrates over at most 5 categories, and
    refuses a function that is too rough for an error of 1e-9.

    >>> import pseudocount as pc
    >>> pc.Dirichlet([2, 1, 1]).mean().tolist()
    [0.5, 0.25, 0.25]
    """

    _scipy_name = "dirichlet"
    _event_ndim = {"alpha": 1}
    alpha: Array

    def __init__(self, alpha: ArrayLike) -> None:
        alpha = checked("alpha", alpha, "nonnegative", MAX_COUNT)
        self._store(alpha=require_categories("alpha", alpha, least=2))

    @classmethod
    def from_pseudocounts(cls, counts: ArrayLike) -> Self:
        """Dirichlet(counts + 1): a flat prior after these imagined outcomes.

        >>> import pseudocount as pc
        >>> pc.Dirichlet.from_pseudocounts([4, 0, 1])
        Dirichlet([5, 1, 2])
        """
        counts = checked("a pseudocount", counts, "real")
        if (counts <= -1).any():
            raise ParameterError(f"a pseudocount must be above -1, not {counts.min():.15g}")
        return cls(counts + 1)

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: ArrayLike) -> Self:
        """Dirichlet(mean strength): mean shares that weigh as much as so many trials.

        >>> import pseudocount as pc
        >>> pc.Dirichlet.from_mean([0.5, 0.3, 0.2], 10)
        Dirichlet([5, 3, 2])
        """
        each = checked("strength", strength, "positive")[..., None]
        return cls(np.multiply(*mean_and_strength(checked_shares(mean, least=2), each)))

    def _proper(self) -> Array:
        return np.asarray((self.alpha > 0).all(axis=-1))

    def _marginals(self) -> Beta:
        self._require_proper()
        return Beta(self.alpha, sum_of_others(self.alpha))

    def _mode(self) -> Array:
        excess = self.alpha - 1
        bounded = (excess >= 0).all(axis=-1, keepdims=True)
        return np.where(bounded, excess / excess.sum(axis=-1, keepdims=True), np.nan)

    def _logpdf(self, x: Array) -> Array:
        total = x.sum(axis=-1)
        outside = (x < 0).any(axis=-1) | (np.abs(total - 1) > SUM_TOLERANCE)
        return np.where(outside, -np.inf, dirichlet_logpdf(rescaled(x, total), self.alpha))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return draw_dirichlet(rng, self.broadcast_to(shape).alpha)

    def _expect(self, function: Function) -> Array:
        return dirichlet_expectation(lambda x: self._per_vector(function(x), x), self.alpha)

    def _scipy_arguments(self) -> dict[str, ArrayLike]:
        if self.batch_shape:
            raise UndefinedError(f"SciPy has no array of {type(self).__name__}; index it first")
        return {"alpha": self.alpha}
