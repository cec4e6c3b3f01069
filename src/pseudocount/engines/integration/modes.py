"""The search for every mode of a posterior."""

from typing import NamedTuple

import numpy as np

from pseudocount.engines.integration.newton import Heights, Peaks, climb
from pseudocount.engines.integration.target import Target
from pseudocount.special.lattice import lattice
from pseudocount.special.logs import Array

MAX_MODES = 150
_NEGLIGIBLE = 10.0  # the log of a mass beside the largest
_STEP = 0.01


class Modes(NamedTuple):
    """The peaks, a rough relative mass for each, and why there may be others."""

    peaks: Peaks
    masses: Array
    trouble: str


def heights_of(target: Target) -> Heights:
    """The target, as `climb` takes it."""
    size = target.dimensions
    return lambda places, _: target(places.reshape(-1, size).T).reshape(places.shape[:2])


def _spread_out(points: Array, count: int) -> Array:
    """Some of the points, which come best first. Those far from any better one are preferred."""
    best = points[:, :128]
    if best.shape[1] <= count:
        return best.T
    squares = (best**2).sum(axis=0)
    distances = squares[:, None] + squares - 2 * best.T @ best
    earlier = np.tri(len(squares), k=-1, dtype=bool)
    isolation = np.where(earlier, distances, np.inf).min(axis=1, initial=np.inf)
    merit = isolation / (1 + np.arange(len(squares))) ** (1 / len(points))
    return best[:, np.argsort(-merit, kind="stable")[:count]].T


def _distinct(peaks: Peaks) -> Peaks:
    """The different peaks, highest first."""
    peaks = peaks.take(np.argsort(-peaks.heights)[: np.isfinite(peaks.heights).sum()]).usable()
    apart = peaks.squares(peaks.places) > 2
    kept: list[int] = []
    for i in range(len(apart)):
        if apart[kept, i].all():
            kept.append(i)
    return peaks.take(np.array(kept))


def _masses(peaks: Peaks) -> Array:
    """The log of Laplace's estimate of each peak's mass, less the largest."""
    masses = peaks.heights + np.linalg.slogdet(peaks.basis)[1]
    return masses - masses.max()


def _separate(peaks: Peaks) -> Array:
    """Which peaks stand alone, and are not mere places along a ridge or plateau."""
    squares = peaks.squares(peaks.places)
    near = np.minimum(squares, squares.T) < 25
    return np.tril(near, -1).sum(axis=1) == 0


def _images(target: Target, peaks: Peaks) -> Array:
    """Where the peaks would be, and are as high, if two parameters swapped or one changed sign."""
    size, best = target.dimensions, peaks.places
    moves = [np.diag(1 - 2 * row) for row in np.eye(size)]
    for i, j in zip(*np.triu_indices(size, 1), strict=True):
        order = np.arange(size)
        order[[i, j]] = j, i
        moves.append(np.eye(size)[order])
    images = (best @ np.array(moves)).reshape(-1, size)
    heights = target(images.T)
    high = heights > np.tile(peaks.heights, len(moves)) - 5
    images = images[high][~peaks.explain(images[high], heights[high] - 1)]
    return images[np.unique(images.round(3), axis=0, return_index=True)[1]]


def _strays(target: Target, points: Array, heights: Array, peaks: Peaks, count: int) -> Array:
    """Points from which a step towards the nearest known peak climbs far less, or more, than usual.

    However low they are, they may be on the side of a narrow peak that is not yet known.
    """
    if not heights.size:
        return points.T
    squares = peaks.squares(points.T)
    nearest = (peaks.heights[:, None] - squares / 2).argmax(axis=0)
    stepped = target(points + _STEP * (peaks.places[nearest].T - points))
    # On a parabola, this is minus one.
    fall = (heights - stepped) / (2 * _STEP * (np.abs(peaks.heights[nearest] - heights) + 1))
    fall[heights > peaks.heights.max()] = np.inf
    usual = np.nan_to_num(np.sort(fall)[len(fall) // 2], posinf=0)
    odd = np.where(stepped > -np.inf, fall - usual, 0)
    order = np.argsort(-odd)
    gentle, steep = order[odd[order] > 0.2], order[odd[order] < -0.3][::-1]
    return np.vstack([_spread_out(points[:, gentle], count), _spread_out(points[:, steep], 2)])


def _explored(target: Target, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points over the prior and beyond it, with their heights; the possible ones, best first."""
    order = np.arange(count)
    width = np.where(order < 0.75 * count, 1.2, 2.5)
    points = target.space.from_prior(lattice(order, rng.random((target.dimensions, 1))), width)
    heights = target(points)
    order = np.argsort(-heights)[: np.isfinite(heights).sum()]
    return points[:, order], heights[order]


def _with_more(target: Target, peaks: Peaks, starts: Array) -> Peaks:
    if not len(starts):
        return peaks
    basis = np.eye(target.dimensions) / 4
    peaks = _distinct(peaks.joined(climb(heights_of(target), starts, basis, 0.05, 40, 2, peaks)))
    return peaks.take(np.sort(np.argsort(-_masses(peaks))[: 2 * MAX_MODES]))


def _census(peaks: Peaks) -> tuple[int, int]:
    """The number of separate modes, and of those that may hold mass."""
    separate = _separate(peaks)
    weighty = separate & (_masses(peaks) > -_NEGLIGIBLE)
    return int((separate & peaks.converged).sum()), max(1, int(weighty.sum()))


def find_modes(target: Target, rng: np.random.Generator, budget: int) -> Modes | None:
    """The modes that may hold mass. None if the target is zero wherever it was tried."""
    size = target.dimensions
    count = min(1024 if size == 2 else 4096 if size <= 7 else 16_384, budget // 8)
    while not (found := _explored(target, count, rng))[1].size:
        if target.evaluations > budget / 4:
            return None
        count = min(2 * count, 1 << 16)
    peaks = Peaks(np.empty((0, size)), np.empty(0), np.empty((0, size, size)), np.empty(0, bool))
    peaks = _with_more(target, peaks, _spread_out(found[0], 4 + size))
    peaks = _with_more(target, peaks, _strays(target, *found, peaks, 3 + size))

    # Where there are several modes there may be many. The search goes on until so many climbs in
    # a row have found nothing that one more mode like the others would have had 1 chance in 100.
    (every, weighty), fruitless, trouble = _census(peaks), 0, ""
    while fruitless < (wanted := _climbs(every, weighty)):
        if weighty > MAX_MODES or target.evaluations > budget / 2:
            trouble = (
                f"it has {weighty} or more separate modes, and some may be missing; raise the "
                "budget, or remove symmetries with narrower priors"
            )
            break
        points, heights = _explored(target, max(count, 4096), rng)
        some = min(wanted - fruitless, 200)
        starts = [
            points[:, : 4 * some : 4].T,
            _spread_out(points, 8),
            _strays(target, points, heights, peaks, 8),
            _images(target, peaks.take(_masses(peaks) > -_NEGLIGIBLE)),
        ]
        top, peaks = peaks.heights[0], _with_more(target, peaks, np.vstack(starts))
        before, (every, weighty) = weighty, _census(peaks)
        fruitless = 0 if weighty > before or peaks.heights[0] > top + 2 else fruitless + some
    masses = _masses(peaks)
    return Modes(peaks.take(masses > -25), np.exp(masses[masses > -25]), trouble)


def _climbs(every: int, weighty: int) -> int:
    rugged = min(8 * every, 200) if every > 2 else 0
    return max(rugged, int((weighty + 1) * (np.log(weighty) + 4.6)) if weighty > 1 else 0)
