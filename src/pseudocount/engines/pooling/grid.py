"""The posterior of up to three hyperparameters, by the trapezoidal rule on a sinh-spaced grid.

The last axis is the population's mean, whose width depends on the others, so each row of the grid
has its own centre and scale. On a smooth integrand the rule's error falls exponentially with the
step (Trefethen and Weideman, 2014), so the change from twice the step overstates it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pseudocount.engines.integration.axes import Axis
from pseudocount.special.logs import Array, log_sum_exp
from pseudocount.special.stretch import Stretch

Function = Callable[[Mapping[str, Array]], Array]
#: An axis's centre and scale.
Frame = tuple[Array, Array]

#: A log density this far below the top, a factor of 1e-14, has no mass that matters. An edge of the
#: grid that is above the second depth is moved outwards.
_DEPTH = 32.0
_EDGE_DEPTH = 0.7 * _DEPTH
#: Limits on the work: the nodes, the grids that are tried, and the rounds of a search for a peak.
_MAX_NODES, _MAX_GRIDS, _MAX_PEAK_ROUNDS = 1_500_000, 12, 60
#: The first step, in sd, and the relative error at which it is halved whatever the tolerance.
_FIRST_STEP, _MAX_AXIS_ERROR = 0.5, 2e-4
#: Nodes are about evenly spaced within this many sd of the centre, and spread out beyond it.
_EVEN = 3
#: The roots of x^(d+1) = x + 1. Their powers give a low-discrepancy sequence in d dimensions.
_GOLDEN_RATIOS = 1.618033988749895, 1.324717957244746, 1.2207440846057596
#: The offsets, in widths, at which a search for a peak evaluates the density.
_STENCIL = np.arange(-2.0, 3.0)


def _sinh(t: Array) -> Array:
    return _EVEN * np.sinh(t / _EVEN)


def by_position(table: Array, axis: int) -> Array:
    """The table with one row for each position on an axis."""
    return np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1)


def _peaks(f: Callable[[Array], Array], centre: Array, scale: Array) -> tuple[Array, Array, Array]:
    """The place, width and height of a peak in each row of a log density, by fitting parabolas."""
    rows = np.arange(len(centre))
    for _ in range(_MAX_PEAK_ROUNDS):
        logs = f(centre[:, None] + scale[:, None] * _STENCIL)
        best = logs.argmax(axis=1)
        at = np.clip(best, 1, 3)
        left, top, right = (logs[rows, at + i] for i in (-1, 0, 1))
        curvature, inside = np.nan_to_num(2 * top - left - right).clip(1e-9, 1e300), at == best
        shift = np.where(inside, np.nan_to_num((right - left) / (2 * curvature)), 0).clip(-0.5, 0.5)
        centre = centre + scale * (_STENCIL[best] + shift)
        scale = np.clip(scale * np.where(inside, (curvature**-0.5).clip(0.1, 2), 2.5), 1e-14, 30)
        found = inside & (curvature > 0.4) & (curvature < 2.5)  # it is 1 if the scale is the sd
        if (found | (top < top.max() - 20 * _DEPTH)).all():
            break
    return centre, scale, logs[rows, best]


@dataclass(frozen=True)
class Posterior:
    """The log of hyperprior times likelihood, over the coordinates of the free hyperparameters."""

    log_likelihood: Function
    axes: Mapping[str, Axis]
    fixed: Mapping[str, float]

    def _held(self, v: Sequence[Array] | Array) -> dict[str, Array]:
        shape = (1,) * max(map(np.ndim, v), default=2)
        return {k: np.full(shape, x) for k, x in self.fixed.items()}

    def values(self, v: Sequence[Array] | Array) -> dict[str, Array]:
        """The hyperparameters, from one array of coordinates for each axis."""
        return self._held(v) | {
            k: np.clip(axis.stretch.value(axis.place(x)[0]), *axis.inside)
            for (k, axis), x in zip(self.axes.items(), v, strict=True)
        }

    def __call__(self, *v: Array) -> Array:
        found = {k: axis.evaluate(x) for (k, axis), x in zip(self.axes.items(), v, strict=True)}
        values = self._held(v) | {k: x for k, (x, _) in found.items()}
        logs = sum(log_prior for _, log_prior in found.values()) + self.log_likelihood(values)
        return np.where(np.isnan(logs), -np.inf, logs)

    def coordinates(self, values: Mapping[str, float]) -> Array:
        """The coordinates of a point, brought well inside the priors' supports."""
        places = ((a, a.stretch.place(np.array(values[k]))) for k, a in self.axes.items())
        return np.array([a.coordinate(u) if np.isfinite(u) else 0.0 for a, u in places])

    def mode(self, centre: Array) -> tuple[Array, Array]:
        """A peak and its widths, found along one axis at a time."""
        centre, scale = centre.copy(), np.full(len(centre), 0.2)

        def along(i: int, x: Array) -> Array:
            return self(*(x if j == i else np.full((1, 1), c) for j, c in enumerate(centre)))

        for _ in range(20):
            before = centre.copy()
            for i in range(len(centre)):
                here = slice(i, i + 1)
                centre[here], scale[here], _ = _peaks(partial(along, i), centre[here], scale[here])
            if (np.abs(centre - before) < scale).all():
                break
        return centre, scale


@dataclass(frozen=True)
class Grid:
    """Nodes with an axis for each free hyperparameter."""

    posterior: Posterior
    #: Each axis's even steps.
    steps: list[Array]
    #: The last axis's frame has a centre and a scale for each row.
    frames: list[Frame]
    #: The log of each node's share of the integral, and of the integral.
    log_weights: Array
    log_value: float
    error: float
    trouble: str = ""
    #: False where the posterior does not fall away towards the edges of the grid.
    proper: bool = True

    def values(self) -> dict[str, Array]:
        """The hyperparameters at each node."""
        v = [c + s * _sinh(t) for (c, s), t in zip(self.frames, np.ix_(*self.steps), strict=True)]
        found = self.posterior.values(v)
        shape = self.log_weights.shape
        return {k: np.broadcast_to(x if v else x.item(), shape) for k, x in found.items()}

    def marginal(self, name: str) -> tuple[Array, Array, Array, Array, Stretch]:
        """The first arguments of `from_density`, for an axis with one frame for all rows."""
        from scipy.ndimage import map_coordinates

        i, axis = list(self.posterior.axes).index(name), self.posterior.axes[name]
        steps, (centre, scale) = self.steps[i], self.frames[i]
        logs = log_sum_exp(by_position(self.log_weights, i))
        at = np.linspace(0, len(steps) - 1, 32 * len(steps))
        heights = np.exp(map_coordinates(np.maximum(logs, -60), [at], mode="nearest"))
        t, cells = steps[0] + at * (steps[1] - steps[0]), (heights[1:] + heights[:-1]) / 2
        u, log_slope = axis.place(centre + scale * _sinh(t))
        density = heights / (np.exp(log_slope) * scale * np.cosh(t / _EVEN) * (t[1] - t[0]))
        below, above = np.append(0, cells.cumsum()), np.append(cells[::-1].cumsum()[::-1], 0)
        below, above, density = (v[::8] / cells.sum() for v in (below, above, density))
        return u[::8], below, above, density, axis.stretch

    def points(self, count: int = 1 << 14) -> tuple[dict[str, Array], Array]:
        """Evenly scattered points between the nodes, with their weights, by interpolation."""
        from scipy.ndimage import map_coordinates

        places, logs = [], np.zeros(count)
        weights, size = np.exp(self.log_weights), len(self.steps)
        root = _GOLDEN_RATIOS[size - 1]
        # Each axis is sampled from a flattened copy of its marginal; the weights correct for that.
        for i in range(size):
            cells = by_position(weights, i).sum(axis=1) ** 0.6
            cells = (cells[1:] + cells[:-1] + 1e-12) / (cells[1:] + cells[:-1] + 1e-12).sum()
            even = 0.5 + np.arange(count) / root ** (i + 1)
            even -= np.floor(even)
            places.append(np.interp(even, np.append(0, cells.cumsum()), np.arange(len(cells) + 1)))
            logs -= np.log(cells[np.minimum(places[i].astype(int), len(cells) - 1)])

        def between(table: Array, at: list[Array]) -> Array:
            return map_coordinates(table, at, mode="nearest") if np.size(table) > 1 else table

        logs += between(np.maximum(self.log_weights, -45), places)
        v = []
        for (centre, scale), t, at in zip(self.frames, self.steps, places, strict=True):
            if np.ndim(centre) > 1:
                centre = between(centre[..., 0], places[:-1])
                scale = np.exp(between(np.log(scale[..., 0]), places[:-1]))
            v.append(centre + scale * _sinh(t[0] + at * (t[1] - t[0])))
        weights = np.exp(logs - logs.max())
        values = self.posterior.values(v)
        return {k: np.broadcast_to(x, count) for k, x in values.items()}, weights / weights.sum()


def _evaluate(
    posterior: Posterior, steps: list[Array], centre: Array, scale: Array
) -> tuple[Array, list[Frame]]:
    """The log of each node's term in the sum, and the frames."""
    shape = tuple(map(len, steps))
    outer = [c + s * _sinh(t) for c, s, t in zip(centre[:-1], scale, steps, strict=False)]
    row = partial(posterior, *(v.reshape(-1, 1) for v in np.meshgrid(*outer, indexing="ij")))
    count = int(np.prod(shape[:-1]))
    middle, width, _ = _peaks(row, np.full(count, centre[-1]), np.full(count, scale[-1]))
    logs = row(middle[:, None] + width[:, None] * _sinh(steps[-1])).reshape(shape)
    frames = [*zip(centre[:-1], scale, strict=False)]
    frames.append((middle.reshape(*shape[:-1], 1), width.reshape(*shape[:-1], 1)))
    for (_, s), t, own in zip(frames, np.ix_(*steps), steps, strict=True):
        logs = logs + np.log(s * np.cosh(t / _EVEN) * (own[1] - own[0]))
    return logs, frames


def _profile(logs: Array, axis: int) -> Array:
    return by_position(logs, axis).max(axis=1) - logs.max()


def _survey(posterior: Posterior, start: Array) -> tuple[Array, Array, list[list[float]]]:
    """The highest peak, and the range of steps that matters, from a scan over all the prior."""
    for _ in range(4):
        centre, scale = posterior.mode(start)
        reach = np.ceil(1.5 * np.arcsinh((np.abs(centre) + 9) / scale / _EVEN))
        steps = [2 * np.arange(-r, r + 1) for r in reach[:-1]] + [np.array([0.0, 1.0])]
        logs, frames = _evaluate(posterior, steps, centre, scale)
        at = np.unravel_index(logs.argmax(), logs.shape)
        start = centre + scale * [_sinh(t[i]) for t, i in zip(steps, at, strict=True)]
        start[-1] = frames[-1][0][at[:-1]].item()
        if not posterior(*start[:, None, None]) > posterior(*centre[:, None, None]) + 1:
            break
    kept = [t[~(_profile(logs, i) <= -_DEPTH)] for i, t in enumerate(steps[:-1])]
    return centre, scale, [[t[0] - 2, t[-1] + 2] for t in kept] + [[-8.0, 8.0]]


def integrate(posterior: Posterior, start: Mapping[str, float], tolerance: float) -> Grid:
    """Halve the step until that changes the integral by far less than the tolerance."""
    if not posterior.axes:
        return Grid(posterior, [], [], np.zeros(()), posterior().item(), 0.0)
    centre, scale, ranges = _survey(posterior, posterior.coordinates(start))
    step = np.full(len(centre), _FIRST_STEP)
    for _ in range(_MAX_GRIDS):
        steps = [np.arange(a, b + h / 2, h) for (a, b), h in zip(ranges, step, strict=True)]
        logs, frames = _evaluate(posterior, steps, centre, scale)
        weights, open_ended = np.exp(logs - logs.max()), False
        total, errors = weights.sum(), np.zeros(len(steps))
        for i, ends in enumerate(ranges):
            # The even and the odd nodes are each a rule with twice the step.
            halves = np.moveaxis(weights, i, -1)
            change = halves[..., ::2].sum(axis=-1) - halves[..., 1::2].sum(axis=-1)
            # Errors along the rows must not hide by cancelling each other.
            errors[i] = (np.abs(change).sum() if ends is ranges[-1] else abs(change.sum())) / total
            for end, side in ((0, -1), (-1, 1)):
                if _profile(logs, i)[end] > -_EDGE_DEPTH:
                    ends[end], open_ended = ends[end] + 2 * side, True
        too_coarse = ~(errors < min(tolerance / 10, _MAX_AXIS_ERROR)) & (not open_ended)
        step = np.where(too_coarse, step / 2, step)
        if open_ended and np.abs(ranges).max() > 40 + 3 * np.log1p(1 / scale.min()):
            break
        if not (too_coarse.any() or open_ended) or logs.size * 2 ** too_coarse.sum() > _MAX_NODES:
            break
    error = errors.sum() + 1e-9 + 2e-15 * abs(logs.max())  # with a floor, and rounding error
    trouble = ""
    if open_ended:
        trouble = "the population's posterior does not fall away; give it proper, narrower priors"
    elif not error <= tolerance:
        trouble = "the integral over the population did not converge; give it smoother priors"
    log_value, proper = logs.max() + np.log(total), not open_ended
    return Grid(posterior, steps, frames, logs - log_value, log_value, error, trouble, proper)
