"""Expectations over standard normal scores, on which every distribution is equally wide."""

from collections.abc import Callable

import numpy as np

from pseudocount.special.logs import Array, Function
from pseudocount.special.quadrature import Integral, integrate
from pseudocount.special.stirling import LOG_2PI

# Normal scores of the first panels. The last stands for a tail of 1e-300.
_SCORES = np.array([0, 1, 2, 3, 4.5, 6, 8, 11, 15, 20, 26, 32, 37.0])
SCORE_EDGES = np.concatenate([-_SCORES[:0:-1], _SCORES])
# A coarse grid that leaves out the median, where functions often have a pole.
_GRID = np.arange(-36.5, 37)
# A function must be finite out to this score, which leaves a tail of 3e-14.
_LEAST_REACH = 7.5


def _density(z: Array) -> Array:
    return np.exp(-(z * z + LOG_2PI) / 2)


def _repeated(points: Array, batch: tuple[int, ...]) -> Array:
    return np.broadcast_to(points.reshape(-1, *[1] * len(batch)), (len(points), *batch))


def _on_grid(function: Function, batch: tuple[int, ...]) -> Array:
    z = _repeated(_GRID, batch)
    return function(z) * _density(z)


def rough_size(function: Function, batch: tuple[int, ...]) -> Array:
    """E|function(Z)| to an order of magnitude, as a scale for tolerances."""
    terms = np.abs(_on_grid(function, batch))
    return terms.sum(axis=0, where=np.isfinite(terms))


def expect_score(
    function: Function,
    batch: tuple[int, ...],
    splits: int = 1,
    atol: Array | float = 0.0,
    max_panels: int = 4000,
) -> Integral:
    """E[function(Z)] for a standard normal Z, where `function` takes shape (m, *batch).

    Far out, a function may overflow though its expectation is finite. The range ends before
    that, and the result has converged only if the integrand is negligible there. Each first
    panel is cut in `splits`, so that narrower features are seen.
    """
    z, broken = _repeated(_GRID, batch), ~np.isfinite(_on_grid(function, batch))
    low = np.where(broken & (z < -_LEAST_REACH), z + 1, _GRID[0]).max(axis=0)
    high = np.where(broken & (z > _LEAST_REACH), z - 1, _GRID[-1]).min(axis=0)
    steps = np.arange(len(SCORE_EDGES))
    cuts = np.interp(np.arange(steps[-1] * splits + 1) / splits, steps, SCORE_EDGES)
    inner = np.clip(_repeated(cuts, batch), low + 0.5, high - 0.5)
    return integrate(
        lambda z: function(z) * _density(z),
        np.concatenate([low[None], inner, high[None]]),
        atol=atol,
        open_ends=True,
        max_panels=max_panels,
    )


def expect_pair(given: Callable[[Array], Function], batch: tuple[int, ...]) -> Integral:
    """E[given(Y)(Z)] for independent normal scores: y is (m, *batch) and z is (k, m, *batch)."""
    # Inner integrals may cancel to rounding, or count for nothing in the outer one, so both
    # tolerances are set by the size of the whole.
    atol = 1e-11 * rough_size(lambda y: rough_size(given(y), y.shape), batch) + 1e-290

    def inner(y: Array) -> Array:
        result = expect_score(given(y), y.shape, atol=atol / 100 / _density(y), max_panels=400)
        return np.where(result.converged, result.value, np.nan)

    return expect_score(inner, batch, atol=atol, max_panels=400)
