"""Expectations under a Dirichlet distribution, by quadrature.

The shares come from breaking a stick at independent beta variates (Connor and Mosimann, 1969),
and each variate from a normal score. On that scale the density has no poles, and the trapezoid
rule converges geometrically for functions that are smooth inside the simplex.
"""

import numpy as np

from pseudocount.distributions.abstract.discrete import MAX_TERMS
from pseudocount.distributions.families.beta import Beta
from pseudocount.errors import LimitError
from pseudocount.special.logs import Array, Function
from pseudocount.special.quadrature import integrate
from pseudocount.special.stirling import LOG_2PI

MAX_CATEGORIES = 5
_TOLERANCE = 1e-9
# Scores beyond this radius have a probability below 1e-15.
_RADIUS = 9.0
# By the number of breaks. The first grid is fine enough not to step over a broad feature.
_STEPS = {2: (0.1, 0.07, 0.03, 0.015), 3: (0.4, 0.3, 0.2, 0.14, 0.1), 4: (0.55, 0.45, 0.36, 0.29)}
_ADVICE = "use marginals().expect for a function of one share, or average over sample()"


def _break(alpha: Array, i: int, z: Array) -> tuple[Array, Array]:
    """The parts of the remaining stick that category i takes and leaves, each with its digits."""
    own, rest = alpha[..., i], alpha[..., i + 1 :].sum(axis=-1)
    return Beta(own, rest)._from_score(z), Beta(rest, own)._from_score(-z)


def _one_break(function: Function, alpha: Array) -> Array | None:
    """Adaptive quadrature, which also copes with jumps."""

    def integrand(z: Array) -> Array:
        values = function(np.stack(_break(alpha, 0, z), axis=-1))
        return np.asarray(values, dtype=float) * np.exp(-(z * z + LOG_2PI) / 2)

    edges = np.multiply.outer(np.linspace(-12, 12, 17), np.ones(alpha.shape[:-1]))
    result = integrate(integrand, edges, open_ends=True)
    return result.value if (result.converged & np.isfinite(result.value)).all() else None


def _on_grid(function: Function, alpha: Array, step: float) -> Array:
    """The integral, the integral of the magnitude, and the part of that on the rim of the grid."""
    breaks, column = alpha.shape[-1] - 1, (-1, *[1] * (alpha.ndim - 1))
    # Each grid has its own offset, so that two cannot agree by symmetry about a jump.
    z = np.arange(-_RADIUS + step * (np.pi / step % 1), _RADIUS, step)
    parts = [_break(alpha, i, z.reshape(column)) for i in range(breaks)]
    count, block = len(z) ** breaks, max(1, 500_000 // max(1, alpha.size))
    sums = np.zeros((3, *alpha.shape[:-1]))
    for first in range(0, count, block):
        index = np.array(
            np.unravel_index(np.arange(first, min(first + block, count)), [len(z)] * breaks)
        )
        square = (z[index] ** 2).sum(axis=0)
        inside = square < _RADIUS**2
        if not inside.any():
            continue
        shares, stick = [], 1.0
        for (taken, left), i in zip(parts, index[:, inside], strict=True):
            shares.append(stick * taken[i])
            stick = stick * left[i]
        square = square[inside].reshape(column)
        weights = step**breaks * np.exp(-(square + breaks * LOG_2PI) / 2)
        x = np.stack([*shares, stick], axis=-1)
        terms = np.broadcast_to(np.asarray(function(x), dtype=float) * weights, x.shape[:-1])
        rim = square > (_RADIUS - 0.5) ** 2
        sums += [terms.sum(axis=0), np.abs(terms).sum(axis=0), np.abs(terms * rim).sum(axis=0)]
    return sums


def _several_breaks(function: Function, alpha: Array) -> Array | None:
    """Finer grids, until two in a row agree."""
    breaks, previous = alpha.shape[-1] - 1, np.asarray(np.nan)
    for step in _STEPS[breaks]:
        if alpha[..., 0].size * (2 * _RADIUS / step) ** breaks > MAX_TERMS:
            raise LimitError(
                f"the expectation needs more than the limit of {MAX_TERMS:g} points; "
                f"take fewer distributions at a time, {_ADVICE}"
            )
        value, magnitude, rim = _on_grid(function, alpha, step)
        if not np.isfinite(value).all():
            break
        if (np.abs(value - previous) + rim <= _TOLERANCE * magnitude).all():
            return value
        previous = value
    return None


def dirichlet_expectation(function: Function, alpha: Array) -> Array:
    """E[function(x)] for x ~ Dirichlet(alpha), to 1e-9 of E[|function(x)|].

    No grid sees a feature that is narrower than its step, or rarer than about 1e-15.
    """
    if alpha.shape[-1] > MAX_CATEGORIES:
        raise LimitError(
            f"expect integrates over at most {MAX_CATEGORIES} categories, "
            f"not {alpha.shape[-1]}; {_ADVICE}"
        )
    value = (_one_break if alpha.shape[-1] == 2 else _several_breaks)(function, alpha)
    if value is None:
        raise LimitError(
            f"the expectation does not reach an error of {_TOLERANCE:g}: it may not exist, "
            f"or the function is too rough; {_ADVICE}"
        )
    return value
