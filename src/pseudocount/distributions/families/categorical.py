"""The categorical distribution."""

from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.abstract.choice import (
    Choice,
    checked_scores,
    checked_shares,
    require_categories,
)
from pseudocount.distributions.abstract.discrete import TIE
from pseudocount.distributions.base import Limits
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array, log_tail_from_both


def _look_up(table: Array, k: Array) -> Array:
    """table[..., k], with k broadcast against the other axes."""
    rows = np.indices(table.shape[:-1], sparse=True)
    return table[(*rows, np.asarray(k).astype(np.intp))]


class Categorical(Choice):
    """One choice among the values 0, ..., K - 1: P(k) = p[k], with K on the last axis.

    >>> import pseudocount as pc
    >>> pc.Categorical([0.2, 0.5, 0.3]).mode()
    1.0
    """

    _event_ndim = {"p": 1, "log_p": 1}

    def __init__(self, p: ArrayLike) -> None:
        p = checked_shares(p, least=1)
        with np.errstate(divide="ignore"):
            self._store(p=p, log_p=np.log(p))

    @classmethod
    def from_logits(cls, x: ArrayLike) -> Self:
        """The choice with p proportional to exp(x), the softmax rule. Minus infinity gives 0."""
        x = require_categories("the logits", checked_scores("a logit", x), least=1)
        # NumPy reduces a short axis much faster when it is the first.
        logs = np.array(np.moveaxis(x, -1, 0), order="C")
        top = logs.max(axis=0)
        if not np.isfinite(top).all():
            raise ParameterError("the largest logit of each choice must be finite")
        logs -= top
        # Leaving the largest weight out of the sum keeps the digits of a log near 0.
        lesser = logs < 0
        ties = len(logs) - 1 - lesser.sum(axis=0)
        logs -= np.log1p((np.exp(logs) * lesser).sum(axis=0) + ties)
        return cls._of_logs(log_p=np.moveaxis(logs, 0, -1))

    @property
    def _values(self) -> Array:
        return np.arange(self.log_p.shape[-1], dtype=float)

    def _support(self) -> tuple[Array, Array]:
        possible = self.log_p > -np.inf
        return 1.0 * possible.argmax(axis=-1), self._values[-1] - possible[..., ::-1].argmax(-1)

    def _mean(self) -> Array:
        return self.p @ self._values

    def _var(self) -> Array:
        # Measured from the mode, a nearly certain choice has no cancellation.
        offset = self._values - self.log_p.argmax(axis=-1, keepdims=True)
        p = self.p
        return (p * (offset - (p * offset).sum(axis=-1, keepdims=True)) ** 2).sum(axis=-1)

    def _mode(self) -> Array:
        best = self.log_p >= self.log_p.max(axis=-1, keepdims=True) - TIE
        return np.where(best.sum(axis=-1) > 1, np.nan, best.argmax(axis=-1))

    def _log_mass(self, k: Array) -> Array:
        return _look_up(self.log_p, k)

    def _logpmf(self, x: Array) -> Array:
        # Likelihoods come this way, and their outcomes need no look at the support.
        valid = (x >= 0) & (x < self.log_p.shape[-1]) & (x == np.floor(x))
        return self._log_mass(x) if valid.all() else super()._logpmf(x)

    def _log_tail_inside(self, k: Array, upper: bool) -> Array:
        below = _look_up(np.logaddexp.accumulate(self.log_p, axis=-1), k)
        above = _look_up(np.logaddexp.accumulate(self.log_p[..., ::-1], axis=-1), -2 - k)
        return log_tail_from_both(below, above, upper)

    def _region(self, mass: float) -> Array:
        """Which values are in the highest-density region; ties are settled to give one run."""
        order = np.argsort(-self.log_p, axis=-1, kind="stable")
        ranked = np.take_along_axis(self.log_p, order, axis=-1)
        from_here = np.cumsum(np.exp(ranked[..., ::-1]), axis=-1)[..., ::-1]
        width = 1 + (from_here[..., 1:] > (1 - mass) * (1 + TIE)).sum(axis=-1, keepdims=True)
        level = np.take_along_axis(ranked, width - 1, axis=-1)
        start, size = np.arange(ranked.shape[-1]), ranked.shape[-1]

        def in_run(marked: Array) -> Array:
            counts = np.cumsum(marked, axis=-1)
            ends = np.minimum(start + width, size) - 1
            return np.take_along_axis(counts, ends, axis=-1) - counts + marked

        needed = self.log_p > level + TIE
        fits = in_run(self.log_p >= level - TIE) == width
        fits &= in_run(needed) == needed.sum(axis=-1, keepdims=True)
        off_centre = np.where(fits, np.abs(2 * start + width - size), np.inf)
        first = off_centre.argmin(axis=-1, keepdims=True)
        run = (start >= first) & (start < first + width)
        return np.where(fits.any(axis=-1, keepdims=True), run, np.argsort(order, axis=-1) < width)

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        region = self._region(mass)
        low, high = region.argmax(axis=-1), self._values[-1] - region[..., ::-1].argmax(axis=-1)
        pieces = high - low + 1 > region.sum(axis=-1)
        return np.where(pieces, np.nan, low), np.where(pieces, np.nan, high)

    def _hdi_region(self, mass: float) -> list[Limits]:
        edges = np.flatnonzero(np.diff(self._region(mass), prepend=False, append=False))
        return list(zip(edges[::2], edges[1::2] - 1, strict=True))

    def _sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        cumulative = np.cumsum(self.p, axis=-1)
        u = (1 - rng.random(shape)) * cumulative[..., -1]
        if not self.batch_shape:
            return np.searchsorted(cumulative, u)
        return (cumulative < u[..., None]).sum(axis=-1)

    def _scipy(self, stats: ModuleType) -> Any:
        if self.batch_shape:
            raise UndefinedError("SciPy has no array of categorical distributions; index it first")
        return stats.rv_discrete(values=(self._values.astype(int), self.p))()
