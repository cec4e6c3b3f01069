"""Bayes' rule over a finite set of hypotheses."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.core.methods.choice import solve
from pseudocount.core.record import Fitted
from pseudocount.display.numbers import from_log
from pseudocount.distributions.base import checked, unwrap
from pseudocount.distributions.families.finite import Finite
from pseudocount.engines.exact.enumerate import IMPOSSIBLE, reweigh
from pseudocount.errors import ParameterError, UndefinedError
from pseudocount.special.logs import Array

#: A value or an array of values for each hypothesis.
Likelihoods = Mapping[Any, ArrayLike] | Callable[[Any], ArrayLike]


def exp(log_value: ArrayLike) -> Any:
    """exp, which is quietly infinite past the range of floats."""
    with np.errstate(over="ignore"):
        return unwrap(np.exp(log_value))


@dataclass(frozen=True, repr=False)
class Odds:
    """Posterior odds = likelihood ratio x prior odds, for `hypothesis` over `against`."""

    hypothesis: Hashable
    against: Hashable
    log_prior_odds: Any
    log_likelihood_ratio: Any

    @property
    def log_posterior_odds(self) -> Any:
        """The sum of the other two logs."""
        return self.log_likelihood_ratio + self.log_prior_odds

    @property
    def prior_odds(self) -> Any:
        """The odds before the data."""
        return exp(self.log_prior_odds)

    @property
    def likelihood_ratio(self) -> Any:
        """How many times likelier the data are under `hypothesis`."""
        return exp(self.log_likelihood_ratio)

    @property
    def posterior_odds(self) -> Any:
        """The odds after the data."""
        return exp(self.log_posterior_odds)

    def __repr__(self) -> str:
        terms = np.broadcast(
            self.log_posterior_odds, self.log_likelihood_ratio, self.log_prior_odds
        )
        line = "{!r} against {!r}: posterior odds {} = likelihood ratio {} x prior odds {}"
        lines = [
            line.format(self.hypothesis, self.against, *(from_log(float(v), 6) for v in row))
            for _, row in zip(range(10), terms, strict=False)
        ]
        return "\n".join(lines + ["..."] * (terms.size > 10))


@dataclass(frozen=True)
class Beliefs:
    """Beliefs about a finite set of hypotheses before and after some data."""

    prior: Finite
    #: The log probability of the data under each hypothesis, on the last axis.
    log_likelihoods: Array
    posterior: Finite
    log_evidence: Any

    @property
    def evidence(self) -> Any:
        """The probability of the data, summed over the hypotheses."""
        return exp(self.log_evidence)

    def odds(self, hypothesis: Hashable, against: Hashable) -> Odds:
        """The posterior odds of one hypothesis against another, with their two factors."""
        first, second = (
            self.log_likelihoods[..., self.prior._position(h)] for h in (hypothesis, against)
        )
        with np.errstate(invalid="ignore"):
            ratio = unwrap(first - second)
        return Odds(hypothesis, against, self.prior.log_odds(hypothesis, against), ratio)


def bayes_rule(
    prior: Finite | Mapping[Any, float] | Iterable[Hashable],
    likelihood: Likelihoods | None = None,
    *,
    log_likelihood: Likelihoods | None = None,
) -> Beliefs:
    """P(h | data) = P(data | h) P(h) / P(data), over any finite set of hypotheses.

    The likelihood, or its log, is a mapping from each hypothesis or a function of one. Arrays of
    likelihoods give arrays of posteriors.

    >>> import pseudocount as pc
    >>> test = pc.bayes_rule({"ill": 1, "well": 99}, {"ill": 0.9, "well": 0.05})
    >>> test.odds("ill", "well")
    'ill' against 'well': posterior odds 0.181818 = likelihood ratio 18 x prior odds 0.010101
    """
    prior = prior if isinstance(prior, Finite) else Finite(prior)
    given = likelihood if log_likelihood is None else log_likelihood
    if given is None or (likelihood is not None and log_likelihood is not None):
        raise ParameterError("give either a likelihood or a log_likelihood")
    if isinstance(given, Mapping):
        for label in given.keys() ^ set(prior.labels):
            raise ParameterError(f"the hypothesis {label!r} needs both a prior and a likelihood")
        given = given.__getitem__
    if not callable(given):
        raise ParameterError(
            "the likelihood must be a mapping from hypotheses or a function of one"
        )
    logs = np.stack(np.broadcast_arrays(*map(given, prior.labels)), axis=-1)
    if log_likelihood is None:
        with np.errstate(divide="ignore"):
            logs = np.log(checked("a likelihood", logs, "nonnegative"))
    elif logs.dtype.kind not in "iuf" or not (logs < np.inf).all():
        raise ParameterError("each log likelihood must be a finite number or minus infinity")
    posterior, log_evidence = reweigh(prior.log_weights, logs)
    if np.isneginf(log_evidence).any():
        raise UndefinedError(IMPOSSIBLE)
    return Beliefs(prior, logs, Finite(prior.labels, log_weights=posterior), unwrap(log_evidence))


def finite_parameter(fit: Fitted) -> tuple[str, Finite]:
    """The one parameter that has a finite prior."""
    finite = [(k, prior) for k, prior in fit.parameters.free.items() if isinstance(prior, Finite)]
    if len(finite) != 1:
        raise ParameterError(
            "hypotheses and their odds need exactly one parameter with a finite prior, such as "
            f"Finite([0.5, 0.9]); the model is {fit.model}"
        )
    return finite[0]


def weigh(fit: Fitted) -> Beliefs:
    """A fit as Bayes' rule over the values of its finite parameter."""
    name, prior = finite_parameter(fit)
    fit.require_defined()
    problem = fit.problem
    if len(fit.parameters.free) == 1:
        kernel = problem.log_kernel({name: prior._label_array()}).T
    else:
        held = (problem.holding({name: value}) for value in prior.labels)
        kernel = np.stack([solve(one).log_evidence for one in held], axis=-1)
    logs, posterior = kernel + problem.log_offset()[:, None], fit.marginal(name)
    return Beliefs(prior, fit.shaped(logs), fit.shaped(posterior), fit.shaped(fit.log_evidence))
