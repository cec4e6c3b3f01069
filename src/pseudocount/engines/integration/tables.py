"""The marginal densities within the parts of a block of groups."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.engines.integration import marginals
from pseudocount.engines.integration.axes import Axis
from pseudocount.engines.integration.heavy_tails import with_tails_reached
from pseudocount.engines.integration.integrate import Effort, Part
from pseudocount.engines.integration.samples import from_samples
from pseudocount.special.logs import Array

#: Each replicate is padded to a multiple of so many draws, so that samples can share an array. Such
#: an array holds about so many numbers.
_PADDING, _AT_ONCE = 128, 200_000

#: For each parameter with a density: one table, or one for each share of a vector.
Tables = dict[str, list[Tabulated]]


class _Column(NamedTuple):
    """The draws of one number, and the place in the `Tables` that waits for their table."""

    part: Part
    x: Array
    low: float
    high: float
    waiting: list[Tabulated]

    def form(self) -> tuple[int, int, bool, bool]:
        """What must be alike in the rows of one array: replicates, padded length and bounds."""
        replicates = self.part.integral.replicates
        length = -(-len(self.x) // (replicates * _PADDING)) * _PADDING
        return replicates, length, self.low > -np.inf, self.high < np.inf


def tables_of(parts: Sequence[Part], effort: Effort, keep: int) -> list[Tables]:
    """The tables of each part. Those from quadrature have at most `keep` knots."""
    found: list[Tables] = [{name: [] for name in part.target.space.blocks} for part in parts]
    columns = []
    for part, tables in zip(parts, found, strict=True):
        for name, block in part.target.space.blocks.items():
            x = part.integral.values[name]
            if part.integral.tails is not None:
                tables[name] = _from_quadrature(part, x, part.integral.tails, keep)
                continue
            low, high = map(float, block.stretch[:2]) if isinstance(block, Axis) else (0.0, 1.0)
            columns += [_Column(part, own, low, high, tables[name]) for own in np.atleast_2d(x.T)]
    # The sort is stable, and the shares of a vector have one form, so they stay in their order.
    for (replicates, length, *_), same in groupby(sorted(columns, key=_Column.form), _Column.form):
        alike, step = list(same), max(1, _AT_ONCE // (replicates * length))
        for start in range(0, len(alike), step):
            _tabulate(alike[start : start + step], replicates, length)
    for part, tables in zip(parts, found, strict=True):
        for name, (table, *_) in tables.items():
            if part.integral.tails is None and not np.isfinite(table.high - table.low):
                tables[name] = [with_tails_reached(table, part, name, effort)]
    return found


def _tabulate(columns: Sequence[_Column], replicates: int, length: int) -> None:
    x, weights = np.zeros((2, len(columns), replicates, length))
    for row, column in enumerate(columns):
        own = len(column.x) // replicates
        x[row, :, :own] = column.x.reshape(replicates, own)
        weights[row, :, :own] = column.part.integral.weights.reshape(replicates, own)
    low, high = np.array([(column.low, column.high) for column in columns]).T
    shape = len(columns), replicates * length
    tables = from_samples(x.reshape(shape), weights.reshape(shape), low, high, replicates)
    for column, table in zip(columns, tables, strict=True):
        column.waiting.append(table)


def _from_quadrature(
    part: Part, x: Array, tails: tuple[Array, Array, Array], keep: int
) -> list[Tabulated]:
    axis, (below, above, density), integral = part.target.space.axes[0], tails, part.integral
    outer, weights = np.minimum(below, above) < 1e-14, integral.weights
    some = np.flatnonzero(~outer)
    some = some[:: -(-len(some) // min(keep, 1000))]
    u, log_slope = axis.place(integral.points[0, some])
    density = density[some] * np.exp(-log_slope)
    # Two shares have one coordinate, so the second share is the mirror image of the first.
    forms = [
        (u, below[some], above[some], density),
        (-u[::-1], above[some][::-1], below[some][::-1], density[::-1]),
    ]
    allowed = np.inf if all(axis.stretch.bounds) else 1e-3
    moments = (marginals.moments(own, weights, outer, allowed) for own in np.atleast_2d(x.T))
    each, noise = zip(forms, moments, strict=False), marginals.QUADRATURE_NOISE
    return [marginals.from_density(*form, axis.stretch, *own, noise) for form, own in each]
