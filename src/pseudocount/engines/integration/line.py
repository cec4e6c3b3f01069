"""Integration over one parameter, by adaptive Clenshaw-Curtis quadrature of a log density."""

import numpy as np
from numpy.polynomial import chebyshev

from pseudocount.engines.integration.target import Integral, Target
from pseudocount.special.logs import Array

#: The degree of the Chebyshev series on each panel. Its last two terms estimate the error.
_ORDER = 16
_NODES = -np.cos(np.pi * np.arange(_ORDER + 1) / _ORDER)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER))
#: Row j integrates from a panel's start to its node j.
_RUNNING = chebyshev.chebvander(_NODES, _ORDER + 1) @ chebyshev.chebint(_TO_SERIES, lbnd=-1)
#: A log density this far below the top, a factor of 3e-20, is lost in rounding beside it.
_DEPTH = 45.0
#: So many panels suggest a noisy likelihood. Then only the worst are split, to a looser tolerance.
_MANY_PANELS, _LOOSE_TOLERANCE, _MAX_PANELS = 400, 1e-7, 3000
#: A node this far above a neighbour may be beside a peak that is higher by so many such drops.
_SHARP_DROP, _HIDDEN_DROPS = 2, 10
#: A posterior that has not fallen away over this range of its coordinate is taken to be improper.
_MAX_SPAN = 1e7
#: The last scan has so many points times the squared scrutiny, spread this widely beside the prior.
_SCAN, _SCAN_WIDTH = 64, 1.5


def _nodes(panels: Array) -> Array:
    return panels[:, :1] + np.diff(panels) * (1 + _NODES) / 2


def _split(panels: Array, parts: int) -> Array:
    edges = np.linspace(panels[:, 0], panels[:, 1], parts + 1, axis=1)
    return np.stack([edges[:, :-1], edges[:, 1:]], axis=-1).reshape(-1, 2)


def _hidden_peaks(logs: Array) -> Array:
    """The panels beside a local maximum that is too sharp for the nodes to show its height."""
    flat = np.append(logs[:, :-1], logs[-1, -1])
    middle, drop = flat[1:-1], flat[1:-1] - np.minimum(flat[:-2], flat[2:])
    sharp = (middle >= np.maximum(flat[:-2], flat[2:])) & (drop > _SHARP_DROP)
    at = 1 + np.flatnonzero(sharp & (middle + _HIDDEN_DROPS * drop > flat.max() - _DEPTH))
    found = np.zeros(len(logs), dtype=bool)
    found[(at - 1) // _ORDER] = found[at // _ORDER] = True
    return found


def _extensions(panels: Array, logs: Array) -> tuple[list[list[float]], bool]:
    """New panels past each end where the density is high or rising, and False if it never falls."""
    span, top, new = panels[-1, 1] - panels[0, 0], logs.max(), []
    first, last = logs[0], logs[-1, ::-1]
    for end, values, side in ((panels[0, 0], first, -1), (panels[-1, 1], last, 1)):
        if values[0] > top - _DEPTH or values[0] > values[2]:
            new.append(sorted([end, end + side * span / 2]))
    return ([], False) if span > _MAX_SPAN and new else (new, True)


def _surprises(target: Target, panels: Array, logs: Array, budget: int) -> Array:
    """Places in a dense scan that are higher than the panels allow, as on a narrow, unseen mode."""
    count = min(_SCAN * target.likelihood.scrutiny**2, budget // 4)
    cube = (np.arange(count) + 0.5) / count
    # A quarter of the points follow the posterior, by way of the panels, and the rest the prior.
    edges = np.append(panels[:, 0], panels[-1, 1])
    mass = np.cumsum(np.exp(logs - logs.max()) @ _RUNNING[-1] * np.diff(edges))
    near = np.interp(cube[::4] * mass[-1], np.append(0, mass), edges)
    v = np.append(target.space.from_prior(cube[None, :], _SCAN_WIDTH)[0], near)
    v = v[(edges[0] < v) & (v < edges[-1])]
    found, top, panel = target(v[None]), logs.max(), np.searchsorted(edges, v) - 1
    local = 2 * (v - edges[panel]) / np.diff(edges)[panel] - 1
    series = (np.exp(logs - top) @ _TO_SERIES.T).T[:, panel]
    excess = np.exp(found - top) - chebyshev.chebval(local, series, tensor=False)
    # Far below the top a surprise shows only in the logs.
    rise = found - logs.max(axis=1)[panel]
    odd = np.flatnonzero((excess > 1e-5) | (rise > _SHARP_DROP))
    odd = odd[np.argsort(-np.maximum(excess, rise)[odd])]
    return v[odd[np.unique(panel[odd], return_index=True)[1]]]


def integrate_line(target: Target, budget: int) -> Integral | None:
    """The integral, to about ten digits; None if the likelihood is zero wherever it was tried."""
    quantiles = np.unique(target.space.axes[0].quantiles)
    quantiles = quantiles if len(quantiles) > 1 else np.array([-1.0, 1.0])
    new = _split(np.column_stack([quantiles[:-1], quantiles[1:]]), 2)
    panels, scanned = np.empty((0, 2)), False
    logs: Array = np.empty((0, _ORDER + 1))
    while True:
        found = target(_nodes(new).reshape(1, -1)).reshape(len(new), -1)
        panels, logs = np.vstack([panels, new]), np.vstack([logs, found])
        order = np.argsort(panels[:, 0])
        panels, logs = panels[order], logs[order]
        top, half_width = logs.max(), np.diff(panels)[:, 0] / 2
        exhausted = target.evaluations > budget or len(panels) > _MAX_PANELS
        if top == -np.inf:
            if exhausted:
                return None
            new, panels, logs = _split(panels, 4), panels[:0], logs[:0]
            continue
        heights = np.exp(logs - top)
        masses = heights @ _RUNNING[-1] * half_width
        total, errors = masses.sum(), np.abs(heights @ _TO_SERIES[-2:].T).max(axis=1) * half_width
        # A log likelihood of size L carries rounding errors of about 1e-16 L.
        rounding = max(1e-11, 2e-15 * abs(top))
        # A small tail probability needs six digits of its own, however little it adds to the total.
        tail = np.minimum(np.cumsum(masses), np.cumsum(masses[::-1])[::-1])
        allowed = np.minimum(rounding * total, max(1e-6, rounding) * tail)
        inexact = errors > np.maximum(allowed, 1e-17 * total)
        inexact &= len(panels) < _MANY_PANELS or errors > errors.max() / 8
        hidden = _hidden_peaks(logs)
        divisible = half_width > 1e-13 * np.abs(panels).max(axis=1)
        inexact, hidden = inexact & divisible & ~hidden, hidden & divisible
        more, bounded = _extensions(panels, logs)
        if len(panels) >= _MANY_PANELS and errors.sum() < _LOOSE_TOLERANCE * total:
            inexact[:] = False
        if exhausted:
            break
        if not (inexact.any() or hidden.any() or more):
            if scanned or not (cuts := _surprises(target, panels, logs, budget)).size:
                break
            scanned, at = True, np.searchsorted(panels[:, 0], cuts) - 1
            new = np.vstack([np.c_[panels[at, 0], cuts], np.c_[cuts, panels[at, 1]]])
            panels, logs = np.delete(panels, at, axis=0), np.delete(logs, at, axis=0)
            continue
        new = np.vstack([_split(panels[inexact], 2), _split(panels[hidden], 4), *more])
        panels, logs = panels[~(inexact | hidden)], logs[~(inexact | hidden)]

    trouble = "" if bounded else "the posterior does not fall away; give a proper prior"
    if exhausted and (hidden.any() or more):
        trouble = "the budget ran out before the posterior was found; raise it"
    weights = heights * _RUNNING[-1] * half_width[:, None] / total
    # Neighbouring panels share a node. Each last node is dropped, and its weight is passed on.
    weights[1:, 0] += weights[:-1, -1]
    weights[-1, -2] += weights[-1, -1]
    before = heights @ _RUNNING.T * half_width[:, None]
    before[1:] += np.cumsum(masses)[:-1, None]
    after = heights[:, ::-1] @ _RUNNING[::-1].T * half_width[:, None]
    after[:-1] += np.cumsum(masses[::-1])[-2::-1, None]
    points, weights, logs, below, above, density = (
        v[:, :-1].ravel()
        for v in (_nodes(panels), weights, logs, before / total, after / total, heights / total)
    )
    peaks = (logs >= np.roll(logs, 1)) & (logs > np.roll(logs, -1)) & (logs > top - _DEPTH)
    best = np.argsort(-np.where(peaks, logs, -np.inf))[: np.clip(peaks.sum(), 1, 8)]
    error = errors.sum() / total + rounding / 10
    modes, tails = points[None, best], (below, above, density)
    sample = points[None], target.space.evaluate(points[None])[0], weights
    return Integral(top + np.log(total), error, *sample, modes, trouble, tails=tails)
