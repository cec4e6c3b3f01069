"""Climbing from many starts at once, with few calls of a function that takes many points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pseudocount.special.logs import Array

#: Heights (climbs, k), from points (climbs, k, dimensions) and the owner of each of those climbs.
Objective = Callable[[Array, Array], Array]

#: The multiples of a Newton step that a line search tries. A climb ends after so many failures.
_STEP_LENGTHS, _MAX_FAILURES = np.array([1, 2, 6, 0.5, 0.2, 0.05, 0.005]), 4
#: A step that predicts a smaller gain needs no line search; below the second, no check at all.
_TRUSTED_GAIN, _TINY_GAIN = 3, 1e-5
#: The squared distance, in sd, within which a lower point is taken to be on a peak's own slope.
_ON_SLOPE = 6
#: Steps of finite differences, in sd: for a local curvature, and for a `noisy` function.
_LOCAL_STEP, _WIDEST_STEP = 0.02, 0.3
#: In `polish`: the draws and the elite for each dimension, and the widening of each new cloud.
_CLOUD, _ELITE, _WIDENING = 32, 6, 1.2


class Peaks(NamedTuple):
    """Where each climb ended. The columns of a `basis` are principal axes, one sd long."""

    places: Array
    heights: Array
    basis: Array
    #: Whether the function was smooth and level there.
    converged: Array
    #: Which of several functions was climbed.
    owner: Array

    @classmethod
    def none(cls, size: int) -> Peaks:
        """No peaks, in so many dimensions."""
        flags, owner = np.empty(0, bool), np.empty(0, int)
        return cls(np.empty((0, size)), np.empty(0), np.empty((0, size, size)), flags, owner)

    @classmethod
    def joined(cls, each: Sequence[Peaks]) -> Peaks:
        """All the peaks of several sets."""
        return cls(*map(np.concatenate, zip(*each, strict=True)))

    def take(self, index: Array | slice) -> Peaks:
        """Some of them."""
        return Peaks(*(field[index] for field in self))

    def whitening(self) -> Array:
        """The inverse of each basis."""
        return (self.basis / (self.basis**2).sum(axis=1, keepdims=True)).mT

    def log_masses(self) -> Array:
        """The log of each peak's mass under its Laplace approximation, up to a constant."""
        return self.heights + np.log((self.basis**2).sum(axis=1)).sum(axis=1) / 2

    def squared_distances(self, places: Array) -> Array:
        """The squared distance of each place from each peak, in that peak's standard deviations."""
        return ((self.whitening() @ (places - self.places[:, None]).mT) ** 2).sum(axis=1)

    def explain(self, places: Array, heights: Array, owner: Array) -> Array:
        """Whether each place is near a peak of its own function, and below it."""
        at, peak = np.nonzero((owner[:, None] == self.owner) & (heights[:, None] <= self.heights))
        whitened = self.whitening()[peak] @ (places[at] - self.places[peak])[..., None]
        near = (whitened**2).sum(axis=(1, 2)) < _ON_SLOPE
        return np.bincount(at[near], minlength=len(places)) > 0


def principal(basis: Array) -> Array:
    """The principal axes of each basis, with none so short that rounding would flatten it."""
    rotation, lengths, _ = np.linalg.svd(basis)
    return rotation * np.maximum(lengths, np.maximum(1e-9 * lengths[:, :1], 1e-14))[:, None]


@cache
def _stencil(dimensions: int) -> tuple[Array, Array, Array]:
    """The offsets that give a gradient and a Hessian, and the axes of each mixed difference."""
    eye, (i, j) = np.eye(dimensions), np.triu_indices(dimensions, 1)
    return np.vstack([np.zeros(dimensions), eye, -eye, eye[i] + eye[j]]), i, j


def _quadratic_fit(
    rise: Array, h: Array, axes: Array, widest: float, growth: float = 30
) -> tuple[Array, ...]:
    """New axes one sd long, and the gradient along them, from finite differences of step h.

    Also whether the function is concave, and whether the old axes had roughly the right lengths.
    No axis gets longer than `widest`, or than `growth` times what it was.
    """
    size = axes.shape[1]
    (_, i, j), diagonal = _stencil(size), np.arange(size)
    up, down = rise[:, :size], rise[:, size : 2 * size]
    hessian = np.empty(axes.shape)  # of minus the function
    hessian[:, diagonal, diagonal] = -(up + down)
    hessian[:, i, j] = hessian[:, j, i] = up[:, i] + up[:, j] - rise[:, 2 * size :]
    eigenvalues, rotation = np.linalg.eigh(hessian / h[:, None, None] ** 2)
    axes = axes @ rotation
    least = np.maximum((axes**2).sum(axis=1) / widest**2, growth**-2)
    curvature = np.maximum(np.abs(eigenvalues), least)
    root = np.sqrt(curvature)
    slope = ((up - down)[:, None] @ rotation)[:, 0] / (2 * h[:, None] * root)
    # At a saddle or a trough the gradient may be zero, so the step is pushed away from it.
    slope += np.copysign(0.1, slope) * (eigenvalues < -0.1 * curvature)
    well_scaled = (np.abs(np.log(curvature)) < 4).all(axis=1)
    return axes / root[:, None], slope, (eigenvalues == curvature).all(axis=1), well_scaled


def local_axes(
    function: Objective, places: Array, owner: Array, basis: Array, noisy: bool
) -> Array:
    """Axes one sd long by the curvature at each place, from a basis of about the right size.

    Where the function is not smooth, they are half the basis.
    """
    h = np.full(len(places), _WIDEST_STEP if noisy else _LOCAL_STEP)
    offsets = h[:, None, None] * (_stencil(places.shape[1])[0] @ basis.mT)
    values = function(places[:, None] + offsets, owner)
    rise = values[:, 1:] - values[:, :1]
    smooth = (np.abs(rise) < 1e100).all(axis=1)
    rise[~smooth] = 0
    axes = _quadratic_fit(rise, h, basis, widest=1, growth=1.5)[0]
    return principal(np.where(smooth[:, None, None], axes, basis / 2))


def climb(
    function: Objective,
    places: Array,
    owner: Array,
    basis: Array,
    gain: float,
    rounds: int,
    widest: float,
    known: Peaks | None = None,
    noisy: bool = False,
) -> Peaks:
    """Newton's method, until a step would add less than `gain`.

    Differences are taken along the axes of the last curvature, so scale and correlation do not
    matter. Eigenvalues lose their signs, which leads away from saddles. No axis grows longer
    than about `widest`. Given the `known` peaks, a climb is abandoned, with a height of minus
    infinity, once it is on the slope of one of them or of one that was just found.

    Several functions can be climbed at once. The climbs of one `owner` never affect another's.
    """
    count, size = places.shape
    places, basis = places.copy(), np.broadcast_to(basis, (count, size, size)).copy()
    heights, active, failures = np.full(count, -np.inf), np.arange(count), np.zeros(count, int)
    converged, needs_search = np.zeros((2, count), dtype=bool)
    ahead, known = places.copy(), None if known is None else known.take(known.converged)
    for _ in range(rounds):
        x, old, last = ahead[active], basis[active], heights[active]
        # The best step for a second difference grows as the fourth root of the rounding error.
        h = 1e-3 * np.where(last > -np.inf, np.abs(last) + 16, 1e4) ** 0.25
        h = np.minimum(h + noisy, _WIDEST_STEP)
        offsets = h[:, None, None] * (_stencil(size)[0] @ old.mT)
        values = function(x[:, None] + offsets, owner[active])
        top = values[:, 0]
        # A step that was taken without a line search is undone if it led down.
        accepted = (top > -np.inf) & (top >= last - 1e-13 * np.abs(last))
        needs_search[active[~accepted]] = True
        places[active[accepted]], heights[active[accepted]] = x[accepted], top[accepted]
        rise = values[:, 1:] - top[:, None]
        smooth = accepted & (np.abs(rise) < 1e100).all(axis=1)
        rise[~smooth] = 0
        axes, slope, concave, well_scaled = _quadratic_fit(rise, h, old, widest)
        shrunk = old / (1 + 9 * accepted[:, None, None])  # to a tenth, to keep clear of a cliff
        basis[active] = np.where(smooth[:, None, None], axes, shrunk)
        step, predicted = (axes @ slope[..., None])[..., 0], (slope**2).sum(axis=1) / 2
        level = predicted < np.maximum(gain, 1e-14 * np.abs(top))
        done = converged[active] = smooth & well_scaled & level
        if (tiny := done & (predicted < _TINY_GAIN)).any():
            places[active[tiny]] += step[tiny]
            heights[active[tiny]] += predicted[tiny]
        ahead[active] = places[active]
        failures[active] += ~smooth
        going = smooth & ~done
        if known is not None and done.any():
            found = Peaks(places, heights, basis, converged, owner).take(active[done])
            known = Peaks.joined([known, found._replace(basis=principal(found.basis))])
        active, which, x, step = active[~done], active[going], x[going], step[going]
        # If one climb of a function needs a line search, its others can share the call.
        doubtful = ~(concave & (predicted < _TRUSTED_GAIN))[going] | needs_search[which]
        searched = np.bincount(owner[which], doubtful)[owner[which]] > 0
        ahead[which[~searched]] += step[~searched]
        which, x, step = which[searched], x[searched], step[searched]
        if which.size:
            reach = np.maximum(4, (x**2).sum(axis=1)) / (step**2).sum(axis=1)
            step = step * np.minimum(1, reach)[:, None] ** 0.5  # no longer than max(2, |x|)
            tried = x[:, None] + _STEP_LENGTHS[:, None] * step[:, None]
            values = function(tried, owner[which])
            best, better = values.argmax(axis=1), values.max(axis=1) > heights[which]
            moved = which[better]
            places[moved] = ahead[moved] = tried[better, best[better]]
            heights[moved] = values[better, best[better]]
            failures[which] = np.where(better, 0, failures[which] + 1)
        active = active[(failures[active] < _MAX_FAILURES) & (heights[active] > -np.inf)]
        if known is not None and active.size:
            caught = known.explain(places[active], heights[active], owner[active])
            heights[active[caught]], active = -np.inf, active[~caught]
        if not active.size:
            break
    return Peaks(places, heights, principal(basis), converged, owner)


def polish(function: Objective, peaks: Peaks, starts: Array, rng: np.random.Generator) -> None:
    """Improve some climbs in place, without derivatives: for a peak on a kink or a cliff.

    As in the cross-entropy method, each cloud of draws is shaped like the elite of the last.
    """
    size = peaks.places.shape[1]
    axes = peaks.basis[starts].copy()
    for _ in range(40 + 10 * size):
        steps = rng.standard_normal((_CLOUD * size, size)) @ axes.mT
        values = function(peaks.places[starts, None] + steps, peaks.owner[starts])
        order, rows = np.argsort(-values, axis=1)[:, : _ELITE * size], np.arange(len(starts))
        elite, best = steps[rows[:, None], order], values[rows, order[:, 0]]
        better = best > peaks.heights[starts]
        peaks.places[starts[better]] += elite[better, 0]
        peaks.heights[starts[better]] = best[better]
        if (best - values[rows, order[:, -1]] < 1e-10 * np.maximum(1, np.abs(best) / 1e3)).all():
            break
        axes = np.asarray(np.linalg.qr(elite, mode="r")).mT * (_WIDENING / np.sqrt(_ELITE * size))
