"""A distribution over a finite set of labelled hypotheses, kept in log space."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Kind, Limits, Univariate, checked, format_value, unwrap
from pseudocount.distributions.numerics.probe import TIE
from pseudocount.distributions.numerics.quantiles import nearer_tail
from pseudocount.distributions.numerics.regions import Pieces, most_probable, runs
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array, Function, log1mexp, log_normalise, log_sum_exp
from pseudocount.special.weighted import (
    count_below,
    draw_positions,
    pick,
    weighted_sum,
    weighted_var,
)


class Finite(Univariate):
    """Probabilities for any labels: P(label) = weight / sum of the weights.

    Give a mapping from labels to weights, or labels alone for equal weights, or labels and an
    array of weights whose last axis runs over them. Means, tails and intervals need labels that
    are numbers.

    >>> import pseudocount as pc
    >>> coins = pc.Finite({"fair": 3, "two-headed": 1})
    >>> round(coins.pmf("fair"), 2), round(coins.odds("fair", "two-headed"), 2)
    (0.75, 3.0)
    """

    _argument_names = "labels", "log_weights"
    _event_ndim = {"log_weights": 1}
    labels: tuple[Any, ...]
    #: The log probability of each label, on the last axis.
    log_weights: Array
    _positions: dict[Hashable, int]
    _numbers: Array | None

    def __init__(
        self,
        labels: Mapping[Any, ArrayLike] | Iterable[Hashable],
        weights: ArrayLike | None = None,
        *,
        log_weights: ArrayLike | None = None,
    ) -> None:
        if isinstance(labels, Mapping) + (weights is not None) + (log_weights is not None) > 1:
            raise ParameterError("give Finite its weights in one way only")
        if not isinstance(labels, Iterable) or isinstance(labels, str):
            raise ParameterError(f"Finite takes labels, like {{0.5: 1, 0.9: 1}}, not {labels!r}")
        names = tuple(v.item() if isinstance(v, np.generic) else v for v in labels)
        try:
            positions = {name: i for i, name in enumerate(names)}
        except TypeError:
            raise ParameterError("a label must be hashable, like a number, text or tuple") from None
        if not names or len(positions) < len(names):
            raise ParameterError("Finite needs one or more labels, each given once")
        if isinstance(labels, Mapping):
            each = [checked("a weight", w, "nonnegative") for w in labels.values()]
            try:
                weights = np.stack(np.broadcast_arrays(*each), axis=-1)
            except ValueError:
                raise ParameterError("the shapes of the labels' weights do not broadcast") from None
        logs = normalised_log_weights(len(names), weights, log_weights)
        numeric = all(isinstance(name, Real) for name in names)
        numbers = checked("a label", np.array(names), "real") if numeric else None
        vars(self).update(labels=names, _positions=positions, _numbers=numbers)
        self._store(log_weights=logs)

    @property
    def probabilities(self) -> dict[Any, Any]:
        """Each label's probability."""
        return {k: unwrap(np.exp(self.log_weights[..., i])) for k, i in self._positions.items()}

    def __repr__(self) -> str:
        items = [
            f"{format_value(label)}: {format_value(np.exp(self.log_weights[..., i]))}"
            for i, label in enumerate(self.labels[:8])
        ]
        return f"Finite({{{', '.join(items + ['...'] * (len(self.labels) > 8))}}})"

    def _position(self, label: Hashable) -> int:
        if not isinstance(label, Hashable) or label not in self._positions:
            raise ParameterError(f"{label!r} is not one of the labels of {self}")
        return self._positions[label]

    def log_odds(self, label: Hashable, against: Hashable | None = None) -> Any:
        """The log odds of a label against another, or against all the rest."""
        i = self._position(label)
        if against is None:
            rest = log_sum_exp(np.delete(self.log_weights, i, axis=-1))
        else:
            rest = self.log_weights[..., self._position(against)]
        return self._call(lambda: self.log_weights[..., i] - rest)

    def odds(self, label: Hashable, against: Hashable | None = None) -> Any:
        """P(label) / P(against). Past 1e308 it is infinite; `log_odds` still has it."""
        return self._call(lambda: np.exp(self.log_odds(label, against)))

    @property
    def _values(self) -> Array:
        if self._numbers is None:
            raise UndefinedError(f"the labels of {self} are not numbers")
        return self._numbers

    def _label_array(self) -> Array:
        if self._numbers is not None:
            return self._numbers
        return np.fromiter(self.labels, dtype=object, count=len(self.labels))

    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(self._values)
        return self._values[order], self.log_weights[..., order]

    def _kind(self) -> Kind:
        return Kind(points=np.sort(self._values))

    def _padded(self, logs: Array) -> Array:
        return np.concatenate([logs, np.full((*self.batch_shape, 1), -np.inf)], axis=-1)

    def _point(self, x: Any) -> Array:
        return x if self._numbers is None else super()._point(x)

    def _logpmf(self, x: Any) -> Array:
        if self._numbers is None:
            many = isinstance(x, list | np.ndarray)
            at = np.array([self._position(v) for v in x] if many else self._position(x))
            return pick(self.log_weights, at)
        values, logs = self._sorted()
        at = np.minimum(np.searchsorted(values, x), len(values) - 1)
        return np.where(
            values[at] == x, pick(logs, np.asarray(at)), np.where(np.isnan(x), x, -np.inf)
        )

    def _log_tail(self, x: Array, upper: bool) -> Array:
        values, logs = self._sorted()
        below = self._padded(np.logaddexp.accumulate(logs, axis=-1))
        above = self._padded(np.logaddexp.accumulate(logs[..., ::-1], axis=-1)[..., ::-1])
        at = np.asarray(np.searchsorted(values, x, side="right"))
        tails = pick(below, at - 1), pick(above, at)
        wanted, other = tails[::-1] if upper else tails
        # The log of a tail near 1 has its digits in the other tail.
        return np.where(np.isnan(x), x, np.where(wanted > other, log1mexp(other), wanted))

    def _quantile(self, p: Array, upper: bool) -> Array:
        values, logs = self._sorted()
        tail, above = nearer_tail(p, upper, atoms=True)
        # A finite log makes a tail of zero pass over labels of probability zero.
        target = np.maximum(np.log(tail), -np.finfo(float).max)
        first = count_below(np.logaddexp.accumulate(logs, axis=-1), target)
        last = count_below(np.logaddexp.accumulate(logs[..., ::-1], axis=-1), target)
        return values[np.where(above, len(values) - 1 - last, first)]

    def _support(self) -> tuple[Array, Array]:
        possible = self.log_weights > -np.inf
        low = np.where(possible, self._values, np.inf).min(axis=-1)
        return low, np.where(possible, self._values, -np.inf).max(axis=-1)

    def _mean(self) -> Array:
        return weighted_sum(self.log_weights, self._values)

    def _var(self) -> Array:
        return weighted_var(self.log_weights, self._values, np.zeros(1))

    def _mode(self) -> Array:
        best = self.log_weights >= self.log_weights.max(axis=-1, keepdims=True) - TIE
        found = self._label_array()[np.argmax(best, axis=-1)[..., None]][..., 0]
        return np.where(best.sum(axis=-1) == 1, found, np.nan)

    def _pieces(self, mass: float) -> Pieces:
        values, logs = self._sorted()
        return runs(values, most_probable(logs.reshape(-1, len(values)), mass))

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        low, high = self._pieces(mass).intervals(math.prod(self.batch_shape))
        return low.reshape(self.batch_shape), high.reshape(self.batch_shape)

    def _hdi_region(self, mass: float) -> list[Limits]:
        return list(zip(*self._pieces(mass)[1:], strict=True))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._label_array()[draw_positions(rng, self.log_weights, shape)[..., None]][..., 0]

    def expect(self, function: Callable[[Any], Any] | None = None) -> Any:
        """The expectation of a function of the labels; with no function, the mean.

        Numbers go to the function as one array of shape `(m, *batch_shape)`, other labels one at
        a time. A label that has probability zero adds nothing, whatever its value.
        """
        return super().expect(function)

    def _expect(self, function: Function) -> Array:
        logs = np.moveaxis(self.log_weights, -1, 0)
        if self._numbers is None:
            values = np.array([np.broadcast_to(function(v), self.batch_shape) for v in self.labels])
        else:
            points = self._numbers.reshape(-1, *[1] * len(self.batch_shape))
            values = np.asarray(function(np.broadcast_to(points, logs.shape)), dtype=float)
        return weighted_sum(logs, values, axis=0)

    def _scipy(self, stats: ModuleType) -> Any:
        if self.batch_shape:
            raise UndefinedError("SciPy has no array of finite distributions; index it first")
        return stats.rv_discrete(values=(self._values, np.exp(self.log_weights)))()


def normalised_log_weights(
    count: int, weights: ArrayLike | None, log_weights: ArrayLike | None
) -> Array:
    """Log probabilities of `count` alternatives from weights, their logs, or neither (equal)."""
    if weights is not None and log_weights is not None:
        raise ParameterError("give weights or log_weights, not both")
    if log_weights is None:
        given = np.ones(count) if weights is None else checked("a weight", weights, "nonnegative")
        with np.errstate(divide="ignore"):
            logs = np.log(given)
    else:
        try:
            logs = np.array(log_weights, dtype=float)
        except (TypeError, ValueError):
            raise ParameterError(f"log weights must be numbers, not {log_weights!r}") from None
    if logs.shape[-1:] != (count,):
        raise ParameterError(f"there must be {count} weights on the last axis, not {logs.shape}")
    if not np.isfinite(logs.max(axis=-1)).all():
        raise ParameterError("the weights must be finite, and not all zero")
    # Weights that are normalised already keep their bits, so that a saved copy is equal.
    done = np.abs(log_sum_exp(logs, keepdims=True)) < 1e-14
    return np.where(done, logs, log_normalise(logs))
