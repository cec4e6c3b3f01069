"""Running estimates of a probability, for many parameter values and blocks at once."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import special

from pseudocount.special.logs import Array

#: Numbers in the change-point observer's beliefs at one time, so that they stay in the cache.
_BELIEFS = 1 << 16


def block_starts(labels: Array) -> Array:
    """The rows at which the label changes. An empty label continues the block before it."""
    named = np.flatnonzero(labels != "")
    changes = named[labels[named] != np.append("", labels[named][:-1])]
    return np.union1d(np.zeros(min(1, len(labels)), dtype=int), changes)


class Draws:
    """Blocks of draws side by side, the longest first, so that one step serves them all.

    Each observer takes parameters of shape (m, 1), or (m, rows) where the value at each draw
    differs. It gives the estimate after each draw, with shape (m, rows).
    """

    def __init__(self, draws: Array, labels: Array) -> None:
        starts = block_starts(labels)
        lengths = np.diff(starts, append=len(draws))
        trial = np.arange(len(draws)) - np.repeat(starts, lengths)
        order = np.lexsort((-np.repeat(lengths, lengths), trial))
        self._draws, self._order, self._back = draws[order].astype(int), order, np.argsort(order)
        self._edges = np.append(0, np.cumsum(np.bincount(trial))).tolist()
        self._blocks, self._trial = len(starts), trial
        ones = np.cumsum(draws)
        self._ones = ones - np.repeat((ones - draws)[starts], lengths)

    def _steps(self) -> Iterator[tuple[slice, int]]:
        """The rows of each step, and how many blocks last that long."""
        return ((slice(start, stop), stop - start) for start, stop in pairwise(self._edges))

    def _by_step(self, values: Array) -> Array:
        """A parameter with shape (rows, m), and its rows in the order of the steps."""
        if values.shape[1] == 1:
            return np.broadcast_to(values.T, (len(self._draws), len(values)))
        return values.T[self._order]

    def _leaky_sum(self, rate: Array, start: float, added: Array) -> Array:
        """s <- (1 - rate) s + added, where `added` is in the order of the steps."""
        sums, kept = np.array(added, dtype=float, order="C"), self._by_step(1 - rate)
        last = np.broadcast_to(start, (self._blocks, len(rate)))
        for rows, live in self._steps():
            now = sums[rows]
            now += kept[rows] * last[:live]
            last = now
        return sums[self._back].T

    def delta(self, learning_rate: Array) -> Array:
        """e <- e + learning_rate (draw - e), from 1/2."""
        return self._leaky_sum(
            learning_rate, 0.5, self._draws[:, None] * self._by_step(learning_rate)
        )

    def counting(self, pseudocount: Array) -> Array:
        """(ones + pseudocount) / (draws + 2 pseudocount)."""
        return (self._ones + pseudocount) / (self._trial + 1 + 2 * pseudocount)

    def forgetting(self, forgetting: Array, pseudocount: Array) -> Array:
        """The same with counts that lose a share before each draw."""
        shape = len(self._draws), len(forgetting)
        if forgetting.shape[1] == 1:
            ages = np.arange(len(self._edges) - 1)
            seen = np.cumsum((1 - forgetting) ** ages, axis=1)[:, self._trial]
        else:
            seen = self._leaky_sum(forgetting, 0.0, np.ones(shape))
        ones = self._leaky_sum(forgetting, 0.0, np.broadcast_to(self._draws[:, None], shape))
        return (ones + pseudocount) / (seen + 2 * pseudocount)

    def change_point(self, change_rate: Array, grid: int) -> Array:
        """The posterior mean of a probability that jumps between `grid` values from 0 to 1."""
        p = np.linspace(0, 1, grid)
        means = np.empty((len(change_rate), len(self._draws)))
        jumps = (change_rate > 0).any(axis=1)
        some = np.flatnonzero(jumps)
        size = max(1, _BELIEFS // max(1, self._blocks * grid))
        for start in range(0, len(some), size):
            at = some[start : start + size]
            means[at] = self._filtered(change_rate[at], p)
        if len(some) < len(change_rate):
            # With no jumps to revive it, a belief that has underflowed would be lost for good.
            ones, zeros = self._ones[:, None], (self._trial + 1 - self._ones)[:, None]
            logs = special.xlogy(ones, p) + special.xlog1py(zeros, -p)
            means[~jumps] = special.softmax(logs, axis=1) @ p
        return means

    def _filtered(self, rate: Array, p: Array) -> Array:
        """The forward algorithm. Beliefs have shape (blocks, grid, m) and are scaled lazily."""
        likelihood, moments = np.array([1 - p, p])[:, :, None], np.array([np.ones_like(p), p])
        arrives = np.maximum(rate, 1e-290) / (len(p) - 1)
        stays, arrives = self._by_step(1 - rate - arrives), self._by_step(arrives)
        belief, total = np.ones((self._blocks, len(p), len(rate))), np.full((1, 1, 1), len(p))
        means = np.empty((len(self._draws), len(rate)))
        for rows, live in self._steps():
            belief = belief[:live]
            belief *= stays[rows, None] / total[:live]
            belief += arrives[rows, None]
            belief *= likelihood[self._draws[rows]]
            sums = moments @ belief
            total = sums[:, :1]
            np.divide(sums[:, 1], sums[:, 0], out=means[rows])
        return means[self._back].T
