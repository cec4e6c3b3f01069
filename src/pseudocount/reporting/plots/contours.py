"""The regions in which weighted points of two coordinates are densest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pseudocount.reporting.plots.cells import quantiles
from pseudocount.special.logs import Array

#: The nodes along each side of the mesh: enough for an outline to look smooth.
_NODES = 150
#: The widths of kernel that are tried, as multiples of Scott's.
_FACTORS = (1.3, 0.65, 0.3, 0.15)
#: The widest kernel is taken whose region is within this factor of the smallest. Not tuned.
_AS_SMALL = 1.1


@dataclass(frozen=True)
class Surface:
    """A smoothed density, up to a constant, on a mesh."""

    x: Array
    y: Array
    density: Array
    allowed: Array
    #: The density at each point, and the point's weight.
    at_points: Array
    weights: Array

    def level(self, mass: float) -> float:
        """The density above which `mass` of the points lie, however much it was smoothed."""
        return float(quantiles(self.at_points, self.weights, 1 - mass))

    def region(self, mass: float) -> Array:
        """Which nodes are in the region that holds `mass`."""
        return (self.density >= self.level(mass)) & self.allowed


def _spread(x: Array, weights: Array) -> tuple[float, float]:
    """The median, and an sd that heavy tails do not sway."""
    low, middle, high = quantiles(x, weights, [0.16, 0.5, 0.84])
    return middle, (high - low) / 2


def _slope(x: Array, y: Array, weights: Array) -> float:
    """The least-squares slope, without the outermost points."""
    for values in (x, y):
        low, high = quantiles(values, weights, [0.005, 0.995])
        weights = weights * ((values >= low) & (values <= high))
    spread = np.cov(x, y, aweights=weights)
    return float(spread[0, 1] / spread[0, 0])


def surface(
    x: Array, y: Array, weights: Array, allowed: Callable[[Array, Array], Array], mass: float
) -> Surface | None:
    """A kernel estimate within the places that are `allowed`; None if the points lie on a line."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    # The mesh leans with the points, so that it resolves a narrow ridge.
    slope, start = _slope(x, y, weights), _spread(x, weights)[0]
    rest, tail = y - slope * (x - start), (1 - mass) / 20
    if not _spread(rest, weights)[1] > 1e-7 * _spread(y, weights)[1]:
        return None
    axes, places, widths = [], [], []
    for values in (x, rest):
        low, high = quantiles(values, weights, [tail, 1 - tail])
        kernel = _spread(values, weights)[1] * (weights @ weights) ** (1 / 6)  # Scott's rule
        nodes, step = np.linspace(low - 4 * kernel, high + 4 * kernel, _NODES, retstep=True)
        axes.append(nodes)
        places.append((values - nodes[0]) / step)
        widths.append(kernel / step)
    across, up = np.meshgrid(*axes, indexing="ij")
    up = up + slope * (across - start)
    inside, edges, at = allowed(across, up), np.arange(_NODES + 1) - 0.5, np.array(places)

    def smoothed(factor: float, fitted: Array, judged: Array) -> Surface:
        sigmas = np.maximum(factor * np.array(widths), 0.7)
        counts = np.histogram2d(
            at[0, fitted], at[1, fitted], [edges, edges], weights=weights[fitted]
        )[0]
        # Dividing by the allowed part of the kernel keeps the density from sagging at a bound.
        density = gaussian_filter(counts, sigmas, mode="constant")
        density /= np.maximum(gaussian_filter(inside * 1.0, sigmas, mode="nearest"), 0.1)
        found = map_coordinates(density, at[:, judged], order=1)
        return Surface(across, up, density, inside, found, weights[judged])

    # Scott's rule blurs a curved ridge or separate peaks. A narrower kernel is taken if, made from
    # half of the points, it holds the other half in a clearly smaller region.
    half = np.random.default_rng(0).random(len(x)) < 0.5
    areas = np.array([smoothed(factor, half, ~half).region(mass).sum() for factor in _FACTORS])
    every = np.ones_like(half)
    return smoothed(_FACTORS[np.argmax(areas <= _AS_SMALL * areas.min())], every, every)
