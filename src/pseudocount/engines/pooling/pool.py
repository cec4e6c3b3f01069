"""Partial pooling: each group's posterior, averaged over that of the population."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from pseudocount.distributions import Distribution, Finite
from pseudocount.distributions.posteriors.shrunken import Shrunken
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.engines.integration.marginals import QUADRATURE_NOISE, from_density, from_points
from pseudocount.engines.pooling.grid import Grid, Posterior, by_position, integrate
from pseudocount.engines.pooling.populations import BLOCK, Population, Values
from pseudocount.errors import UndefinedError
from pseudocount.special.logs import Array

if TYPE_CHECKING:
    from scipy.sparse import csc_array

#: The error of a quantile, in standard deviations, that is aimed for.
_QUANTILE_ERROR = 0.01
#: The lightest parts are joined up to this total weight, and lighter nodes than the next dropped.
_LIGHT, _NEGLIGIBLE = 2e-5, 1e-11
#: A grid whose error is below this is accurate enough at every second node.
_FINE_GRID = 2e-5
#: The numbers of parts along the spread, sigma and the mean, cheapest first. 0 is one per position.
_PARTITIONS = (1, 1, 1), (7, 1, 1), (0, 1, 1), (0, 1, 7), (0, 0, 1), (0, 0, 9)
#: A matrix with no more entries than this is multiplied faster than a sparse one is set up.
_DENSE = 20_000
#: The points for a marginal that has no axis of its own, by the number of axes. With 71 groups
#: its quantiles are within 0.01 sd of those from 32 times as many.
_POINTS = {1: 1 << 13, 2: 1 << 13, 3: 1 << 14}
#: The Cornish-Fisher coefficients at z = 1.96: (z^2 - 1) / 6 and (z^3 - 3z) / 24.
_SKEWNESS_TERM, _KURTOSIS_TERM = 0.47, 0.07


def most_likely(posterior: Posterior, family: Population) -> Grid:
    """Empirical Bayes: one node, where the groups together are most probable."""
    from scipy.optimize import minimize

    def cost(v: Array, **held: Array) -> float:
        return -posterior.log_likelihood(posterior.values(v[:, None, None]) | held).item()

    v, scale = posterior.mode(posterior.coordinates(family.start()))
    if len(v):
        simplex = v + np.vstack([0 * v, np.diag(scale)])
        options = {"initial_simplex": simplex, "xatol": 1e-5 * scale.min(), "maxfev": 3000}
        found = minimize(cost, v, method="Nelder-Mead", options=options)
        v, spread = found.x, next(iter(family.ranges))
        no_spread = cost(v, **{spread: np.full((1, 1), family.equal)}) < found.fun + 1e-6
        if not found.success or (no_spread and spread in posterior.axes) or np.abs(v).max() > 1e6:
            raise UndefinedError(
                "empirical Bayes has no estimate: the likelihood is highest at an extreme, as when "
                "the groups differ no more than chance would make them. Pool without it"
            )
    best = {k: x.item() for k, x in posterior.values(v[:, None, None]).items()}
    point = integrate(Posterior(posterior.log_likelihood, {}, best), {}, 1)
    return replace(point, log_value=np.nan)


def _memberships(weights: Array, axis: int, count: int) -> Array:
    """How each position on an axis is shared among `count` overlapping parts."""
    mass = by_position(weights, axis).sum(axis=1)
    z = special.ndtri(np.clip(np.cumsum(mass) - mass / 2, 1e-9, 1 - 1e-9))
    return special.softmax(-((z[:, None] - np.linspace(-3, 3, count)) ** 2) * count / 7, axis=1)


class Nodes:
    """The nodes of a grid that matter, in parts that each give one component of a mixture.

    Where the groups barely differ, one component for each node would make a comb of spikes. So
    each part gives the one member of the family that has its mean and variance, and the third and
    fourth moments show how well that serves.
    """

    def __init__(self, grid: Grid, family: Population) -> None:
        self.family, self.names = family, list(grid.posterior.axes)
        every = (slice(None, None, 2 if grid.error < _FINE_GRID else 1),) * len(self.names)
        weights = np.exp(grid.log_weights)[every]
        self._all = np.atleast_1d(weights / weights.sum())
        self._at = np.nonzero(self._all > _NEGLIGIBLE)
        self.weights = self._all[self._at]
        self.values = {k: np.atleast_1d(v[every])[self._at] for k, v in grid.values().items()}

    def _parts(self, counts: Mapping[str, int]) -> Array | csc_array:
        """The weight of each node in each part, as a matrix that is sparse unless it is small."""
        node, weight = np.arange(len(self.weights)), self.weights
        part = np.zeros_like(node)
        for i, name in enumerate(self.names):
            at = self._at[i][node]
            if not (count := counts[name]):
                part = part * self._all.shape[i] + at
                continue
            weight = (weight[:, None] * _memberships(self._all, i, count)[at]).ravel()
            node, part = node.repeat(count), (part[:, None] * count + np.arange(count)).ravel()
        # The parts are put in order of weight, and the lightest are joined into one.
        mass = np.bincount(part, weight)
        order = np.argsort(mass)
        light = max(1, int(np.searchsorted(np.cumsum(mass[order]), _LIGHT)), (mass == 0).sum() + 1)
        column = np.maximum(np.argsort(order)[part] - light + 1, 0)
        rows, columns = len(self.weights), column.max() + 1
        if rows * columns <= _DENSE:
            return np.bincount(node * columns + column, weight, rows * columns).reshape(rows, -1)
        from scipy import sparse

        return sparse.csc_array((weight, (node, column)))

    def _matched(self, s: Values, parts: Array | csc_array) -> tuple[Array, Array, Array]:
        """Each part's mean and variance in each group, and the error of the group's quantiles."""

        def higher_moments(mean: Array, gap: Array, var: Array, weights: Array) -> Array:
            k3, k4 = self.family.cumulants(mean, var)
            square = gap * gap
            fourth = k4 + 4 * k3 * gap + 3 * var * (var + 2 * square) + square * square
            return np.array([(k3 + gap * (3 * var + square)) @ weights, fourth @ weights])

        mass = parts.sum(axis=0)
        weights = parts.sum(axis=1) / mass.sum()
        mean, var = self.family.moments(self.values, {k: v[:, None] for k, v in s.items()})
        centre = (mean @ weights)[:, None]
        gap = mean - centre
        second = var + gap * gap
        shift, total = gap @ parts / mass, second @ weights
        spread = np.maximum(second @ parts / mass - shift**2, var @ parts / mass)
        # The lightest part can dominate the higher moments but hardly moves a quantile; omit it.
        counted = mass > _LIGHT
        true = higher_moments(mean, gap, var, parts @ counted.astype(float))
        wrong = np.abs(higher_moments(centre + shift, shift, spread, mass * counted) - true)
        # The error of the 2.5% quantile. It is scaled down where the kurtosis is above the normal.
        heavy = np.maximum(true[1] / total**2 / 3, 1)
        misfit = _SKEWNESS_TERM * wrong[0] / total**1.5 / heavy**0.5
        misfit += _KURTOSIS_TERM * wrong[1] / total**2 / heavy
        return centre + shift, spread, misfit

    def beliefs(self, s: Values) -> tuple[Shrunken, Array]:
        """The posterior of groups with these statistics, and the error of each one's quantiles."""
        size, spread = len(next(iter(s.values()))), next(iter(self.family.ranges))
        extremes = [f(v) for v in s.values() for f in (np.argmin, np.argmax)]
        some = np.unique([*np.linspace(0, size - 1, 12).astype(int), *extremes])
        # The partition is chosen on a dozen groups and those with the most extreme data.
        for counts in _PARTITIONS:
            parts = self._parts(dict(zip((spread, "sigma", "mean"), counts, strict=True)))
            if self._matched({k: v[some] for k, v in s.items()}, parts)[2].max() < _QUANTILE_ERROR:
                break
        step = max(1, BLOCK // 4 // len(self.weights))
        blocks = [
            self._matched({k: v[i : i + step] for k, v in s.items()}, parts)
            for i in range(0, size, step)
        ]
        mean, var, misfit = map(np.concatenate, zip(*blocks, strict=True))
        return Shrunken(self.family.matching(mean, var), np.log(parts.sum(axis=0))), misfit


def moments(grid: Grid, x: Array) -> tuple[float, float]:
    """The mean and sd of a value at each node; infinite if the grid's edges still add to them."""
    weights, inner = np.exp(grid.log_weights), (slice(1, -1),) * x.ndim
    gap = np.abs(x - x.flat[weights.argmax()])
    finite = [t[inner].sum() >= (1 - 1e-4) * t.sum() for t in (weights * gap, weights * gap**2)]
    mean = (weights * x).sum()
    sd = np.sqrt((weights * (x - mean) ** 2).sum())
    endless = np.inf if x.min() >= 0 else np.nan
    return mean if finite[0] else endless, sd if all(finite) else endless


def hyperparameters(grid: Grid, family: Population) -> dict[str, Distribution]:
    """The posterior of each hyperparameter, and of what the family derives from them."""
    nodes = grid.values()
    nodes = {"mean": nodes["mean"], **nodes, **family.derived(nodes)}
    if not grid.steps:
        return {name: Finite([x.item()]) for name, x in nodes.items()}
    points, weights = grid.points(_POINTS[len(grid.steps)])
    found: dict[str, Distribution] = {}
    for name, x in (points | family.derived(points)).items():
        if np.ptp(x) == 0:
            found[name] = Finite([x[0].item()])
            continue
        axis, (mean, sd) = grid.posterior.axes.get(name), moments(grid, nodes[name])
        if name in list(grid.posterior.axes)[:-1] or (axis and len(grid.steps) == 1):
            found[name] = from_density(*grid.marginal(name), mean, sd, QUADRATURE_NOISE)
            continue
        low, high = (axis.stretch.low, axis.stretch.high) if axis else (0, np.inf)
        table = from_points(x, weights, low, high, worth=10)
        found[name] = Tabulated(**table.parameters | {"average": mean, "sd": sd})
    return {name: found[name] for name in nodes}
