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
from pseudocount.engines.integration.target import Batch, Integral, Target
from pseudocount.special.logs import Array

#: A variance rests on a tail if this share of it lies beyond so many sd, or if independent draws
#: would leave its sd uncertain by so many times the tolerance.
_TAIL_SHARE, _TAIL_SD, _UNCERTAIN = 0.25, 5, 2
#: The second integral may take so many times the evaluations of the first.
_BUDGET_FACTOR = 4
#: If over this share of a variance lies beyond so many sd of the sample, it is taken as infinite.
_ENDLESS_SHARE, _ENDLESS_SD = 1e-3, 1e6


def with_tails_reached(table: Tabulated, part: Part, name: str, effort: Effort) -> Tabulated:
    """The table of an unbounded parameter, with moments that are sound or else NaN."""
    x, weights = part.integral.values[name], part.integral.weights
    centre = weights @ x
    squares = (x - centre) ** 2
    if not (variance := weights @ squares) > 0:
        return table
    terms = weights * squares / variance
    far = terms[squares > _TAIL_SD**2 * variance].sum()
    uncertain = np.linalg.norm(terms - weights) / 2 > _UNCERTAIN * max(effort.tolerance, 0.01)
    if not (far > _TAIL_SHARE or uncertain or np.isnan(table.sd)):
        return table
    first, sd = part.target, np.sqrt(variance)

    def tilted(values: Mapping[str, Array]) -> Array:
        distance = np.hypot(1, (values[name] - centre) / sd)
        return first.likelihood.function(values) + 2 * np.log(distance)

    likelihood = replace(first.likelihood, function=tilted, scrutiny=1, quick=None)
    target = Target(likelihood, first.space, first.rng)
    budget = min(effort.budget, max(_BUDGET_FACTOR * first.evaluations, 100_000))
    [second] = integrals(Batch([target]), replace(effort, budget=budget))
    first.evaluations += target.evaluations
    z = (second.values[name] - centre) / sd if second else np.empty(0)
    if not second or second.trouble or second.weights @ (np.abs(z) > _ENDLESS_SD) > _ENDLESS_SHARE:
        return Tabulated(**table.parameters | {"sd": np.nan, "sd_error": np.nan})
    mean, spread, mean_error, spread_error = _moments(second, z)
    found = {"average": centre + sd * mean, "sd": sd * spread}
    errors = {"average_error": sd * mean_error, "sd_error": sd * spread_error}
    return Tabulated(**table.parameters | found | errors)


def _moments(tilted: Integral, z: Array) -> tuple[float, float, float, float]:
    """The mean and sd of z without the tilt, and their errors from the replicates."""
    weights = tilted.weights / (1 + z**2)
    weights /= weights.sum()
    mean = weights @ z
    variance, count = weights @ (z - mean) ** 2, tilted.replicates
    terms = weights * np.array([z - mean, ((z - mean) ** 2 - variance) / (2 * variance**0.5)])
    errors = terms.reshape(2, count, -1).sum(axis=2).std(axis=1, ddof=1) * count**0.5
    errors *= ERROR_INFLATION
    return mean, variance**0.5, errors[0], errors[1]
