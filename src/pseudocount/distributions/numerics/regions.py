"""Highest-density regions, from the outline of a density and its tails."""

from typing import NamedTuple

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.peaks import Outline, tie_tolerance
from pseudocount.distributions.numerics.probe import TIE, evaluate, support_edges
from pseudocount.special.logs import Array
from pseudocount.special.roots import Bracket, close_in, solve

_LOG_DENSITY_TOLERANCE = 1e-13  # for the limits of a region
_MASS_TOLERANCE = 1e-11  # for the mass inside them, as a share of it
_PLATEAU = 1e-10  # a miss this large shows that the density is flat at the level


class Pieces(NamedTuple):
    """Closed intervals, sorted by the member that they belong to and then from left to right."""

    member: Array
    low: Array
    high: Array

    def firsts(self) -> Array:
        """Which pieces are the first of their member."""
        return np.diff(self.member, prepend=-1) != 0

    def intervals(self, count: int) -> Array:
        """Rows of low and high limits for `count` members; NaN where there is not one piece."""
        limits = np.full((2, count), np.nan)
        limits[:, self.member] = self.low, self.high
        return np.where(np.bincount(self.member, minlength=count) == 1, limits, np.nan)

    def replaced(self, members: Array, other: "Pieces") -> "Pieces":
        """These pieces, with those of some members taken from `other`."""
        keep = ~np.isin(self.member, members)
        return joined(Pieces(*(v[keep] for v in self)), other)


def joined(*parts: Pieces) -> Pieces:
    """All the pieces, in order."""
    member, low, high = (np.concatenate(v) for v in zip(*parts, strict=True))
    order = np.lexsort((-high, low, member))
    return Pieces(member[order], low[order], high[order])


def runs(values: Array, inside: Array, apart: Array | bool = False) -> Pieces:
    """Runs of neighbouring values that are inside, for each row; one marked `apart` starts anew."""
    starts = inside & (apart | ~np.pad(inside, ((0, 0), (1, 0)))[:, :-1])
    stops = inside & np.pad(starts | ~inside, ((0, 0), (0, 1)), constant_values=True)[:, 1:]
    member, first = np.nonzero(starts)
    return Pieces(member, values[first], values[np.nonzero(stops)[1]])


def most_probable(log_masses: Array, mass: float) -> Array:
    """Which values on the last axis are the fewest that hold `mass`, or all if they cannot.

    Values that tie go in together.
    """
    ascending = np.sort(log_masses, axis=-1)
    if mass > 0.5:
        left_over = np.maximum(
            -np.expm1(np.logaddexp.reduce(log_masses, axis=-1, keepdims=True)), 0
        )
        left_out = np.cumsum(np.exp(ascending), axis=-1) + np.where(
            left_over < 1e-14, 0.0, left_over
        )
        spared = left_out <= (1 - mass) * (1 + TIE) + 1e-16
    else:
        held = np.cumsum(np.exp(ascending[..., ::-1]), axis=-1)[..., ::-1]
        spared = held[..., 1:] >= mass * (1 - TIE)
    count = np.minimum(spared.sum(axis=-1, keepdims=True), ascending.shape[-1] - 1)
    level = np.take_along_axis(ascending, count, axis=-1)
    return (log_masses >= level - TIE) & (log_masses > -np.inf)


class LevelSets:
    """The regions of a flat batch where the density is above a level, and the mass outside them.

    Points are not part of the density: their mass never counts as outside.
    """

    def __init__(
        self, distribution: Univariate, shape: Outline, points: Array, masses: Array
    ) -> None:
        self.distribution, self.whole, self.points = distribution, shape.whole, points
        self.function = shape.function
        zero = np.zeros((len(masses), 1))
        self.points_below = np.hstack([zero, np.cumsum(masses, axis=1)])
        self.points_above = np.hstack([np.cumsum(masses[:, ::-1], axis=1)[:, ::-1], zero])
        # Ends just outside the support, where the density is zero, close every piece.
        ends = support_edges(distribution)[[0, -1]]
        x = np.vstack([ends[0], shape.x, ends[1]])
        self.x = np.where(np.isnan(x), ends[1], x).T.copy()
        height = np.pad(shape.height, ((1, 1), (0, 0)), constant_values=-np.inf)
        self.height = np.where(np.isnan(height), -np.inf, height).T.copy()

    def above(self, level: Array, members: Array) -> Pieces:
        """Where the log density of these members, which are sorted, is at least `level`."""
        excess = self.height[members] - level[:, None]
        inside = excess >= 0
        row, cell = np.nonzero(inside[:, 1:] != inside[:, :-1])
        who, rising = members[row], inside[row, cell + 1]
        sign = np.where(rising, 1.0, -1.0)
        # A falling side is mirrored, so that each search is for the least x inside.
        outer, inner = cell + ~rising, cell + rising
        ends = sign * self.x[who, outer], sign * self.x[who, inner]
        found = solve(
            lambda x, i: self.function(sign[i] * x, who[i]) - level[row[i]],
            Bracket(*ends, excess[row, outer], excess[row, inner]),
            self.whole,
            ftol=0.0 if self.whole else _LOG_DENSITY_TOLERANCE,
        )
        # A limit that underflows is zero.
        x = np.where(np.abs(found.high) > 5e-324, sign * found.high, 0.0)
        return Pieces(who[::2], x[::2], x[1::2])

    def _tail(self, x: Array, members: Array, upper: bool) -> Array:
        if not x.size:
            return x
        tail = evaluate(
            self.distribution, lambda d, v: d._sf(v) if upper else d._cdf(v), members, x
        )
        table = self.points_above if upper else self.points_below
        return tail - table[members, np.searchsorted(self.points, x, side="right")]

    def outside(self, pieces: Pieces, members: Array) -> Array:
        """The mass outside the pieces of each member."""
        who, first = pieces.member, pieces.firsts()
        last = np.roll(first, -1)
        gaps = self._tail(pieces.low - self.whole, who, upper=False)
        gaps[~first] -= self._tail(pieces.high[~last], who[~last], upper=False)
        gaps[last] += self._tail(pieces.high[last], who[last], upper=True)
        at = np.searchsorted(members, who)
        total = np.bincount(at, np.maximum(gaps, 0.0), len(members))
        return np.where(np.bincount(at, minlength=len(members)) > 0, total, 1.0)

    def _first_guess(self, members: Array, left_over: float) -> Array:
        """The level, with each cell of the outline taken as flat."""
        x, height = self.x[members], self.height[members]
        level = (height[:, 1:] + height[:, :-1]) / 2
        masses = np.nan_to_num(np.exp(level) * np.diff(x), nan=0.0, posinf=0.0)
        order = np.argsort(level, axis=1)
        enough = np.cumsum(np.take_along_axis(masses, order, 1), axis=1) >= left_over
        rows = np.arange(len(members))
        return np.nan_to_num(level[rows, order[rows, enough.argmax(axis=1)]], posinf=0, neginf=0)

    def holding(self, mass: float, members: Array, anchor: Array) -> Pieces:
        """The region that, with the points, holds `mass`.

        Where the density is flat at the last level, the part nearest to the rest of the region is
        taken; failing that, the part nearest to `anchor`; and failing that, the middle.
        """
        left_over = (1 - mass) * (1 + TIE) + 1e-16 if self.whole else 1 - mass

        def excess(level: Array, rows: Array) -> Array:
            return np.log(self.outside(self.above(level, members[rows]), members[rows]) / left_over)

        top = self.height[members].max(axis=1)
        ends = Bracket.between(np.full(len(members), -np.inf), top + tie_tolerance(top))
        close_in(excess, ends, self._first_guess(members, left_over), np.ones(len(members)))
        ftol = 0.0 if self.whole else _MASS_TOLERANCE * mass
        level, upper = solve(excess, ends, xtol=TIE / 10, ftol=ftol)[:2]
        if self.whole:
            return self.above(level - TIE, members)
        pieces = self.above(level, members)
        rows = np.flatnonzero(upper > level)
        if rows.size:
            rows = rows[excess(level[rows], rows) < -_PLATEAU * mass]
        if rows.size:
            flat = self._split_plateau(level[rows], members[rows], anchor[rows], left_over)
            pieces = pieces.replaced(members[rows], flat)
        return pieces

    def _split_plateau(
        self, level: Array, members: Array, anchor: Array, left_over: float
    ) -> Pieces:
        band = tie_tolerance(level)
        most, least = self.above(level - band, members), self.above(level + band, members)
        low, high = _hull(most, members)
        centre = np.mean(_hull(least, members), axis=0)
        centre = np.where(np.isnan(centre), anchor, centre)
        centre = np.clip(np.where(np.isnan(centre), low / 2 + high / 2, centre), low, high)

        def within(radius: Array, rows: Array) -> Pieces:
            reach = np.full(len(members), np.nan)
            reach[rows] = radius
            at = np.searchsorted(members, most.member)
            a = np.maximum(most.low, (centre - reach)[at])
            b = np.minimum(most.high, (centre + reach)[at])
            near = Pieces(most.member[a <= b], a[a <= b], b[a <= b])
            keep = np.isin(least.member, members[rows])
            return merged(joined(near, Pieces(*(v[keep] for v in least))))

        ends = Bracket.between(np.zeros(len(members)), high - low)
        radius = solve(lambda r, i: left_over - self.outside(within(r, i), members[i]), ends).high
        return within(radius, np.arange(len(members)))


def _hull(pieces: Pieces, members: Array) -> Array:
    hull = np.full((2, len(members)), np.nan)
    at = np.searchsorted(members, pieces.member)
    np.fmin.at(hull[0], at, pieces.low)
    np.fmax.at(hull[1], at, pieces.high)
    return hull


def merged(pieces: Pieces) -> Pieces:
    """The pieces, with those that touch or overlap made one."""
    member, low, high = pieces
    # Complex numbers are ordered by their real part first, so this maximum restarts at each member.
    keyed = member.astype(complex)
    keyed.imag = high
    reach = np.maximum.accumulate(keyed).imag
    starts = pieces.firsts() | (low > np.nextafter(np.roll(reach, 1), np.inf))
    return Pieces(member[starts], low[starts], reach[np.roll(starts, -1)])
