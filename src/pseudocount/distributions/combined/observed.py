"""The probability of what was observed, where an angle counts in whichever turn it was recorded."""

import numpy as np

from pseudocount.distributions.base import Distribution
from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.families.von_mises import VonMises
from pseudocount.special.logs import Array


def has_angles(response: Distribution) -> bool:
    """Whether it is a distribution of angles, or a mixture that holds one."""
    if isinstance(response, Mixture):
        return any(map(has_angles, response._parts))
    return isinstance(response, VonMises)


def log_observed(response: Distribution, outcome: Array) -> Array:
    """`logpdf`, but never 0 for an angle merely because it lies beyond loc - pi to loc + pi."""
    if isinstance(response, VonMises):
        low, high = response.support()
        outcome = np.minimum(low + (outcome - low) % response.period, high)
    elif isinstance(response, Mixture) and has_angles(response):
        weights = np.moveaxis(response.log_weights, -1, 0)
        parts = zip(weights, response.components, strict=True)
        return np.logaddexp.reduce([w + log_observed(part, outcome) for w, part in parts])
    return np.asarray(response.logpdf(outcome))
