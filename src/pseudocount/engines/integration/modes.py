"""The search for every mode of a posterior. A height is a log of prior times likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.engines.integration.newton import Peaks, climb
from pseudocount.engines.integration.target import Batch, Space, Target, owners
from pseudocount.special.lattice import lattice
from pseudocount.special.logs import Array

#: Arbitrary limits on the work: the modes, the climbs in a batch, and the points ranked as starts.
MAX_MODES, _MAX_CLIMBS, _CANDIDATES = 150, 200, 128
#: Log masses below the largest, at which a mode no longer prolongs the search, and is dropped.
_NEGLIGIBLE, _DROPPED = 10.0, 25
#: Squared distances in sd, within which two peaks are the same, and are parts of one ridge.
_SAME_PEAK, _SAME_RIDGE = 2, 25
#: A share of the exploring points is spread a little more widely than the prior, the rest far more.
_NEAR_SHARE, _NEAR_WIDTH, _FAR_WIDTH = 0.75, 1.2, 2.5
#: The scrutiny of a model that says nothing of its modes. Below it, no narrow mode is sought. Above
#: it, points are also tried round the known peaks, this many times as widely spread.
_THOROUGH, _ROUND_WIDTH = 4, 1.5
#: A budget of several times the usual buys as many times the exploring points, up to this factor.
USUAL_BUDGET, _MOST_WIDENING = 1_000_000, 16
#: A probe goes this share of the way to a peak. Its slope is odd if it is this far from the median.
_PROBE_STEP, _TOO_GENTLE, _TOO_STEEP = 0.01, 0.2, -0.3
#: A mirror image is worth a climb if it is at most this much lower than its peak.
_IMAGE_DEPTH = 5
#: A surface with over two modes is rugged, and gets this many more climbs for each.
_CLIMBS_PER_MODE = 8
#: log(100): the search accepts 1 chance in 100 of missing a mode like those that it has found.
_LOG_ODDS_OF_A_MISS = 4.6


class Modes(NamedTuple):
    """The peaks, a rough relative mass for each, and why there may be others."""

    peaks: Peaks
    masses: Array
    trouble: str


def spread_out(points: Array, count: int) -> Array:
    """Some of the points, which come best first. Those far from any better one are preferred."""
    best = points[:, :_CANDIDATES]
    if best.shape[1] <= count:
        return best.T
    norms = (best**2).sum(axis=0)
    distances = norms[:, None] + norms - 2 * best.T @ best
    earlier = np.tri(len(norms), k=-1, dtype=bool)
    isolation = np.where(earlier, distances, np.inf).min(axis=1, initial=np.inf)
    merit = isolation / (1 + np.arange(len(norms))) ** (1 / len(points))
    return best[:, np.argsort(-merit, kind="stable")[:count]].T


def _distinct(peaks: Peaks) -> Peaks:
    """The different peaks, highest first."""
    peaks = peaks.take(np.argsort(-peaks.heights)[: np.isfinite(peaks.heights).sum()])
    if len(peaks.heights) < 2:
        return peaks
    apart = peaks.squared_distances(peaks.places) > _SAME_PEAK
    kept: list[int] = []
    for i in range(len(apart)):
        if apart[kept, i].all():
            kept.append(i)
    peaks = peaks.take(np.array(kept))
    return peaks.take(np.sort(np.argsort(-peaks.log_masses())[: 2 * MAX_MODES]))


def _laplace_log_masses(peaks: Peaks) -> Array:
    """The log of each peak's mass under its Laplace approximation, less the largest."""
    masses = peaks.log_masses()
    return masses - masses.max()


def _separate(peaks: Peaks) -> Array:
    """Which peaks stand alone, and are not mere places along a ridge or plateau."""
    squared_distances = peaks.squared_distances(peaks.places)
    near = np.minimum(squared_distances, squared_distances.T) < _SAME_RIDGE
    return np.tril(near, -1).sum(axis=1) == 0


def _symmetric_images(target: Target, peaks: Peaks) -> Array:
    """New high points that come from peaks by swapping two parameters or negating one."""
    size, best = target.dimensions, peaks.places
    moves = [np.diag(1 - 2 * row) for row in np.eye(size)]
    for i, j in zip(*np.triu_indices(size, 1), strict=True):
        order = np.arange(size)
        order[[i, j]] = j, i
        moves.append(np.eye(size)[order])
    images = (best @ np.array(moves)).reshape(-1, size)
    heights = target(images.T)
    high = heights > np.tile(peaks.heights, len(moves)) - _IMAGE_DEPTH
    owner = np.full(high.sum(), peaks.owner[0])
    images = images[high][~peaks.explain(images[high], heights[high] - 1, owner)]
    return images[np.unique(images.round(3), axis=0, return_index=True)[1]]


def _starts_near_unknown_peaks(
    target: Target, points: Array, heights: Array, peaks: Peaks, count: int
) -> Array:
    """Points whose slope the known peaks do not explain.

    Each point takes a small step towards its nearest peak. If it rises much less or much more than
    the others do, it may be on the side of a narrow, unknown peak, however low it is.
    """
    if not heights.size:
        return points.T
    squared_distances = peaks.squared_distances(points.T)
    nearest = (peaks.heights[:, None] - squared_distances / 2).argmax(axis=0)
    stepped = target(points + _PROBE_STEP * (peaks.places[nearest].T - points))
    # The fall is scaled so that it is about -1 everywhere around a normal peak.
    fall = (heights - stepped) / (2 * _PROBE_STEP * (np.abs(peaks.heights[nearest] - heights) + 1))
    fall[heights > peaks.heights.max()] = np.inf
    usual = np.nan_to_num(np.sort(fall)[len(fall) // 2], posinf=0)
    excess = np.where(stepped > -np.inf, fall - usual, 0)
    order = np.argsort(-excess)
    gentle, steep = order[excess[order] > _TOO_GENTLE], order[excess[order] < _TOO_STEEP][::-1]
    return np.vstack([spread_out(points[:, gentle], count), spread_out(points[:, steep], 2)])


def _over_the_prior(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Points over the prior and beyond it."""
    order = np.arange(count)
    width = np.where(order < _NEAR_SHARE * count, _NEAR_WIDTH, _FAR_WIDTH)
    return space.from_prior(lattice(order, rng.random((len(space.axes), 1))), width)


def _best_first(points: Array, heights: Array) -> tuple[Array, Array]:
    """The points of finite height, and their heights."""
    order = np.argsort(-heights)[: np.isfinite(heights).sum()]
    return points.take(order, axis=1), heights[order]


def _explore(target: Target, count: int) -> tuple[Array, Array]:
    points = _over_the_prior(target.space, count, target.rng)
    return _best_first(points, target(points))


def _round_the_peaks(target: Target, peaks: Peaks, count: int) -> tuple[Array, Array]:
    """Points within a few sd of the heaviest peaks, where a narrow mode may hide on a slope."""
    order, heavy = np.arange(count), np.argsort(-peaks.log_masses())[:4]
    scores = special.ndtri(lattice(order, target.rng.random((target.dimensions, 1))))
    each = zip(heavy, np.array_split(_ROUND_WIDTH * scores, len(heavy), axis=1), strict=True)
    points = np.hstack([peaks.places[i, :, None] + peaks.basis[i] @ own for i, own in each])
    return _best_first(points, target(points))


def _climb_from(batch: Batch, known: Sequence[Peaks], starts: Sequence[Array]) -> list[Peaks]:
    """For each group, its known peaks and those that are reached from its `starts`."""
    owner = owners([len(own) for own in starts])
    if not owner.size:
        return list(known)
    old = Peaks.joined(known)._replace(owner=owners([len(own.heights) for own in known]))
    basis = np.eye(batch.dimensions) / 4
    new = climb(
        batch.heights,
        np.vstack(starts),
        owner,
        basis,
        gain=0.05,
        rounds=40,
        widest=2,
        known=old,
        noisy=batch.hurried,
    )
    reached = (new.take(part) for part in batch.slices(owner))
    return [
        _distinct(Peaks.joined([before, own])) if np.isfinite(own.heights).any() else before
        for before, own in zip(known, reached, strict=True)
    ]


def _count_modes(peaks: Peaks) -> tuple[int, int]:
    """The number of separate modes, and of those that may hold mass."""
    if len(peaks.heights) == 1:
        return int(peaks.converged[0]), 1
    separate = _separate(peaks)
    heavy = separate & (_laplace_log_masses(peaks) > -_NEGLIGIBLE)
    return int((separate & peaks.converged).sum()), max(1, int(heavy.sum()))


def find_modes(batch: Batch, seed: int, budget: int) -> list[Modes | None]:
    """Each group's modes that may hold mass. None if its target is zero wherever it was tried."""
    size, targets = batch.dimensions, batch.targets
    scrutiny = targets[0].likelihood.scrutiny
    # More dimensions need more exploring points. The first are the same for every group.
    usual = 256 if size == 2 and scrutiny <= _THOROUGH else 1024
    count = scrutiny * usual if size <= 7 else 4096 * min(scrutiny, _THOROUGH)
    count = min(count * int(np.clip(budget // USUAL_BUDGET, 1, _MOST_WIDENING)), budget // 8)
    points = _over_the_prior(batch.space, count, np.random.default_rng(seed))
    explored = [_best_first(points, heights) for heights in batch.heights_of_each(points)]
    for i, target in enumerate(targets):  # so does a target that is mostly zero
        more = count
        while not explored[i][1].size and target.evaluations <= budget / 4:
            explored[i] = _explore(target, more := min(2 * more, 1 << 16))
    climbs = 4 + size if scrutiny > 1 else 2 + size // 2
    starts = [spread_out(points, climbs) for points, _ in explored]
    found = _climb_from(batch, [Peaks.none(size)] * len(targets), starts)
    if scrutiny >= _THOROUGH:
        each = zip(targets, explored, found, strict=True)
        starts = [_starts_near_unknown_peaks(t, *own, peaks, climbs - 1) for t, own, peaks in each]
        found = _climb_from(batch, found, starts)
    if scrutiny > _THOROUGH:
        starts = [
            _starts_near_unknown_peaks(t, *_round_the_peaks(t, peaks, count // 2), peaks, climbs)
            if peaks.heights.size
            else peaks.places
            for t, peaks in zip(targets, found, strict=True)
        ]
        found = _climb_from(batch, found, starts)
    return [
        _all_modes(target, peaks, count, budget) if peaks.heights.size else None
        for target, peaks in zip(targets, found, strict=True)
    ]


def _all_modes(target: Target, peaks: Peaks, count: int, budget: int) -> Modes:
    """Where there are several modes there may be many.

    So the search goes on until enough climbs in a row have found no new mode with mass, and no
    clearly higher peak.
    """
    (n_modes, n_heavy), fruitless, trouble = _count_modes(peaks), 0, ""
    while fruitless < (wanted := _fruitless_climbs_wanted(n_modes, n_heavy)):
        if n_heavy > MAX_MODES or target.evaluations > budget / 2:
            trouble = (
                f"it has {n_heavy} or more separate modes, and some may be missing; raise the "
                "budget, or remove symmetries with narrower priors"
            )
            break
        points, heights = _explore(target, max(count, 4096))
        some = min(wanted - fruitless, _MAX_CLIMBS)
        starts = [
            points[:, : 4 * some : 4].T,
            spread_out(points, 8),
            _starts_near_unknown_peaks(target, points, heights, peaks, 8),
            _symmetric_images(target, peaks.take(_laplace_log_masses(peaks) > -_NEGLIGIBLE)),
        ]
        top, [peaks] = peaks.heights[0], _climb_from(Batch([target]), [peaks], [np.vstack(starts)])
        before, (n_modes, n_heavy) = n_heavy, _count_modes(peaks)
        fruitless = 0 if n_heavy > before or peaks.heights[0] > top + 2 else fruitless + some
    masses = _laplace_log_masses(peaks)
    return Modes(peaks.take(masses > -_DROPPED), np.exp(masses[masses > -_DROPPED]), trouble)


def _fruitless_climbs_wanted(n_modes: int, n_heavy: int) -> int:
    """The coupon collector's bound for modes that are equally easy to find, or more if rugged."""
    rugged = min(_CLIMBS_PER_MODE * n_modes, _MAX_CLIMBS) if n_modes > 2 else 0
    collected = int((n_heavy + 1) * (np.log(n_heavy) + _LOG_ODDS_OF_A_MISS)) if n_heavy > 1 else 0
    return max(rugged, collected)
