"""Climbing from many starts at once, with few calls of a function that takes many points."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from pseudocount.special.logs import Array

#: From points of shape (starts, k, dimensions), and the numbers of those starts, to (starts, k).
Heights = Callable[[Array, Array], Array]

_STRIDES = np.array([1, 2, 6, 0.5, 0.2, 0.05, 0.005])


class Peaks(NamedTuple):
    """Where each climb ended. The columns of a `basis` are one standard deviation long."""

    places: Array
    heights: Array
    basis: Array
    #: Whether the function was smooth and level there.
    converged: Array

    def take(self, index: Array) -> Peaks:
        """Some of them."""
        return Peaks(*(field[index] for field in self))

    def joined(self, others: Peaks) -> Peaks:
        """These and the others."""
        return Peaks(*map(np.concatenate, zip(self, others, strict=True)))

    def usable(self) -> Peaks:
        """The same, with no axis so short that rounding would flatten the basis."""
        turn, lengths, _ = np.linalg.svd(self.basis)
        lengths = np.maximum(lengths, np.maximum(1e-9 * lengths[:, :1], 1e-14))
        return self._replace(basis=turn * lengths[:, None])

    def squares(self, places: Array) -> Array:
        """The squared distance of each place from each peak, in that peak's standard deviations."""
        return ((np.linalg.pinv(self.basis) @ (places - self.places[:, None]).mT) ** 2).sum(axis=1)

    def explain(self, places: Array, heights: Array) -> Array:
        """Whether each place is near a peak and below it."""
        near = (self.squares(places) < 6) & (heights <= self.heights[:, None])
        return near.sum(axis=0) > 0


@cache
def _stencil(dimensions: int) -> tuple[Array, Array, Array]:
    eye, (i, j) = np.eye(dimensions), np.triu_indices(dimensions, 1)
    return np.vstack([np.zeros(dimensions), eye, -eye, eye[i] + eye[j]]), i, j


def _parabola(rise: Array, h: Array, axes: Array, widest: float) -> tuple[Array, ...]:
    """From the rises on a stencil: new axes of one sd, and the slope along them.

    Also whether the function curves down, and whether the old axes were near enough to the new.
    """
    size = axes.shape[1]
    (_, i, j), diagonal = _stencil(size), np.arange(size)
    up, down = rise[:, :size], rise[:, size : 2 * size]
    bend = np.empty(axes.shape)
    bend[:, diagonal, diagonal] = -(up + down)
    bend[:, i, j] = bend[:, j, i] = up[:, i] + up[:, j] - rise[:, 2 * size :]
    signed, turn = np.linalg.eigh(bend / h[:, None, None] ** 2)
    axes = axes @ turn
    curvature = np.maximum(np.abs(signed), np.maximum((axes**2).sum(axis=1) / widest**2, 1e-3))
    root = np.sqrt(curvature)
    slope = ((up - down)[:, None] @ turn)[:, 0] / (2 * h[:, None] * root)
    # Where the function curves upwards the slope may be zero, so the step is given a push.
    slope += np.copysign(0.1, slope) * (signed < -0.1 * curvature)
    scaled = (np.abs(np.log(curvature)) < 4).all(axis=1)
    return axes / root[:, None], slope, (signed == curvature).all(axis=1), scaled


def climb(
    function: Heights,
    places: Array,
    basis: Array,
    gain: float,
    rounds: int,
    widest: float,
    known: Peaks | None = None,
) -> Peaks:
    """Newton's method, until a step would add less than `gain`.

    Differences are taken along the axes of the last curvature, so scale and correlation do not
    matter. Curvatures count by their size, which leads away from saddles. No axis grows longer
    than about `widest`. Given the `known` peaks, a climb is abandoned, with a height of minus
    infinity, once it is on the slope of one of them or of one that was just found.
    """
    count, size = places.shape
    places, basis = places.copy(), np.broadcast_to(basis, (count, size, size)).copy()
    heights, live, failures = np.full(count, -np.inf), np.arange(count), np.zeros(count, dtype=int)
    converged, careful, ahead = (
        np.zeros(count, dtype=bool),
        np.zeros(count, dtype=bool),
        places.copy(),
    )
    for _ in range(rounds):
        x, old, last = ahead[live], basis[live], heights[live]
        h = np.minimum(1e-3 * np.where(last > -np.inf, np.abs(last) + 16, 1e4) ** 0.25, 0.3)
        values = function(x[:, None] + h[:, None, None] * (_stencil(size)[0] @ old.mT), live)
        top = values[:, 0]
        # A step that was taken on trust and led down is undone.
        sound = (top > -np.inf) & (top >= last - 1e-13 * np.abs(last))
        careful[live[~sound]] = True
        places[live[sound]], heights[live[sound]] = x[sound], top[sound]
        rise = values[:, 1:] - top[:, None]
        smooth = sound & (np.abs(rise) < 1e100).all(axis=1)
        rise[~smooth] = 0
        axes, slope, concave, scaled = _parabola(rise, h, old, widest)
        basis[live] = np.where(smooth[:, None, None], axes, old / (1 + 9 * sound[:, None, None]))
        step, promise = (axes @ slope[..., None])[..., 0], (slope**2).sum(axis=1) / 2
        done = converged[live] = smooth & scaled & (promise < np.maximum(gain, 1e-14 * np.abs(top)))
        if (tiny := done & (promise < 1e-5)).any():
            places[live[tiny]] += step[tiny]
            heights[live[tiny]] += promise[tiny]
        ahead[live] = places[live]
        failures[live] += ~smooth
        going = smooth & ~done
        live, which, x, step = live[~done], live[going], x[going], step[going]
        if (concave & (promise < 3))[going].all() and not careful[which].any():
            ahead[which] += step
        elif which.size:
            reach = np.maximum(4, (x**2).sum(axis=1)) / (step**2).sum(axis=1)
            tried = (
                x[:, None]
                + _STRIDES[:, None] * (step * np.minimum(1, reach)[:, None] ** 0.5)[:, None]
            )
            values = function(tried, which)
            best, better = values.argmax(axis=1), values.max(axis=1) > heights[which]
            moved = which[better]
            places[moved] = ahead[moved] = tried[better, best[better]]
            heights[moved] = values[better, best[better]]
            failures[which] = np.where(better, 0, failures[which] + 1)
        live = live[(failures[live] < 4) & (heights[live] > -np.inf)]
        if known is not None and live.size:
            tops = known.joined(Peaks(places, heights, basis, converged))
            caught = tops.take(tops.converged).explain(places[live], heights[live])
            heights[live[caught]], live = -np.inf, live[~caught]
        if not live.size:
            break
    return Peaks(places, heights, basis, converged)


def polish(function: Heights, peaks: Peaks, starts: Array, rng: np.random.Generator) -> None:
    """Improve some climbs in place, without derivatives: for a peak on a kink or a cliff.

    Each round draws a cloud round the best point, shaped like the best of the last cloud.
    """
    size = peaks.places.shape[1]
    axes = peaks.basis[starts].copy()
    for _ in range(40 + 10 * size):
        steps = rng.standard_normal((32 * size, size)) @ axes.mT
        values = function(peaks.places[starts, None] + steps, starts)
        order, rows = np.argsort(-values, axis=1)[:, : 6 * size], np.arange(len(starts))
        elite, best = steps[rows[:, None], order], values[rows, order[:, 0]]
        better = best > peaks.heights[starts]
        peaks.places[starts[better]] += elite[better, 0]
        peaks.heights[starts[better]] = best[better]
        if (best - values[rows, order[:, -1]] < 1e-10 * np.maximum(1, np.abs(best) / 1e3)).all():
            break
        axes = np.asarray(np.linalg.qr(elite, mode="r")).mT * (1.2 / np.sqrt(6 * size))
