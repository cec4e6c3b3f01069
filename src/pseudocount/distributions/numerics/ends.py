"""Tails and densities at points that lie nearer to 0 or 1 than a float can say."""

import math
from functools import partial
from typing import TypeGuard

import numpy as np

from pseudocount.distributions.base import Univariate
from pseudocount.distributions.combined.cut_density import CutDensity
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.numerics.ranges import FAR
from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.special.beta import _log_tails, beta_logpdf
from pseudocount.special.logs import Array, log1mexp

#: Within this distance of an end of the support, a tail is a pure power of the distance.
SLIVER = 1e-280
#: The rows of `log_values`.
CDF, SF, DENSITY = range(3)
_LOG_ZERO = np.array(-np.inf)
_NEAR_ONE = 0.01  # within this of 1, a cut beta is computed from the gap
_CANCELS = -0.1  # one minus a probability with a larger log than this loses a digit


def log_values(
    belief: Univariate, x: Array, gap: Array, depth: Array, density: bool = True
) -> Array:
    """The log cdf, sf and density at x, stacked, where `gap` is 1 - x to full precision.

    A point too near 0 or 1 for a float has x or `gap` equal to `SLIVER`, and its true distance from
    that end is SLIVER exp(-depth). Its density is given times exp(-depth), the Jacobian of that
    change of variable. Elsewhere `depth` is 0. Callers silence NumPy's warnings.

    >>> import numpy as np, pseudocount as pc
    >>> from pseudocount.distributions.numerics.ends import log_values
    >>> point = np.array([1.0]), np.array([1e-40]), np.zeros(1)
    >>> print(f"{np.exp(log_values(pc.Beta(1, 0.5), *point)[1, 0]):.3g}")
    1e-20
    """
    belief = belief._working_form()
    if isinstance(belief, Mixture):
        total = belief._log_mixed(partial(log_values, density=density), x, gap, depth)
        # The log of a tail near 1 has its digits in the other tail.
        total[:2] = np.where(total[:2] > total[1::-1], log1mexp(total[1::-1]), total[:2])
        return total
    if isinstance(belief, Beta):
        lower, upper = _log_tails(x, belief.alpha, belief.beta, gap)
        wanted = density or bool(depth.any())
        height = beta_logpdf(x, belief.alpha, belief.beta, complement=gap) if wanted else _LOG_ZERO
    else:
        x = np.where((x == 1) & (gap > 0), np.nextafter(1, 0), x)
        lower, upper = belief._logcdf(x), belief._logsf(x)
        wanted = kind_of(belief).density and (density or bool(depth.any()))
        slope = belief._log_slope_of_cdf if isinstance(belief, Tabulated) else belief._logpdf
        height = slope(x) if wanted else _LOG_ZERO
        if _is_cut_beta(belief):
            lower, upper, height = _near_one(belief, x, gap, (lower, upper, height))
    if depth.any():
        at_zero = x < 0.5
        near = np.where(at_zero, lower, upper)
        first, last = belief._support()
        exact = isinstance(belief, Beta) or _is_cut_beta(belief)
        ends_here = np.where(at_zero, first == 0, exact & (last == 1))
        moved = ends_here & (depth > 0) & (near > -1e4) & (height > -np.inf)
        fall = np.where(moved, np.exp(height + math.log(SLIVER) - near) * depth, depth)
        height, near = height - fall, near - fall
        lower = np.where(moved, np.where(at_zero, near, log1mexp(near)), lower)
        upper = np.where(moved, np.where(at_zero, log1mexp(near), near), upper)
    return np.stack(np.broadcast_arrays(lower, upper, height))


def log_value(belief: Univariate, x: Array, gap: Array, depth: Array, only: int) -> Array:
    """One row of `log_values`, at no depth, without the cost of the others."""
    belief = belief._working_form()
    if isinstance(belief, Beta) and only == DENSITY:
        return beta_logpdf(x, belief.alpha, belief.beta, complement=gap)
    if isinstance(belief, Mixture) and only == DENSITY:
        return belief._log_mixed(partial(log_value, only=DENSITY), x, gap, depth)
    if _is_cut_beta(belief) and only == DENSITY and (belief.log_mass > -FAR).all():
        inside = (x >= belief.low) & (x <= belief.high)
        return np.where(
            inside, log_value(belief.base, x, gap, depth, DENSITY) - belief.log_mass, -np.inf
        )
    if isinstance(belief, Beta | Mixture) or (_is_cut_beta(belief) and (belief.high == 1).any()):
        return log_values(belief, x, gap, depth, only == DENSITY)[only]
    return (belief._logcdf, belief._logsf, belief._logpdf)[only](x)


def _is_cut_beta(belief: Univariate) -> TypeGuard[CutDensity]:
    return isinstance(belief, CutDensity) and isinstance(belief.base, Beta)


def _near_one(cut: CutDensity, x: Array, gap: Array, rough: tuple[Array, ...]) -> tuple[Array, ...]:
    """The `rough` values of a cut beta that reaches 1, with the digits that only `gap` holds."""
    near = (cut.high == 1) & (gap > 0) & (gap < _NEAR_ONE) & (x > cut.low) & (cut.log_mass > -FAR)
    if not near.any():
        return rough
    below, upper, height = log_values(cut.base, x, gap, np.zeros(1)) - cut.log_mass
    lost = cut.base._logcdf(cut.low) - cut.log_mass - below
    # Next to the cut the difference of two tails would cancel.
    lower = np.where(lost < _CANCELS, below + log1mexp(lost), rough[0])
    small = upper < _CANCELS
    lower, upper = np.where(small, log1mexp(upper), lower), np.where(small, upper, log1mexp(lower))
    return tuple(np.where(near, *pair) for pair in zip((lower, upper, height), rough, strict=True))


def log_below(belief: Univariate, x: Array) -> Array:
    """log P(X < x). Only points step back to the float before x: a density can be steep there."""
    belief = belief._working_form()
    if isinstance(belief, Mixture):
        return belief._log_mixed(log_below, x)
    return belief._logcdf(np.nextafter(x, -np.inf) if kind_of(belief).atoms else x)
