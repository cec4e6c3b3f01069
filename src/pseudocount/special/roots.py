"""Bracketed root finding for many increasing functions at once."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pseudocount.errors import LimitError
from pseudocount.special.logs import Array

#: `function(x, rows)` gives the value at `x[i]` of the function that is numbered `rows[i]`.
Functions: TypeAlias = Callable[[Array, Array], Array]

_HUGE = np.finfo(float).max
_RTOL = 2e-16  # the least relative step, about one rounding
_OVERSHOOTS = 1.25, 3, 10, 100, 1e4  # multiples of the Newton step, to get past the root


class Bracket(NamedTuple):
    """Flat arrays of limits, with f(low) < 0 <= f(high). An unknown value of f is infinite."""

    low: Array
    high: Array
    f_low: Array
    f_high: Array

    @classmethod
    def between(cls, low: Array, high: Array) -> "Bracket":
        """A bracket whose ends, which may be infinite, are taken on trust."""
        far = np.full(len(low), np.inf)
        return cls(np.array(low, dtype=float), np.array(high, dtype=float), -far, far)


def _values(function: Functions, x: Array, rows: Array) -> Array:
    f = function(x, rows)
    if np.isnan(f).any():
        raise LimitError(f"a search failed: its function has no value at {x[np.isnan(f)][0]:.6g}")
    return f


def close_in(
    function: Functions, bracket: Bracket, start: Array, slope: Array, whole: bool = False
) -> Bracket:
    """Narrow a bracket in place, by steps from a guess at the root and at the function's slope."""
    low, high, f_low, f_high = bracket
    rows, x = np.arange(len(low)), start
    with np.errstate(all="ignore"):
        for stretch in _OVERSHOOTS:
            x = np.round(x) if whole else x
            inside = (x > low[rows]) & (x < high[rows])
            rows, x = rows[inside], x[inside]
            if not rows.size:
                break
            f = _values(function, x, rows)
            up = f < 0
            low[rows[up]], f_low[rows[up]] = x[up], f[up]
            high[rows[~up]], f_high[rows[~up]] = x[~up], f[~up]
            step = np.maximum(stretch * np.clip(np.abs(f), 1e-9, 4) / slope[rows], float(whole))
            x = x + np.where(up, step, -step)
    return bracket


def _middle(low: Array, high: Array, step: int, by_exponent: bool) -> Array:
    """A point that halves the bracket, or that reaches ever further towards an infinite end."""
    middle = low / 2 + high / 2
    if by_exponent:
        # Halving the count of floats between the ends finds a root of 1e-300 as soon as one of 1.
        a, b = (np.sign(v).astype(np.int64) * np.abs(v).view(np.int64) for v in (low, high))
        rank = a // 2 + b // 2 + (a & b & 1)
        middle = np.sign(rank) * np.abs(rank).view(float)
    reach = np.exp2(step * step / 4)
    middle = np.where(np.isinf(high), low + np.maximum(np.abs(low), 1) * reach, middle)
    middle = np.where(np.isinf(low), high - np.maximum(np.abs(high), 1) * reach, middle)
    return np.where(np.isinf(low) & np.isinf(high), 0.0, np.clip(middle, -_HUGE, _HUGE))


def solve(
    function: Functions,
    bracket: Bracket,
    whole: bool = False,
    xtol: float = 0.0,
    ftol: float = 0.0,
) -> Bracket:
    """Narrow each bracket in place until `high` is the least x with f(x) >= 0.

    The search ends at neighbouring floats (or whole numbers), at a width of `xtol`, or where
    |f(x)| < `ftol`, and then both limits are that x. The functions may jump, be flat or be
    infinite. Steps are inverse quadratic where that is safe, and otherwise halve the bracket
    (Chandrupatla 1997, Advances in Engineering Software 28, 145-149).

    >>> import numpy as np
    >>> from pseudocount.special.roots import Bracket, solve
    >>> cubes = np.array([8.0, 1e-30])
    >>> bracket = Bracket.between(np.zeros(2), np.full(2, np.inf))
    >>> [f"{x:.12g}" for x in solve(lambda x, rows: x**3 - cubes[rows], bracket).high]
    ['2', '1e-10']
    """
    rows = np.arange(len(bracket.low))
    # a is the newest point, b the other end of the bracket, and c the point that a replaced.
    a, b, fa, fb = (v.copy() for v in bracket)
    c = fc = np.full(len(a), np.nan)
    gap = max(xtol, float(whole))
    with np.errstate(all="ignore"):
        for step in range(1000):
            low, high = np.minimum(a, b), np.maximum(a, b)
            hit = np.abs(fa) < ftol
            done = hit | (high - low <= gap) | (np.nextafter(low, np.inf) >= high)
            if done.any():
                ends = np.where(hit, a, low), np.where(hit, a, high)
                values = np.minimum(fa, fb), np.maximum(fa, fb)
                for target, source in zip(bracket, (*ends, *values), strict=True):
                    target[rows[done]] = source[done]
                left = np.flatnonzero(~done)
                rows, a, b, c, fa, fb, fc, low, high = (
                    v[left] for v in (rows, a, b, c, fa, fb, fc, low, high)
                )
            if not rows.size:
                return bracket
            t = fa / (fa - fb)
            safe = np.isfinite(fa - fb)
            if step:
                xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
                safe = (phi * phi < xi) & ((1 - phi) ** 2 < 1 - xi) & (step < 12 or step % 2 == 0)
                t = t * fc / (fc - fb) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            x = a + t * (b - a)
            halve = np.flatnonzero(~(safe & np.isfinite(x)))
            by_exponent = not gap and step > 5 and step % 2 == 1
            x[halve] = _middle(low[halve], high[halve], step, by_exponent)
            least = np.maximum(_RTOL * np.abs(x), gap if whole else gap / 2)
            x = np.clip(np.round(x) if whole else x, low + least, high - least)
            x = np.clip(x, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
            f = _values(function, x, rows)
            same = (f < 0) == (fa < 0)
            c, fc = np.where(same, a, b), np.where(same, fa, fb)
            b, fb = np.where(same, b, a), np.where(same, fb, fa)
            a, fa = x, f
    raise LimitError("a search for a root did not converge")
