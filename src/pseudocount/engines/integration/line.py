"""Integration over one parameter, by adaptive Clenshaw-Curtis quadrature of a log density."""

import numpy as np
from numpy.polynomial import chebyshev

from pseudocount.engines.integration.target import Integral, Target
from pseudocount.special.logs import Array

_ORDER = 16
_NODES = -np.cos(np.pi * np.arange(_ORDER + 1) / _ORDER)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER))
#: Row j integrates from a panel's start to its node j.
_RUNNING = chebyshev.chebvander(_NODES, _ORDER + 1) @ chebyshev.chebint(_TO_SERIES, lbnd=-1)
#: What is this far below the top, in logs, has no mass that matters.
_DEPTH = 45.0
_MAX_PANELS = 3000


def _nodes(panels: Array) -> Array:
    return panels[:, :1] + np.diff(panels) * (1 + _NODES) / 2


def _split(panels: Array, parts: int) -> Array:
    edges = np.linspace(panels[:, 0], panels[:, 1], parts + 1, axis=1)
    return np.stack([edges[:, :-1], edges[:, 1:]], axis=-1).reshape(-1, 2)


def _hidden_peaks(logs: Array) -> Array:
    """The panels beside a local maximum that is too sharp for the nodes to show its height."""
    flat = np.append(logs[:, :-1], logs[-1, -1])
    middle, drop = flat[1:-1], flat[1:-1] - np.minimum(flat[:-2], flat[2:])
    sharp = (middle >= np.maximum(flat[:-2], flat[2:])) & (drop > 2)
    at = 1 + np.flatnonzero(sharp & (middle + 10 * drop > flat.max() - _DEPTH))
    found = np.zeros(len(logs), dtype=bool)
    found[(at - 1) // _ORDER] = found[at // _ORDER] = True
    return found


def _extensions(panels: Array, logs: Array) -> tuple[list[list[float]], bool]:
    """New panels beyond each end where the density, or its second moment, is not yet spent."""
    span, top, new = panels[-1, 1] - panels[0, 0], logs.max(), []
    first, last = logs[0], logs[-1, ::-1]
    for end, values, side in ((panels[0, 0], first, -1), (panels[-1, 1], last, 1)):
        if values[0] > top - _DEPTH or values[0] > values[2]:
            new.append(sorted([end, end + side * span / 2]))
    return ([], False) if span > 1e7 and new else (new, True)


def integrate_line(target: Target, budget: int) -> Integral | None:
    """The integral, to about ten digits; None if the likelihood is zero wherever it was tried."""
    marks = np.unique(target.space.axes[0].marks)
    marks = marks if len(marks) > 1 else np.array([-1.0, 1.0])
    new = _split(np.column_stack([marks[:-1], marks[1:]]), 2)
    panels = np.empty((0, 2))
    logs: Array = np.empty((0, _ORDER + 1))
    while True:
        found = target(_nodes(new).reshape(1, -1)).reshape(len(new), -1)
        panels, logs = np.vstack([panels, new]), np.vstack([logs, found])
        order = np.argsort(panels[:, 0])
        panels, logs = panels[order], logs[order]
        top, half = logs.max(), np.diff(panels)[:, 0] / 2
        spent = target.evaluations > budget or len(panels) > _MAX_PANELS
        if top == -np.inf:
            if spent:
                return None
            new, panels, logs = _split(panels, 4), panels[:0], logs[:0]
            continue
        heights = np.exp(logs - top)
        masses = heights @ _RUNNING[-1] * half
        total, errors = masses.sum(), np.abs(heights @ _TO_SERIES[-2:].T).max(axis=1) * half
        # A log likelihood of size L carries rounding errors of about 1e-16 L.
        noise = max(1e-11, 2e-15 * abs(top))
        # Each tail is wanted to its own digits, not only to those of the total.
        tail = np.minimum(np.cumsum(masses), np.cumsum(masses[::-1])[::-1])
        rough = errors > np.maximum(
            np.minimum(noise * total, max(1e-6, noise) * tail), 1e-17 * total
        )
        rough &= len(panels) < 400 or errors > errors.max() / 8
        hidden = _hidden_peaks(logs)
        divisible = half > 1e-13 * np.abs(panels).max(axis=1)
        rough, hidden = rough & divisible & ~hidden, hidden & divisible
        more, bounded = _extensions(panels, logs)
        if len(panels) >= 400 and errors.sum() < 1e-7 * total:
            rough[:] = False
        if spent or not (rough.any() or hidden.any() or more):
            break
        new = np.vstack([_split(panels[rough], 2), _split(panels[hidden], 4), *more])
        panels, logs = panels[~(rough | hidden)], logs[~(rough | hidden)]

    trouble = "" if bounded else "the posterior does not fall away; give a proper prior"
    if spent and (hidden.any() or more):
        trouble = "the budget ran out before the posterior was found; raise it"
    weights = heights * _RUNNING[-1] * half[:, None] / total
    weights[1:, 0] += weights[:-1, -1]
    weights[-1, -2] += weights[-1, -1]
    before = heights @ _RUNNING.T * half[:, None]
    before[1:] += np.cumsum(masses)[:-1, None]
    after = heights[:, ::-1] @ _RUNNING[::-1].T * half[:, None]
    after[:-1] += np.cumsum(masses[::-1])[-2::-1, None]
    points, weights, logs, *tails = (
        v[:, :-1].ravel()
        for v in (_nodes(panels), weights, logs, before / total, after / total, heights / total)
    )
    peaks = (logs >= np.roll(logs, 1)) & (logs > np.roll(logs, -1)) & (logs > top - _DEPTH)
    best = np.argsort(-np.where(peaks, logs, -np.inf))[: np.clip(peaks.sum(), 1, 8)]
    error = errors.sum() / total + noise / 10
    below, above, density = tails
    return Integral(
        top + np.log(total),
        error,
        points[None],
        weights,
        points[None, best],
        trouble,
        (below, above, density),
    )
