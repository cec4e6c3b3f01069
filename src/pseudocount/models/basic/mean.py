"""The mean of normal measurements, with known or unknown spread."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pseudocount.core.conjugate import ConjugateModel
from pseudocount.core.data import group_sums, ratio
from pseudocount.core.declarations import Input, Parameter
from pseudocount.core.model import Values
from pseudocount.core.priors import Prior, require_proper_parts
from pseudocount.distributions import (
    Distribution,
    Flat,
    Mixture,
    Normal,
    NormalInverseGamma,
    RootInverseGamma,
    StudentT,
)
from pseudocount.engines.exact.conjugate import mixture_mode
from pseudocount.engines.integration.target import Likelihood
from pseudocount.engines.pooling.populations import Normals
from pseudocount.errors import ParameterError
from pseudocount.special.logs import Array
from pseudocount.special.stirling import LOG_2PI, deviance
from pseudocount.tables import Table


class Mean(ConjugateModel):
    """The mean of normal measurements, with known or unknown spread.

    Each measurement is Normal(mu, sigma). With sigma fixed, a normal prior on mu is conjugate.
    With both unknown, give `joint=NormalInverseGamma(...)`, a prior over mu and sigma squared.
    The default, proportional to 1 / sigma, suits any unit and gives the classical t interval, but
    is improper: for evidence and Bayes factors, give a proper prior. With a column of standard
    errors, a row is Normal(mu, sigma * se), and sigma is 1 unless it is given.

    >>> import pseudocount as pc
    >>> pc.models.Mean(mu=pc.Normal(0, 1), sigma=3).fit([2]).posterior["mu"].mean()
    0.2
    """

    parameters = {
        "mu": Parameter(Flat(), "The mean."),
        "sigma": Parameter(RootInverseGamma(0, 0), "The standard deviation.", low=0),
    }
    columns = {
        "outcome": Input("number", "The measurement."),
        "se": Input("positive", "The known standard error of each measurement.", default=1),
    }
    example_arguments = {"joint": NormalInverseGamma(0, 1, 3, 2)}
    conjugates = {"mu": (Normal, Flat), "sigma": RootInverseGamma, "joint": NormalInverseGamma}
    _population = Normals

    def __init__(self, *, joint: Distribution | None = None, **arguments: Any) -> None:
        if any(isinstance(value, NormalInverseGamma) for value in arguments.values()):
            raise ParameterError("a NormalInverseGamma is over mu and sigma both: give it as joint")
        super().__init__(**arguments)
        if joint is not None:
            if self._given:
                raise ParameterError("give either joint or priors for mu and sigma, not both")
            parts = joint.components if isinstance(joint, Mixture) else [joint]
            if not all(isinstance(d, NormalInverseGamma) for d in parts) or joint.batch_shape:
                raise ParameterError(
                    f"joint must be a NormalInverseGamma or a mixture, not {joint}"
                )
            require_proper_parts("joint", joint)
            self.priors = self._given = {"joint": joint}

    def _checked(self, priors: Mapping[str, Any]) -> dict[str, Any]:
        if "joint" in priors:
            return dict(priors)
        checked = super()._checked(priors)
        if checked.get("sigma") == 0:
            raise ParameterError("sigma must be above 0")
        return checked

    def _bind(self, table: Table) -> Self:
        bound = copy.copy(self)
        if "log_se" in table.values and not self._given.keys() & {"sigma", "joint"}:
            bound.priors = {**self.priors, "sigma": 1.0}
        elif self._effort.engine == "auto" and self.priors == {
            k: p.default for k, p in self.parameters.items()
        }:
            bound.priors = {"joint": NormalInverseGamma(0, 0, -0.5, 0)}
        return bound

    def _holding(self, values: Mapping[str, Any]) -> Self:
        # A null on mu keeps sigma's marginal prior. A null on sigma keeps mu's prior given it.
        held = super()._holding(values)
        priors = dict(held.priors)
        if joint := priors.pop("joint", None):
            if "sigma" not in priors:
                priors["sigma"] = joint.marginal("sigma")
            elif "mu" not in priors:
                priors["mu"] = _mu_given(priors["sigma"], joint)
        held.priors = priors
        return held

    def _marginal_prior(self, name: str) -> Prior:
        return self.priors["joint"].marginal(name) if "joint" in self.priors else self.priors[name]

    def _likelihood(self, group: Values) -> Likelihood:
        likelihood, joint = super()._likelihood(group), self.priors.get("joint")
        if joint is None or not joint.proper:
            return likelihood

        def tie(v: Values) -> Array:
            apart = sum(joint.marginal(name).logpdf(v[name]) for name in self.parameters)
            together = joint.logpdf(np.column_stack([v["mu"], v["sigma"] ** 2]))
            return together + np.log(2 * v["sigma"]) - apart

        return replace(likelihood, coupling=tie)

    def response(self, parameters: Values, stimulus: Values) -> Normal:
        return Normal(parameters["mu"], parameters["sigma"] * stimulus["se"])

    def aggregation(self, roles: Collection[str]) -> dict[str, list[str]]:
        return {"keys" if "se" in roles else "moments": list(roles)}

    def statistics(self, totals: Values) -> dict[str, Array]:
        n = totals["rows"]
        if "se" in totals:
            se, mean = totals["se"], totals["outcome"]
            s = {"weight": n / se**2, "mean": mean, "m2": 0 * se, "log_se": n * np.log(se)}
        else:
            s = {"weight": n, "mean": totals["outcome_mean"], "m2": totals["outcome_m2"]}
        # The raw sums only tell data apart; no estimate uses them.
        return s | {"n": n, "sum": n * s["mean"], "squares": n * s["mean"] ** 2 + s["m2"]}

    def merge(self, s: Values, index: Array, size: int) -> dict[str, Array]:
        merged = super().merge(s, index, size)
        # Deviations from one of the group's own means keep their digits at any offset.
        origin, seen = np.zeros(size), s["weight"] > 0
        origin[index[seen]] = s["mean"][seen]
        offset = s["mean"] - origin[index]
        shift = ratio(group_sums(s["weight"] * offset, index, size), merged["weight"], 0)
        between = group_sums(s["weight"] * (offset - shift[index]) ** 2, index, size)
        return merged | {"mean": origin + shift, "m2": merged["m2"] + between}

    def observed(self, s: Values) -> dict[str, Array]:
        return {"sum": s["sum"], "squares": s["squares"]}

    def log_kernel(self, parameters: Values, s: Values) -> Array:
        sigma, half = parameters["sigma"], s["n"] / 2
        with np.errstate(all="ignore"):
            spread = deviance(half, s["m2"] / (2 * sigma**2))
            spread = np.where(s["m2"] > 0, spread, s["n"] * np.log(sigma))
            return -spread - s["weight"] * ((s["mean"] - parameters["mu"]) / sigma) ** 2 / 2

    def log_offset(self, s: Values) -> Array:
        variance = np.where(s["m2"] > 0, ratio(s["m2"], s["n"]), 1 / np.e)
        return -s["n"] / 2 * (LOG_2PI + np.log(variance) + 1) - s.get("log_se", 0)

    def _squares(self, s: Values) -> Array:
        """The sum of squares about mu if it is fixed, and otherwise about the mean."""
        return s["m2"] + s["weight"] * (s["mean"] - self._fixed.get("mu", s["mean"])) ** 2

    def maximum_likelihood(self, s: Values) -> dict[str, Array]:
        squares = self._squares(s)
        estimates = {
            "mu": np.where(s["n"] > 0, s["mean"], np.nan),
            "sigma": np.where(squares > 0, np.sqrt(ratio(squares, s["n"])), np.nan),
        }
        return {name: v for name, v in estimates.items() if name not in self._fixed}

    def posterior(self, prior: Any, s: Values) -> Distribution:
        if isinstance(prior, RootInverseGamma):
            return RootInverseGamma(prior.shape + s["n"] / 2, prior.scale + self._squares(s) / 2)
        if isinstance(prior, NormalInverseGamma):
            mu, kappa = _combine(prior.mu, prior.kappa, s)
            conflict = ratio(prior.kappa * s["weight"], kappa, 0) * (s["mean"] - prior.mu) ** 2
            beta = prior.beta + (s["m2"] + conflict) / 2
            return NormalInverseGamma(mu, kappa, prior.alpha + s["n"] / 2, beta)
        sigma = self.priors["sigma"]
        loc, scale = (0, np.inf) if isinstance(prior, Flat) else (prior.loc, prior.scale)
        mu, kappa = _combine(loc, (sigma / scale) ** 2, s)
        return Normal(mu, ratio(sigma, np.sqrt(kappa), 1))

    def _has_posterior(self, s: Values) -> Array:
        return (s["n"] > 0) | (not isinstance(self.priors.get("mu"), Flat))

    def predictive(self, belief: Any, future: Values) -> Distribution:
        se = future["se"]
        if isinstance(belief, Normal):
            return Normal(belief.loc, np.hypot(belief.scale, self.priors["sigma"] * se))
        if isinstance(belief, RootInverseGamma):
            scale = se * np.sqrt(belief.scale / belief.shape)
            return StudentT(2 * belief.shape, self.priors["mu"], scale)
        scale = np.sqrt(belief.beta / belief.alpha * (se**2 + 1 / belief.kappa))
        return StudentT(2 * belief.alpha, belief.mu, scale)

    def _split_point(self, name: str, x: Array) -> dict[str, Array]:
        return {"mu": x[..., 0], "sigma": np.sqrt(x[..., 1])} if name == "joint" else {name: x}

    def _split_belief(self, name: str, belief: Any) -> dict[str, Distribution]:
        return (
            {k: belief.marginal(k) for k in self.parameters} if name == "joint" else {name: belief}
        )

    def _joint_mode(self, name: str, belief: Any) -> dict[str, Array]:
        if name != "joint":
            return {name: belief.mode()}
        if isinstance(belief, Mixture):
            return self._split_point(
                name, mixture_mode(belief, _peak, lambda x: np.log(x[:, 1]) / 2)
            )
        return self._split_point(name, _peak([belief], np.ones(1)))

    def _centre(self, belief: Distribution) -> Array:
        return belief.mode()


def _peak(parts: Sequence[Any], shares: Array) -> Array:
    """(mu, variance) where a weighted sum of log densities over (mu, sigma) is highest."""
    mu, kappa, alpha, beta = np.stack([list(d.parameters.values()) for d in parts], axis=-1)
    pull = shares * kappa
    centre = mu[:, 0] + (pull * (mu - mu[:, :1])).sum(axis=-1) / pull.sum(axis=-1)
    squares = (shares * beta + pull * (mu - centre[:, None]) ** 2 / 2).sum(axis=-1)
    return np.column_stack([centre, squares / (shares * (alpha + 1)).sum(axis=-1)])


def _mu_given(sigma: float, joint: Any) -> Distribution:
    if not isinstance(joint, Mixture):
        return Normal(joint.mu, sigma / np.sqrt(joint.kappa))
    parts = joint.components
    log_weights = joint.log_weights + [d.marginal("sigma").logpdf(sigma) for d in parts]
    return Mixture([_mu_given(sigma, d) for d in parts], log_weights=log_weights)


def _combine(mu: Any, kappa: Any, s: Values) -> tuple[Array, Array]:
    """The weighted mean of a prior worth kappa observations and the data, and its weight."""
    total = kappa + s["weight"]
    share, gap = ratio(s["weight"], total, 0), s["mean"] - mu
    return np.where(share < 0.5, mu + share * gap, s["mean"] - ratio(kappa, total, 0) * gap), total
