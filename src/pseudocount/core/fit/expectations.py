"""The expectation of a function of several coefficients, also where it lies beyond the draws."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from pseudocount.core.declare.declarations import Arrays
from pseudocount.core.methods.tails import OneGroup, Quantity
from pseudocount.core.problem.prediction import fewer
from pseudocount.core.record import Fitted
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.distributions.posteriors.ladder import SAMPLED
from pseudocount.distributions.posteriors.refined import ROUGH, at_scores, cautious, table_of
from pseudocount.engines.solution import Points
from pseudocount.errors import warn
from pseudocount.special.logs import Array

#: To try a function beyond the draws, so many of them are moved out by each of these factors.
_PROBES, _FACTORS = 512, np.array([2.0, 4.0, 8.0])
#: The draws are good for a function up to this many times its mean size, and the rest is
#: integrated. That leaves the integrand no peak at the centre to hide one in a tail.
_CAP = 4

_NOT_REACHED = (
    "this expectation rests on a few draws far out in the posterior, and is a rough guess"
)


@dataclass(frozen=True)
class Draws(Points):
    """A fit's joint posterior as the user gets it, with the fit."""

    fit: Fitted

    def expect(self, function: Callable[[Arrays], Array], values: Array, rough: Array) -> Array:
        """The `rough` average of a function's `values` at the draws, mended where they are few.

        The function takes and gives arrays of shape (m, *batch).
        """
        found, doubts = np.array(rough, dtype=float).reshape(-1), []
        batch = (1,) * np.ndim(rough)

        def in_group(group: int, free: Arrays) -> Array:
            each = function({k: v.reshape(len(v), *batch, *v.shape[1:]) for k, v in free.items()})
            each = each.reshape(len(each), -1)
            return each[:, min(group, each.shape[1] - 1)]

        for group in np.flatnonzero(np.isfinite(found)).tolist():
            own = values.reshape(len(values), -1)[:, group]
            found[group], doubt = _mended(
                self.fit, group, partial(in_group, group), own, found[group]
            )
            doubts += [doubt] * bool(doubt)
        if doubts:
            warn(doubts[0])
        return found.reshape(np.shape(rough))


def _probes(fit: Fitted, group: int, draws: Points) -> tuple[Arrays, Array]:
    """Draws moved outwards, and for each a cautious probability of being so far out."""
    values, scores = {}, np.zeros(_PROBES)
    for name, x in fewer(draws, _PROBES).values.items():
        belief = fit.marginal(name)[group]
        moved = np.broadcast_to(x, (len(_FACTORS), *x.shape))
        if table := table_of(belief):
            z, moved = at_scores(table, x, _FACTORS)
            if x.ndim > 1:  # shares
                z, moved = np.abs(z).max(axis=1), moved / moved.sum(axis=-1, keepdims=True)
            else:
                point = np.isin(x, kind_of(belief).points)
                z, moved = np.where(point, 0, z), np.where(point, x, moved)
            scores = np.maximum(scores, np.abs(z))
        values[name] = moved.reshape(-1, *x.shape[1:])
    scores = np.outer(_FACTORS, scores).ravel()
    return values, np.where(scores > SAMPLED, special.ndtr(-cautious(scores, SAMPLED + 1)), 0)


def _mended(
    fit: Fitted, group: int, function: Quantity, values: Array, rough: float
) -> tuple[float, str]:
    """One group's expectation, and what is doubtful about it."""
    assert isinstance(fit.solution.joint, Points)
    draws = fit.solution.joint[group]
    weights = np.exp(draws.log_weights)
    values = np.where(weights > 0, values, 0)
    size, (probes, chances) = weights @ np.abs(values), _probes(fit, group, draws)
    try:
        far = function(probes)
    except (ValueError, LookupError, ArithmeticError):  # It is not defined so far out.
        far = np.zeros(len(chances))
    if (infinite := np.isposinf(far)).any():
        # An overflow is not an infinite loss.
        with suppress(FloatingPointError), np.errstate(over="raise", divide="raise"):
            return float(function({k: v[infinite] for k, v in probes.items()}).max()), ""
    far = np.where(np.isfinite(far), far, 0)
    found, doubt, cap = rough, "", _CAP * size
    for sign in (1, -1):
        near, beyond = np.maximum(sign * values, 0), np.maximum(sign * far, 0)
        square = max(weights @ near**2 / 2, np.max(chances * beyond**2))
        if not square > ROUGH * size**2:
            continue
        excess = OneGroup(fit.problem, fit.solution, group).expectation(
            lambda free, sign=sign: sign * function(free) - cap  # type: ignore[misc]
        )
        if np.isfinite(excess.log):
            found += sign * (np.exp(excess.log) - weights @ np.maximum(near - cap, 0))
        if excess.trouble or not np.isfinite(excess.log):
            doubt = f"{_NOT_REACHED}: {excess.trouble}".removesuffix(": ")
    return found, doubt
