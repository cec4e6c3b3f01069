"""The prior, the likelihood and the optima that go with one posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pseudocount.analysis.integrated import is_tabulated, period
from pseudocount.core.fit import Fit
from pseudocount.distributions import Distribution
from pseudocount.distributions.base import Univariate
from pseudocount.distributions.numerics.probe import kind_of
from pseudocount.reporting.plots.choosing import Quantity, estimated
from pseudocount.reporting.plots.shapes import log_density, slab
from pseudocount.special.logs import Array

#: The far tails of a tabulated posterior are extrapolated, so only this much of it is used.
_TRUSTED_MASS = 0.995
_X = TypeVar("_X", float, Array)


@dataclass
class Update:
    """One belief, with what is known of how it came about."""

    posterior: Univariate
    prior: Univariate | None = None
    #: The log likelihood, up to a constant, at some values.
    likelihood: Callable[[Array], Array] | None = None
    #: ML and MAP, which may be NaN.
    optima: dict[str, float] = field(default_factory=dict)
    #: One whole turn of an angle.
    turn: float | None = None
    name: str = "posterior"
    prior_name: str = "prior"
    #: What the likelihood is, where that needs saying.
    gloss: str = ""


def _in_turn(x: _X, belief: Univariate, turn: float | None) -> _X:
    """An angle moved into the turn that a belief is over. Any other value stays as it is."""
    if not turn:
        return x
    start = belief.support()[0]
    return start + (x - start) % turn


def log_prior(prior: Univariate, turn: float | None, x: Array) -> Array:
    """A prior's log density. That of an angle repeats with each turn."""
    return log_density(prior, _in_turn(x, prior, turn))


def _log_ratio(posterior: Univariate, prior: Univariate, turn: float | None, x: Array) -> Array:
    """Posterior over prior: the likelihood averaged over the other parameters' prior."""
    kind, found = kind_of(posterior), np.full(x.shape, np.nan)
    if kind.density:
        found = log_density(posterior, x) - log_prior(prior, turn, x)
        if is_tabulated(posterior):
            low, high = slab(posterior).interval(_TRUSTED_MASS)
            found = np.where((x >= low) & (x <= high), found, np.nan)
    if kind.atoms:
        own = np.isin(x, kind.points) | (kind.whole & (x % 1 == 0))
        found[own] = posterior.logpmf(x[own]) - prior.logpmf(x[own])
    return found


def _prior(fit: Fit, one: Quantity) -> Any:
    model = fit.model
    if one.name not in model.parameters:
        return None
    joint: Any = model.priors.get("joint") if one.name not in model.priors else None
    if joint is not None and not joint.proper:
        # An improper joint prior has no marginals, unless it is the product of the declared ones.
        return fit._declared.priors.get(one.name)
    prior: Any = model._marginal_prior(one.name)
    if not isinstance(prior, Distribution):
        return None
    if one.part is None:
        return prior
    return one.of(prior.marginals()) if prior.proper else None  # type: ignore[attr-defined]


def update_of(fit: Fit, one: Quantity) -> Update:
    """For a fit of one group."""
    model, table = fit.model, fit._table
    found = Update(one.belief(fit, 0), turn=period(fit, one.name))
    pooled = bool(model._pooling) and one.name in fit._solution.marginals
    if one.name in fit._solution.map or one.name in model.priors:
        own = one.name in fit._solution.ml or one.name in model._fixed
        ml = one.of(fit._ml(one.name))[0] if own else np.nan
        found.optima = {"ML": ml, "MAP": one.of(fit._map(one.name))[0]}
    found.optima = {k: _in_turn(v, found.posterior, found.turn) for k, v in found.optima.items()}
    if pooled:
        population = fit.population  # type: ignore[attr-defined]
        found.prior, found.prior_name = population._beliefs(population._nothing)[0], "population"
    else:
        found.prior = _prior(fit, one)
    if one.name not in model.parameters or one.name in model._fixed:
        return found
    others = {k: v[:1] for k, v in fit._solution.map.items() if k != one.name and pooled}
    has_code = getattr(model, "_terms", ()) is not None
    if (pooled or estimated(fit) == 1) and one.part is None and has_code:
        bounds = model.parameters[one.name]
        low, high = (bounds.low, bounds.high) if pooled else (-np.inf, np.inf)

        def exact(x: Array) -> Array:
            # A likelihood need not be defined where its prior rules the value out.
            inside = (x >= low) & (x <= high) & (pooled or _allowed(found, x))
            values = np.full(x.shape, np.nan)
            values[inside] = model._log_kernel({one.name: x[inside], **others}, table)[:, 0]
            return values

        found.likelihood = exact
        if others:
            found.gloss = f"The likelihood is this group's, with {', '.join(others)} at its MAP."
    elif found.prior is not None:
        found.likelihood = partial(_log_ratio, found.posterior, found.prior, found.turn)
        if estimated(fit) > 1:
            found.gloss = (
                "Each likelihood is averaged over the prior of the other parameters. ML and MAP "
                "are joint optima, so they need not lie at a peak."
            )
    return found


def _allowed(update: Update, x: Array) -> Array:
    if update.prior is None or not (kind := kind_of(update.prior)).density:
        return np.ones(x.shape, dtype=bool)
    low, high = update.prior.support()
    return bool(update.turn) | ((x > low) & (x < high)) | np.isin(x, kind.points)
