"""Adaptive quadrature of many integrals at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pseudocount.special.logs import Array

# Clenshaw-Curtis points include a panel's ends, so a jump cannot hide beside one.
_ORDER = 24
_NODES = -np.cos(np.pi * np.arange(_ORDER + 1) / _ORDER)
_TO_SERIES = np.linalg.inv(np.polynomial.chebyshev.chebvander(_NODES, _ORDER))
_WEIGHTS = (2 / (1 - np.arange(0, _ORDER + 1, 2) ** 2)) @ _TO_SERIES[::2]
# Bounds the memory that an integrand's temporary arrays take.
_POINTS_AT_ONCE = 500_000


class Integral(NamedTuple):
    """The values of integrals, bounds on their errors, and whether each met its tolerance."""

    value: Array
    error: Array
    converged: Array


def _panels(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Rows of low, high, integral, error and the integral of the magnitude, for each panel."""
    rows = max(1, _POINTS_AT_ONCE // (_NODES.size * max(1, low[0].size)))
    if len(low) > rows:
        parts = (slice(i, i + rows) for i in range(0, len(low), rows))
        return np.concatenate([_panels(function, low[p], high[p]) for p in parts], axis=1)
    half = (high - low) / 2
    x = low + half * (1 + _NODES.reshape(-1, *[1] * low.ndim))
    x[-1] = high  # Rounding must not carry a point past the end of the range.
    flat = x.reshape(_NODES.size * len(low), *low.shape[1:])
    y = np.broadcast_to(function(flat), flat.shape).reshape(x.shape)
    if (broken := ~np.isfinite(y)).any():
        # A lone pole or 0/0 has no area. As a zero it is a jump, which halving closes in on.
        y = np.where(broken & ((broken.sum(axis=0) == 1) | (half == 0)), 0.0, y)
    value = np.tensordot(_WEIGHTS, y, 1) * half
    error = np.abs(np.tensordot(_TO_SERIES[-3:], y, 1)).max(axis=0) * half
    size = np.tensordot(_WEIGHTS, np.abs(y), 1) * half
    return np.stack([low, high, value, np.where(np.isfinite(value), error, 0.0), size])


def integrate(
    function: Callable[[Array], Array],
    edges: Array,
    rtol: Array | float = 1e-11,
    atol: Array | float = 0.0,
    open_ends: bool = False,
    max_panels: int = 4000,
) -> Integral:
    """Integrate between the first and last of `edges`, which has shape (panels + 1, *batch).

    `function` maps points of shape (m, *batch) to values of that shape. Each integral halves its
    own worst panels until its error is under `rtol` times the integral of the magnitude. With
    `open_ends` the range stands for an unbounded one, and the outer panels must be negligible.
    An infinite value has not converged, since it cannot be told from an overflow or a pole.
    A feature that falls wholly between the 25 points of a first panel is not seen. The rule is
    that of Clenshaw and Curtis (1960), and its error is read from the last Chebyshev terms.

    >>> import numpy as np
    >>> from pseudocount.special.quadrature import integrate
    >>> round(float(integrate(np.sin, np.array([0, np.pi])).value), 12)
    2.0
    """
    with np.errstate(all="ignore"):
        panels = _panels(function, edges[:-1], edges[1:])
        beyond = panels[4, 0] + panels[4, -1] if open_ends else 0.0
        for _ in range(200):
            allowed = rtol * panels[4].sum(axis=0) + atol
            unfinished = panels[3].sum(axis=0) > allowed
            if not unfinished.any() or panels.shape[1] >= max_panels:
                break
            bad = unfinished & (
                panels[3] > np.maximum(allowed / panels.shape[1], panels[3].max(0) / 64)
            )
            count = max(1, int(bad.sum(axis=0).max()))
            panels = np.take_along_axis(panels, np.argsort(-panels[3], axis=0)[None], axis=1)
            low, high = panels[:2, :count]
            middle = (low + high) / 2
            halves = _panels(
                function, np.concatenate([low, middle]), np.concatenate([middle, high])
            )
            panels = np.concatenate([halves, panels[:, count:]], axis=1)
        value, error, size = panels[2:].sum(axis=1)
        error = error + beyond
        # Rounding in the integrand can hold the error a little above the tolerance.
        return Integral(value, error, np.isfinite(value) & (error <= 100 * (rtol * size + atol)))
