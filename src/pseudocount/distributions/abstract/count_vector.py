"""The base of distributions that share n trials out among categories."""

import numpy as np

from pseudocount.distributions.abstract.discrete import require_few_terms
from pseudocount.distributions.abstract.vector import Vector
from pseudocount.special.logs import Array, Function
from pseudocount.special.stirling import exact_product, log_choose
from pseudocount.special.sums import ragged_range
from pseudocount.special.weighted import weighted_sum


def apportion(n: Array, weights: Array) -> Array:
    """The counts k with total n that maximise prod(weights^k / k!); NaN where several do.

    These are floor(c * weights) for a suitable c, which is D'Hondt's rule for sharing out seats.
    """
    n, p = n[..., None], weights / weights.sum(axis=-1, keepdims=True)
    # The search is for c - n, with the whole parts set aside so that a large n loses no digits.
    quota, error = exact_product(n, p)
    whole = np.floor(quota)
    part, left = quota - whole + error, n - whole.sum(axis=-1, keepdims=True)

    def extra(c: Array) -> Array:
        return np.floor(part + c * p)

    low, high = np.full(left.shape, -8.0), np.full(left.shape, p.shape[-1] + 8.0)
    for _ in range(64):
        middle = (low + high) / 2
        enough = extra(middle).sum(axis=-1, keepdims=True) >= left
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    rounding = np.minimum(2e-15 * (n + p.shape[-1]), 1e-9)
    tied = extra(high + rounding).sum(axis=-1, keepdims=True) > left
    return np.where(n == 0, 0.0, np.where(tied, np.nan, whole + extra(high)))


def _bounded_vectors(total: int, length: int) -> Array:
    """Every vector of counts that has a length and at most a total, one to a row."""
    left, steps = np.array([total]), []
    for _ in range(length):
        parent, count = ragged_range(left + 1)
        left = left[parent] - count
        steps.append((parent.astype(np.int32), count.astype(np.int32)))
    vectors = np.empty((len(left), length), dtype=np.int32)
    rows: Array = np.arange(len(left))
    for column, (parent, count) in reversed(list(enumerate(steps))):
        vectors[:, column], rows = count[rows], parent[rows]
    return vectors


class CountVector(Vector):
    """Counts that sum to n. `expect` enumerates them, up to `MAX_TERMS` entries in all."""

    n: Array

    def _log_mass(self, k: Array) -> Array:
        """The log probability of counts, given their own total."""
        raise NotImplementedError

    def _logpmf(self, x: Array) -> Array:
        whole = ((x >= 0) & (x == np.floor(x)) & np.isfinite(x)).all(axis=-1)
        logs = np.minimum(self._log_mass(np.where(whole[..., None], x, 0.0)), 0.0)
        total = x.sum(axis=-1)
        return np.where(whole & (total == self.n), logs, np.where(np.isnan(total), np.nan, -np.inf))

    def _expect(self, function: Function) -> Array:
        most, free = int(self.n.max(initial=0)), self._categories - 1
        entries = max(1, self.n.size) * self._categories
        require_few_terms(entries * float(np.exp(log_choose(most + free, free))))
        heads, n = _bounded_vectors(most, free), self.n[..., None]
        total, block = np.zeros(self.batch_shape), max(1, 100_000 // entries)
        for first in range(0, len(heads), block):
            head = heads[first : first + block].reshape(-1, *[1] * self.n.ndim, free)
            fits = head.sum(axis=-1, keepdims=True) <= n
            head = np.where(fits, head, 0.0)
            k = np.concatenate([head, n - head.sum(axis=-1, keepdims=True)], axis=-1)
            logs = np.where(fits[..., 0], self._log_mass(k), -np.inf)
            total = total + weighted_sum(logs, self._per_vector(function(k), k), axis=0)
        return total
