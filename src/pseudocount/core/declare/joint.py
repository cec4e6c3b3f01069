"""A normal-inverse-gamma prior, or a mixture of them, over the parameters mu and sigma together.

Its values are pairs (mu, variance). Among a model's priors it has the name "joint".
"""

from collections.abc import Sequence

import numpy as np

from pseudocount.core.declare.declarations import Arrays
from pseudocount.distributions import Distribution, Mixture, Normal, NormalInverseGamma
from pseudocount.engines.exact.conjugate import mixture_mode
from pseudocount.special.logs import Array

NAME = "joint"
Joint = NormalInverseGamma | Mixture


def split(pairs: Array) -> dict[str, Array]:
    """The parameters at some of its values."""
    return {"mu": pairs[..., 0], "sigma": np.sqrt(pairs[..., 1])}


def log_dependence(joint: Joint, values: Arrays) -> Array:
    """The log of its density over (mu, sigma), less the logs of the two marginal densities."""
    apart = sum(joint.marginal(name).logpdf(values[name]) for name in ("mu", "sigma"))
    together = joint.logpdf(np.column_stack([values["mu"], values["sigma"] ** 2]))
    return together + np.log(2 * values["sigma"]) - apart


def mu_given(sigma: float, joint: Joint) -> Distribution:
    """The conditional prior of mu."""
    if not isinstance(joint, Mixture):
        return Normal(joint.mu, sigma / np.sqrt(joint.kappa))
    parts = joint.components
    log_weights = joint.log_weights + [part.marginal("sigma").logpdf(sigma) for part in parts]
    return Mixture([mu_given(sigma, part) for part in parts], log_weights=log_weights)


def mode(joint: Joint) -> dict[str, Array]:
    """Where the density over (mu, sigma) is highest."""
    if isinstance(joint, Mixture):
        return split(mixture_mode(joint, _peak, lambda pairs: np.log(pairs[:, 1]) / 2))
    return split(_peak([joint], np.ones(1)))


def _peak(parts: Sequence[Distribution], shares: Array) -> Array:
    """(mu, variance) where a weighted sum of log densities over (mu, sigma) is highest."""
    mu, kappa, alpha, beta = np.stack([list(d.parameters.values()) for d in parts], axis=-1)
    pull = shares * kappa
    centre = mu[:, 0] + (pull * (mu - mu[:, :1])).sum(axis=-1) / pull.sum(axis=-1)
    squares = (shares * beta + pull * (mu - centre[:, None]) ** 2 / 2).sum(axis=-1)
    return np.column_stack([centre, squares / (shares * (alpha + 1)).sum(axis=-1)])
