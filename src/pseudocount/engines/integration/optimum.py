"""The maxima of the likelihood and of the posterior, in the model's own parameters."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pseudocount.distributions import Mixture
from pseudocount.engines.integration.axes import Axis
from pseudocount.engines.integration.newton import Peaks, climb, polish
from pseudocount.engines.integration.target import Batch, Integral, owners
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
    """Climbs in folded coordinates, each scaled to a group's posterior spread in it.

    Each group has two goals: the maximum of its posterior, and then that of its likelihood. An
    argument `goal` holds the number of each point's goal, in rising order.
    """

    def __init__(self, batch: Batch, typical: Array, mixtures: Mapping[str, Mixture]) -> None:
        """`typical` holds points of each posterior, with shape (dimensions, groups, points)."""
        self.batch, self.space, self.mixtures = batch, batch.space, mixtures
        flat, shape = typical.reshape(len(typical), -1), typical.shape[1:]
        folded = np.sort(self._each(Axis.fold, flat).reshape(typical.shape))[..., _ONE_SD]
        low, self.centre, high = np.moveaxis(np.repeat(folded, 2, axis=1), 2, 0)
        self.scale = np.maximum((high - low) / 2, 1e-12 * np.abs(self.centre) + 1e-60)
        self.spreads = {
            name: np.ptp(np.sort(x.reshape(*shape, *x.shape[1:]), axis=1)[:, _ONE_SD], axis=1)
            for name, x in self.space.evaluate(flat)[0].items()
            if name in self.space.blocks
        }

    def _each(self, method: Callable[[Axis, Array], Array], rows: Array) -> Array:
        pairs = zip(self.space.axes, np.ascontiguousarray(rows), strict=True)
        return np.array([method(axis, row) for axis, row in pairs])

    def fold(self, v: Array, goal: Array) -> Array:
        return ((self._each(Axis.fold, v) - self.centre[:, goal]) / self.scale[:, goal]).T

    def unfold(self, places: Array, goal: Array) -> Array:
        return self._each(Axis.unfold, self.centre[:, goal] + self.scale[:, goal] * places.T)

    def objective(self, places: Array, goal: Array) -> Array:
        """The heights, as `climb` takes them."""
        goal = np.repeat(goal, places.shape[1])
        v = self.unfold(places.reshape(len(goal), -1), goal)
        return self.heights(v, goal).reshape(places.shape[:2])

    def heights(self, v: Array, goal: Array) -> Array:
        """The log likelihood, plus the log prior over the parameters' own scale where it counts."""
        v = np.ascontiguousarray(v)
        values, log_prior, logs = self.batch.terms(v, goal // 2)
        for name, block in self.space.blocks.items():
            own = v[self.space.rows[name]]
            if name in self.mixtures:
                log_prior += self.mixtures[name]._logpdf(values[name]) - block.evaluate(own)[1]
            else:
                log_prior -= block.log_slope(own)
        return np.nan_to_num(logs + np.where(goal % 2, 0, log_prior), nan=-np.inf, neginf=-np.inf)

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

    def onto_bounds(self, v: Array, heights: Array) -> Array:
        """Move each goal's point, in place, onto each bound that is no lower. Give the poles."""
        goals, start = np.arange(len(heights)), v.copy()
        places, unbounded = self.fold(start, goals), np.zeros(len(goals), dtype=bool)
        may_have_poles = not all(min(axis.shapes or [0]) >= 1 for axis in self.space.axes)
        usual = self._prior_density(start) if may_have_poles else None
        for row, axis in enumerate(self.space.axes):
            for limit in axis.limits[np.logical_and(axis.stretch.bounds, not axis.circular)]:
                # The likelihood is tried on a bound only if the climb ended beside it.
                edge = (axis.fold(np.array([limit])) - self.centre[row]) / self.scale[row]
                beside = np.abs(edge - places[:, row]) < _NEAR_BOUND
                if usual is not None:
                    (tried := start.copy())[row] = limit
                    beside |= (goals % 2 == 0) & (self._prior_density(tried) > usual + 1)
                if not (near := np.flatnonzero(beside)).size:
                    continue
                pairs = np.repeat(v[:, near], 2, axis=1)
                pairs[row] = np.tile([limit, axis.inward(np.array(limit), 5)], len(near))
                there, inward = self.heights(pairs, np.repeat(near, 2)).reshape(-1, 2).T
                pole = there > inward + _POLE_RISE
                moved = pole | (there >= heights[near] - TIE / 5)
                v[row, near[moved]], heights[near[moved]] = limit, there[moved]
                unbounded[near] |= pole
        return unbounded

    def _prior_density(self, v: Array) -> Array:
        """The log prior over the parameters' own scale."""
        density = self.space.evaluate(v)[1]
        for name, block in self.space.blocks.items():
            density -= block.log_slope(v[self.space.rows[name]])
        return density


def _likeliest(batch: Batch, typical: Array) -> Array:
    """Two points of high likelihood for each group, with shape (dimensions, groups, 2)."""
    size, count = typical.shape[:2]
    shifts = np.stack([target.rng.random((size, 1)) for target in batch.targets], axis=1)
    cube = lattice(np.arange(_CANDIDATES), shifts)
    # The likelihood may peak where the prior has little mass, so unbounded axes get Cauchy jumps.
    unbounded = [[[not any(axis.stretch.bounds)]] for axis in batch.space.axes]
    jumps = 4 * np.tan(np.pi * (cube - 0.5)) * unbounded * (np.arange(_CANDIDATES) < _THROWN)
    candidates = np.concatenate([typical, batch.space.from_prior(cube) + jumps], axis=2)
    logs = batch.terms(candidates.reshape(size, -1), owners([candidates.shape[2]] * count))[2]
    return np.take_along_axis(candidates, np.argsort(-logs.reshape(1, count, -1))[..., :2], axis=2)


def optima(
    batch: Batch, integrals: Sequence[Integral], mixtures: Mapping[str, Mixture]
) -> list[tuple[Optimum, Optimum]]:
    """For each group, the maximum of the likelihood and that of the posterior, over one space."""
    if not (size := batch.dimensions):
        terms = [target.terms(np.empty((0, 1))) for target in batch.targets]
        points = [{name: column[0] for name, column in values.items()} for values, _, _ in terms]
        return [
            (Optimum(point, logs[0]), Optimum(point, logs[0] + log_prior[0]))
            for point, (_, log_prior, logs) in zip(points, terms, strict=True)
        ]
    typical = np.stack([integral.typical(_TYPICAL) for integral in integrals], axis=1)
    search, likeliest = _Search(batch, typical, mixtures), _likeliest(batch, typical)
    # Both maxima are sought from the best modes and a typical point, in one batch of climbs.
    starts = []
    for i, integral in enumerate(integrals):
        own = np.hstack([integral.modes[:, :6], typical[:, i, [21]]])
        starts += [own, np.hstack([own, likeliest[:, i]])]
    goal = owners([own.shape[1] for own in starts])
    folded = search.fold(np.hstack(starts), goal)
    peaks = climb(search.objective, folded, goal, np.eye(size), gain=1e-7, rounds=60, widest=1e3)
    best = np.lexsort((-peaks.heights, goal))[np.searchsorted(goal, np.arange(len(starts)))]
    for one in best[~peaks.converged[best]]:
        peaks.basis[one] = np.eye(size) / 4
        polish(search.objective, peaks, np.array([one]), batch.targets[goal[one] // 2].rng)
    found = _described(search, peaks.take(best), *_rivals(peaks, peaks.take(best)))
    return list(zip(found[1::2], found[::2], strict=True))


def _rivals(peaks: Peaks, best: Peaks) -> tuple[Array, Array]:
    """Other places that are as high as the best of their goal, and the goal of each."""
    top = best.take(peaks.owner)
    tied = peaks.heights >= top.heights - np.maximum(TIE, 1e-13 * np.abs(top.heights))
    whitened = top.whitening() @ (peaks.places - top.places)[..., None]
    tied &= ~top.converged | ((whitened**2).sum(axis=(1, 2)) > 1e-4)
    # A direction with no curvature is a ridge of equal maxima.
    lengths = np.sqrt((best.basis**2).sum(axis=1))
    goal, along = np.nonzero(best.converged[:, None] & (lengths > _RIDGE_LENGTH))
    ridges = best.places[goal] + best.basis[goal, :, along] / lengths[goal, along, None]
    return np.vstack([peaks.places[tied], ridges]), np.append(peaks.owner[tied], goal)


def _described(search: _Search, best: Peaks, rivals: Array, goal: Array) -> list[Optimum]:
    """Each goal's optimum, with NaN for a parameter on which its rivals disagree."""
    v, heights = search.unfold(best.places, best.owner), best.heights.copy()
    unbounded, of_likelihood = search.onto_bounds(v, heights), best.owner % 2 == 1
    values, others = search.values(v), search.values(search.unfold(rivals, goal))
    # A density with a pole has its mode there, but then no other parameter has a best value.
    undefined = unbounded & ((len(v) > 1) | of_likelihood)
    for name, block in search.space.blocks.items():
        gap = np.abs(others[name] - values[name][goal])
        if isinstance(block, Axis) and block.circular:
            gap = np.minimum(gap, block.stretch.high - block.stretch.low - gap)
        differs = np.zeros(values[name].shape, dtype=bool)
        np.logical_or.at(differs, goal, gap > _DISAGREEMENT * search.spreads[name][goal // 2])
        unsure = (undefined | (~unbounded & differs.T)).T
        values[name] = np.where(unsure | np.isinf(values[name]), np.nan, values[name])
    heights[unbounded & of_likelihood] = np.nan
    return [Optimum({k: x[i] for k, x in values.items()}, h) for i, h in enumerate(heights)]
