"""Pieces of the real line on which the integrals over a set of arms are taken."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pseudocount.distributions import Beta
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.ends import SLIVER
from pseudocount.distributions.numerics.probe import distinct, kind_of, landmarks, snapped
from pseudocount.special.logs import Array
from pseudocount.special.quadrature import _NODES, _TO_SERIES, _WEIGHTS

#: What a panel's limits measure: x, x - 1, or the depth into the sliver at 0 or at 1.
PLAIN, FROM_ONE, DEEP_ZERO, DEEP_ONE = range(4)
#: The line ends here.
FAR = 1e300
NODES = len(_NODES)

#: Cuts at these magnitudes keep any panel from spanning too many powers of ten.
_SIZES = np.array([SLIVER, 1e-30, 1e-8, 1e-2, 1e2, 1e8, 1e30, 1e280, FAR])
_FIXED = np.concatenate([_SIZES, -_SIZES, [0, 0.5, 1 - 1e-2, 1 - 1e-8, 1]])
#: Cuts within a sliver; see `log_values`.
_DEPTHS = np.array([0, 1, 1e3, 1e6, 1e12, 1e24, 1e48, 1e110])
#: Cuts about a beta's mean, in steps of 2.5 to 5 sds.
_STEPS = np.array([-8, -3, -2, -1, 0, 1, 2, 3, 8])
# A density may jump at the end of a panel, and be unsure of the place by a few roundings.
_SHARES = np.clip((1 + _NODES[:, None]) / 2, 1e-11, 1 - 1e-11)
_chebyshev = np.polynomial.chebyshev
#: Takes values at the nodes to their derivatives.
_SLOPES = 2 * _chebyshev.chebvander(_NODES, NODES - 2) @ _chebyshev.chebder(_TO_SERIES)


class Panels(NamedTuple):
    """Intervals, each of one problem. Points are spaced by ratio, except in one that touches 0."""

    problem: Array
    zone: Array
    low: Array
    high: Array

    def take(self, index: Array | slice) -> Panels:
        """Some of the panels."""
        return Panels(*(v[index] for v in self))

    def join(self, other: Panels) -> Panels:
        """These and the others."""
        return Panels(*map(np.concatenate, zip(self, other, strict=True)))

    def _along(self, share: Array | float) -> tuple[Array, Array, Array]:
        """The coordinate a share of the way along, its slope, and its rounding error as a share."""
        low, high = self.low, self.high
        by_ratio = (low > 0) | (high < 0)
        start, end = np.where(high < 0, high, low), np.where(high < 0, low, high)
        span = np.log1p((end - start) / start)
        offset = np.where(by_ratio, start * np.expm1(span * share), (end - start) * share)
        # The ends are drawn in, since a density or a tail may jump there.
        v = np.clip(start + offset, np.nextafter(low, high), np.nextafter(high, low))
        slope = np.where(by_ratio, v * span, end - start)
        return v, np.abs(slope), ((v - start) - offset) / slope

    def halves(self, breakpoints: Array) -> Panels:
        """Each panel cut in two: at the breakpoint nearest its middle, if it holds any.

        `breakpoints` are sorted, each as problem + 1j x.
        """
        middle = self._along(0.5)[0]
        if breakpoints.size:
            shift, margin = self.zone == FROM_ONE, 1e-11 * (self.high - self.low)
            at = np.searchsorted(breakpoints, self.problem + 1j * (middle + shift))
            beside = breakpoints[np.clip([at - 1, at], 0, len(breakpoints) - 1)]
            v = beside.imag - shift
            inside = (v > self.low + margin) & (v < self.high - margin)
            inside &= (beside.real == self.problem) & (self.zone < DEEP_ZERO)
            left, right = np.where(inside, np.abs(v - middle), np.inf)
            middle = np.where(inside.any(axis=0), np.where(left < right, *v), middle)
        return self._replace(high=middle).join(self._replace(low=middle))

    def _place(self, v: Array) -> tuple[Array, Array, Array]:
        x = np.choose(self.zone, [v, 1 + v, SLIVER, 1.0])
        gap = np.choose(self.zone, [1 - v, -v, 1.0, SLIVER])
        return x, gap, np.where(self.zone >= DEEP_ZERO, v, 0.0)

    def ends(self) -> tuple[tuple[Array, Array, Array], Array]:
        """The left and right end, as `log_values` takes them, and the width between."""
        v = np.stack([np.nextafter(self.low, self.high), np.nextafter(self.high, self.low)])
        width = np.where(self.zone >= DEEP_ZERO, 0.0, self.high - self.low)
        return self._place(np.where(self.zone == DEEP_ZERO, v[::-1], v)), width

    def nodes(self) -> tuple[tuple[Array, Array, Array], Array, Array]:
        """The points of the rule, the log of dx there, and the errors in placing them."""
        v, slope, node_error = self._along(_SHARES)
        return self._place(v), np.log(slope) + (self.zone >= DEEP_ZERO) * np.log(SLIVER), node_error


def summed(y: Array, node_error: Array) -> Array:
    """Integrals and their errors, by the Clenshaw-Curtis rule, from y of (nodes, panels, k)."""
    flat = y.reshape(NODES, -1)
    # Rounding moves each node, which matters for a very narrow density. Correct y to first order.
    node_error = np.where(np.abs(node_error) < 1e-4, node_error, 0.0)
    if np.abs(node_error).max(initial=0) > 1e-13:
        flat = flat - (node_error[..., None] * (_SLOPES @ flat).reshape(y.shape)).reshape(
            flat.shape
        )
    both = np.stack([_WEIGHTS @ flat, np.abs(_TO_SERIES[-3:] @ flat).max(axis=0)])
    return both.reshape(2, *y.shape[1:]) / 2


def marks(block: Univariate, shared: bool) -> Array:
    """Values (m, *batch) that show where the mass is. If `shared`, like arms give the same ones."""
    if isinstance(block, Beta):
        step = np.exp2(np.ceil(np.log2(2.5 * np.sqrt(block._var()))))
        return (np.round(block._mean() / step) + _STEPS[:, None, None]) * step
    ends = np.stack([np.broadcast_to(v, block.batch_shape) for v in block._support()])
    if not kind_of(block).density:
        return ends
    found = landmarks(block)
    low, high = np.fmin.reduce(found), np.fmax.reduce(found)
    reach = (high - low) * np.array([0.5, 2, 8])[:, None, None]
    found = np.concatenate([found, low - reach, high + reach])
    return np.concatenate([snapped(found) if shared else found, ends])


def first_panels(cuts: Array, low: Array, high: Array) -> Panels:
    """Panels from `low` to `high` for each problem, between `cuts` of shape (m, problems)."""
    cuts = np.concatenate([cuts, np.broadcast_to(_FIXED[:, None], (len(_FIXED), len(low)))])
    cuts = distinct(np.clip(cuts, np.maximum(low, -FAR), np.minimum(high, FAR)))
    row, problem = np.nonzero(np.isfinite(cuts[1:]))
    left, right = cuts[row, problem], cuts[row + 1, problem]
    top = (left >= 0.5) & (right <= 1)
    right_end = np.where(top, np.minimum(right - 1, -SLIVER), right)
    panels = Panels(problem, np.where(top, FROM_ONE, PLAIN), left - top, right_end)
    panels = panels.take((left < 0) | (right > SLIVER))
    for zone, at in ((DEEP_ZERO, problem[left == 0]), (DEEP_ONE, problem[right == 1])):
        ones = np.ones(len(at), dtype=int)
        panels = panels.join(Panels(at, zone * ones, 0.0 * ones, _DEPTHS[-1] * ones))
    return panels


def spread_depths(panels: Panels) -> Panels:
    """The panels, with each that spans a whole sliver cut by powers of ten."""
    deep = panels.zone >= DEEP_ZERO
    if not deep.any():
        return panels
    each = panels.take(np.repeat(np.flatnonzero(deep), len(_DEPTHS) - 1))
    low, high = np.tile(_DEPTHS[:-1], deep.sum()), np.tile(_DEPTHS[1:], deep.sum())
    return panels.take(~deep).join(each._replace(low=low, high=high))
