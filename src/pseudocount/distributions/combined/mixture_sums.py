"""The methods of a mixture that are sums over its components."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.numeric import Numeric
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import (
    TIE,
    distinct,
    evaluate,
    kind_of,
    landmarks,
    snapped,
    support_edges,
)
from pseudocount.distributions.numerics.quantiles import least_value, member_numbers, nearer_tail
from pseudocount.errors import UndefinedError
from pseudocount.special.logs import NEARLY_CERTAIN, Array, log1mexp, log_sum_exp
from pseudocount.special.weighted import weighted_sum, weighted_var

#: Log weights and components, both with the mixture's batch shape and one more axis.
Block: TypeAlias = tuple[Array, Univariate]

_FEW = 8  # components whose landmarks are all kept
_IN_GAP = 1e-5  # whole components this near to the target tail put a quantile in a gap


class MixtureSums(Numeric):
    """Densities, tails and moments of a mixture whose components come in blocks."""

    #: The log probability of each component, on the last axis.
    log_weights: Array

    def _blocks(self, size: int) -> Iterator[Block]:
        """The components, in blocks that are small enough to evaluate at `size` values each."""
        raise NotImplementedError

    def _terms(self, x: Array) -> Iterator[tuple[Array, Univariate, Array]]:
        """Each block, and x with an axis for its components."""
        cut = x.ndim - len(self._event_shape)
        size = math.prod(np.broadcast_shapes(x.shape[:cut], self.batch_shape))
        return ((logs, block, np.expand_dims(x, cut)) for logs, block in self._blocks(size))

    def _log_mixed(self, method: Callable[..., Array], *arrays: Array) -> Array:
        """The log of the weighted sum of exp(method(component, *arrays)), over single numbers."""
        total = np.array(-np.inf)
        size = math.prod(np.broadcast_shapes(arrays[0].shape, self.batch_shape))
        for logs, block in self._blocks(size):
            each = method(block, *(v[..., None] for v in arrays))
            total = np.logaddexp(total, log_sum_exp(np.where(logs > -np.inf, logs + each, -np.inf)))
        return total

    def _log_sum(
        self, name: str, x: Array, wanted: Callable[[Univariate], bool] | None = None
    ) -> Array:
        total = None
        for logs, block, at in self._terms(x):
            if wanted is None or wanted(block):
                term = _log_total(logs, getattr(block, name)(at))
                total = term if total is None else np.logaddexp(total, term)
        if total is None:
            raise UndefinedError(f"{self} is continuous: use pdf or cdf, not pmf")
        return total

    def _logpdf(self, x: Array) -> Array:
        if not any(kind_of(block).density for _, block in self._blocks(0)):
            return self._logpmf(x)
        return self._log_sum("_logpdf", x, lambda block: kind_of(block).density)

    def _logpmf(self, x: Array) -> Array:
        return self._log_sum("_logpmf", x, lambda block: kind_of(block).atoms)

    def _log_tail(self, x: Array, upper: bool) -> Array:
        name, other = ("_logsf", "_logcdf") if upper else ("_logcdf", "_logsf")
        kind_of(self)  # refuses vectors
        tail = np.array(self._log_sum(name, x))
        # The log of a tail near 1 has its digits in the other tail.
        near_one = tail > NEARLY_CERTAIN
        if near_one.any():
            members = np.broadcast_to(member_numbers(self.batch_shape), tail.shape)[near_one]
            x = np.broadcast_to(x, tail.shape)[near_one]
            tail[near_one] = log1mexp(evaluate(self, lambda d, v: d._log_sum(other, v), members, x))
        return tail

    def _gathered(
        self, method: Callable[[Univariate], ArrayLike], event: tuple[int, ...] = ()
    ) -> Array:
        """A value for every component, on the axis after the batch."""
        blocks = self._blocks(math.prod(self.batch_shape))
        each = [np.broadcast_to(method(block), logs.shape + event) for logs, block in blocks]
        return np.concatenate(each, axis=len(self.batch_shape))

    def _all_log_weights(self, event: tuple[int, ...] = ()) -> Array:
        logs = np.concatenate([logs for logs, _ in self._blocks(0)], axis=-1)
        return logs.reshape(logs.shape + (1,) * len(event))

    def _proper(self) -> Array:
        unused = np.isneginf(self._all_log_weights())
        return np.asarray((self._gathered(lambda block: block._proper()) | unused).all(axis=-1))

    def _support(self) -> tuple[Array, Array]:
        kind_of(self)  # refuses vectors
        used = self._all_log_weights() > -np.inf
        low = np.where(used, self._gathered(lambda block: block._support()[0]), np.inf)
        high = np.where(used, self._gathered(lambda block: block._support()[1]), -np.inf)
        return low.min(axis=-1), high.max(axis=-1)

    def _mean(self) -> Array:
        event = self._event_shape
        means = self._gathered(lambda block: block._mean(), event)
        return weighted_sum(self._all_log_weights(event), means, len(self.batch_shape))

    def _var(self) -> Array:
        event = self._event_shape
        means = self._gathered(lambda block: block._mean(), event)
        variances = self._gathered(lambda block: block._var(), event)
        return weighted_var(self._all_log_weights(event), means, variances, len(self.batch_shape))

    def _location(self) -> tuple[Array, Array]:
        try:
            return self._mean(), np.sqrt(self._var())
        except NotImplementedError:
            return super()._location()

    def _landmarks(self) -> Array:
        found = [np.full((1, *self.batch_shape), np.nan)]
        for logs, block in self._blocks(16 * math.prod(self.batch_shape)):
            kind = kind_of(block)
            if kind.whole or kind.density:
                marks = landmarks(block)
                marks = snapped(marks) if self._cost > _FEW else marks
                marks = np.where(
                    logs > -np.inf, np.concatenate([marks, support_edges(block)]), np.nan
                )
                marks = np.moveaxis(marks, -1, 0).reshape(-1, *self.batch_shape)
                found.append(distinct(marks) if self._cost > _FEW else marks)
        return np.concatenate(found)

    def _quantile(self, p: Array, upper: bool) -> Array:
        """The usual search, repeated where it ends in a gap between components.

        In a gap the cdf equals p to rounding over a wide range, as at the median of two distant
        components of equal weight. The quantile is then where their tails across x balance.
        """
        result = super()._quantile(p, upper)
        kind = kind_of(self)
        tail, above = (np.broadcast_to(v, result.shape) for v in nearer_tail(p, upper, False))
        logs = self._all_log_weights()
        if logs.shape[-1] == 1 or not (kind.whole or kind.density):
            return result
        flat = np.asarray(np.abs(self._cdf_minus_target(result, tail, above)[0]) < _IN_GAP * tail)
        if not flat.any():
            return result
        given = member_numbers(self.batch_shape), tail, above, *self._support(), self._location()[1]
        members, tail, above, low, high, scale = (
            np.broadcast_to(v, result.shape)[flat] for v in given
        )

        def balance(mixture: MixtureSums, x: Array, tail: Array, above: Array) -> Array:
            whole_weights, gained, lost = mixture._cdf_minus_target(x, tail, above)
            whole_weights = np.where(
                np.abs(whole_weights) < 2e-15 * tail * (1 - np.log(tail)), 0.0, whole_weights
            )
            gained = np.logaddexp(gained, np.log(np.maximum(whole_weights, 0)))
            lost = np.logaddexp(lost, np.log(np.maximum(-whole_weights, 0)))
            return np.where(gained == lost, 0.0, gained - lost) + TIE * kind.atoms

        def excess(x: Array, rows: Array) -> Array:
            return evaluate(self, balance, members[rows], x, tail[rows], above[rows])

        result[flat] = least_value(excess, kind, low, high, result[flat], scale)
        return result

    def _cdf_minus_target(self, x: Array, tail: Array, above: Array) -> tuple[Array, Array, Array]:
        """P(X <= x) less its target, in three terms that do not cancel: a + exp(b) - exp(c).

        a counts each component wholly on the side of x where most of it lies. b is the log mass
        below x of the components counted above, and c the log mass above x of those counted below.
        """
        weight, gained, lost = np.zeros(()), np.array(-np.inf), np.array(-np.inf)
        for logs, block, at in self._terms(x):
            below, beyond = block._logcdf(at), block._logsf(at)
            kind = kind_of(block)
            if not (kind.whole or kind.density):
                side = np.where(above[..., None], beyond, below)
                weight = weight + np.exp(_log_total(logs, side))
                continue
            left = below > beyond
            weight = weight + np.where(left != above[..., None], np.exp(logs), 0.0).sum(axis=-1)
            gained = np.logaddexp(gained, _log_total(logs, np.where(left, -np.inf, below)))
            lost = np.logaddexp(lost, _log_total(logs, np.where(left, beyond, -np.inf)))
        return np.where(above, tail - weight, weight - tail), gained, lost


def _log_total(log_weights: Array, logs: Array) -> Array:
    terms = np.where(log_weights > -np.inf, log_weights + logs, -np.inf)
    return terms[..., 0] if terms.shape[-1] == 1 else log_sum_exp(terms)
