"""The probability of what was observed, where an angle counts in whichever turn it was recorded."""

from typing import Any

import numpy as np

from pseudocount.distributions.families.von_mises import VonMises
from pseudocount.special.logs import Array


def has_angles(response: Any) -> bool:
    """Whether it is a distribution of angles, or a mixture that holds one."""
    if hasattr(response, "stacked"):
        return has_angles(response.stacked)
    return isinstance(response, VonMises) or any(map(has_angles, getattr(response, "_parts", ())))


def log_observed(response: Any, outcome: Array) -> Array:
    """`logpdf`, but never 0 for an angle merely because it lies beyond loc - pi to loc + pi."""
    if isinstance(response, VonMises):
        low, high = response.support()
        outcome = np.minimum(low + (outcome - low) % response.period, high)
    elif has_angles(response):
        weights = np.moveaxis(response.log_weights, -1, 0)
        parts = zip(weights, response.components, strict=True)
        return np.logaddexp.reduce([w + log_observed(part, outcome) for w, part in parts])
    return np.asarray(response.logpdf(outcome))
