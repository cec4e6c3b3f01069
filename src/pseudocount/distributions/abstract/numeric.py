"""Quantiles, mode and highest-density region for a distribution that has no formula for them."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from pseudocount.distributions.base import Limits, Univariate
from pseudocount.distributions.numerics.peaks import highest_peak, outline
from pseudocount.distributions.numerics.probe import (
    BLOCK,
    NO_MASS,
    TIE,
    flattened,
    kind_of,
)
from pseudocount.distributions.numerics.quantiles import quantile
from pseudocount.distributions.numerics.regions import (
    LevelSets,
    Pieces,
    joined,
    merged,
    most_probable,
    runs,
)
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array

#: The most whole numbers that are listed one by one, beside a density or fractional points.
MAX_LISTED = 100_000


class Numeric(Univariate):
    """A distribution whose quantiles, mode and highest-density region are found by search.

    A subclass gives `_logpdf` (or `_logpmf`, on whole numbers), `_logcdf`, `_logsf`, `_support`
    and `_landmarks`. One with points gives `_kind` and `_logpmf` as well. Points come before any
    density, both for the mode and for the region.
    """

    _has_landmarks = True

    def _location(self) -> tuple[Array, Array]:
        """A rough centre and scale, from which the search for a quantile starts."""
        marks = self._landmarks()
        marks = np.where(np.isfinite(marks), marks, np.nan)
        low, high = np.fmin.reduce(marks, axis=0), np.fmax.reduce(marks, axis=0)
        return low / 2 + high / 2, (high - low) / 8

    def _quantile(self, p: Array, upper: bool) -> Array:
        return quantile(self, p, upper, *self._location())

    def _flat_blocks(self) -> Iterator[tuple[Array, Self]]:
        """The batch in flat parts, each small enough for its outlines to fit in memory."""
        count = math.prod(self.batch_shape)
        size = max(1, BLOCK // (self._cost + kind_of(self).points.size))
        for start in range(0, count, size):
            rows = np.arange(start, min(start + size, count))
            yield rows, flattened(self, rows)

    def _log_masses(self, points: Array) -> Array:
        """For a flat batch, a row of log probabilities for each member."""
        logs = self._logpmf(points[:, None]).T if points.size else np.empty((len(self), 0))
        return np.where(logs < np.log(NO_MASS), -np.inf, logs) if kind_of(self).density else logs

    def _mode(self) -> Array:
        result = np.empty(math.prod(self.batch_shape))
        for rows, flat in self._flat_blocks():
            result[rows] = flat._flat_mode()
        return result.reshape(self.batch_shape)

    def _flat_mode(self) -> Array:
        kind = kind_of(self)
        points = kind.points[kind.points % 1 != 0] if kind.whole else kind.points
        logs = self._log_masses(points)
        values = np.broadcast_to(points, logs.shape)
        if kind.whole:
            peak, height = highest_peak(outline(self, whole=True))
            values, logs = np.column_stack([values, peak]), np.column_stack([logs, height])
        top = logs.max(axis=1, initial=-np.inf)
        best = logs >= top[:, None] - TIE
        result = np.where(best.sum(axis=1) == 1, np.where(best, values, 0.0).sum(axis=1), np.nan)
        rest = np.isneginf(top)
        if rest.any():
            result[rest] = highest_peak(outline(self[rest], whole=False))[0]
        return result

    def _listed(self) -> Array:
        """The points, and the whole numbers that hold all but 1e-15 of the mass."""
        kind = kind_of(self)
        if not kind.whole:
            return kind.points
        tail = np.array(1e-15)
        low, high = np.floor(self._ppf(tail).min()), self._isf(tail).max()
        if not high - low < MAX_LISTED:
            raise LimitError(
                "where whole numbers are mixed with other values, a highest-density region may "
                f"span {MAX_LISTED:,} of them, not {high - low:.3g}; use an equal-tailed interval"
            )
        return np.union1d(kind.points, np.arange(low, high + 1))

    def _flat_region(self, mass: float) -> Pieces:
        kind, members = kind_of(self), np.arange(len(self))
        points = np.empty(0) if kind.lattice else self._listed()
        logs = self._log_masses(points)
        parts, anchor = [], np.full(len(self), np.nan)
        if points.size:
            inside = most_probable(logs, mass)
            parts.append(runs(points, inside, apart=kind.density))
            anchor = (inside * points).sum(axis=1) / inside.sum(axis=1)
            members = members[np.exp(logs).sum(axis=1) < mass * (1 - TIE)]
        if members.size and (kind.density or kind.lattice):
            rest = self[members]
            sets = LevelSets(rest, outline(rest, kind.lattice), points, np.exp(logs[members]))
            found = sets.holding(mass, np.arange(len(members)), anchor[members])
            parts.append(found._replace(member=members[found.member]))
        return merged(joined(*parts))

    def _hdi(self, mass: float) -> tuple[Array, Array]:
        limits = np.empty((2, math.prod(self.batch_shape)))
        for rows, flat in self._flat_blocks():
            limits[:, rows] = flat._flat_region(mass).intervals(len(rows))
        return limits[0].reshape(self.batch_shape), limits[1].reshape(self.batch_shape)

    def _hdi_region(self, mass: float) -> list[Limits]:
        return list(zip(*self.broadcast_to((1,))._flat_region(mass)[1:], strict=True))
