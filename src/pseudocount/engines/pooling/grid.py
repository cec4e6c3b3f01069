"""The posterior of up to three hyperparameters, by the trapezoidal rule on a bent grid.

The last axis is the population's mean, whose width depends on the others, so each row of the grid
has its own centre and scale. On a smooth integrand the rule's error falls exponentially with the
step (Trefethen and Weideman, 2014), so the change from twice the step overstates it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pseudocount.engines.integration.axes import Axis
from pseudocount.special.logs import Array, log_sum_exp
from pseudocount.special.stretch import Stretch

Function = Callable[[Mapping[str, Array]], Array]

#: What is this far below the top, in logs, has no mass that matters.
_DEPTH = 32.0
_MAX_NODES = 1_500_000
_STEPS = np.arange(-2.0, 3.0)


def _bent(t: Array) -> Array:
    return 3 * np.sinh(t / 3)


def _peaks(f: Callable[[Array], Array], centre: Array, scale: Array) -> tuple[Array, Array, Array]:
    """The place, width and height of a peak in each row of a log density."""
    rows = np.arange(len(centre))
    for _ in range(60):
        logs = f(centre[:, None] + scale[:, None] * _STEPS)
        best = logs.argmax(axis=1)
        at = np.clip(best, 1, 3)
        left, top, right = (logs[rows, at + i] for i in (-1, 0, 1))
        bend, inside = np.clip(np.nan_to_num(2 * top - left - right), 1e-9, 1e300), at == best
        shift = np.where(inside, np.nan_to_num((right - left) / (2 * bend)), 0).clip(-0.5, 0.5)
        centre = centre + scale * (_STEPS[best] + shift)
        scale = np.clip(scale * np.where(inside, (bend**-0.5).clip(0.1, 2), 2.5), 1e-14, 30)
        if ((inside & (bend > 0.4) & (bend < 2.5)) | (top < top.max() - 20 * _DEPTH)).all():
            break
    return centre, scale, logs[rows, best]


@dataclass(frozen=True)
class Posterior:
    """Prior times likelihood over the coordinates of the hyperparameters that are free."""

    log_likelihood: Function
    axes: Mapping[str, Axis]
    fixed: Mapping[str, float]

    def values(self, v: Any) -> tuple[dict[str, Array], Any]:
        """The hyperparameters and the log prior, from one array of coordinates for each axis."""
        found = {k: axis.evaluate(x) for (k, axis), x in zip(self.axes.items(), v, strict=True)}
        fixed = {
            k: np.full((1,) * max(map(np.ndim, v), default=2), x) for k, x in self.fixed.items()
        }
        return fixed | {k: x for k, (x, _) in found.items()}, sum(p for _, p in found.values())

    def __call__(self, *v: Array) -> Array:
        values, log_prior = self.values(v)
        logs = log_prior + self.log_likelihood(values)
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
    #: Each axis's centre and scale. Those of the last have one value for each row.
    frames: list[tuple[Any, Any]]
    #: The log of each node's share of the integral, and of the integral.
    log_weights: Array
    log_value: float
    error: float
    trouble: str = ""
    #: False where the posterior does not fall away towards the edges of the grid.
    proper: bool = True

    def values(self) -> dict[str, Array]:
        """The hyperparameters at each node."""
        v = [c + s * _bent(t) for (c, s), t in zip(self.frames, np.ix_(*self.steps), strict=True)]
        found = self.posterior.values(v)[0]
        shape = self.log_weights.shape
        return {k: np.broadcast_to(x if v else x.item(), shape) for k, x in found.items()}

    def marginal(self, name: str) -> tuple[Array, Array, Array, Array, Stretch]:
        """For an axis with one frame: stretched places, both tails, the density and the stretch."""
        from scipy.ndimage import map_coordinates

        i, axis = list(self.posterior.axes).index(name), self.posterior.axes[name]
        steps, (centre, scale) = self.steps[i], self.frames[i]
        logs = log_sum_exp(np.moveaxis(self.log_weights, i, 0).reshape(len(steps), -1))
        at = np.linspace(0, len(steps) - 1, 32 * len(steps))
        heights = np.exp(map_coordinates(np.maximum(logs, -60), [at], mode="nearest"))
        t, cells = steps[0] + at * (steps[1] - steps[0]), (heights[1:] + heights[:-1]) / 2
        u, log_slope = axis.place(centre + scale * _bent(t))
        density = heights / (np.exp(log_slope) * scale * np.cosh(t / 3) * (t[1] - t[0]))
        below, above = np.append(0, cells.cumsum()), np.append(cells[::-1].cumsum()[::-1], 0)
        below, above, density = (v[::8] / cells.sum() for v in (below, above, density))
        return u[::8], below, above, density, axis.stretch

    def points(self, count: int = 1 << 14) -> tuple[dict[str, Array], Array]:
        """Evenly scattered points between the nodes, with their weights, by interpolation."""
        from scipy.ndimage import map_coordinates

        places, logs = [], np.zeros(count)
        weights, size = np.exp(self.log_weights), len(self.steps)
        root = (1.618033988749895, 1.324717957244746, 1.2207440846057596)[size - 1]
        for i in range(size):
            cells = np.moveaxis(weights, i, 0).reshape(len(self.steps[i]), -1).sum(axis=1) ** 0.6
            cells = (cells[1:] + cells[:-1] + 1e-12) / (cells[1:] + cells[:-1] + 1e-12).sum()
            even = (0.5 + np.arange(count) / root ** (i + 1)) % 1
            places.append(np.interp(even, np.append(0, cells.cumsum()), np.arange(len(cells) + 1)))
            logs -= np.log(cells[np.minimum(places[i].astype(int), len(cells) - 1)])

        def between(table: Any, at: list[Array]) -> Any:
            return map_coordinates(table, at, mode="nearest") if np.size(table) > 1 else table

        logs += between(np.maximum(self.log_weights, -45), places)
        v = []
        for (centre, scale), t, at in zip(self.frames, self.steps, places, strict=True):
            if np.ndim(centre) > 1:
                centre = between(centre[..., 0], places[:-1])
                scale = np.exp(between(np.log(scale[..., 0]), places[:-1]))
            v.append(centre + scale * _bent(t[0] + at * (t[1] - t[0])))
        weights = np.exp(logs - logs.max())
        values = self.posterior.values(v)[0]
        return {k: np.broadcast_to(x, count) for k, x in values.items()}, weights / weights.sum()


def _evaluate(
    posterior: Posterior, steps: list[Array], centre: Array, scale: Array
) -> tuple[Array, list[tuple[Any, Any]]]:
    """The log of each node's term in the sum, and the frames."""
    shape = tuple(map(len, steps))
    outer = [c + s * _bent(t) for c, s, t in zip(centre[:-1], scale, steps, strict=False)]
    row = partial(posterior, *(v.reshape(-1, 1) for v in np.meshgrid(*outer, indexing="ij")))
    count = int(np.prod(shape[:-1]))
    middle, width, _ = _peaks(row, np.full(count, centre[-1]), np.full(count, scale[-1]))
    logs = row(middle[:, None] + width[:, None] * _bent(steps[-1])).reshape(shape)
    frames = [*zip(centre[:-1], scale, strict=False)]
    frames.append((middle.reshape(*shape[:-1], 1), width.reshape(*shape[:-1], 1)))
    for (_, s), t, own in zip(frames, np.ix_(*steps), steps, strict=True):
        logs = logs + np.log(s * np.cosh(t / 3) * (own[1] - own[0]))
    return logs, frames


def _profile(logs: Array, axis: int) -> Array:
    return np.moveaxis(logs, axis, 0).reshape(logs.shape[axis], -1).max(axis=1) - logs.max()


def _survey(posterior: Posterior, start: Array) -> tuple[Array, Array, list[list[float]]]:
    """The highest peak, and the range of steps that matters, from a scan over all the prior."""
    for _ in range(4):
        centre, scale = posterior.mode(start)
        reach = np.ceil(1.5 * np.arcsinh((np.abs(centre) + 9) / scale / 3))
        steps = [2 * np.arange(-r, r + 1) for r in reach[:-1]] + [np.array([0.0, 1.0])]
        logs, frames = _evaluate(posterior, steps, centre, scale)
        at = np.unravel_index(logs.argmax(), logs.shape)
        start = np.array(
            [c + s * _bent(t[i]) for c, s, t, i in zip(centre, scale, steps, at, strict=True)]
        )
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
    step = np.full(len(centre), 0.5)
    for _ in range(12):
        steps = [np.arange(a, b + h / 2, h) for (a, b), h in zip(ranges, step, strict=True)]
        logs, frames = _evaluate(posterior, steps, centre, scale)
        weights, open_ended = np.exp(logs - logs.max()), False
        total, errors = weights.sum(), np.zeros(len(steps))
        for i, ends in enumerate(ranges):
            halves = np.moveaxis(weights, i, -1)
            change = halves[..., ::2].sum(axis=-1) - halves[..., 1::2].sum(axis=-1)
            # Errors along the rows must not hide by cancelling each other.
            errors[i] = (np.abs(change).sum() if ends is ranges[-1] else abs(change.sum())) / total
            for end, side in ((0, -1), (-1, 1)):
                if _profile(logs, i)[end] > -0.7 * _DEPTH:
                    ends[end], open_ended = ends[end] + 2 * side, True
        rough = ~(errors < min(tolerance / 10, 2e-4)) & (not open_ended)
        step = np.where(rough, step / 2, step)
        if open_ended and np.abs(ranges).max() > 40 + 3 * np.log1p(1 / scale.min()):
            break
        if not (rough.any() or open_ended) or logs.size * 2 ** rough.sum() > _MAX_NODES:
            break
    error = errors.sum() + 1e-9 + 2e-15 * abs(logs.max())
    trouble = ""
    if open_ended:
        trouble = "the population's posterior does not fall away; give it proper, narrower priors"
    elif not error <= tolerance:
        trouble = "the integral over the population did not converge; give it smoother priors"
    log_value = logs.max() + np.log(total)
    return Grid(
        posterior, steps, frames, logs - log_value, log_value, error, trouble, not open_ended
    )
