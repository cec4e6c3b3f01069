"""What numerical methods ask of any univariate distribution: its kind and where its mass lies."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import special

from pseudocount.distributions.base import Distribution, Kind, Univariate
from pseudocount.special.logs import Array

#: How many numbers are worked on at once.
BLOCK = 1 << 16
#: Log probabilities this close differ only by rounding.
TIE = 1e-12
#: Beside a density, a point with less mass than this is neither a mode nor part of a region.
NO_MASS = 1e-6

D = TypeVar("D", bound=Distribution)

#: Normal scores of the default landmarks.
_SCORES = np.array([-4, -2.5, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2.5, 4])
_NORMAL_PEAK = 0.39  # sd times the height of a normal density, roughly
_PEAK_SLACK = 0.05  # how far from that a nearly normal density may be
_MODE_SLACK = 0.6  # how many sds its mode may be from its mean


def kind_of(distribution: Distribution) -> Kind:
    """Whether it has a density, whole numbers or separate points.

    >>> import pseudocount as pc
    >>> from pseudocount.distributions.numerics.probe import kind_of
    >>> kind_of(pc.Mixture([1, pc.Beta(2, 2)]))
    Kind(whole=False, density=True, points=array([1.]))
    """
    return distribution._kind()


def flattened(distribution: D, rows: Array | None = None) -> D:
    """The members of a batch with these flat numbers, or all of them, in one dimension."""
    rows = np.arange(math.prod(distribution.batch_shape)) if rows is None else rows
    if not distribution.batch_shape:
        return distribution.broadcast_to(rows.shape)
    return distribution[np.unravel_index(rows, distribution.batch_shape)]


def members_at(distribution: D, chosen: Array) -> D:
    """The members that a mask picks, as a flat batch. The mask may have more axes than they."""
    return distribution.broadcast_to(chosen.shape)[chosen]


def evaluate(
    distribution: Distribution, method: Callable[..., Array], rows: Array, *arrays: Array
) -> Array:
    """`method(members, *arrays)` for the members that `rows` numbers, a block at a time.

    The last axis of each array, and of the result, goes with `rows`.
    """
    if math.prod(distribution.batch_shape) == 1:
        return method(distribution[(0,) * len(distribution.batch_shape)], *arrays)
    size = max(1, 4 * BLOCK // distribution._cost)
    blocks = [slice(i, i + size) for i in range(0, max(len(rows), 1), size)]
    parts = [method(flattened(distribution, rows[b]), *(v[..., b] for v in arrays)) for b in blocks]
    return np.concatenate(parts, axis=-1)


def landmarks(distribution: Univariate) -> Array:
    """Values of shape (m, *batch), close enough together to show each rise and fall of the density.

    A distribution may have a `_landmarks` method. Otherwise they are its mode and quantiles, or,
    if it is nearly normal, steps of its standard deviation. NaN stands for no value.
    """
    if distribution._has_landmarks:
        return distribution._landmarks()
    batch = distribution.batch_shape
    flat = flattened(distribution)
    mode, mean, var = (_or_nan(m, len(flat)) for m in (flat._mode, flat._mean, flat._var))
    sd = np.sqrt(var)
    marks = mean + sd * _SCORES[:, None]
    centre = np.round(mean) if kind_of(distribution).whole else mean
    peak = sd * np.exp(flat._logpdf(np.where(np.isfinite(centre), centre, 0.0)))
    skewed = ~(
        (np.abs(peak - _NORMAL_PEAK) < _PEAK_SLACK) & (np.abs(mode - mean) < _MODE_SLACK * sd)
    )
    skewed &= np.broadcast_to(flat._proper(), skewed.shape)
    if skewed.any():
        marks[:, skewed] = flat[skewed]._ppf(special.ndtr(_SCORES)[:, None])
    return np.vstack([marks, mode]).reshape(-1, *batch)


def _or_nan(method: Callable[[], Array], size: int) -> Array:
    try:
        return np.broadcast_to(method(), size)
    except NotImplementedError:
        return np.full(size, np.nan)


def support_edges(distribution: Univariate) -> Array:
    """The ends of the support and the values just outside them, where a density may jump."""
    low, high = (np.broadcast_to(v, distribution.batch_shape) for v in distribution._support())
    if kind_of(distribution).whole:
        return np.stack([low - 1, low, high, high + 1])
    return np.stack([np.nextafter(low, -np.inf), low, high, np.nextafter(high, np.inf)])


def distinct(values: Array) -> Array:
    """The different finite values down the first axis, sorted, with NaN to fill the columns."""
    values = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    values[1:][values[1:] == values[:-1]] = np.nan
    values.sort(axis=0)
    return values[: max(1, np.isfinite(values).sum(axis=0).max(initial=0))]


def snapped(marks: Array) -> Array:
    """Landmarks rounded to a power of two near their spacing, so that like components agree."""
    marks = np.sort(marks, axis=0)
    gaps = np.diff(marks, axis=0, prepend=np.nan, append=np.nan)
    step = np.exp2(np.floor(np.log2(np.fmin(gaps[:-1], gaps[1:]))))
    # Two marks that nearly coincide say nothing of the scale, so the wider gap sets a floor.
    step = np.fmax(step, np.exp2(np.floor(np.log2(np.fmax(gaps[:-1], gaps[1:]))) - 3))
    return np.where(step > 0, np.round(marks / step) * step, marks)
