"""The maxima of the likelihood and of the posterior, in the model's own parameters."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from pseudocount.distributions import Mixture
from pseudocount.engines.integration.axes import Axis
from pseudocount.engines.integration.newton import climb, polish
from pseudocount.engines.integration.target import Integral, Target
from pseudocount.special.lattice import lattice
from pseudocount.special.logs import Array

#: Log densities this close are tied.
TIE = 1e-6
#: How many points stand for the posterior, and the ranks of their median and one sd either side.
_TYPICAL, _ONE_SD = 64, [10, 32, 53]
#: Points that are tried as starts for the likelihood, and how many of them may be thrown far out.
_CANDIDATES, _THROWN = 128, 96
#: In posterior sd: a climb this near a bound is tried on it, and an axis this long is a ridge.
_NEAR_BOUND, _RIDGE_LENGTH = 0.1, 300
#: A log density that still rises by this much in the last stretch before a bound has a pole there.
_POLE_RISE = 0.01
#: Tied maxima leave a parameter undetermined if they differ by this share of its 68% interval.
_DISAGREEMENT = 0.02


class Optimum(NamedTuple):
    """A maximum. A parameter is NaN where other values of it do as well."""

    values: dict[str, Array]
    height: float


class _Search:
    """Climbs in folded coordinates, each scaled to the posterior's spread in it."""

    def __init__(self, target: Target, integral: Integral, mixtures: Mapping[str, Mixture]) -> None:
        self.target, self.space, self.mixtures = target, target.space, mixtures
        cumulative = np.cumsum(integral.weights)
        levels = (np.arange(_TYPICAL) + 0.5) / _TYPICAL
        self.typical = integral.points[:, np.searchsorted(cumulative, levels)]
        low, self.centre, high = np.sort(self._each(Axis.fold, self.typical)).T[_ONE_SD, :, None]
        self.spreads = {
            name: np.ptp(np.sort(x, axis=0)[_ONE_SD], axis=0)
            for name, x in self.space.evaluate(self.typical)[0].items()
            if name in self.space.blocks
        }
        self.scale = np.maximum((high - low) / 2, 1e-12 * np.abs(self.centre) + 1e-60)

    def _each(self, method: Callable[[Axis, Array], Array], rows: Array) -> Array:
        return np.array([method(a, row) for a, row in zip(self.space.axes, rows, strict=True)])

    def fold(self, v: Array) -> Array:
        return ((self._each(Axis.fold, v) - self.centre) / self.scale).T

    def unfold(self, places: Array) -> Array:
        return self._each(Axis.unfold, self.centre + self.scale * places.T)

    def heights(self, v: Array, with_prior: Array) -> Array:
        """The log likelihood, plus the log prior over the parameters' own scale where asked."""
        values, log_prior, logs = self.target.terms(v)
        for name, block in self.space.blocks.items():
            own = v[self.space.rows[name]]
            if name in self.mixtures:
                log_prior += self.mixtures[name]._logpdf(values[name]) - block.evaluate(own)[1]
            else:
                log_prior -= block.log_slope(own)
        return np.nan_to_num(logs + np.where(with_prior, log_prior, 0), nan=-np.inf, neginf=-np.inf)

    def values(self, v: Array) -> dict[str, Array]:
        """The parameters. One that is within rounding of a bound is put on the bound."""
        values = self.space.evaluate(v)[0]
        for name, block in self.space.blocks.items():
            if isinstance(block, Axis):
                (low, high), x = block.inside, values[name]
                x = np.where(x <= low + 1e-12 * abs(low), block.stretch.low, x)
                values[name] = np.where(x >= high - 1e-12 * abs(high), block.stretch.high, x)
            else:
                values[name] = np.where(values[name] < 2e-16, 0.0, values[name])
        return values

    def onto_bounds(self, v: Array, height: float, with_prior: bool) -> tuple[Array, float, bool]:
        """Move v onto each bound that is no lower. Give v, its height, and whether it is a pole."""
        moves = [
            (row, axis.limits[side])
            for row, axis in enumerate(self.space.axes)
            for side in (0, 1)
            if axis.stretch.bounds[side] and not axis.circular
        ]
        # The likelihood is tried on a bound only if the climb ended beside it.
        tried = np.repeat(v[:, None], len(moves), axis=1)
        for column, (row, limit) in enumerate(moves):
            tried[row, column] = limit
        places = self.fold(np.column_stack([v, tried]))
        beside = np.abs(places[1:] - places[0]).max(axis=1, initial=0) < _NEAR_BOUND
        if with_prior and not all(min(axis.shapes or [0]) >= 1 for axis in self.space.axes):
            beside |= self._poles(tried, v)
        unbounded = False
        for row, limit in (move for move, near in zip(moves, beside, strict=True) if near):
            pair = np.repeat(v[:, None], 2, axis=1)
            pair[row] = limit, self.space.axes[row].inward(np.array(limit), 5)
            there, inward = self.heights(pair, np.array(with_prior))
            pole = there > inward + _POLE_RISE
            if pole or there >= height - TIE / 5:
                v, height, unbounded = pair[:, 0], there, unbounded or pole
        return v, height, unbounded

    def _poles(self, tried: Array, v: Array) -> Array:
        """Which of the tried points have a prior density well above that at v."""
        points = np.column_stack([tried, v])
        density = self.space.evaluate(points)[1]
        for name, block in self.space.blocks.items():
            density -= block.log_slope(points[self.space.rows[name]])
        return density[:-1] > density[-1] + 1


def optima(
    target: Target, integral: Integral, mixtures: Mapping[str, Mixture], rng: np.random.Generator
) -> tuple[Optimum, Optimum]:
    """The maximum of the likelihood and that of the posterior, over one space."""
    size = target.dimensions
    if not size:
        values, log_prior, logs = target.terms(np.empty((0, 1)))
        point = {name: column[0] for name, column in values.items()}
        return Optimum(point, logs[0]), Optimum(point, logs[0] + log_prior[0])
    search = _Search(target, integral, mixtures)
    # The likelihood may peak where the prior has little mass, so unbounded axes get Cauchy jumps.
    cube = lattice(np.arange(_CANDIDATES), rng.random((size, 1)))
    unbounded = [[not any(axis.stretch.bounds)] for axis in target.space.axes]
    jumps = 4 * np.tan(np.pi * (cube - 0.5)) * unbounded * (np.arange(_CANDIDATES) < _THROWN)
    candidates = np.hstack([search.typical, target.space.from_prior(cube) + jumps])
    likeliest = candidates[:, np.argsort(-target.terms(candidates)[2])[:2]]
    # Both maxima are sought from the best modes and a typical point, in one batch of climbs.
    starts = np.hstack([integral.modes[:, :6], search.typical[:, [21]]])
    with_prior = np.arange(2 * starts.shape[1] + 2) < starts.shape[1]

    def function(places: Array, which: Array) -> Array:
        v = search.unfold(places.reshape(-1, size))
        heights = search.heights(v, np.repeat(with_prior[which], places.shape[1]))
        return heights.reshape(places.shape[:2])

    folded = search.fold(np.hstack([starts, starts, likeliest]))
    peaks = climb(function, folded, np.eye(size), gain=1e-7, rounds=60, widest=1e3)
    found = []
    for prior in (False, True):
        own = np.flatnonzero(with_prior == prior)
        best = own[np.argmax(peaks.heights[own])]
        if not peaks.converged[best]:
            peaks.basis[best] = np.eye(size) / 4
            polish(function, peaks, np.array([best]), rng)
        top = peaks.heights[best]
        rivals = peaks.places[own[peaks.heights[own] >= top - max(TIE, 1e-13 * abs(top))]]
        if peaks.converged[best]:  # a direction with no curvature is a ridge of equal maxima
            rivals = rivals[peaks.take(np.array([best])).squared_distances(rivals)[0] > 1e-4]
            length = np.sqrt((peaks.basis[best] ** 2).sum(axis=0))
            ridges = (peaks.basis[best] / length).T[length > _RIDGE_LENGTH]
            rivals = np.vstack([rivals, peaks.places[best] + ridges])
        found.append(_optimum(search, peaks.places[best], rivals, top, prior))
    return found[0], found[1]


def _optimum(
    search: _Search, place: Array, rivals: Array, height: float, with_prior: bool
) -> Optimum:
    v, height, unbounded = search.onto_bounds(search.unfold(place[None])[:, 0], height, with_prior)
    others = search.values(np.column_stack([v, search.unfold(rivals)]))
    values = {name: column[0] for name, column in others.items()}
    # A density with a pole has its mode there, but then no other parameter has a best value.
    undefined = unbounded and (len(v) > 1 or not with_prior)
    for name, block in search.space.blocks.items():
        gap = np.abs(others[name] - values[name])
        if isinstance(block, Axis) and block.circular:
            gap = np.minimum(gap, block.stretch.high - block.stretch.low - gap)
        differs = (gap > _DISAGREEMENT * search.spreads[name]).any(axis=0)
        unsure = undefined or (not unbounded and differs)
        values[name] = np.where(unsure | np.isinf(values[name]), np.nan, values[name])
    return Optimum(values, np.nan if unbounded and not with_prior else height)
