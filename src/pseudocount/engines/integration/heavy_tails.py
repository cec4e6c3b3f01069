"""A mean and sd that rest on a far tail are integrated where they lie.

The posterior is multiplied by one plus the squared distance from its centre, and is integrated
again. Half of the new draws then go where the variance is, and dividing the factor out of their
weights gives both moments as averages of bounded numbers.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pseudocount.distributions.posteriors.tabulated import Tabulated
from pseudocount.engines.integration.importance import ERROR_INFLATION
from pseudocount.engines.integration.integrate import Effort, Part, integrals
from pseudocount.engines.integration.target import Batch, Integral, Likelihood, Target
from pseudocount.special.logs import Array

#: A variance rests on a tail if this share of it lies beyond so many sd, or if independent draws
#: would leave its sd uncertain by so many times the tolerance.
_TAIL_SHARE, _TAIL_SD, _UNCERTAIN = 0.25, 5, 2
#: The second integral may take so many times the evaluations of the first, and has at most this
#: fine a tolerance, so that only a tail that is too heavy makes it fail.
_BUDGET_FACTOR, _FINEST = 4, 0.003
#: If over this share of a variance lies beyond so many sd of the sample, it is taken as infinite.
_ENDLESS_SHARE, _ENDLESS_SD = 1e-3, 1e6
#: That is first tried from so many points of the posterior, at two distances in sd. Between them
#: the log density must fall by this much, as a power of the distance above 0.1 does.
_PROBES, _FAR_SDS, _LEAST_FALL = 16, np.array([_ENDLESS_SD, _ENDLESS_SD**3]), 3
_NO_SD = {"sd": np.nan, "sd_error": np.nan}


def with_tails_reached(table: Tabulated, part: Part, name: str, effort: Effort) -> Tabulated:
    """The table of an unbounded parameter, with moments that are sound or else NaN."""
    x, weights = part.integral.values[name], part.integral.weights
    centre = float(weights @ x)
    squares = (x - centre) ** 2
    if part.integral.trouble or not (variance := weights @ squares) > 0:
        return table
    terms = weights * squares / variance
    far = terms[squares > _TAIL_SD**2 * variance].sum()
    uncertain = np.linalg.norm(terms - weights) / 2 > _UNCERTAIN * max(effort.tolerance, 0.01)
    if not (far > _TAIL_SHARE or uncertain or np.isnan(table.sd)):
        return table
    sd, found = float(np.sqrt(variance)), np.full(4, np.nan)
    # If there is no variance there may yet be a mean, which needs only the first power.
    for power in (2, 1):
        if second := _tilted(part, name, centre, sd, power, effort):
            found = sd * np.array(_moments(second, (second.values[name] - centre) / sd, power))
            break
    moments = {"average": centre + found[0], "average_error": found[2]}
    moments |= {"sd": found[1], "sd_error": found[3]} if power == 2 else _NO_SD
    return Tabulated(**table.parameters | moments)


def _tilted(
    part: Part, name: str, centre: float, sd: float, power: int, effort: Effort
) -> Integral | None:
    """The posterior times a power of the distance from its centre; None if that has no integral."""
    first = part.target

    def tilted(values: Mapping[str, Array]) -> Array:
        distance = np.hypot(1, (values[name] - centre) / sd)
        return first.likelihood.function(values) + power * np.log(distance)

    likelihood = Likelihood(tilted, first.likelihood.block, first.likelihood.coupling)
    target = Target(likelihood, first.space, first.rng)
    ends = (centre + side * sd * _FAR_SDS for side in (-1, 1))
    if any(_is_endless(target, part.integral, name, far) for far in ends):
        return None
    tolerance = max(effort.tolerance, _FINEST)
    budget = min(effort.budget, max(_BUDGET_FACTOR * first.evaluations, 100_000))
    [second] = integrals(Batch([target]), replace(effort, budget=budget, tolerance=tolerance))
    first.evaluations += target.evaluations
    if not second or second.trouble:
        return None
    beyond = second.weights @ (np.abs(second.values[name] - centre) > _ENDLESS_SD * sd)
    return None if beyond > _ENDLESS_SHARE else second


def _is_endless(tilted: Target, first: Integral, name: str, far: Array) -> bool:
    """Whether the tilted density is high or level at two far values, on one side.

    The other parameters are as usual. A sample can miss such mass, as a trough may lie before it.
    """
    row = tilted.space.rows[name]
    assert isinstance(row, int)
    axis, usual = tilted.space.axes[row], first.typical(_PROBES)
    if not ((axis.inside[0] < far) & (far < axis.inside[1])).all():
        return False
    moved = np.tile(usual, 2)
    moved[row] = np.repeat(axis.coordinate(axis.stretch.place(far)), _PROBES)
    nearer, further = tilted(moved).reshape(2, _PROBES).max(axis=1)
    high = nearer > np.median(tilted(usual)) + np.log(_ENDLESS_SHARE)
    return bool(high or further > nearer - _LEAST_FALL)


def _moments(tilted: Integral, z: Array, power: int) -> tuple[float, float, float, float]:
    """The mean and sd of z without the tilt, and their errors from the replicates."""
    weights = tilted.weights / np.hypot(1, z) ** power
    weights /= weights.sum()
    mean = weights @ z
    variance, count = weights @ (z - mean) ** 2, tilted.replicates
    terms = weights * np.array([z - mean, ((z - mean) ** 2 - variance) / (2 * variance**0.5)])
    errors = terms.reshape(2, count, -1).sum(axis=2).std(axis=1, ddof=1) * count**0.5
    errors *= ERROR_INFLATION
    return mean, variance**0.5, errors[0], errors[1]
