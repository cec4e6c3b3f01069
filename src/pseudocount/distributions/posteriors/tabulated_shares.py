"""A distribution over shares that was found numerically."""

from collections.abc import Callable
from typing import Self

import numpy as np

from pseudocount.distributions.abstract.vector import Vector
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.errors import UndefinedError
from pseudocount.special.logs import Array, Function
from pseudocount.special.weighted import draw_positions, weighted_sum


class TabulatedShares(Vector):
    """Shares that sum to one: the marginal of each of the `parts`, and weighted `points`.

    >>> import pseudocount as pc
    >>> fit = pc.integrate(lambda w: 0 * w[:, 0], {"w": pc.Dirichlet([1, 3])})
    >>> fit.posterior["w"].mean().round(6)
    array([0.25, 0.75])
    """

    _argument_names = "parts", "points", "log_weights"
    _event_ndim = {"points": 2, "log_weights": 1}
    parts: Tabulated
    points: Array
    log_weights: Array

    def __init__(self, parts: Tabulated, points: Array, log_weights: Array) -> None:
        self._store(points=points, log_weights=log_weights)
        vars(self)["parts"] = parts

    def _rebuild(self, change: Callable[[Array, tuple[int, ...]], Array]) -> Self:
        new = super()._rebuild(change)
        vars(new)["parts"] = self.parts._rebuild(
            lambda v, rest: change(v, (self._categories, *rest))
        )
        return new

    def __repr__(self) -> str:
        return repr(self.parts).replace("Tabulated", "TabulatedShares")

    def _marginals(self) -> Tabulated:
        return self.parts

    def _mode(self) -> Array:
        raise UndefinedError(
            "only each share's own mode is known: see marginals(), or the fit's map"
        )

    def _logpdf(self, x: Array) -> Array:
        raise UndefinedError("only each share's own density is known: see marginals()")

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        members = np.indices(self.batch_shape, sparse=True)
        return self.points[(*members, draw_positions(rng, self.log_weights, shape))]

    def _expect(self, function: Function) -> Array:
        x = np.moveaxis(self.points, -2, 0)
        values = self._per_vector(np.asarray(function(x), dtype=float), x)
        return weighted_sum(np.moveaxis(self.log_weights, -1, 0), values, axis=0)
