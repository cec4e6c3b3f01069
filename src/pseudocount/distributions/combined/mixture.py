"""A weighted mixture of distributions and points."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.vector import Vector
from pseudocount.distributions.base import Distribution, Kind, Univariate, format_value
from pseudocount.distributions.combined.mixture_sums import Block, MixtureSums
from pseudocount.distributions.families.finite import Finite, normalised_log_weights
from pseudocount.distributions.numerics.probe import BLOCK, kind_of
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array, Function
from pseudocount.special.weighted import draw_positions, weighted_sum


class Mixture(MixtureSums):
    """One of several distributions, chosen at random: p(x) = sum_k w_k p_k(x).

    The components may be of different families, and a number stands for a point. Beside a density,
    `pmf` is the mass on a point and `pdf` is the density of the rest. The last axis of the weights
    runs over the components; they are scaled to sum to one, and are equal unless given. See
    Gelman et al. (2013), Bayesian Data Analysis, chapter 22.

    >>> import pseudocount as pc
    >>> coin = pc.Mixture([0.5, pc.Beta(1, 1)], [3, 1])
    >>> coin
    Mixture(0.75: 0.5, 0.25: Beta(1, 1))
    >>> round(coin.pmf(0.5), 3), round(coin.cdf(0.4), 3), coin.median()
    (0.75, 0.1, 0.5)
    """

    _argument_names = "components", "log_weights"
    _event_ndim = {"log_weights": 1}
    _parts: tuple[Any, ...]

    def __init__(
        self,
        components: Iterable[Distribution | float],
        weights: ArrayLike | None = None,
        *,
        log_weights: ArrayLike | None = None,
    ) -> None:
        if not isinstance(components, Iterable) or isinstance(components, Distribution | Mapping):
            raise ParameterError(
                f"Mixture takes a list of components, like [0.5, Beta(1, 1)], not {components!r}"
            )
        parts = [_component(c) for c in components]
        if not parts:
            raise ParameterError("Mixture needs one or more components")
        logs = normalised_log_weights(len(parts), weights, log_weights)
        batch = _common_shape(logs.shape[:-1], *(c.batch_shape for c in parts))
        if len({_space(c) for c in parts}) > 1:
            raise ParameterError(
                "the components must all be over numbers, or all over the same vectors, unlike "
                + ", ".join(map(repr, parts))
            )
        parts = [c.broadcast_to(batch) for c in parts]
        vars(self).update(_parts=tuple(parts), _cost=sum(c._cost for c in parts))
        self._store(log_weights=np.broadcast_to(logs, (*batch, len(parts))))

    @staticmethod
    def over(stacked: Distribution, log_weights: ArrayLike) -> Mixture:
        """The mixture of the distributions along the last batch axis of `stacked`.

        It has no Python loop over them, and so suits thousands of components.

        >>> import pseudocount as pc
        >>> heads = pc.Mixture.over(pc.Binomial(2, [0.5, 1.0]), log_weights=[0, 0])
        >>> round(heads.pmf(2), 3)
        0.625
        """
        return StackedMixture(stacked, log_weights)

    @property
    def components(self) -> tuple[Any, ...]:
        """The components, each with the mixture's batch shape. A point is a `Finite`."""
        return self._parts

    def _least_known_tail(self) -> float:
        known = (part._least_known_tail() for part in self._parts if isinstance(part, Univariate))
        return max(known, default=0.0)

    @property
    def weights(self) -> Array:
        """The probability of each component, on the last axis."""
        return np.exp(self.log_weights)

    def _rebuild(self, change: Callable[[Array, tuple[int, ...]], Array]) -> Self:
        new = super()._rebuild(change)
        vars(new)["_parts"] = tuple(self._rebuilt(part, change) for part in self._parts)
        return new

    def _rebuilt(
        self, part: Distribution, change: Callable[[Array, tuple[int, ...]], Array]
    ) -> Distribution:
        return part._rebuild(change)

    def __repr__(self) -> str:
        items = []
        for k, part in enumerate(self._parts[:8]):
            point = isinstance(part, Finite) and len(part.labels) == 1
            shown = format_value(part.labels[0]) if point else repr(part)
            items.append(f"{format_value(self.weights[..., k])}: {shown}")
        return f"Mixture({', '.join(items + ['...'] * (len(self._parts) > 8))})"

    def _with(self, parts: list[Distribution]) -> Mixture:
        return Mixture(parts, log_weights=self.log_weights)

    def _ask(self, name: str, *arguments: str) -> list[Distribution]:
        if not all(hasattr(part, name) for part in self._parts):
            raise UndefinedError(f"the components of {self} have no {name}")
        return [getattr(part, name)(*arguments) for part in self._parts]

    def marginal(self, name: Any) -> Mixture:
        """For vector components, the distribution of the element with this name."""
        return self._with(self._ask("marginal", name))

    def marginals(self) -> Mixture:
        """For vector components, each element on its own, with batch shape `(*batch_shape, K)`."""
        return self._with_last_axis(self._ask("marginals"))

    def _with_last_axis(self, parts: list[Distribution]) -> Mixture:
        return Mixture(parts, log_weights=self.log_weights[..., None, :])

    def _kind(self) -> Kind:
        if self._event_shape:
            raise UndefinedError(f"{self} is over vectors; take one of its marginals first")
        kinds = [kind_of(part) for part in self._parts]
        points = np.unique(np.concatenate([k.points for k in kinds]))
        return Kind(any(k.whole for k in kinds), any(k.density for k in kinds), points)

    @property
    def _event_shape(self) -> tuple[int, ...]:
        return self._parts[0]._event_shape

    def _point(self, x: ArrayLike) -> Array:
        return self._parts[0]._point(x)

    def _blocks(self, size: int) -> Iterator[Block]:
        for k, part in enumerate(self._parts):
            logs = self.log_weights[..., k, None]
            if isinstance(part, Mixture):
                yield from ((logs + inner, block) for inner, block in part._blocks(size))
            else:
                yield logs, part[..., None]

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        chosen = draw_positions(rng, self.log_weights, shape)
        result = np.empty(shape + self._event_shape)
        for k, part in enumerate(self._parts):
            here = chosen == k
            if here.any():
                result[here] = part.broadcast_to(shape)[here]._sample(rng, (int(here.sum()),))
        return result

    def _expect(self, function: Function) -> Array:
        values = np.zeros(self.log_weights.shape)
        for k, part in enumerate(self._parts):
            used = self.log_weights[..., k] > -np.inf
            if used.any():
                values[..., k] = _expect_where(used, part, function)
        return weighted_sum(self.log_weights, values)


class StackedMixture(Mixture):
    """The mixture of the distributions along the last batch axis of one; see `Mixture.over`."""

    _argument_names = "stacked", "log_weights"

    def __init__(self, stacked: Distribution, log_weights: ArrayLike) -> None:
        if not isinstance(stacked, Distribution) or not stacked.batch_shape:
            raise ParameterError(f"Mixture.over takes an array of distributions, not {stacked!r}")
        count = _component(stacked).batch_shape[-1]
        if not count:
            raise ParameterError("Mixture needs one or more components")
        logs = normalised_log_weights(count, None, log_weights)
        shape = _common_shape(logs.shape, stacked.batch_shape)
        vars(self).update(_parts=(stacked.broadcast_to(shape),), _cost=count * stacked._cost)
        self._store(log_weights=np.broadcast_to(logs, shape))

    @property
    def stacked(self) -> Any:
        """The components as one distribution, whose last batch axis runs over them."""
        return self._parts[0]

    @property
    def components(self) -> tuple[Any, ...]:
        return tuple(self.stacked[..., k] for k in range(self.log_weights.shape[-1]))

    def _rebuilt(
        self, part: Distribution, change: Callable[[Array, tuple[int, ...]], Array]
    ) -> Distribution:
        return part._rebuild(lambda v, event: change(v, (self.log_weights.shape[-1], *event)))

    def __repr__(self) -> str:
        return f"Mixture.over({self.stacked!r}, {format_value(self.log_weights)})"

    def _with(self, parts: list[Distribution]) -> Mixture:
        return StackedMixture(parts[0], self.log_weights)

    def _with_last_axis(self, parts: list[Distribution]) -> Mixture:
        axis = len(self.batch_shape)
        swapped = parts[0]._rebuild(lambda v, event: np.swapaxes(v, axis, axis + 1))
        return StackedMixture(swapped, self.log_weights[..., None, :])

    def _blocks(self, size: int) -> Iterator[Block]:
        step = max(1, BLOCK // max(1, size * self.stacked._cost))
        for k in range(0, self.log_weights.shape[-1], step):
            yield self.log_weights[..., k : k + step], self.stacked[..., k : k + step]

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        chosen = draw_positions(rng, self.log_weights, shape)
        members = np.indices(self.batch_shape, sparse=True)
        return self.stacked[(*members, chosen)]._sample(rng, shape)

    def _expect(self, function: Function) -> Array:
        axis = len(self.batch_shape) + 1

        def on_block(x: Array) -> Array:
            # The function knows nothing of components, so their axis joins the first.
            x = np.moveaxis(x, axis, 1)
            values = function(x.reshape(-1, *x.shape[2:]))
            values = np.broadcast_to(values, (x.shape[0] * x.shape[1], *self.batch_shape))
            return np.moveaxis(values.reshape(*x.shape[:2], *self.batch_shape), 1, axis)

        sums = [
            weighted_sum(logs, _expect_where(logs > -np.inf, block, on_block))
            for logs, block in self._blocks(256 * self.log_weights[..., 0].size)
        ]
        return np.sum(sums, axis=0)


def _expect_where(used: Array, part: Distribution, function: Function) -> Array:
    """Expectations, with zero for components of weight zero, whose own may not exist."""
    return part._expect(lambda x: np.where(used, function(x), 0.0))


def _component(given: Distribution | float) -> Distribution:
    if isinstance(given, int | float | np.integer | np.floating | Fraction):
        return Finite([given])
    if not isinstance(given, Distribution):
        raise ParameterError(f"a component must be a distribution or a number, not {given!r}")
    if isinstance(given, Finite) and given._numbers is None:
        raise ParameterError(f"a component must be over numbers, unlike {given}")
    return given


def _common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ParameterError(
            f"the shapes of the weights and the components do not broadcast: {shapes}"
        ) from None


def _event_shape(part: Distribution) -> tuple[int, ...]:
    return part._event_shape


def _space(part: Distribution) -> tuple[Hashable, ...]:
    """What must agree for two components to be over the same values."""
    if not part._event_shape:
        return ()
    if isinstance(part, Mixture):
        return _space(part._parts[0])
    return part._event_shape, kind_of(part).whole, isinstance(part, Vector)
